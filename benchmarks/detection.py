"""How well real breaks are detected on generated sites, and how many wrong values get out.

A wrapper is learned from two examples on each site, and a healthy crawl fills its memory. Each
trial then changes the data, in two trials of three also the markup (one to three mutations), and
crawls again: every page is judged, and the suspect ones are held and repaired on.

real break  The old wrapper's ``extract()`` is not the truth on some page. A mutation that the
            wrapper survives is no break, so an alarm on it counts as false.
alarm       The crawl reports a break, or delivers a page as partial, broken or junk.

Run it from the top of the repository: python -m benchmarks.detection
"""

from __future__ import annotations

from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from benchmarks.mutations import DATA_CHANGES, MARKUP_CHANGES, Stock
from benchmarks.sites import DETAILS, LISTS, Design, Good, draw_design, draw_goods, render
from benchmarks.sites.goods import OPTIONAL, ORIGIN
from scrapy_robustwrap import Page, Status, Wrapper, induce
from scrapy_robustwrap.crawl.options import HOLD_PAGES
from scrapy_robustwrap.crawl.refetching import MAX_FETCHES
from scrapy_robustwrap.healing import Memory, Repair, Verdict, judge, repair

TRIALS_A_SITE = 9
TEMPLATES = LISTS + DETAILS

Served = dict[str, list[Good]]  # by URL


@dataclass
class Crawl:
    """What the middleware does with a site's pages, without Scrapy."""

    wrapper: Wrapper
    memory: Memory
    seeds: list[Good]
    design: Design
    served: Served
    has_alarm: bool = False

    def fetch(self, url: str) -> Page:
        return Page(render(self.design, self.served[url], url), url)

    def run(self, pages: list[Page]) -> dict[str, Verdict]:
        verdicts = {}
        for verdict in self._verdicts(pages):
            self.memory.observe(verdict)
            self.has_alarm |= verdict.status not in (Status.OK, Status.EMPTY)
            verdicts[verdict.url] = verdict
        return verdicts

    def _verdicts(self, pages: list[Page]) -> Iterator[Verdict]:
        held = []
        for page in pages:
            verdict = judge(self.wrapper, self.memory, page)
            if verdict.suspect:
                held.append(page)
            else:
                yield verdict
            if held and (len(held) == HOLD_PAGES or page is pages[-1]):
                result = self._repair(held)
                self.wrapper = result.wrapper or self.wrapper
                self.has_alarm |= result.broken
                yield from result.verdicts[: len(held)]
                held = []

    def _repair(self, held: list[Page]) -> Repair:
        def attempt(pages: list[Page], guess: bool) -> Repair:
            return repair(self.wrapper, self.memory.copy(), pages, seeds=self.seeds, guess=guess)

        in_hand = {page.url for page in held}
        urls = [url for url in self.memory.urls(MAX_FETCHES + len(held)) if url not in in_hand]
        result = attempt(held, guess=not urls)
        if urls and (result.wants_known_pages or result.wants_to_guess or result.failed):
            wanted = urls[:MAX_FETCHES] if result.wants_known_pages or result.failed else []
            return attempt(held + [self.fetch(url) for url in wanted if url in self.served], True)
        return result


