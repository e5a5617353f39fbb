"""The report: one HTML file that loads nothing and runs no script."""

from __future__ import annotations

from collections import Counter
from functools import cache
from shlex import quote

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from msgspec import Struct

from scrapy_robustwrap.errors import StoreError
from scrapy_robustwrap.report.changes import Change, changes_between, queries_of
from scrapy_robustwrap.report.overview import Condition, Overview, overview_of, when
from scrapy_robustwrap.report.plot import Plot, plot_of
from scrapy_robustwrap.store import Store, Version, WrapperId
from scrapy_robustwrap.store.model import now


class Section(Struct, frozen=True):
    """All on one wrapper. ``versions`` has the latest first, each with what it changed."""

    overview: Overview
    plots: list[Plot]
    versions: list[tuple[Version, list[Change]]]


def section_of(store: Store, id_: WrapperId) -> Section:
    overview = overview_of(store, id_)
    try:
        history = store.history(id_)
    except StoreError as error:
        return Section(Overview(id_, Condition.UNREADABLE, str(error), None, []), [], [])
    by_number = {version.number: version for version in history}
    fields = overview.current.version.wrapper.fields if overview.current and overview.crawls else {}
    return Section(
        overview,
        [plot_of(field, overview.crawls) for field in fields],
        [
            (version, changes_between(by_number.get(version.parent or 0), version, history))
            for version in reversed(history)
        ],
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("scrapy_robustwrap.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"when": when, "queries": queries_of, "shell": quote}
    # A browser would follow a javascript: URL, so only these become links.
    environment.tests["web_url"] = lambda url: url.startswith(("http://", "https://"))
    return environment.get_template("report.html")


def render_report(project: str, sections: list[Section]) -> str:
    sections = sorted(sections, key=lambda section: section.overview.condition.rank)
    return _template().render(
        project=project,
        time=now(),
        sections=sections,
        counts=Counter(section.overview.condition for section in sections),
        domains={section.overview.id.domain for section in sections},
    )
