"""The last rung: finding a field with no known value, by its labels, its names and its profile."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from scrapy_robustwrap.healing.columns import Column, columns_of
from scrapy_robustwrap.healing.memory import Memory
from scrapy_robustwrap.healing.signs import NOTABLE, LostField, Values
from scrapy_robustwrap.learning.listings import find_listing
from scrapy_robustwrap.learning.priors import is_aside
from scrapy_robustwrap.learning.sampling import spread
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.matching.folding import bare_link
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.values import all_conventions, mentions, read
from scrapy_robustwrap.wrapper import Field, Wrapper
from scrapy_robustwrap.wrapper.extraction import agree

_ENOUGH = 1.0
_MARGIN = 0.15
_LISTS_TRIED = 6
_RECORDS_WEIGHED = 24
_COLUMNS_COMPARED = 12


class Guess(NamedTuple):
    score: float
    values: Values
    evidence: str


class Guesser:
    def __init__(self, wrapper: Wrapper, memory: Memory) -> None:
        self.wrapper = wrapper
        self._lost = {
            name: LostField(name, wrapper, memory, profile)
            for name in wrapper.fields
            if (profile := memory.profile(name))
        }

    def fields(self, scopes: list[Scope], names: Iterable[str]) -> dict[str, Guess]:
        """The fields for which one column is both good enough and clearly the best."""
        columns = columns_of(scopes)
        ranked = {
            name: _ranked(self._lost[name], columns, scopes) if name in self._lost else []
            for name in names
        }
        taken = [
            {scope: scope.seed[name] for scope in scopes if scope.seed and name in scope.seed}
            for name in self.wrapper.fields.keys() - ranked.keys()
        ]
        found = {}
        for name in sorted(ranked, key=lambda n: -ranked[n][0].score if ranked[n] else 0):
            free = [one for one in ranked[name] if not any(_repeats(one.values, t) for t in taken)]
            if not free or free[0].score < _ENOUGH:
                continue
            best = free[0]
            rival = next((one for one in free if not _same(one.values, best.values)), None)
            if rival is None or best.score - rival.score >= _MARGIN:
                found[name] = best
                taken.append(best.values)
        return found

    def records(self, page: Page) -> tuple[list[Scope], dict[str, Guess]]:
        """The list on the page whose columns best account for the fields."""
        wrapper = self.wrapper
        best: tuple[float, list[Scope], dict[str, Guess]] = (0, [], {})
        for _, name, values in sorted(self._starts(page), key=lambda one: -one[0])[:_LISTS_TRIED]:
            listing = find_listing(page, [{name: value} for value in values], wrapper.fields, name)
            if listing is None or listing.locator:
                continue
            sample = spread(listing.scopes, _RECORDS_WEIGHED)
            scopes = [Scope(page, None, one.node, one.reach) for one in sample]
            found = self.fields(scopes, wrapper.fields)
            total = sum(guess.score for guess in found.values()) * len(scopes) / (len(scopes) + 2)
            # Seen from another field, a record of several rows may get the next one's key.
            total *= 1 if name == wrapper.key else 0.85
            if total > best[0] and wrapper.key in found:
                best = total, scopes, found
        return best[1:]

    def _starts(self, page: Page) -> Iterator[tuple[float, str, list[Any]]]:
        """Values that recur in one place of the page and look like a field's, with how much."""
        scope = Scope(page)
        columns = [one for one in columns_of([scope]) if one.node >= 0 and one.cells[scope][1:]]
        for name, lost in self._lost.items():
            if lost.field.multiple or lost.profile.variety <= 0.5:
                continue
            for column in _with_parts(columns, lost):
                texts = column.cells[scope]
                sample = spread(list(dict.fromkeys(texts)), 3)
                values = [value for text in sample if (value := _value(text, lost.field, column))]
                if values and len(sample) > 1:
                    size = len(texts) / (len(texts) + 4) - is_aside(page.index, column.node)
                    yield lost.profile.mean_fit(values) + 0.4 * size, name, values


def _with_parts(columns: list[Column], lost: LostField) -> list[Column]:
    whole = [column for column in columns if column.is_link == (lost.field.kind == "url")]
    return whole + [part for cut in lost.cuts for column in whole if (part := column.cut(cut))]


def _ranked(lost: LostField, columns: list[Column], scopes: list[Scope]) -> list[Guess]:
    guesses = [g for one in _with_parts(columns, lost) if (g := _guess(lost, one, len(scopes)))]
    if scopes[0].node and lost.field.kind == "url":
        guesses = _favour_the_only_link(guesses)
    ranked = sorted(guesses, key=lambda guess: -guess.score)[:_COLUMNS_COMPARED]
    if scopes[0].node:
        return ranked
    # Places that agree, such as a heading and the page's metadata, vouch for each other.
    friends = [sum(_same(one.values, other.values) for other in ranked) - 1 for one in ranked]
    pairs = zip(ranked, friends, strict=True)
    vouched = (guess._replace(score=guess.score + 0.15 * min(count, 2)) for guess, count in pairs)
    return sorted(vouched, key=lambda guess: -guess.score)


def _guess(lost: LostField, column: Column, scopes: int) -> Guess | None:
    field, values = lost.field, {}
    for scope, texts in column.cells.items():
        found = [value for text in texts if (value := _value(text, field, column)) is not None]
        if found and (field.multiple or len(set(found)) == 1):
            values[scope] = found if field.multiple else found[0]
    signs = lost.signs(column, values, scopes) if values else {}
    evidence = ", ".join(sign for sign, weight in signs.items() if weight > NOTABLE)
    return Guess(sum(signs.values()), values, evidence) if signs else None


def _favour_the_only_link(guesses: list[Guess]) -> list[Guess]:
    """Where one link differs from record to record, it is the record's link."""
    varying = [
        g for g in guesses if len(set(map(str, g.values.values()))) > max(1, 0.7 * len(g.values))
    ]
    most = max((len(one.values) for one in varying), default=0)
    usual = [one for one in varying if len(one.values) > 0.6 * most]
    if not all(_same(usual[0].values, one.values) for one in usual):
        return guesses
    favoured = [Guess(one.score + 0.5, one.values, "being the record's only link") for one in usual]
    return favoured + [one for one in guesses if one not in usual]


def _value(text: str, field: Field, column: Column) -> Any:
    if not field.has_conventions:
        return text
    spans = mentions(text, field.kind) if len(text) < 80 else []
    if column.part and column.part.nth in (0, -1):
        spans = spans[column.part.nth :][:1]
    if len(spans) != 1:
        return None
    return read(text[slice(*spans[0])], field.kind, all_conventions(field.kind))


def _repeats(values: Values, taken: Values) -> bool:
    """Whether a column is another field's, perhaps with a label or a few words around it."""
    texts = [(values[s], taken[s]) for s in values if s in taken and isinstance(values[s], str)]
    around = sum(len(str(old)) > len(new) / 2 and str(old) in new for new, old in texts)
    return _same(values, taken) or around > 0.7 * len(texts) > 0


def _same(one: Values, other: Values) -> bool:
    pairs = [(one[scope], other[scope]) for scope in one if scope in other]
    return bool(pairs) and sum(_are_one(*pair) for pair in pairs) > 0.7 * len(pairs)


def _are_one(one: Any, other: Any) -> bool:
    if isinstance(one, str) and isinstance(other, str) and one.startswith("http"):
        return bare_link(one).lower() == bare_link(other).lower()
    return agree(*(value if isinstance(value, list) else [value] for value in (one, other)))