class Site:
    def __init__(self, number: int) -> None:
        self.number, chance = number, Random(number)
        self.design = design = draw_design(chance, TEMPLATES[number % len(TEMPLATES)])
        pages, size = (5, chance.randint(6, 24)) if design.many else (16, 1)
        self.stock = [draw_goods(chance, size) for _ in range(pages)]
        served = self.serve(self.stock)
        examples = [(url, good) for url, goods in served.items() for good in goods]
        fullest = next(pair for pair in examples[1:] if OPTIONAL in pair[1])
        self.seeds = [design.record(good) | {"_url": url} for url, good in (examples[0], fullest)]
        first = [Page(render(design, goods, url), url) for url, goods in served.items()]
        self.wrapper = induce(first[:HOLD_PAGES], self.seeds, key="title", many=design.many)
        crawl = Crawl(self.wrapper, Memory(), self.seeds, design, served)
        crawl.run(first)
        self.wrapper, self.memory = crawl.wrapper, crawl.memory
        self.is_learned_right = all(
            self.wrapper.extract(page) == list(map(design.record, served[page.url]))
            for page in first
        )

    def serve(self, stock: Stock) -> Served:
        if self.design.many:
            return {f"{ORIGIN}/all?page={n}": goods for n, goods in enumerate(stock, 1)}
        return {goods[0]["url"]: goods for goods in stock if goods}

    def trial(self, number: int) -> tuple[list[str], Counter[str]]:
        """Return the names of the changes, and what came of them."""
        chance, design = Random(f"{self.number} {number}"), self.design
        data_change = chance.choice(DATA_CHANGES)
        mutations = chance.sample(MARKUP_CHANGES, chance.randint(1, 3) if number % 3 else 0)
        for mutation in mutations:
            design = mutation(design, chance)
        listed = self.serve(data_change(self.stock, chance))
        # Half of the sites keep the pages of goods that they no longer list.
        served = self.serve(self.stock) | listed if chance.random() < 0.5 else listed
        crawl = Crawl(self.wrapper, self.memory.copy(), self.seeds, design, served)
        pages = list(map(crawl.fetch, listed))
        verdicts = crawl.run(pages)
        counts = Counter(trials=1, alarms=crawl.has_alarm)
        for page in pages:
            truth, old = list(map(self.design.record, listed[page.url])), self.wrapper.extract(page)
            counts["breaks"] |= old != truth
            counts["true values"] += sum(map(len, truth))
            for who, records in ("old", old), ("out", verdicts[page.url].records):
                counts[who] += sum(map(len, records))
                counts[f"{who} wrong"] += self._wrong_values(records, truth)
        counts["caught"] = counts["breaks"] and crawl.has_alarm
        names = [change.__name__.replace("_", " ") for change in (*mutations, data_change)]
        return names, counts

    def _wrong_values(self, records: list[Good], truth: list[Good]) -> int:
        by_title = {good["title"]: good for good in truth}
        wrong = 0
        for record in records:
            true = by_title.get(record.get("title"), {}) if self.design.many else truth[0]
            wrong += sum(true.get(field) != value for field, value in record.items())
        return wrong


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.3f}" if whole else "-"


def _faults(counts: Counter[str]) -> list[str]:
    lost = counts["true values"] - counts["out"] + counts["out wrong"]
    faults = {
        "missed": counts["breaks"] > counts["alarms"],
        "false alarm": counts["alarms"] > counts["breaks"],
        f"{counts['out wrong']} wrong": counts["out wrong"],
        f"{lost} lost": lost,
    }
    return [fault for fault, applies in faults.items() if applies]


def _print_table(rows: dict[str, Counter[str]]) -> None:
    print(f"{'Trials with':24}trials  breaks  missed  false alarms  wrong values out")
    for name, row in sorted(rows.items()):
        print(
            f"{name:24}{row['trials']:6}{row['breaks']:8}{row['breaks'] - row['caught']:8}"
            f"{row['alarms'] - row['caught']:14}{_share(row['out wrong'], row['out']):>18}"
        )


def _print_figures(sites: str, total: Counter[str]) -> None:
    print(f"\n{total['sites']} {sites}: {total['trials']} trials, {total['breaks']} real breaks")
    print(f"Precision {_share(total['caught'], total['alarms'])}   target >= 0.97")
    print(f"Recall    {_share(total['caught'], total['breaks'])}   target >= 0.97")
    for who, title in ("old", "The old wrapper alone"), ("out", "With verdicts and repair"):
        wrong = total[f"{who} wrong"]
        print(
            f"{title}: {_share(wrong, total[who])} of the values are wrong, "
            f"{_share(total[who] - wrong, total['true values'])} of the true ones come out"
        )


def main(arguments: list[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sites", type=int, default=60, help="how many (default: 60)")
    parser.add_argument("--first", type=int, default=0, help="the first site's number")
    parser.add_argument("--explain", action="store_true", help="list the trials that went wrong")
    options = parser.parse_args(arguments)
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    totals = {True: Counter[str](), False: Counter[str]()}
    for site in map(Site, range(options.first, options.first + options.sites)):
        total = totals[site.is_learned_right]
        total["sites"] += 1
        if options.explain and not site.is_learned_right:
            print(f"  site {site.number} ({site.design}) is misread before any change")
        for number in range(TRIALS_A_SITE):
            names, counts = site.trial(number)
            total.update(counts)
            for name in names[:-1] or ["data alone"]:
                rows[name].update(counts)
            if options.explain and (faults := _faults(counts)):
                trial = f"site {site.number} ({site.design}) trial {number} ({', '.join(names)})"
                print(f"  {trial}: {', '.join(faults)}", flush=True)
    _print_table(rows)
    _print_figures("sites in all", totals[True] + totals[False])
    _print_figures("of them were read right before any change", totals[True])


if __name__ == "__main__":
    main()
