"""The last rung: finding a field with no known value, by its labels, its names and its profile."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from scrapy_robustwrap.dsxpath import Compare, anchors
from scrapy_robustwrap.dsxpath.parsing import parse
from scrapy_robustwrap.healing.columns import Column, columns_of
from scrapy_robustwrap.healing.memory import Memory
from scrapy_robustwrap.healing.profile import Profile
from scrapy_robustwrap.learning.listings import find_listing
from scrapy_robustwrap.learning.priors import field_stems, is_aside, is_struck, stems
from scrapy_robustwrap.learning.sampling import spread
from scrapy_robustwrap.learning.scope import Scope
from scrapy_robustwrap.matching.folding import bare_link
from scrapy_robustwrap.matching.likeness import closeness
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.values import all_conventions, mentions, read
from scrapy_robustwrap.wrapper import Cut, Field, Wrapper
from scrapy_robustwrap.wrapper.extraction import agree

ENOUGH = 1.0
_MARGIN = 0.15
_LISTS_TRIED = 6
_FAINT_SIGNS = ("its values' shape", "how it varies")
_GENERIC = frozenset({"conte", "text", "item", "field", "value", "wrapp", "conta", "inner", "main"})


class Guess(NamedTuple):
    score: float
    values: dict[Scope, Any]
    evidence: str


class Guesser:
    def __init__(self, wrapper: Wrapper, memory: Memory) -> None:
        self.wrapper, self.memory = wrapper, memory
        self._clues = {name: _clues(wrapper, name) for name in wrapper.fields}

    def fields(self, scopes: list[Scope], names: Iterable[str]) -> dict[str, Guess]:
        """The fields for which one column is both good enough and clearly the best."""
        columns = columns_of(scopes)
        ranked = {name: self._ranked(name, columns, scopes) for name in names}
        taken = [
            {scope: scope.seed[name] for scope in scopes if scope.seed and name in scope.seed}
            for name in self.wrapper.fields.keys() - ranked.keys()
        ]
        found = {}
        for name in sorted(ranked, key=lambda n: -ranked[n][0].score if ranked[n] else 0):
            free = [one for one in ranked[name] if not any(_repeats(one.values, t) for t in taken)]
            if not free or free[0].score < ENOUGH:
                continue
            best = free[0]
            rival = next((one for one in free if not _same(one.values, best.values)), None)
            if rival is None or best.score - rival.score >= _MARGIN:
                found[name] = best
                taken.append(best.values)
        return found

    def records(self, page: Page) -> tuple[list[Scope], dict[str, Guess]]:
        """The list on the page whose columns best account for the fields."""
        starts = []
        columns = [one for one in columns_of([Scope(page)]) if len(*one.cells.values()) > 1]
        for name, field in self.wrapper.fields.items():
            profile = self.memory.profile(name)
            if not profile or field.multiple:
                continue
            parts = [p for cut in self._cuts(name, profile) for c in columns if (p := c.cut(cut))]
            for column in columns + (parts if field.kind == "text" else []):
                texts = next(iter(column.cells.values()))
                if len(set(texts)) < 2 or column.node < 0:
                    continue
                values = [
                    v
                    for t in spread(list(dict.fromkeys(texts)), 3)
                    if (v := _value(t, field, column))
                ]
                if values and profile.variety > 0.5:
                    size = len(texts) / (len(texts) + 4) - is_aside(page.index, column.node)
                    starts.append((profile.mean_fit(values) + 0.4 * size, name, values))
        best: tuple[float, list[Scope], dict[str, Guess]] = (0, [], {})
        for _, name, values in sorted(starts, key=lambda start: -start[0])[:_LISTS_TRIED]:
            listing = find_listing(page, [{name: v} for v in values], self.wrapper.fields, name)
            if listing and not listing.locator:
                scopes = [
                    Scope(page, None, one.node, one.reach) for one in spread(listing.scopes, 24)
                ]
                found = self.fields(scopes, self.wrapper.fields)
                total = (
                    sum(guess.score for guess in found.values()) * len(scopes) / (len(scopes) + 2)
                )
                # Seen from another field, a record of several rows may get the next one's key.
                total *= 1 if name == self.wrapper.key else 0.85
                if total > best[0] and self.wrapper.key in found:
                    best = total, scopes, found
        return best[1:]

    def _ranked(self, name: str, columns: list[Column], scopes: list[Scope]) -> list[Guess]:
        profile, field = self.memory.profile(name), self.wrapper.fields[name]
        if profile is None:
            return []
        columns = [column for column in columns if column.is_link == (field.kind == "url")]
        cuts = self._cuts(name, profile) if field.kind != "url" else []
        columns += [part for cut in cuts for column in columns if (part := column.cut(cut))]
        guesses = [g for one in columns if (g := self._guess(name, field, profile, one, scopes))]
        if field.kind == "url" and scopes[0].node:
            guesses = _favour_the_only_link(guesses)
        ranked = sorted(guesses, key=lambda guess: -guess.score)[:12]
        # Places that agree, such as a heading and the page's metadata, vouch for each other.
        vouched = [
            guess._replace(score=guess.score + 0.15 * min(friends - 1, 2))
            for guess in ranked
            for friends in [
                sum(_same(guess.values, o.values) for o in ranked) if not scopes[0].node else 1
            ]
        ]
        return sorted(vouched, key=lambda guess: -guess.score)

    def _was_displayed(self, name: str) -> bool:
        shapes = self.wrapper.layouts[0].shapes
        locators = [one for shape in shapes for one in shape.fields.get(name, ())]
        return all(one.query and not one.attributes for one in locators)

    def _cuts(self, name: str, profile: Profile) -> list[Cut]:
        """How the value may be a part of a text: as it was before, or by its shape."""
        shapes = (shape for layout in self.wrapper.layouts for shape in layout.shapes)
        cuts = [one.cut for shape in shapes for one in shape.fields.get(name, ())[:1] if one.cut]
        return cuts + [Cut(shape=profile.shape)] * (len(profile.shape) > 1)

    def _guess(
        self, name: str, field: Field, profile: Profile, column: Column, scopes: list[Scope]
    ) -> Guess | None:
        values: dict[Scope, Any] = {}
        for scope, texts in column.cells.items():
            found = [value for text in texts if (value := _value(text, field, column)) is not None]
            if found and (field.multiple or len(set(found)) == 1):
                values[scope] = found if field.multiple else found[0]
        if not values or (fit := profile.mean_fit(list(values.values()))) < 0.3:
            return None
        labels, words = self._clues[name]
        signs = {
            "its values' shape": 1.6 * (fit - 0.6 * profile.tightness)
            + 0.15 * (fit > 0.85 and len(values) > 4)
        }
        if column.is_link:  # a site that is rebuilt moves its files too
            signs["its values' shape"] = 0.2 + 0.5 * signs["its values' shape"]
        if column.part:
            has_words = bool(stems(column.part.after + " " + column.part.before))
            signs["the words around it"] = 0.5 if has_words else -0.3
        if self._was_displayed(name) and column.is_metadata:
            # A name is the same in a page's metadata; a longer text is mostly worded anew.
            signs["being hidden"] = -0.9 if len(str(profile.examples[0])) > 60 else -0.25
        signs["nearness to its old values"] = self._nearness(name, values)
        if column.label and stems(column.label) in labels:
            signs[f"the label {column.label!r}"] = 1.0
        around = column.words
        if shared := around & field_stems(name):
            signs[f"the name {min(shared)!r}"] = 0.5 + 0.2 * bool(stems(column.label) & shared)
        elif shared := around & words:
            signs[f"the name {min(shared)!r}"] = 0.35
        signs |= self._statistics(name, profile, values, scopes)
        index = column.scope.page.index
        if column.node >= 0:
            signs["place"] = -0.5 * is_aside(index, column.node) - 0.5 * is_struck(
                index, column.node
            )
            signs["being the heading"] = 0.4 * (
                index.tags[column.node] == "h1" and "title" in around & (words | field_stems(name))
            )
        is_vouched = any(weight > 0.2 for sign, weight in signs.items() if sign not in _FAINT_SIGNS)
        if profile.is_wordy and not (is_vouched or column.is_link or name == self.wrapper.key):
            signs["nothing but its looks"] = -0.4
        evidence = ", ".join(sign for sign, weight in signs.items() if weight > 0.2)
        return Guess(sum(signs.values()), values, evidence)

    def _nearness(self, name: str, values: dict[Scope, Any]) -> float:
        """For known records: is each value nearer to its own old value than to another record's?"""
        key = self.wrapper.key
        olds = {scope: self.memory.with_key((scope.seed or {}).get(key)) or {} for scope in values}
        pairs = [(values[scope], old[name]) for scope, old in olds.items() if name in old]
        if len(pairs) < 3:  # too few to compare; but a long text does not change altogether
            long = [(new, old) for new, old in pairs if len(str(old)) > 100]
            return -1.0 * any(not _shares_words(new, old) for new, old in long)
        own = sum(closeness(new, old) for new, old in pairs)
        others = sum(closeness(new, pairs[n - 1][1]) for n, (new, _) in enumerate(pairs))
        return min(4 * max(own - others, 0) / len(pairs), 0.9)

    def _statistics(
        self, name: str, profile: Profile, values: dict[Scope, Any], scopes: list[Scope]
    ) -> dict[str, float]:
        signs, shown = {}, list(values.values())
        items = [one for v in shown for one in (v if isinstance(v, list) else (v,))]
        counts = self.memory.counts.get(name)
        presence = counts.present / max(counts.seen, 1) if counts else 1
        signs["how often it is there"] = -0.8 * max(presence - len(values) / len(scopes) - 0.1, 0)
        if len(shown) > 2 and len(profile.values) > 2:
            sample = spread(profile.values, len(shown))
            old, new = (len(set(map(str, some))) / len(some) for some in (sample, shown))
            signs["how it varies"] = 0.35 - 1.2 * abs(old - new)
        signs["values seen before"] = (
            0.5 * sum(str(one) in profile.vocabulary for one in items) / len(items)
        )
        usual = sum(not profile.usual_words.isdisjoint(str(one).lower().split()) for one in items)
        signs["words seen before"] = 0.3 * usual / len(items)
        if isinstance(shown[0], list):
            length = len(items) / len(shown)
            ratio = min(length, profile.length) / max(length, profile.length)
            signs["the number of its values"] = (
                0.6 * ratio**0.5 - 0.45 - 0.5 * (3 * length <= profile.length and length < 1.5)
            )
            if profile.length >= 3 and sum(map(len, map(str, profile.examples))) > 80 * len(
                profile.examples
            ):
                page_size = sum(len(scope.page.index.text(max(scope.node, 1))) for scope in values)
                signs["being the bulk of the text"] = min(
                    2.5 * sum(map(len, items)) / (page_size or 1), 1
                )
        return signs


