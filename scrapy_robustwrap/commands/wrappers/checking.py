"""``check``: whether each wrapper still holds. It changes nothing in the store."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from urllib.parse import quote, urljoin

from scrapy.http import Response

from scrapy_robustwrap.commands.fetching import Errand, fetch_all, page_or_trouble, saved_response
from scrapy_robustwrap.commands.terminal import print_json, print_table, progress, styled
from scrapy_robustwrap.commands.wrappers.invocation import Exit, Invocation, identity
from scrapy_robustwrap.crawl.locations import domain_of
from scrapy_robustwrap.errors import RobustwrapError
from scrapy_robustwrap.healing import Status, judge, repair
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.report.overview import Condition, overview_of
from scrapy_robustwrap.store import WrapperId


class Result(StrEnum):
    HOLDS = "holds"
    BROKEN = "broken"
    BLOCKED = "blocked"
    UNCHECKED = "unchecked"


_STYLES = {Result.HOLDS: "green", Result.UNCHECKED: "yellow"}


@dataclass
class Finding:
    """``pages`` has each page's status, or why it could not be judged."""

    id: WrapperId
    result: Result = Result.UNCHECKED
    detail: str = "the check did not get to it"
    pages: dict[str, str] = field(default_factory=dict)


def check(call: Invocation) -> Exit:
    files = call.options.files
    findings = [Finding(id_) for id_ in ([call.one_wrapper()] if files else _checkable(call))]
    if files:
        _check_saved(call, findings[0], files)
    else:
        _check_live(call, findings)
    if call.options.json:
        print_json(
            [
                identity(one.id) | {"result": one.result, "detail": one.detail, "pages": one.pages}
                for one in findings
            ]
        )
    else:
        print_table(
            ["Wrapper", "Result", "Pages", "Detail"],
            [
                (
                    one.id,
                    styled(one.result, _STYLES.get(one.result, "bold red")),
                    len(one.pages),
                    one.detail,
                )
                for one in findings
            ],
        )
    results = {finding.result for finding in findings}
    if results & {Result.BROKEN, Result.BLOCKED}:
        return Exit.ATTENTION
    return Exit.FAILED if Result.UNCHECKED in results else Exit.FINE


def _checkable(call: Invocation) -> list[WrapperId]:
    overviews = (overview_of(call.store, id_) for id_ in call.some_wrappers())
    return [one.id for one in overviews if one.condition is not Condition.UNGUARDED]


def _check_saved(call: Invocation, finding: Finding, files: list[Path]) -> None:
    # Links, and the way numbers are written, are read as on the site's own pages.
    home = next(iter(call.store.memory(finding.id).urls(1)), f"https://{finding.id.domain}/")
    responses = {str(path): saved_response(path, urljoin(home, quote(path.name))) for path in files}
    _examine(call, finding, responses)


def _check_live(call: Invocation, findings: list[Finding]) -> None:
    assert call.process is not None
    errands = defaultdict(list)
    with progress("Checking wrappers", len(findings)) as step:
        for finding in findings:
            try:
                errands[finding.id.spider].append(_errand(call, finding, step))
            except RobustwrapError as error:
                finding.detail = str(error)
                step()
        if wanted := {spider: found for spider, found in errands.items() if found}:
            fetch_all(call.process, wanted)


def _errand(call: Invocation, finding: Finding, step: Callable[[], None]) -> Errand:
    id_ = finding.id
    call.current(id_)
    # An imported memory could name any URL at all.
    urls = [
        url
        for url in call.store.memory(id_).urls(call.options.pages)
        if url.startswith(("http://", "https://")) and domain_of(url) == id_.domain
    ]
    if not urls:
        raise RobustwrapError("no URL is remembered yet; crawl once, or name saved pages")
    flags = {
        name: on for crawl in call.store.health(id_)[-1:] for name, on in crawl.render_flags.items()
    }

    def done(responses: Mapping[str, Response | BaseException]) -> None:
        try:
            _examine(call, finding, responses)
        except RobustwrapError as error:
            finding.detail = str(error)
        step()

    return Errand(urls, flags, done)


def _examine(
    call: Invocation, finding: Finding, responses: Mapping[str, Response | BaseException]
) -> None:
    pages: dict[str, Page] = {}
    for name, response in responses.items():
        page = page_or_trouble(response)
        if isinstance(page, Page):
            pages[name] = page
        else:
            finding.pages[name] = page
    if not pages:
        finding.detail = f"no page could be read: {'; '.join(sorted(set(finding.pages.values())))}"
        return
    wrapper, memory = call.current(finding.id).version.wrapper, call.store.memory(finding.id)
    verdicts = [judge(wrapper, memory, page) for page in pages.values()]
    if any(verdict.suspect for verdict in verdicts):
        # Only trying a repair tells a break from junk, or from a field that is just absent.
        trial = repair(
            wrapper, memory, list(pages.values()), earlier=call.store.earlier(finding.id)
        )
        if trial.broken:
            finding.pages |= {name: v.status for name, v in zip(pages, verdicts, strict=True)}
            notes = [f"{name}: {reason}" for name, reason in trial.failed.items()]
            if trial.mended:
                notes.append(f"a crawl could repair {', '.join(trial.mended)}")
            finding.result, finding.detail = Result.BROKEN, "; ".join(notes)
            return
        verdicts = trial.verdicts
    finding.pages |= {name: v.status for name, v in zip(pages, verdicts, strict=True)}
    if records := sum(len(verdict.records) for verdict in verdicts):
        worn = "; a locator has died, and the others agree" * any(v.worn for v in verdicts)
        finding.result, finding.detail = Result.HOLDS, f"records found: {records}{worn}"
    elif any(verdict.status is Status.JUNK for verdict in verdicts):
        finding.result, finding.detail = Result.BLOCKED, "only block pages, walls or other junk"
    else:
        finding.detail = "none of the pages has a record"
