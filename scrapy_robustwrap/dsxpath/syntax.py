"""The grammar of Figure 2 of Furche et al. as a syntax tree that prints as XPath 1.0.

One function is added to the paper's four: ``has-word``, which tests for one class among several.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

Axis = Literal[
    "child",
    "attribute",
    "descendant",
    "following-sibling",
    "parent",
    "ancestor",
    "preceding-sibling",
]
Function = Literal["equals", "contains", "starts-with", "ends-with", "has-word"]

WILDCARDS = ("*", "node()", "text()")
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*").fullmatch
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]").search
_MOVES = {
    "child": "d",
    "descendant": "d",
    "parent": "u",
    "ancestor": "u",
    "following-sibling": "f",
    "preceding-sibling": "p",
    "attribute": "@",
}
_ONE_WAY = "(?:f+|p+)?(?:(?:u(?:f+|p+)?)*|(?:d(?:f+|p+)?)*)"
_BY_DIRECTIONS = {1: re.compile(f"{_ONE_WAY}@?"), 2: re.compile(f"{_ONE_WAY}{_ONE_WAY}@?")}


def is_printable(text: str) -> bool:
    """Whether libxml2 takes the text inside a query."""
    return _NOT_XML(text) is None


def literal(text: str) -> str:
    """The text as an XPath 1.0 expression. The language has no escapes."""
    if '"' not in text:
        return f'"{text}"'
    if "'" not in text:
        return f"'{text}'"
    return "concat(" + ", '\"', ".join(f'"{part}"' for part in text.split('"')) + ")"


def _name_test(name: str) -> str:
    return name if _PLAIN_NAME(name) else f"*[name()={literal(name)}]"


class Position(NamedTuple):
    """``[n]``, or ``[last()-n]`` when counted from the end."""

    offset: int
    from_end: bool = False

    def __str__(self) -> str:
        if not self.from_end:
            return str(self.offset)
        return f"last()-{self.offset}" if self.offset else "last()"


class Has(NamedTuple):
    """``[@name]``."""

    attribute: str

    def __str__(self) -> str:
        return f"@{_name_test(self.attribute)}"


class Compare(NamedTuple):
    """A test of an attribute or, where that is ``None``, of the node's normalised text."""

    function: Function
    attribute: str | None
    text: str

    def __str__(self) -> str:
        content = "normalize-space(.)" if self.attribute is None else str(Has(self.attribute))
        text = literal(self.text)
        if self.function == "equals":
            return f"{content}={text}"
        if self.function == "has-word":
            padded = literal(f" {self.text} ")
            return f'contains(concat(" ", normalize-space({content}), " "), {padded})'
        if self.function == "ends-with":
            start = f"string-length({content}) - {len(self.text)} + 1"
            return f"substring({content}, {start})={text}"
        return f"{self.function}({content}, {text})"


Predicate = Position | Has | Compare


class Step(NamedTuple):
    """An axis, a node test (a name or one of ``WILDCARDS``) and predicates."""

    axis: Axis
    test: str
    predicates: tuple[Predicate, ...] = ()

    def __str__(self) -> str:
        axis = {"child": "", "attribute": "@"}.get(self.axis, f"{self.axis}::")
        test = self.test if self.test in WILDCARDS else _name_test(self.test)
        return axis + test + "".join(f"[{predicate}]" for predicate in self.predicates)


class Query(NamedTuple):
    """Steps from the document if ``absolute``, else from a context node. None at all is ``.``."""

    steps: tuple[Step, ...]
    absolute: bool = False

    def __str__(self) -> str:
        path = "/".join(map(str, self.steps))
        return f"/{path}" if self.absolute else path or "."

    @property
    def directions(self) -> int | None:
        """1 or 2 for a one- or two-directional query; ``None`` if it turns more often."""
        moves = "".join(_MOVES[step.axis] for step in self.steps)
        return next((n for n, form in _BY_DIRECTIONS.items() if form.fullmatch(moves)), None)
