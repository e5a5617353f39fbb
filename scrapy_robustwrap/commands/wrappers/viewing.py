"""The subcommands that only look: list, show, history, diff and report."""

from __future__ import annotations

from shlex import quote
from typing import Any

from msgspec import structs, to_builtins

from scrapy_robustwrap.commands.terminal import (
    complain,
    print_json,
    print_table,
    progress,
    say,
    styled,
)
from scrapy_robustwrap.commands.wrappers.invocation import Exit, Invocation, identity, standing
from scrapy_robustwrap.errors import StoreError
from scrapy_robustwrap.report.changes import RECORDS, Change, changes_between, queries_of
from scrapy_robustwrap.report.overview import Condition, Overview, fill_rate_text, overview_of, when
from scrapy_robustwrap.store import Health, State, Version, WrapperId

_LISTED_URLS = 20


def list_wrappers(call: Invocation) -> Exit:
    overviews = [overview_of(call.store, id_) for id_ in call.wrappers()]
    if call.options.json:
        print_json([_plain_overview(overview) for overview in overviews])
    elif overviews:
        headers = ["Wrapper", "Version", "Health", "Last crawl", "Records", "Note"]
        print_table(headers, map(_overview_row, overviews))
    else:
        say(call.nothing_stored)
    if any(overview.condition is Condition.UNREADABLE for overview in overviews):
        return Exit.FAILED
    troubled = any(overview.condition.needs_attention for overview in overviews)
    return Exit.ATTENTION if troubled and call.options.exit_code else Exit.FINE


def show(call: Invocation) -> None:
    number = call.options.version
    ids = [call.one_wrapper()] if number else call.some_wrappers()
    overviews = [overview_of(call.store, id_) for id_ in ids]
    for overview in overviews:
        if overview.condition is Condition.UNREADABLE:
            raise StoreError(overview.reason)
    if call.options.withheld:
        _print_withheld_urls(overviews, call.options.json)
        return
    shown = [(one, one.current.version if one.current else None) for one in overviews]
    if number:
        shown = [(overviews[0], call.store.version(ids[0], number))]
    if call.options.json:
        print_json(
            [
                _plain_overview(overview) | {"shown": version and _plain_version(version)}
                for overview, version in shown
            ]
        )
        return
    for overview, version in shown:
        _print_wrapper(overview, version)


def history(call: Invocation) -> None:
    histories = {id_: call.store.history(id_) for id_ in call.some_wrappers()}
    if call.options.json:
        print_json(
            [
                identity(id_) | {"versions": list(map(_plain_version, versions))}
                for id_, versions in histories.items()
            ]
        )
        return
    for id_, versions in histories.items():
        say(str(id_), "bold")
        print_table(
            ["Version", "Time", "State", "Cause", "Field", "Evidence"],
            [row for version in versions for row in _history_rows(version)],
        )
        say()


def diff(call: Invocation) -> None:
    id_, options, store = call.one_wrapper(), call.options, call.store
    current, versions = call.current(id_), store.history(id_)
    new = store.version(id_, options.new or current.proposal or current.version.number)
    if options.old:
        old: Version | None = store.version(id_, options.old)
    else:
        old = next((version for version in versions if version.number == new.parent), None)
    changes = changes_between(old, new, versions)
    if options.json:
        numbers = {"old": old and old.number, "new": new.number}
        print_json(identity(id_) | numbers | {"changes": to_builtins(changes)})
        return
    say(str(id_), "bold")
    say(f"--- {_caption(old) if old else 'nothing'}", "red")
    say(f"+++ {_caption(new)}", "green")
    for change in changes:
        _print_change(change)
    if not changes:
        say("No query differs.")


def report(call: Invocation) -> None:
    from scrapy_robustwrap.report.html import render_report, section_of

    ids, path = call.wrappers(), call.options.output
    sections = []
    with progress("Reading the store", len(ids)) as step:
        for id_ in ids:
            sections.append(section_of(call.store, id_))
            step()
    path.write_text(render_report(call.settings["BOT_NAME"], sections), encoding="utf-8")
    if not ids:
        complain(call.nothing_stored)
    if call.options.json:
        print_json({"report": str(path.absolute()), "wrappers": len(ids)})
    else:
        say(f"Wrote {path.absolute()}")


def _plain_overview(overview: Overview) -> dict[str, Any]:
    return {
        **identity(overview.id),
        "health": overview.condition,
        "reason": overview.reason,
        **standing(overview.current),
        "last_crawl": to_builtins(overview.last_crawl),
    }


