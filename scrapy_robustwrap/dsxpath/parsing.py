"""Read a printed query back. Only what ``syntax`` prints is taken, so no other XPath can run."""

from __future__ import annotations

import re
from typing import cast, get_args

from scrapy_robustwrap.dsxpath.syntax import (
    Axis,
    Compare,
    Function,
    Has,
    Position,
    Predicate,
    Query,
    Step,
    is_printable,
)
from scrapy_robustwrap.errors import FormatError

# libxml2 recurses once for each step and predicate, and gives up at about 5,000.
MAX_QUERY_PARTS = 2_000

_LITERAL = r"""(?:"[^"]*"|'[^']*'|concat\((?:"[^"]*", '"', )++"[^"]*"\))"""
_NAME = rf"(?:\*\[name\(\)={_LITERAL}\]|[A-Za-z_][A-Za-z0-9_.-]*+)"
_CONTENT = rf"(?:normalize-space\(\.\)|@(?P<attribute>{_NAME}))"
_TEXT = rf"(?P<text>{_LITERAL})"

_AXES = "|".join(get_args(Axis))
_STEP = re.compile(rf"(?:(?P<axis>{_AXES})::|(?P<at>@))?(?P<test>node\(\)|text\(\)|{_NAME}|\*)")
_POSITION = re.compile(r"\[(?:(?P<from_start>[0-9]{1,9})|last\(\)(?:-(?P<from_end>[0-9]{1,9}))?)\]")
_HAS = re.compile(rf"\[@({_NAME})\]")
_FORMS: dict[Function, str] = {
    "equals": rf"{_CONTENT}={_TEXT}",
    "contains": rf"contains\({_CONTENT}, {_TEXT}\)",
    "starts-with": rf"starts-with\({_CONTENT}, {_TEXT}\)",
    "ends-with": rf"substring\({_CONTENT}, string-length\((?:normalize-space\(\.\)|@{_NAME})\)"
    rf" - [0-9]+ \+ 1\)={_TEXT}",
    "has-word": rf'contains\(concat\(" ", normalize-space\({_CONTENT}\), " "\), {_TEXT}\)',
}
_COMPARISONS = {function: re.compile(rf"\[{form}\]") for function, form in _FORMS.items()}


def parse(text: str) -> Query:
    """The query that prints as this text.

    >>> parse('/descendant::h1[@class="title"]').steps[0].test
    'h1'
    """
    steps = []
    position = 0 if text[:1] != "/" else 1
    while match := _STEP.match(text, position):
        predicates, position = _predicates(text, match.end())
        axis = cast("Axis", match["axis"] or ("attribute" if match["at"] else "child"))
        steps.append(Step(axis, _name(match["test"]), predicates))
        position += len("/")
    query = Query(tuple(steps), absolute=text[:1] == "/")
    # Printing again finds whatever the patterns passed over, such as a wrong separator or length.
    if str(query) != text or not is_printable(text):
        raise FormatError(f"Not a dsXPath query: {text[:200]!r}")
    if sum(1 + len(step.predicates) for step in steps) > MAX_QUERY_PARTS:
        raise FormatError(f"A query has more than {MAX_QUERY_PARTS} steps and predicates")
    return query


def _predicates(text: str, position: int) -> tuple[tuple[Predicate, ...], int]:
    predicates = []
    while found := _predicate(text, position):
        predicate, position = found
        predicates.append(predicate)
    return tuple(predicates), position


def _predicate(text: str, position: int) -> tuple[Predicate, int] | None:
    if match := _POSITION.match(text, position):
        offset = int(match["from_start"] or match["from_end"] or 0)
        return Position(offset, from_end=match["from_start"] is None), match.end()
    if match := _HAS.match(text, position):
        return Has(_name(match[1])), match.end()
    for function, pattern in _COMPARISONS.items():
        if match := pattern.match(text, position):
            attribute = match["attribute"] and _name(match["attribute"])
            value = _unquoted(match["text"])
            if function == "has-word":
                value = value[1:-1]
            return Compare(function, attribute, value), match.end()
    return None


def _name(test: str) -> str:
    return _unquoted(test[len("*[name()=") : -1]) if test.startswith("*[") else test


def _unquoted(literal: str) -> str:
    return "".join(quoted[1:-1] for quoted in re.findall(r""""[^"]*"|'[^']*'""", literal))