def _favour_the_only_link(guesses: list[Guess]) -> list[Guess]:
    """Where one link differs from record to record, it is the record's link."""
    varying = [
        one
        for one in guesses
        if len(set(map(str, one.values.values()))) > max(1, 0.7 * len(one.values))
    ]
    most = max((len(one.values) for one in varying), default=0)
    usual = [one for one in varying if len(one.values) > 0.6 * most]
    if not all(_same(usual[0].values, one.values) for one in usual):
        return guesses
    evidence = "being the record's only link"
    return [
        Guess(one.score + 0.5, one.values, evidence) if one in usual else one for one in guesses
    ]


def _shares_words(one: Any, other: Any) -> bool:
    words, other_words = (set(str(value).lower().split()) for value in (one, other))
    return len(words & other_words) > 0.3 * max(len(words), len(other_words))


def _clues(wrapper: Wrapper, name: str) -> tuple[set[frozenset[str]], frozenset[str]]:
    """The labels and the words by which the field's locators used to find it."""
    labels, names = {stems(name)}, []
    for layout in wrapper.layouts:
        for locator in (one for shape in layout.shapes for one in shape.fields.get(name, ())):
            labels.add(stems(locator.column or (locator.cut.after if locator.cut else "")))
            names += [locator.column, *(key for key in locator.path[-2:] if isinstance(key, str))]
            steps = parse(locator.query).steps if locator.query else ()
            tests = [test for test in anchors(steps) if isinstance(test, Compare)]
            labels.update(stems(test.text) for test in tests if test.attribute is None)
            names += [test.text for test in tests] + ["title"] * ("h1" in anchors(steps))
    return labels - {frozenset()}, stems(" ".join(names)) - _GENERIC


