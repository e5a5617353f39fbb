"""The four noise experiments of Furche et al. (2016), section 6.4, on generated list pages.

As in the paper, a sample is one page and one set of target nodes. Here the nodes' texts are given
to ``induce()`` as seeds of one field, in random order. Noise removes or adds that share of the
targets, rounded, and at least one:

N1  removes any targets.
N2  removes any but the first and the last.
N3  adds nodes of one related set: another field of the records, or a sidebar's or menu's links.
N4  adds any text leaves of the page's body.

A noisy run is compared with the run on all targets and nothing else, in two ways:

records  It extracts identical records, from the sample's page and from a page that it has not seen.
query    Its leading queries, of the records and of the field, are identical. This is the paper's
         measure. The paper's pages are real ones, and its sets have about the same sizes.

Run it from the top of the repository: python -m benchmarks.noise
"""

from __future__ import annotations

from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import log
from random import Random
from typing import NamedTuple

from benchmarks.sites import LISTS, draw_design, draw_goods, render, shown
from benchmarks.sites.goods import OPTIONAL, ORIGIN
from scrapy_robustwrap import Page, RobustwrapError, induce

LEVELS = (10, 30, 50, 70)
# What the paper's text states; it gives the rest only as a plot.
PAPER = {
    "N1": ("88", "74", "62", "30"),
    "N2": ("93", "83", "72", "66"),
    "N3": (">=90", ">=90", ">=90", "54"),
    "N4": ("-", "-", "-", "96"),
}


class Dataset(NamedTuple):
    noises: tuple[str, ...]
    samples: int
    fewest: int
    median: int
    most: int


DATASETS = (Dataset(("N1", "N2"), 100, 3, 6, 59), Dataset(("N3", "N4"), 50, 2, 20, 100))


class Result(NamedTuple):
    records: list[list[str]]
    query: list[str]


@dataclass
class Sample:
    dataset: Dataset
    number: int

    def __post_init__(self) -> None:
        dataset = self.dataset
        chance = Random(f"{dataset.noises} {self.number}")
        self.design = draw_design(chance, LISTS[self.number % len(LISTS)])
        self.field = chance.choice([f for f in self.design.fields if f not in ("url", OPTIONAL)])
        size = round(chance.lognormvariate(log(dataset.median), 0.95))
        size = min(max(size, dataset.fewest), dataset.most)
        self.goods = [draw_goods(chance, count) for count in (size, chance.randint(5, 30))]
        self.truth = [[shown(self.design, g[self.field]) for g in goods] for goods in self.goods]
        urls = f"{ORIGIN}/all", f"{ORIGIN}/all?page=2"
        self.sources = [
            (render(self.design, goods, url), url)
            for goods, url in zip(self.goods, urls, strict=True)
        ]

    @cached_property
    def clean(self) -> Result | None:
        return self.learn(self.truth[0])

    def learn(self, texts: list[str]) -> Result | None:
        pages = [Page(*source) for source in self.sources]
        try:
            wrapper = induce(pages[:1], [{"value": text} for text in texts], many=True)
        except RobustwrapError:
            return None
        records = [[record["value"] for record in wrapper.extract(page)] for page in pages]
        return Result(records, [queries[0] for queries in wrapper.queries().values()])

    def noisy(self, noise: str, level: int) -> list[str]:
        chance, targets = Random(f"{self.number} {noise} {level}"), self.truth[0]
        count = max(round(len(targets) * level / 100), 1)
        if noise in ("N1", "N2"):
            places = range(len(targets))[slice(1, -1) if noise == "N2" else slice(None)]
            gone = chance.sample(places, min(count, len(places)))
            texts = [text for place, text in enumerate(targets) if place not in gone]
        else:
            sets = self._related() if noise == "N3" else [self._texts("//body//text()")]
            pools = [[text for text in one if text not in targets] for one in sets]
            pool = chance.choice([one for one in pools if len(one) >= count])
            texts = targets + chance.sample(pool, count)
        chance.shuffle(texts)
        return texts

    def _related(self) -> Iterator[list[str]]:
        for field in "title", *(slot.field for slot in self.design.slots):
            yield [shown(self.design, good[field]) for good in self.goods[0] if field in good]
        for links in "//aside/ul[1]", "//aside/ul[2]", "//nav":
            yield self._texts(f"{links}//a/text()")

    def _texts(self, query: str) -> list[str]:
        return [text.strip() for text in Page(*self.sources[0]).root.xpath(query) if text.strip()]


def run(dataset: Dataset, numbers: range, explain: bool) -> None:
    same: Counter[tuple[str, int, str]] = Counter()
    right = 0
    for sample in (Sample(dataset, number) for number in numbers):
        clean = sample.clean
        title = f"sample {sample.number} ({sample.design}; {len(sample.truth[0])} x {sample.field})"
        is_right = clean is not None and clean.records == sample.truth
        right += is_right
        if explain and not is_right:
            print(f"  clean input, {title}: {clean and clean.query}")
        for noise in dataset.noises:
            for level in LEVELS:
                result = sample.learn(sample.noisy(noise, level))
                for measure in Result._fields:
                    same[noise, level, measure] += bool(
                        clean and result and getattr(result, measure) == getattr(clean, measure)
                    )
                if explain and clean and result != clean:
                    what = "query" if result and result.records == clean.records else "RECORDS"
                    change = f"{clean.query} -> {result and result.query}"
                    print(f"  {noise} {level}% {what}, {title}: {change}")
    for noise in dataset.noises:
        for measure in Result._fields:
            shares = (f"{100 * same[noise, level, measure] / len(numbers):.0f}" for level in LEVELS)
            _print_row(f"{noise} same {measure}", *shares)
        _print_row(f"{noise} paper", *PAPER[noise])
    print(
        f"Clean input gave the true records of both pages in {right} of {len(numbers)} samples.\n"
    )


def _print_row(title: str, *cells: str) -> None:
    print(f"{title:18}" + "".join(f"{cell:>6}" for cell in cells), flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, help="of each dataset (default: 100 and 50)")
    parser.add_argument("--first", type=int, default=0, help="the first sample's number")
    parser.add_argument("--explain", action="store_true", help="list the runs that differ")
    options = parser.parse_args(arguments)
    _print_row("% of runs, at noise", *(f"{level}%" for level in LEVELS))
    for dataset in DATASETS:
        end = options.first + (options.samples or dataset.samples)
        run(dataset, range(options.first, end), options.explain)


if __name__ == "__main__":
    main()
