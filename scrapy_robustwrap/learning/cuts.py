"""The ways to cut a value out of the text around it."""

from __future__ import annotations

import re
from itertools import product

from msgspec.structs import replace

from scrapy_robustwrap.matching import Hit
from scrapy_robustwrap.matching.likeness import shape_of
from scrapy_robustwrap.values import Kind, mentions
from scrapy_robustwrap.wrapper import Cut
from scrapy_robustwrap.wrapper.refining import apply_cut, shape_pattern

_NUMBER = re.compile(r"9(?:[.,]9)*")
_LAST_MARK = re.compile(r"(?:[^\W\d]+|[^\w\s]+) ?$").search
_FIRST_MARK = re.compile(r" ?(?:[^\W\d]+|[^\w\s])").match
_LONGEST_MARK = 32
_MOST_CUTS = 10


def _cost(mark: str) -> float:
    """Labels and separators are part of a template; digits and other words may be data."""
    bare = mark.strip()
    if any(character.isdigit() for character in bare):
        return 0.8
    if bare.count(" ") > 1 and not bare.endswith(":"):
        return 0.5
    if not bare or bare.endswith(":") or bare in "|\xb7\u2022\u2013\u2014\xbb(":
        return 0
    return 0.1 if not any(map(str.isalpha, bare)) else 0.2


def _marks_before(prefix: str) -> list[str]:
    if not prefix.strip():
        return [""]
    last = _LAST_MARK(prefix)
    marks = [prefix] * (len(prefix) <= _LONGEST_MARK) + [
        " ".join(prefix.split(" ")[-n:]) for n in (2, 3)
    ]
    if last:
        marks.append(prefix[last.start() - (prefix[last.start() - 1 : last.start()] == " ") :])
    return [mark.rstrip() if mark.rstrip().endswith(":") else mark for mark in marks]


def _marks_after(suffix: str) -> list[str]:
    if not suffix.strip():
        return [""]
    first = _FIRST_MARK(suffix)
    marks = [suffix] * (len(suffix) <= _LONGEST_MARK)
    if first:
        spaced = suffix[first.end() : first.end() + 1] == " " and not first[0][-1].isalpha()
        marks.insert(0, suffix[: first.end() + spaced])
    return marks


def cuts_for(hit: Hit, kind: Kind) -> list[tuple[Cut | None, float]]:
    """The cuts that give the hit's value, each with how much of a guess it is."""
    text, (start, end), value = hit.text, hit.span, hit.shown
    prefix, suffix = text[:start], text[end:]
    if hit.node < 0 and not hit.path:
        return [(Cut(after=prefix, before=suffix), 0)]
    if kind not in ("text", "url"):
        return _typed_cuts(hit, kind)
    if hit.is_whole:
        return [(None, 0)]
    found: dict[Cut, float] = {}
    afters, befores = _marks_before(prefix), _marks_after(suffix)
    for after, before, last in product(afters, befores, (False, True)):
        cut = Cut(after=after, before=before, last=last and bool(after))
        found.setdefault(cut, _cost(after) + _cost(before) + 0.05 * last)
        # Without its marks a text is taken whole, so they must be a short label or punctuation.
        is_short = not after or (after == prefix and len(after.split()) == 1)
        if is_short and not before.strip()[:1].isalnum():
            found.setdefault(replace(cut, loose=True), found[cut] + 0.15)
    skipped, kept, dropped = len(prefix.split()), len(value.split()), len(suffix.split())
    by_words = 0.25 if kept <= 3 and any(map(str.isdigit, value)) else 0.6 + 0.1 * min(kept, 5)
    found[Cut(words=(skipped, skipped + kept))] = by_words + 0.1 * skipped
    found[Cut(words=(-kept - dropped, -dropped or None))] = by_words + 0.05 + 0.1 * dropped
    found.setdefault(Cut(words=(skipped, -dropped or None)), 0.4 + 0.05 * (skipped + dropped))
    shape = _NUMBER.sub("#", shape_of(value))
    for after in afters if prefix.strip() else ():
        found[Cut(after=after, words=(0, kept))] = _cost(after) + by_words
    if "#" in shape and len(shape) <= 24 and 5 * sum(map(str.isdigit, value)) >= len(value):
        for after in dict.fromkeys(("", *afters)):
            shown = shape_pattern(shape).findall(text.partition(after)[2] if after else text)
            if value in shown:
                nth = shown.index(value)
                found[Cut(after=after, shape=shape, nth=nth)] = 0.2 + _cost(after) + 0.3 * nth
    right: list[tuple[Cut | None, float]] = [
        (cut, cost) for cut, cost in found.items() if apply_cut(cut, text) == value
    ]
    return sorted(right, key=lambda pair: pair[1])[:_MOST_CUTS]


def _typed_cuts(hit: Hit, kind: Kind) -> list[tuple[Cut | None, float]]:
    spans = mentions(hit.text, kind)
    if len(spans) == 1 or hit.span not in spans:
        return [(None, 0)]
    nth, found = spans.index(hit.span), []
    prefix, suffix = (
        hit.text[spans[nth - 1][1] if nth else 0 : hit.span[0]],
        hit.text[hit.span[1] :],
    )
    cuts = [Cut(after=mark) for mark in _marks_before(prefix) if mark.strip()]
    cuts += [Cut(before=mark, nth=-1) for mark in _marks_after(suffix) if mark.strip()]
    for cut in cuts:
        rest = apply_cut(cut, hit.text)
        if (left := mentions(rest, kind)) and rest[slice(*left[cut.nth])] == hit.shown:
            found.append((cut, 0.0 if any(map(str.isalpha, cut.after + cut.before)) else 0.2))
    by_place = [(Cut(nth=nth), 0.1), (Cut(nth=nth - len(spans)), 0.15)]
    return [*found, *by_place]