def _value(text: str, field: Field, column: Column) -> Any:
    if field.kind in ("text", "url"):
        return text if column.is_link == (field.kind == "url") else None
    spans = mentions(text, field.kind) if len(text) < 80 and not column.is_link else []
    if column.part and column.part.nth in (0, -1):
        spans = spans[column.part.nth :][:1]
    if len(spans) != 1:
        return None
    return read(text[slice(*spans[0])], field.kind, all_conventions(field.kind))


def _repeats(values: dict[Scope, Any], taken: dict[Scope, Any]) -> bool:
    """Whether a column is another field's, perhaps with a label or a few words around it."""
    texts = [(values[s], taken[s]) for s in values if s in taken and isinstance(values[s], str)]
    around = sum(len(str(old)) > len(new) / 2 and str(old) in new for new, old in texts)
    return _same(values, taken) or around > 0.7 * len(texts) > 0


def _same(one: dict[Scope, Any], other: dict[Scope, Any]) -> bool:
    pairs = [(one[scope], other[scope]) for scope in one if scope in other]
    return bool(pairs) and sum(_are_one(*pair) for pair in pairs) > 0.7 * len(pairs)


def _are_one(one: Any, other: Any) -> bool:
    if isinstance(one, str) and isinstance(other, str) and one.startswith("http"):
        return bare_link(one).lower() == bare_link(other).lower()
    return agree(*(value if isinstance(value, list) else [value] for value in (one, other)))
