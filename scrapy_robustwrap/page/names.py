"""Which classes and ids belong to a template, and which a build tool or a record made."""

from __future__ import annotations

import re
from functools import lru_cache

from scrapy_robustwrap.page.index import Index

_GENERATED = re.compile(
    r"\d{3}|\d-\d|_\d\d|[a-z]\d+[a-z]+\d|^(?:css|sc|jsx|svelte|emotion|jss|styled)-|^[_:]|[\[\]:/]"
    r"|\d[a-zA-Z]*[A-Z]|(?:[a-z][A-Z]{2}|[A-Z][a-z][A-Z]|[a-z][A-Z][a-z]?$)"
).search
_STATE = re.compile(
    r"(?:^|[-_])(?:odd|even|first|last|active|selected|current|loaded|lazyloaded|alt|hover)(?:$|[-_])"
    r"|^(?:row|parity)\d$",
    re.IGNORECASE,
).search
_STYLING = re.compile(
    r"-?(?:[mp][trblxyse]?|[wh]|gap|col|span|order|z|top|left|d|fs|fw|grid-cols|min-[wh]|max-[wh])"
    r"-.*|(?:text|font|bg|border|flex|items|justify|align|leading|tracking|rounded|shadow|overflow"
    r"|pull|float|space)-.*|flex|grid|block|inline|inline-block|relative|absolute|clearfix|hidden"
    r"|bold|left|right|center|clear|nowrap"
).fullmatch
_STEM = re.compile(r"[A-Za-z][a-z]+(?:[-_]{0,2}[A-Za-z][a-z]+)*[-_]*")
_NUMBERS = re.compile(r"\d+$")
_NO_CLASSES: frozenset[str] = frozenset()


@lru_cache(maxsize=8192)
def is_stable_name(name: str) -> bool:
    """Whether a class or id looks written by a person, and not for one record or state."""
    return 1 < len(name) <= 60 and name.isprintable() and not (_GENERATED(name) or _STATE(name))


@lru_cache(maxsize=8192)
def stable_classes(attribute: str) -> tuple[str, ...]:
    """The stable classes of an element, those that only style it last."""
    names = [name for name in attribute.split() if is_stable_name(name)]
    return tuple(sorted(dict.fromkeys(names), key=is_styling))


@lru_cache(maxsize=8192)
def is_styling(name: str) -> bool:
    return _STYLING(name) is not None


def stem_of(name: str) -> str:
    """The written part of a generated name: ``Price_amount__`` of ``Price_amount__x7Gq2``."""
    stem: str = max(_STEM.findall(name), key=len, default="")
    return stem if len(stem) >= 6 and not _STATE(name) else ""


@lru_cache(maxsize=8192)
def _class_set(attribute: str) -> frozenset[str]:
    names = attribute.split()
    return frozenset(_NUMBERS.sub("", name) for name in names if not _STATE(name))


def classes_of(index: Index, node: int) -> frozenset[str]:
    """The classes by which to compare elements of one page. There, even hashed ones will do."""
    if index.tags[node][0] == "#" or not (attribute := index.nodes[node].get("class")):
        return _NO_CLASSES
    return _class_set(attribute)
