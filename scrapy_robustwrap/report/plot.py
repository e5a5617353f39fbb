"""The geometry of a field's fill rate over the crawls."""

from __future__ import annotations

from itertools import pairwise

from msgspec import Struct

from scrapy_robustwrap.report.overview import fill_rate, fill_rate_text, when
from scrapy_robustwrap.store import Health


class Point(Struct, frozen=True):
    """``x`` and ``y`` are percentages of the plot, from its top left."""

    x: float
    y: float
    label: str
    troubled: bool


class Plot(Struct, frozen=True):
    field: str
    latest: str
    points: list[Point]
    new_versions: list[tuple[float, int]]  # where the crawls went over to another version


def plot_of(field: str, crawls: list[Health]) -> Plot:
    points = [
        Point(
            round(100 * (index + 0.5) / len(crawls), 2),
            round(100 * (1 - (fill_rate(crawl, field) or 0)), 2),
            f"{when(crawl.time)}: {_share(crawl, field)}",
            field in crawl.failed or not crawl.records,
        )
        for index, crawl in enumerate(crawls)
    ]
    new_versions = [
        (round(100 * index / len(crawls), 2), after.version)
        for index, (before, after) in enumerate(pairwise(crawls), 1)
        if after.version and after.version != before.version
    ]
    return Plot(field, fill_rate_text(crawls[-1], field) or "no records", points, new_versions)


def _share(crawl: Health, field: str) -> str:
    rate = fill_rate_text(crawl, field)
    return f"{rate} of {crawl.records} records" if rate else "no records"
