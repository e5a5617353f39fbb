"""The plus-composable robustness score of Furche et al., section 4. Lower is more robust.

The decay and most constants are the paper's. Ours differ where the web has changed: microdata,
``<meta>`` names and test ids are the best anchors, and long names are no worse than short ones.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from scrapy_robustwrap.dsxpath.syntax import WILDCARDS, Has, Position, Predicate, Step

DECAY = 2.5
UNANCHORED = 1000.0  # the paper's no-predicate penalty

_AXES = {
    "descendant": 1,
    "attribute": 1,
    "following-sibling": 1,
    "child": 3,
    "parent": 10,
    "ancestor": 20,
    "preceding-sibling": 25,
}
_ATTRIBUTES = {"itemprop": 0, "property": 0, "id": 3, "name": 3, "itemtype": 3, "class": 5}
_FUNCTIONS = {"equals": 2, "has-word": 1, "starts-with": 5, "contains": 6, "ends-with": 8}
_OTHER_ATTRIBUTE = 8
_TEXT = 2
_NO_FUNCTION = 15
_POSITION = 20
_LAST = 30
_LENGTH = 0.05
_WILDCARD = 12
_TAG = 10
_EVERY_TEXT = 150  # testing each text of a page costs a sixth of parsing it
_OPEN_ENDED = 5  # all further siblings, rather than the next
# These tags say what they hold, as a class would.
_MEANINGFUL_TAGS = frozenset({"h1", "title", "time", "address", "article", "main"})


def _predicate_score(predicate: Predicate, axis: str) -> float:
    if isinstance(predicate, Position):
        if predicate.from_end:
            return _LAST + _POSITION * predicate.offset
        nearest = predicate.offset == 1 and axis not in ("child", "descendant")
        return 0 if nearest else _POSITION * predicate.offset
    if isinstance(predicate, Has):
        return _NO_FUNCTION + _ATTRIBUTES.get(predicate.attribute, _OTHER_ATTRIBUTE)
    name = predicate.attribute
    content = _TEXT if name is None else _ATTRIBUTES.get(name, _OTHER_ATTRIBUTE)
    return _FUNCTIONS[predicate.function] + content + _LENGTH * len(predicate.text)


@lru_cache(maxsize=4096)
def step_score(step: Step) -> float:
    test = _WILDCARD if step.test in WILDCARDS else _TAG
    if step.test == "text()" and step.axis == "descendant" and anchors((step,)):
        test += _EVERY_TEXT
    if step.axis.endswith("sibling") and not any(isinstance(p, Position) for p in step.predicates):
        test += _OPEN_ENDED
    return _AXES[step.axis] + test + sum(_predicate_score(p, step.axis) for p in step.predicates)


def anchors(steps: Iterable[Step]) -> frozenset[Predicate | str]:
    """What a query leans on besides structure. Queries that share none break independently."""
    found: set[Predicate | str] = set()
    for step in steps:
        found.update(p for p in step.predicates if not isinstance(p, Position))
        if step.test in _MEANINGFUL_TAGS:
            found.add(step.test)
    return frozenset(found)


def score(steps: tuple[Step, ...]) -> float:
    total = sum(step_score(step) * DECAY**number for number, step in enumerate(steps))
    return total if anchors(steps) else total + UNANCHORED
