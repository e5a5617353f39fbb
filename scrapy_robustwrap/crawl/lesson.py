"""The seeds of one wrapper, and how well a page shows each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from w3lib.url import canonicalize_url

from scrapy_robustwrap.crawl.locations import domain_of
from scrapy_robustwrap.learning import learn, shows_seed
from scrapy_robustwrap.learning.seeding import choose_key, cleaned, fields_of, presence
from scrapy_robustwrap.seeds import URL, Seed, fingerprint

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping, Sequence

    from scrapy_robustwrap.learning import Learning
    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.values import Kind
    from scrapy_robustwrap.wrapper import Wrapper

# Shares of a seed's values. Below the first, it is only mentioned, as a title is in a sidebar.
MOSTLY = 0.55
WHOLLY = 0.8
MAX_SEEDS_A_PAGE = 20


@dataclass(frozen=True)
class Lesson:
    """The arguments of ``learn`` that the user gave."""

    seeds: Sequence[Seed]
    key: str | None
    many: bool | None
    kinds: Mapping[str, Kind]

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.seeds, self.key, self.many, self.kinds)

    @cached_property
    def fields(self) -> frozenset[str]:
        return frozenset(name for seed in self.seeds for name in seed) - {URL}

    def on_domain_of(self, url: str) -> Lesson:
        """Return the lesson without the seeds that are tied to pages of other domains."""
        seeds = [s for s in self.seeds if domain_of(urljoin(url, s.get(URL))) == domain_of(url)]
        return replace(self, seeds=seeds)

    def made_absolute(self, url: str) -> Lesson:
        seeds = [s | {URL: urljoin(url, s[URL])} if URL in s else s for s in self.seeds]
        return replace(self, seeds=seeds)

    def teaching(self, fields: Collection[str]) -> dict[int, Seed]:
        """Return, by their place, the seeds that have one of the fields."""
        return {i: seed for i, seed in enumerate(self.seeds) if not seed.keys().isdisjoint(fields)}

    def shown_on(
        self, page: Page, urls: Iterable[str], fields: Collection[str]
    ) -> dict[int, float]:
        """Return the share that a page, known under ``urls``, shows of each seed of the fields."""
        addresses = set(map(canonicalize_url, urls))
        shares: dict[int, float] = {}
        for index, seed in self.teaching(fields).items():
            if URL in seed:
                share = float(canonicalize_url(seed[URL]) in addresses)
            else:
                share = self._share(page, seed) if len(shares) < MAX_SEEDS_A_PAGE else 0
            if share >= MOSTLY:
                shares[index] = share
        return shares

    def learn(self, pages: Sequence[Page], seeds: Sequence[Seed], base: Wrapper | None) -> Learning:
        """Learn from some of the seeds. The wrapper declares the fields of all."""
        absent = self.fields.difference(*seeds)
        examples = {name: next(s for s in self.seeds if name in s) for name in sorted(absent)}
        given = [*seeds, *{id(seed): seed for seed in examples.values()}.values()]
        return learn(pages, given, key=self.key, many=self.many, kinds=self.kinds, base=base)

    def _share(self, page: Page, seed: Seed) -> float:
        if not shows_seed(page, seed, self.key):
            return 0
        [record] = cleaned([seed])
        fields = fields_of([record], [page], self.kinds)
        return presence(page, record, fields, self.key or choose_key([record], fields))[0]
