"""The signs that a column is a lost field. Each has a weight, and a name for the history."""

from __future__ import annotations

from typing import Any

from scrapy_robustwrap.dsxpath import Compare, anchors
from scrapy_robustwrap.dsxpath.parsing import parse
from scrapy_robustwrap.healing.columns import Column
from scrapy_robustwrap.healing.memory import Memory
from scrapy_robustwrap.healing.profile import Profile
from scrapy_robustwrap.learning.priors import field_stems, is_aside, is_struck, stems
from scrapy_robustwrap.learning.sampling import spread
from scrapy_robustwrap.learning.scope import Scope, listed
from scrapy_robustwrap.matching.likeness import closeness
from scrapy_robustwrap.wrapper import Cut, Wrapper

Values = dict[Scope, Any]
Signs = dict[str, float]

NOTABLE = 0.2
_SHAPE, _VARIETY = "its values' shape", "how it varies"
_GENERIC = frozenset({"conte", "text", "item", "field", "value", "wrapp", "conta", "inner", "main"})


class LostField:
    """What is known of a field: its profile, and what its locators leaned on."""

    def __init__(self, name: str, wrapper: Wrapper, memory: Memory, profile: Profile) -> None:
        self.name, self.field, self.profile = name, wrapper.fields[name], profile
        self._key, self._memory = wrapper.key, memory
        shapes = [shape for layout in wrapper.layouts for shape in layout.shapes]
        locators = [one for shape in shapes for one in shape.fields.get(name, ())]
        latest = [one for shape in wrapper.layouts[0].shapes for one in shape.fields.get(name, ())]
        self._was_displayed = all(one.query and not one.attributes for one in latest)
        # The value may be a part of a text: as it was before, or by its shape.
        cuts = [one.cut for shape in shapes for one in shape.fields.get(name, ())[:1] if one.cut]
        cuts += [Cut(shape=profile.shape)] * (len(profile.shape) > 1)
        self.cuts = cuts if self.field.kind != "url" else []
        labels, names = [name], []
        for locator in locators:
            leans_on = anchors(parse(locator.query).steps if locator.query else ())
            tests = [test for test in leans_on if isinstance(test, Compare)]
            labels.append(locator.column or (locator.cut.after if locator.cut else ""))
            labels += [test.text for test in tests if test.attribute is None]
            names += [locator.column, *(key for key in locator.path[-2:] if isinstance(key, str))]
            names += [test.text for test in tests] + ["title"] * ("h1" in leans_on)
        self._labels = set(filter(None, map(stems, labels)))
        self._words = stems(" ".join(names)) - _GENERIC

    def signs(self, column: Column, values: Values, scopes: int) -> Signs:
        """The signs for and against a column that has ``values`` in some of so many scopes."""
        fit = self.profile.mean_fit(list(values.values()))
        if fit < 0.3:
            return {}
        shape = 1.6 * (fit - 0.6 * self.profile.tightness) + 0.15 * (fit > 0.85 and len(values) > 4)
        # A site that is rebuilt moves its files too, so a link's shape says less.
        signs = {_SHAPE: 0.2 + 0.5 * shape if column.is_link else shape}
        signs["nearness to its old values"] = self._nearness(values)
        signs |= self._of_place(column) | self._of_values(list(values.values()), scopes)
        signs |= self._of_lists(values) if self.field.multiple else {}
        vouched = any(signs[sign] > NOTABLE for sign in signs.keys() - {_SHAPE, _VARIETY})
        if self.profile.is_wordy and not (vouched or column.is_link or self.name == self._key):
            signs["nothing but its looks"] = -0.4
        return signs

    def _of_place(self, column: Column) -> Signs:
        signs, label, around = {}, stems(column.label), column.words
        if column.part:
            has_words = stems(f"{column.part.after} {column.part.before}")
            signs["the words around it"] = 0.5 if has_words else -0.3
        if self._was_displayed and column.is_metadata:
            # A name is the same in a page's metadata; a longer text is mostly worded anew.
            signs["being hidden"] = -0.9 if len(str(self.profile.examples[0])) > 60 else -0.25
        if label in self._labels:
            signs[f"the label {column.label!r}"] = 1.0
        if shared := around & field_stems(self.name):
            signs["markup named like the field"] = 0.5 + 0.2 * bool(label & shared)
        elif around & self._words:
            signs["markup named as before"] = 0.35
        index, node = column.scope.page.index, column.node
        if node >= 0:
            signs["standing aside"] = -0.5 * (is_aside(index, node) + is_struck(index, node))
            is_title = "title" in self._words | field_stems(self.name)
            signs["being the heading"] = 0.4 * (is_title and index.tags[node] == "h1")
        return signs

    def _of_values(self, shown: list[Any], scopes: int) -> Signs:
        profile, counts = self.profile, self._memory.counts.get(self.name)
        items = [str(one) for value in shown for one in listed(value)]
        presence = counts.present / max(counts.seen, 1) if counts else 1
        known = sum(one in profile.vocabulary for one in items)
        usual = sum(not profile.usual_words.isdisjoint(one.lower().split()) for one in items)
        signs = {
            "how often it is there": -0.8 * max(presence - len(shown) / scopes - 0.1, 0),
            "values seen before": 0.5 * known / len(items),
            "words seen before": 0.3 * usual / len(items),
        }
        if len(shown) > 2 and len(profile.values) > 2:
            sample = spread(profile.values, len(shown))
            old, new = (len(set(map(str, some))) / len(some) for some in (sample, shown))
            signs[_VARIETY] = 0.35 - 1.2 * abs(old - new)
        return signs

    def _of_lists(self, values: Values) -> Signs:
        examples, usual = self.profile.examples, self.profile.length
        items = [str(one) for value in values.values() for one in value]
        length = len(items) / len(values)
        ratio = min(length, usual) / max(length, usual)
        is_lone = length < 1.5 and 3 * length <= usual
        signs = {"the number of its values": 0.6 * ratio**0.5 - 0.45 - 0.5 * is_lone}
        if usual >= 3 and sum(len(str(one)) for one in examples) > 80 * len(examples):
            whole = sum(len(scope.page.index.text(max(scope.node, 1))) for scope in values)
            signs["being the bulk of the text"] = min(2.5 * sum(map(len, items)) / (whole or 1), 1)
        return signs

    def _nearness(self, values: Values) -> float:
        """For known records: is each value nearer to its own old value than to another's?"""
        olds = {s: self._memory.with_key((s.seed or {}).get(self._key)) or {} for s in values}
        pairs = [(values[scope], old[self.name]) for scope, old in olds.items() if self.name in old]
        if len(pairs) < 3:  # too few to compare; but a long text does not change altogether
            long = [(new, old) for new, old in pairs if len(str(old)) > 100]
            return -1.0 * any(not _shares_words(new, old) for new, old in long)
        own = sum(closeness(new, old) for new, old in pairs)
        others = sum(closeness(new, pairs[n - 1][1]) for n, (new, _) in enumerate(pairs))
        return min(4 * max(own - others, 0) / len(pairs), 0.9)


def _shares_words(one: Any, other: Any) -> bool:
    words, other_words = (set(str(value).lower().split()) for value in (one, other))
    return len(words & other_words) > 0.3 * max(len(words), len(other_words))