def _plain_version(version: Version) -> dict[str, Any]:
    plain = structs.asdict(version)
    wrapper = plain.pop("wrapper")
    plain |= {"key": wrapper.key, "many": wrapper.many, "fields": wrapper.fields}
    return {**to_builtins(plain), "queries": queries_of(version)}


def _style(condition: Condition) -> str:
    if condition.needs_attention:
        return "bold red"
    return "green" if condition is Condition.HEALTHY else "yellow"


def _overview_row(overview: Overview) -> list[object]:
    current, last = overview.current, overview.last_crawl
    notes = [overview.reason, overview.pins and f"pinned: {overview.pins}"]
    return [
        overview.id,
        current and current.version.number,
        styled(overview.condition, _style(overview.condition)),
        last and when(last.time),
        last and last.records,
        "; ".join(filter(None, notes)),
    ]


def _caption(version: Version) -> str:
    return f"version {version.number} ({version.state}), {version.cause} {when(version.time)}"


def _print_wrapper(overview: Overview, version: Version | None) -> None:
    say(str(overview.id), "bold")
    health = ": ".join(filter(None, (overview.condition, overview.reason)))
    say(f"Health: {health}", _style(overview.condition))
    if overview.pins:
        say(f"Pinned: {overview.pins}")
    if overview.current and (fields := overview.current.distrusted_fields):
        say(f"Rolled back, so repaired only with approval: {', '.join(sorted(fields))}")
    if version:
        _print_queries(version, overview.last_crawl)
    if overview.last_crawl:
        _print_crawl(overview.id, overview.last_crawl)
    say()


def _print_queries(version: Version, last: Health | None) -> None:
    wrapper = version.wrapper
    say(f"Showing {_caption(version)}")
    newest = structs.replace(wrapper, layouts=wrapper.layouts[:1]).queries()
    for name, queries in queries_of(version).items():
        traits = []
        if field := wrapper.fields.get(name):
            rate = fill_rate_text(last, name)
            traits = [
                f"list of {field.kind}" if field.multiple else field.kind,
                "key" if name == wrapper.key else "",
                rate and f"{rate} filled in the last crawl",
            ]
        say(f"\n{name}  {', '.join(filter(None, traits))}".rstrip(), "bold")
        fresh = newest.get("" if name == RECORDS else name, [])
        for query in fresh:
            say(f"  {query}")
        if others := queries[len(fresh) :]:
            say("  On other layouts:", "dim")
            for query in others:
                say(f"    {query}", "dim")


def _print_crawl(id_: WrapperId, crawl: Health) -> None:
    pages = ", ".join(f"{count} {status}" for status, count in crawl.pages.items())
    say(f"\nLast crawl, {when(crawl.time)}", "bold")
    say(f"  Pages: {pages or 'none'}")
    withheld = f", withheld values: {crawl.withheld_values}" if crawl.withheld_values else ""
    say(f"  Records: {crawl.records}{withheld}")
    for name, reason in crawl.failed.items():
        say(f"  Not repaired: {name}: {reason}", "red")
    for name, reason in crawl.unguarded.items():
        say(f"  Not guarded: {name}: {reason}")
    for url in crawl.withheld_urls[:_LISTED_URLS]:
        say(f"  Withheld: {url}")
    if len(crawl.withheld_urls) > _LISTED_URLS:
        command = f"scrapy wrappers show {quote(str(id_))} --withheld"
        say(f"  For all {len(crawl.withheld_urls)} URLs: {command}")


def _print_withheld_urls(overviews: list[Overview], as_json: bool) -> None:
    crawls = filter(None, (overview.last_crawl for overview in overviews))
    urls = list(dict.fromkeys(url for crawl in crawls for url in crawl.withheld_urls))
    if as_json:
        print_json(urls)
    elif urls:
        say("\n".join(urls))


def _history_rows(version: Version) -> list[list[object]]:
    state = styled(version.state, "bold green" if version.state is State.ACTIVE else "")
    lead: list[object] = [version.number, when(version.time), state, version.cause]
    reasons = [[name, str(evidence)] for name, evidence in version.evidence.items()] or [["", ""]]
    return [[*(lead if row == 0 else [""] * len(lead)), *why] for row, why in enumerate(reasons)]


def _print_change(change: Change) -> None:
    say(f"\n{change.field}", "bold")
    if change.evidence:
        say(f"  Evidence: {change.evidence}")
    for query in change.before:
        if query not in change.after:
            say(f"- {query}", "red")
    for query in change.after:
        if query in change.before:
            say(f"  {query}")
        else:
            say(f"+ {query}", "green")
    if change.samples:
        print_table(
            ["Before", "After", "Page"],
            [(s.before or "(nothing)", s.after or "(nothing)", s.url) for s in change.samples],
        )
