"""What a query may lean on: names and labels of the template, never the data."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice

from scrapy_robustwrap.dsxpath import Compare, Has, Predicate, is_printable
from scrapy_robustwrap.induction.evaluator import Evaluator, normalize_space
from scrapy_robustwrap.page import Index, texts_in
from scrapy_robustwrap.page.names import is_stable_name, is_styling, stable_classes, stem_of

LONGEST_LABEL = 48
_NAMING_ATTRIBUTES = frozenset(
    {"id", "itemprop", "property", "name", "itemtype", "rel", "role", "slot", "headers", "for"}
)
_NAMING_DATA = re.compile(
    r"data-(?:.*-)?(?:test|testid|qa|cy|label|title|th|field|component|role|type|name|automation"
    r"|module|element|block|area|selector|ui|auto|e2e|hook)(?:-?id|-name)?"
).fullmatch
_LABEL_TAGS = frozenset({"th", "dt", "label", "legend", "caption"})
_HEADING_TAGS = frozenset({"h2", "h3", "h4", "h5", "h6", "b", "strong"})
_LETTER = re.compile(r"[^\W\d_]").search
_WORD = re.compile(r"\w").search
_BEFORE_NUMBER = re.compile(r"(\D{3,}?)[ (]*\d").match
_PAGER = re.compile(
    r"[^\w\s]{1,3}|\W*(?:next|prev(?:ious)?|older|newer|more|weiter|suivante?|siguiente|下一页|次へ)"
    r"(?: \w{1,8})?\W*",
    re.IGNORECASE,
).fullmatch
_DIGITS = re.compile(r"\d")


@lru_cache(maxsize=8192)
def _attribute_predicates(name: str, value: str) -> tuple[Predicate, ...]:
    if not is_printable(name + value):
        return ()
    if name == "class":
        words, stable = value.split(), stable_classes(value)
        stems = [stem_of(word) for word in words if word not in stable and not is_styling(word)]
        found: list[Predicate] = [Compare("has-word", name, word) for word in stable[:3]]
        found += [Compare("contains", name, stem) for stem in stems[:2] if stem]
        if len(words) == len(stable) > 0:
            found.append(Compare("equals", name, value))
        return tuple(found)
    if name in ("itemprop", "property", "itemtype"):
        return (Compare("equals", name, value),)
    if name in ("aria-label", "title") and _PAGER(value):
        return (Compare("equals", name, value),)
    if name in _NAMING_ATTRIBUTES or _NAMING_DATA(name):
        if is_stable_name(value.replace(":", "-")) and not (name == "id" and value[-1].isdigit()):
            return (Compare("equals", name, value),)
        return (Compare("contains", name, stem),) if (stem := stem_of(value)) else ()
    return (Has(name),) if name.startswith("data-") and is_stable_name(name) else ()


def looks_like_label(index: Index, text_node: int) -> bool:
    """Whether the markup itself marks a text as a label."""
    parent = index.parent[text_node]
    return (
        index.text(text_node).endswith((":", "\uff1a"))
        or index.tags[parent] in _LABEL_TAGS
        or index.tags[index.parent[parent]] in _LABEL_TAGS
        or "label" in index.attribute(parent, "class").lower()
        or _heads_a_pair(index, parent)
        or _heads_a_pair(index, index.parent[parent])
    )


def _heads_a_pair(index: Index, node: int) -> bool:
    """Whether the node is the first cell of a row of two."""
    if index.tags[node] != "td":
        return False
    cells = [cell for cell in index.children(index.parent[node]) if index.is_element(cell)]
    return len(cells) == 2 and cells[0] == node


class Anchors:
    """Finds the predicates that describe a node.

    ``is_data`` knows the seeds' values. ``recurs`` says whether other pages or records show a text
    too, or ``None`` when there are none to ask.
    """

    def __init__(
        self,
        is_data: Callable[[str], bool] = lambda _: False,
        recurs: Callable[[Index, str], bool | None] = lambda *_: None,
        in_list: bool = False,
    ) -> None:
        self._in_list = in_list
        self._is_data = is_data
        self._recurs = recurs
        self._named: dict[tuple[Index, int], list[Predicate]] = {}

    def names(self, index: Index, node: int) -> list[Predicate]:
        """Predicates on the attributes of a node."""
        if (index, node) not in self._named:
            attributes = index.nodes[node].items() if index.is_element(node) else ()
            found = [p for name, value in attributes for p in _attribute_predicates(name, value)]
            found = [p for p in found if not self._is_value(p)]
            self._named[index, node] = sorted(found, key=lambda p: isinstance(p, Has))[:6]
        return self._named[index, node]

    def _is_value(self, predicate: Predicate) -> bool:
        """An id may spell a record's value. A class that does, such as ``next``, names its kind."""
        if not isinstance(predicate, Compare) or predicate.attribute in ("class", "rel"):
            return False
        return self._is_data(predicate.text)

    def is_label(self, index: Index, text_node: int, is_own: bool = False) -> bool:
        """``is_own``: it is a target's own text, which the other targets will bear out or not."""
        text = index.text(text_node)
        if len(text) > LONGEST_LABEL or not _LETTER(text) or not is_printable(text):
            return False
        digits, is_marked = len(_DIGITS.findall(text)), looks_like_label(index, text_node)
        if self._is_data(text) or digits > 2 * is_marked:
            return False
        # In a list, a cell or term is as likely to be a field, even one that happens not to vary.
        holders = {index.tags[node] for node in islice(index.ancestors(text_node), 2)}
        if self._in_list and not text.endswith(":") and not holders.isdisjoint(("td", "dt")):
            return is_marked and (is_own or bool(self._recurs(index, text)))
        if is_marked and not digits:
            return True
        recurs = self._recurs(index, text)
        if recurs is None:
            is_heading = index.tags[index.parent[text_node]] in _HEADING_TAGS
            return is_marked or (is_heading and text.count(" ") < 3 and not self._in_list)
        return recurs

    def label(self, index: Index, node: int, before: int, reach: int = 0) -> Predicate | None:
        """A test of the opening label, if at most ``reach`` texts follow it to ``before``."""
        first = next(texts_in(index, node, min(before, index.end[node])), None)
        if first is None or index.tags[node] in ("html", "body"):
            return None
        stem = self._numbered_label(index, first)
        is_own = before == len(index.tags)
        is_pager = is_own and index.tags[node] == "a" and _PAGER(index.text(node))
        if not (stem or is_pager or self.is_label(index, first, is_own)):
            return None
        between = texts_in(index, first + 1, before if before < len(index.tags) else 0)
        if any(islice((n for n in between if _WORD(index.nodes[n])), reach, None)):
            return None
        if stem:
            return Compare("starts-with", None, stem)
        text = normalize_space(index.nodes[first])
        whole = next(texts_in(index, first + 1, index.end[node]), None) is None
        if whole and Evaluator.of(index).string_value(node) == text:
            return Compare("equals", None, text)
        return Compare("starts-with", None, text) if is_printable(text) else None

    def _numbered_label(self, index: Index, text_node: int) -> str:
        """The words of a label that goes on with a number, as ``Reviews (12)`` does."""
        text = normalize_space(index.nodes[text_node])
        stem = _BEFORE_NUMBER(text) if len(text) < LONGEST_LABEL and not self._in_list else None
        if not stem or not looks_like_label(index, text_node) or not is_printable(text):
            return ""
        return stem[1] if self._recurs(index, stem[1]) and not self._recurs(index, text) else ""

    def inline_label(self, index: Index, node: int) -> Predicate | None:
        """A predicate on the label in the node's own text, as in ``Weight: 2 kg``."""
        first = next(texts_in(index, node, index.end[node]), None)
        if first is None:
            return None
        label, colon, _ = normalize_space(index.nodes[first]).partition(":")
        fits = colon and len(label) < LONGEST_LABEL and _LETTER(label) and is_printable(label)
        return Compare("starts-with", None, label + colon) if fits else None
