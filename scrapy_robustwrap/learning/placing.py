"""Putting seeds on their pages, and sorting pages by template."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from scrapy_robustwrap.learning.listings import find_listing
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.learning.seeding import (
    bare_url,
    may_show,
    presence,
)
from scrapy_robustwrap.page import Page, resemblance
from scrapy_robustwrap.seeds import URL
from scrapy_robustwrap.wrapper import Field, Record

SAME_TEMPLATE = 0.55
_LEAST_PRESENCE = 0.55
_SEEDS_PLACED = 12


def possible_homes(pages: Sequence[Page], seeds: list[Record]) -> list[tuple[Record, list[Page]]]:
    """Each seed with its own page or, if that is not known or not at hand, with all pages."""
    by_url = {bare_url(page.url): page for page in pages} | {page.url: page for page in pages}
    found = []
    for seed in seeds:
        url = seed.get(URL, "")
        page = url and (by_url.get(url) or by_url.get(bare_url(url)))
        found.append((seed if page else unpinned(seed), [page] if page else list(pages)))
    return found


def unpinned(seed: Record) -> Record:
    return {name: value for name, value in seed.items() if name != URL} if URL in seed else seed


def by_template(
    pages: Sequence[Page], leaders: Sequence[Page], fields: Collection[Field] = ()
) -> list[list[Page]]:
    """The leaders, grouped by template, each group followed by the other pages of its template."""
    groups: list[list[Page]] = []
    # Numbers and dates are learned for each host and language that has a leader.
    locales = {page.locale for page in leaders if any(f.has_conventions for f in fields)}
    for page in dict.fromkeys((*leaders, *pages)):
        alike = [
            resemblance(first.template, page.template)
            * (first.locale == page.locale or page.locale not in locales)
            for first, *_ in groups
        ]
        if max(alike, default=0) >= SAME_TEMPLATE:
            groups[alike.index(max(alike))].append(page)
        elif page in leaders:
            groups.append([page])
    return sorted(groups, key=len, reverse=True)


def listed_seeds(
    homes: list[tuple[Record, list[Page]]], fields: dict[str, Field], key: str
) -> dict[Page, list[Record]]:
    listed = defaultdict(list)
    for seed, pages in homes:
        shown = [page for page in pages if may_show(page, seed, key, fields[key])]
        for page in shown or (pages if len(homes) <= _SEEDS_PLACED or len(pages) == 1 else ()):
            listed[page].append(seed)
    return dict(sorted(listed.items(), key=lambda pair: -len(pair[1]))[:_SEEDS_PLACED])


def seeded_pages(
    homes: list[tuple[Record, list[Page]]], fields: dict[str, Field], key: str
) -> list[Scope]:
    """One seed a page: the pinned one, else the one that the page shows best."""
    taken = {pages[0]: seed for seed, pages in homes[::-1] if URL in seed}
    offers: list[tuple[float, int, int, Page]] = []
    for number, (seed, pages) in enumerate(homes):
        if URL in seed or len(offers) > 4 * _SEEDS_PLACED:
            continue
        for order, page in enumerate(pages):
            is_likely = len(homes) <= _SEEDS_PLACED or may_show(page, seed, key, fields[key])
            if page not in taken and is_likely:
                share, prominence = presence(page, seed, fields, key)
                if share >= _LEAST_PRESENCE or (share and len(pages) == 1):
                    offers.append((-share - 0.1 * prominence, number, order, page))
    placed = set()
    for _, number, _, page in sorted(offers, key=lambda offer: offer[:3]):
        if number not in placed and page not in taken:
            placed.add(number)
            taken[page] = homes[number][0]
    order_of = {id(seed): number for number, (seed, _) in enumerate(homes)}
    return sorted((Scope(*pair) for pair in taken.items()), key=lambda s: order_of[id(s.seed)])


def are_listed(homes: list[tuple[Record, list[Page]]], fields: dict[str, Field], key: str) -> bool:
    """Whether one page shows two seeds, whole, in one list."""
    for page, seeds in listed_seeds(homes, fields, key).items():
        if len(seeds) > 1 and (listing := find_listing(page, seeds, fields, key)):
            found = [scope.seed.keys() - {URL} for scope in listing.seeded if scope.seed]
            if len(found) > 1 and listing.support >= 0.7 * sum(map(len, found)):
                return True
    return False
