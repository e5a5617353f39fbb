"""A generated site of a chosen size, with the jobs that the speed benchmarks time on it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from benchmarks.sites import Design, draw_design, draw_goods, render
from benchmarks.sites.goods import ORIGIN
from scrapy_robustwrap import Page, Wrapper, induce

Source = tuple[str, str]  # HTML and URL


@dataclass
class Case:
    template: str
    bulk: int = 4  # about 2 KB of menus, scripts and reviews each
    records: int = 12  # of a list
    pages: int = 4
    seeds: int = 2

    def __post_init__(self) -> None:
        chance = Random(self.template)
        design = draw_design(chance, self.template)
        self.design = replace(design, menus=self.bulk, reviews=2 * self.bulk)
        size = self.records if design.many else 1
        self.stock = {
            f"{ORIGIN}/page/{number}": draw_goods(chance, size) for number in range(self.pages)
        }
        self.sources = self.rendered(self.design)
        self.examples = [
            design.record(good) | {"_url": url}
            for url, goods in self.stock.items()
            for good in goods
        ][: self.seeds]

    def rendered(self, design: Design) -> list[Source]:
        return [(render(design, goods, url), url) for url, goods in self.stock.items()]

    def learn(self, pages: int | None = None) -> Wrapper:
        some = [Page(*source) for source in self.sources[:pages]]
        return induce(some, self.examples, key="title", many=self.design.many)

    @cached_property
    def wrapper(self) -> Wrapper:
        return self.learn(10)

    def extract(self) -> None:
        for source in self.sources:
            assert self.wrapper.extract(Page(*source)), f"nothing is extracted from {self}"
