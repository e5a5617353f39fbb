"""What a field's values have been like."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from statistics import median
from typing import Any

from scrapy_robustwrap.learning.sampling import spread
from scrapy_robustwrap.matching import likeness
from scrapy_robustwrap.matching.likeness import looks_of, shape_of

_EXAMPLES = 12


class Profile:
    def __init__(self, values: list[Any]) -> None:
        self.values = values
        self.items = [one for v in values for one in (v if isinstance(v, list) else (v,))]
        self._fits: dict[Any, float] = {}

    @cached_property
    def examples(self) -> list[Any]:
        """A few items that between them have the field's commonest looks."""
        items = spread(self.items, 8 * _EXAMPLES)
        looks = [looks_of(item) for item in items]
        example = dict(zip(looks, items, strict=True))
        return [example[look] for look, _ in Counter(looks).most_common(_EXAMPLES)]

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(map(str, self.items))

    @cached_property
    def usual_words(self) -> frozenset[str]:
        """The words that a good share of its different values have."""
        values = spread(sorted(self.vocabulary), 60)
        counts = Counter(word for value in values for word in set(value.lower().split()))
        return frozenset(
            word for word, count in counts.items() if count > max(0.4 * len(values), 2)
        )

    @cached_property
    def is_wordy(self) -> bool:
        """Whether its values are plain short texts, whose shape tells nothing."""
        return not any(map(str.isdigit, "".join(map(str, self.examples[:2])))) and self.length < 3

    @cached_property
    def variety(self) -> float:
        """The share of distinct values: near 1 for a key, near 0 for a constant."""
        return len(set(map(str, self.values))) / len(self.values)

    @cached_property
    def repeat_chance(self) -> float:
        """How likely two records are to have one value."""
        counts = Counter(map(str, self.values))
        pairs = sum(count * (count - 1) for count in counts.values())
        return (pairs + 1) / (len(self.values) * (len(self.values) - 1) + 1)

    @cached_property
    def length(self) -> float:
        """The usual number of items in a list."""
        return median(len(value) if isinstance(value, list) else 1 for value in self.values)

    @cached_property
    def tightness(self) -> float:
        """How well the field's own values fit its other values."""
        sample = spread(self.items, _EXAMPLES)
        if len(sample) < 3:
            return 0.6
        best = [
            max(likeness(one, other) for n, other in enumerate(sample) if n != number)
            for number, one in enumerate(sample)
        ]
        return sum(best) / len(best)

    def fit(self, value: Any) -> float:
        """From 0 to 1: how much the value looks like this field's."""
        if isinstance(value, list):
            sample = spread(value, 4)
            return sum(map(self.fit, sample)) / len(sample)
        look = looks_of(value)
        if look not in self._fits:
            self._fits[look] = max(likeness(value, example) for example in self.examples)
        return self._fits[look]

    def mean_fit(self, values: list[Any]) -> float:
        sample = spread(values, 6)
        return sum(map(self.fit, sample)) / len(sample)

    def misfits(self, values: list[Any], slack: float = 0.5) -> bool:
        """Whether the values are too unlike the field's to be chance."""
        return len(self.values) > 2 and self.mean_fit(values) < self.tightness - slack

    def has_other_words(self, values: list[Any]) -> bool:
        """Whether a field that has always been one word no longer is."""
        is_one_word = len(self.vocabulary) > 5 and not any(" " in one for one in self.vocabulary)
        return is_one_word and all(" " in str(one) for one in values)

    @cached_property
    def shape(self) -> str:
        """The shape of nearly all values, if they have digits and one shape."""
        shapes = Counter(shape_of(one) for one in spread(self.items, 40) if isinstance(one, str))
        shape, count = (shapes.most_common(1) or [("", 0)])[0]
        return shape if "9" in shape and len(shape) < 20 and count >= 0.6 * shapes.total() else ""
