"""Learning the layout of one template, from its pages and the seeds that they show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from scrapy_robustwrap.alignment import markup_of
from scrapy_robustwrap.induction import Anchors
from scrapy_robustwrap.learning.fields import LearnedField, learn_fields
from scrapy_robustwrap.learning.listings import Listing, find_listing
from scrapy_robustwrap.learning.records import record_locators
from scrapy_robustwrap.learning.sampling import spread
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.matching import Finder
from scrapy_robustwrap.matching.folding import fold_value
from scrapy_robustwrap.page import Index, Page, resemblance
from scrapy_robustwrap.wrapper import Field, Layout, Reading, Record, Shape, Wrapper
from scrapy_robustwrap.wrapper.extraction import read_shape
from scrapy_robustwrap.wrapper.locating import Scopes, find_records

_OTHER_PAGES = 8
_SEEDED_SCOPES = 12
_OTHER_SCOPES = 24
_MOST_SHAPES = 3


@dataclass
class LearnedLayout:
    layout: Layout | None = None
    fields: dict[str, LearnedField] = field(default_factory=dict)
    placed: list[Record] = field(default_factory=list)  # the seeds that were found
    outvoted: list[tuple[Record, str]] = field(default_factory=list)


class LayoutLearner:
    def __init__(self, fields: dict[str, Field], key: str, pages: list[Page]) -> None:
        self.fields, self.key, self.pages = fields, key, pages
        self.result = LearnedLayout()
        self._locale = ""

    def of_pages(self, seeded: list[Scope]) -> LearnedLayout:
        """Where each page is one record."""
        shown = {scope.page for scope in seeded}
        others = [Scope(page) for page in self.pages if page not in shown][:_OTHER_PAGES]
        scopes = spread(seeded, _OTHER_PAGES) + others
        describe = Anchors(_is_data(seeded), self._recurs_on_pages([s.page for s in scopes]))
        self.result.placed += [scope.seed for scope in seeded if scope.seed]
        return self._finish([self._shape(scopes, describe)])

    def of_lists(self, seeds: dict[Page, list[Record]]) -> LearnedLayout:
        """Where pages list records. Seeds that the main list lacks may have another shape."""
        shapes: list[Shape] = []
        for _ in range(_MOST_SHAPES):
            found = (self._listing(page, some) for page, some in seeds.items())
            listings = sorted(filter(None, found), key=lambda one: -one.support)
            if shapes:
                listings = [one for one in listings if self._is_whole(one)]
            if not listings:
                break
            listings = [one for one in listings if _is_alike(one, listings[0])]
            shapes.append(self._list_shape(listings))
            placed = [scope.seed for one in listings for scope in one.seeded if scope.seed]
            self.result.placed += placed
            seeds = {page: self._unread(page, some, shapes, placed) for page, some in seeds.items()}
        return self._finish(shapes)

    def _listing(self, page: Page, seeds: list[Record]) -> Listing | None:
        """The list by way of the key or, if that places few seeds, of another field."""
        best = None
        for name in dict.fromkeys((self.key, *self.fields)):
            values = [str(seed[name]) for seed in seeds if name in seed]
            if name != self.key and (
                self.fields[name].multiple or len(set(values)) < max(len(values), 2)
            ):
                continue
            listing = find_listing(page, seeds, self.fields, name)
            if listing and (best is None or listing.support > best.support + 1):
                best = listing
            if len(seeds) > _SEEDED_SCOPES or (best and len(best.seeded) > len(seeds) / 2):
                break
        return best

    def _unread(
        self, page: Page, seeds: list[Record], shapes: list[Shape], placed: list[Record]
    ) -> list[Record]:
        """The seeds of the page whose keys the shapes do not read."""
        left = [seed for seed in seeds if not any(seed is one for one in placed)]
        if not left:
            return []
        layout = Layout(tuple(shapes), locale=page.locale)
        wrapper = Wrapper(self.key, True, self.fields, (layout,))
        read = {fold_value(str(record.get(self.key))) for record in wrapper.extract(page)}
        found = [seed for seed in left if fold_value(str(seed.get(self.key))) in read]
        self.result.placed += found
        return [seed for seed in left if fold_value(str(seed.get(self.key))) not in read]

    def _is_whole(self, listing: Listing) -> bool:
        """A key alone may be a false seed; most of a record's values together are not."""
        values = sum(len(s.seed.keys() & self.fields.keys()) for s in listing.seeded if s.seed)
        return int(listing.support) > max(0.75 * values, len(listing.seeded))

    def _list_shape(self, listings: list[Listing]) -> Shape:
        seeded = spread([scope for one in listings for scope in one.seeded], _SEEDED_SCOPES)
        shown = {one.page for one in listings}
        others = [page for page in self.pages if page not in shown][:_OTHER_PAGES]
        is_data = _is_data(seeded)
        on_pages = Anchors(is_data, self._recurs_on_pages(self.pages[:_OTHER_PAGES]), in_list=True)
        records, elsewhere = record_locators(listings, others, on_pages)
        unseeded = [scope for one in listings for scope in one.scopes if not scope.seed]
        abroad = [scope for scopes in elsewhere for scope in scopes]
        scopes = seeded + spread(unseeded, _OTHER_SCOPES // 2) + spread(abroad, _OTHER_SCOPES // 2)
        shape = self._shape(scopes, Anchors(is_data, _recurs_in_records(scopes), in_list=True))
        lists = [scopes for scopes in (*(one.scopes for one in listings), *elsewhere) if scopes]
        boxes = ({s.page.index.parent[s.node] for s in scopes} for scopes in lists)
        boxed = len(lists) > 2 and not listings[0].locator and all(len(one) == 1 for one in boxes)
        frame = 0 if listings[0].locator else max(map(_frame_of, lists))
        shape = replace(shape, records=records, boxed=boxed, frame=frame)
        return self._without_lesser_rows(shape, listings[0])

    def _without_lesser_rows(self, shape: Shape, listing: Listing) -> Shape:
        """Where the query also selects headings or footers, ask for more fields than those have."""
        if not shape.records or not shape.fields:
            return shape
        page, index = listing.page, listing.page.index
        peers = {index.nodes[scope.node] for scope in listing.scopes}
        rows = find_records(page, shape.records[0])
        if listing.locator or peers.issuperset(rows):
            return shape
        wrapper = Wrapper(self.key, True, self.fields, (Layout((shape,), locale=page.locale),))
        read = read_shape(wrapper, shape, Scopes(page, rows), Reading(wrapper.layouts[0]))
        usual = min((len(record) for row, record in read if row in peers), default=0)
        lesser = [len(record) for row, record in read if row not in peers and len(record) < usual]
        return replace(shape, least=min(lesser) + 1) if lesser else shape

    def _shape(self, scopes: list[Scope], describe: Anchors) -> Shape:
        locators = {}
        self._locale = self._locale or scopes[0].page.locale
        found = learn_fields(self.fields, self.key, scopes, describe)
        for name in self.fields:
            seeded = [scope for scope in scopes if scope.value(name)]
            if learned := found.get(name):
                locators[name] = learned.locators
                self.result.fields.setdefault(name, learned)
            lost = [scope for scope in seeded if not learned or scope not in learned.reproduced]
            self.result.outvoted += [(scope.seed, name) for scope in lost if scope.seed]
        return Shape(locators)

    def _finish(self, shapes: list[Shape]) -> LearnedLayout:
        shapes = [shape for shape in shapes if shape.fields]
        if shapes:
            counts = Counter(name for page in self.pages for name in page.template)
            usual = sorted(name for name, count in counts.items() if 2 * count > len(self.pages))
            self.result.layout = Layout(tuple(shapes), frozenset(usual), self._locale)
        return self.result

    @staticmethod
    def _recurs_on_pages(pages: list[Page]) -> Callable[[Index, str], bool | None]:
        def recurs(index: Index, text: str) -> bool | None:
            shown = [Finder.of(p).may_show(text, "text") for p in pages if p.index is not index]
            return 2 * sum(shown) > len(shown) if shown else None

        return recurs


def _frame_of(records: list[Scope]) -> int:
    """How much text a page has before and after its records."""
    finder, last = Finder.of(records[0].page), records[-1]
    return 1 + finder.size(0) - finder.size_between(records[0].node, last.own[1])


def _recurs_in_records(scopes: list[Scope]) -> Callable[[Index, str], bool | None]:
    def recurs(_: Index, text: str) -> bool | None:
        if len(scopes) < 3:
            return None
        shown = sum(Finder.of(s.page).may_show(text, "text", *s.reach) for s in scopes)
        return shown > 0.7 * len(scopes)

    return recurs


def _is_data(seeded: list[Scope]) -> Callable[[str], bool]:
    values = {
        fold_value(str(one)) for s in seeded for name in s.seed or () for one in s.value(name)
    }
    return lambda text: fold_value(text) in values


def _is_alike(listing: Listing, model: Listing) -> bool:
    ours, theirs = listing.seeded[0], model.seeded[0]
    if listing.locator or model.locator:
        return listing.locator == model.locator
    markups = (markup_of(scope.page.index, scope.node) for scope in (ours, theirs))
    return resemblance(*markups) >= 0.5
