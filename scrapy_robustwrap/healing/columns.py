"""Everything that some records or pages show, sorted into columns by where it stands."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace

from scrapy_robustwrap.alignment.clusters import position_of
from scrapy_robustwrap.induction.anchors import LONGEST_LABEL, looks_like_label
from scrapy_robustwrap.learning.candidates import tables_of
from scrapy_robustwrap.learning.priors import stems, text_before, words_around
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.matching import Finder
from scrapy_robustwrap.matching.finder import leaves
from scrapy_robustwrap.page import Index
from scrapy_robustwrap.page.index import TEXT
from scrapy_robustwrap.page.names import stable_classes
from scrapy_robustwrap.page.source import INLINE_TAGS, UNSEEN_TAGS, types_of, without_markup
from scrapy_robustwrap.wrapper import Cut
from scrapy_robustwrap.wrapper.refining import apply_cut

_LINKS = {"a": "href", "img": "src"}
_NO_DATA = UNSEEN_TAGS | {"option", "button", "noscript", "svg", "title"}


@dataclass
class Column:
    """For each scope, the texts in one place of it."""

    is_link: bool
    scope: Scope
    node: int  # its first node in that scope, or -1 in JSON-LD
    keys: str = ""
    cells: dict[Scope, list[str]] = field(default_factory=lambda: defaultdict(list))
    part: Cut | None = None

    def cut(self, cut: Cut) -> Column | None:
        """The column of the parts that a cut keeps, if most texts have more than that part."""
        cells = {
            scope: parts
            for scope, texts in self.cells.items()
            if (parts := [p for t in texts if len(t) < 300 and (p := apply_cut(cut, t)) and p != t])
        }
        return replace(self, cells=cells, part=cut) if 2 * len(cells) > len(self.cells) else None

    @property
    def is_metadata(self) -> bool:
        return self.node < 0 or self.scope.page.index.tags[self.node] == "meta"

    @property
    def label(self) -> str:
        """Its header, or the label before it."""
        index = self.scope.page.index
        if self.node < 0:
            return ""
        cell = next(
            (n for n in (self.node, *index.ancestors(self.node)) if index.tags[n] == "td"), 0
        )
        row = index.nodes[index.parent[cell]] if cell else None
        table = tables_of(self.scope.page).around(row) if cell else None
        if table and (header := table.header(row, index.nodes[cell])):
            return header
        before = text_before(index, self.node)
        return index.text(before) if before and looks_like_label(index, before) else ""

    @property
    def words(self) -> frozenset[str]:
        if self.node < 0:
            return stems(self.keys)
        return words_around(self.scope.page.index, self.node) | stems(self.label)


def columns_of(scopes: list[Scope]) -> list[Column]:
    columns: dict[Hashable, Column] = {}
    for scope in scopes:
        for signature, node, is_link, text in _cells(scope):
            if signature not in columns:
                keys = " ".join(signature[1]) if node < 0 else ""
                columns[signature] = Column(is_link, scope, node, keys)
            columns[signature].cells[scope].append(text)
    return list(columns.values())


def _cells(scope: Scope) -> Iterator[tuple[tuple[Hashable, tuple[str, ...]], int, bool, str]]:
    page, index, finder = scope.page, scope.page.index, Finder.of(scope.page)
    start, end = (scope.node, scope.reach[1]) if scope.node else (1, len(index.tags))
    paths: dict[int, int] = {}
    labels: dict[tuple[int, int], str] = {}
    node = start
    while node < end:
        tag, parent = index.tags[node], index.parent[node]
        if tag in _NO_DATA:
            node = index.end[node]
            continue
        if tag == TEXT:
            if 0 < finder.size(node) < finder.size(parent):
                place = paths.get(parent), position_of(index, node), _label(scope, node)
                yield (place, ()), node, False, index.text(node)
        elif tag[0] != "#":
            path = paths[node] = hash((paths.get(parent), _step(index, node, scope)))
            if tag in _LINKS and (link := page.absolute(index.attribute(node, _LINKS[tag]))):
                yield ((path, "link"), ()), node, True, link
            if tag == "meta" and (text := without_markup(index.attribute(node, "content"))):
                yield (path, ()), node, text.startswith("http"), text
            elif finder.size(node) and _is_one_text(index, finder, node):
                # The further values of a list stand under the label of its first.
                label = labels[parent, path] = _label(scope, node) or labels.get((parent, path), "")
                yield ((path, label), ()), node, False, index.text(node)
        node += 1
    for thing in () if scope.node else page.things:
        for path_in_json, text in leaves(thing):
            keys = tuple(key for key in path_in_json if isinstance(key, str))
            if len(keys) <= 2 and not keys[-1].startswith("@") and (text := without_markup(text)):
                yield (str(types_of(thing)), keys), -1, text.startswith("http"), text


def _step(index: Index, node: int, scope: Scope) -> Hashable:
    tag = index.tags[node]
    if node == scope.node or tag in ("html", "body", "tr", "article"):
        return tag
    names = [index.attribute(node, name) for name in ("itemprop", "property")]
    names.append(index.attribute(node, "name") if tag == "meta" else "")
    place = position_of(index, node) if tag in ("td", "th") else 0
    return tag, place, *names, *stable_classes(index.attribute(node, "class"))[:1]


def _label(scope: Scope, node: int) -> str:
    """The label just before a node. In a list, a row's header cell is a field, not a label."""
    index = scope.page.index
    before = text_before(index, node)
    if before is None or len(text := index.text(before)) > LONGEST_LABEL:
        return ""
    if scope.node:
        return text if text.endswith(":") else ""
    is_own_row = index.holds(index.parent[index.parent[before]], node)
    is_near = is_own_row or index.tags[index.parent[before]] != "th"
    return text if is_near and looks_like_label(index, before) else ""


def _is_one_text(index: Index, finder: Finder, node: int) -> bool:
    """Whether the element has words of its own or inline parts only, unlike a holder of blocks."""
    filled = [child for child in index.children(node) if finder.size(child)]
    if any(index.tags[child] == TEXT for child in filled):
        return True
    is_block = index.tags[node] in ("p", "td", "li", "h1", "h2", "h3", "dd")
    return is_block and all(index.tags[child] in INLINE_TAGS for child in filled)
