"""Learning a wrapper from what a callback gave, and testing it on the records it was not shown."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from scrapy_robustwrap.errors import RobustwrapError
from scrapy_robustwrap.guard.habits import Score, record_of
from scrapy_robustwrap.guard.pairing import Pairing
from scrapy_robustwrap.guard.rows import parts_of
from scrapy_robustwrap.guard.source import digest
from scrapy_robustwrap.learning import learn
from scrapy_robustwrap.learning.placing import by_template
from scrapy_robustwrap.learning.sampling import spread
from scrapy_robustwrap.seeds import URL
from scrapy_robustwrap.values import Value

if TYPE_CHECKING:
    from collections.abc import Sequence

    from scrapy_robustwrap.guard.context import Context
    from scrapy_robustwrap.guard.habits import Habits
    from scrapy_robustwrap.guard.rows import Row
    from scrapy_robustwrap.learning import Learning
    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.wrapper import Record, Wrapper

ROUNDS = 3
FIRST_SEEDS = 3  # of each template
FURTHER_SEEDS = 3  # in each further round
MAX_PAGES = 8
_MOST_FURNITURE = 2  # rows a page
_SECRETS = ("headers.", "cookies.")  # never learned, so never stored

Place = tuple[int, int]  # of a row: its page, and its number there


class Sample(NamedTuple):
    """A page, and the rows of one kind that the callback gave for it."""

    page: Page
    rows: list[Row]
    context: Context


@dataclass
class Trial:
    """How a wrapper does on the samples."""

    wrapper: Wrapper
    learning: Learning | None = None
    seeds: set[str] = field(default_factory=set)
    scores: dict[str, Score] = field(default_factory=lambda: defaultdict(Score))  # seeds aside
    faults: dict[Place, set[str]] = field(default_factory=dict)
    merit: int = 0
    skipped: list[Record] = field(default_factory=list)
    furniture: list[Record] = field(default_factory=list)


def seed_digest(page: Page, record: Record, key: str) -> str:
    return digest(page.url, str(record.get(key)))


class Study:
    """CPU-bound. It reads ``habits``, which must have met the samples' rows."""

    def __init__(self, samples: Sequence[Sample], habits: Habits, *, is_links: bool) -> None:
        self._samples = samples
        self._habits = habits
        self._key = "url" if is_links else None
        self._names = list(habits.fields)
        self._seeds = self._all_seeds()

    def try_only(self, current: Wrapper | None) -> Trial | None:
        return self._try(current, None, self._habits.seeds) if current else None

    def best(self, current: Wrapper | None) -> Trial | None:
        """Return the trial of a new wrapper if that does better, else that of the current one."""
        best = self.try_only(current)
        if not self._seeds or (best and not self._further(best, [])):
            return best
        chosen = self._first()
        for _ in range(ROUNDS):
            trial = self._learn(chosen, current)
            if trial and (best is None or trial.merit > best.merit):
                best = trial
            if not (trial and (further := self._further(trial, chosen))):
                break
            chosen += further
        return best

    def _all_seeds(self) -> dict[Place, Record]:
        rows = {
            (number, position): row.values
            for number, sample in enumerate(self._samples)
            for position, row in enumerate(sample.rows)
        }
        seeds: dict[Place, Record] = defaultdict(dict)
        for name in self._names:
            if name == URL or name.startswith(_SECRETS) or self._habits.is_carried(name):
                continue
            column = {at: parts for at, row in rows.items() if (parts := parts_of(row.get(name)))}
            if name == "meta.link_text" and not self._is_list:
                continue  # a word such as "next", which is the label to find the link by
            if all(_is_readable(one) for parts in column.values() for one in parts):
                # An ItemLoader puts even a single value in a list.
                is_multiple = any(len(parts) > 1 for parts in column.values())
                for place, parts in column.items():
                    seeds[place][name] = parts if is_multiple else parts[0]
        return dict(sorted(seeds.items()))

    def _first(self) -> list[Place]:
        """Choose seeds of each template and each field, and leave others to be tested on."""
        pages = [self._samples[number].page for number in sorted({n for n, _ in self._seeds})]
        chosen: list[Place] = []
        for group in by_template(pages, pages):
            places = [at for at in self._seeds if self._samples[at[0]].page in group]
            if self._is_list:
                longest = max(places, key=lambda at: at[1])[0]
                places = [at for at in places if at[0] == longest]
            else:
                places.sort(key=lambda at: -len(self._seeds[at]))
                places = places[: max(len(places) // 2, 1)]
            chosen += spread(places, FIRST_SEEDS)[: max(len(self._seeds) - 1, 1)]
        for name in self._names:
            having = [at for at, seed in self._seeds.items() if name in seed]
            if having and not set(having).intersection(chosen):
                chosen += spread(having, 2)[: max(len(having) // 2, 1)]
            elif len(having) > 1 and set(having).issubset(chosen) and len(chosen) > 1:
                chosen.remove(min(having, key=lambda at: len(self._seeds[at])))
        return chosen

    def _further(self, trial: Trial, chosen: list[Place]) -> list[Place]:
        """Choose records that the wrapper got wrong, one for each kind of fault first."""
        faults = {at: names for at, names in trial.faults.items() if at not in chosen}
        examples = {frozenset(names): at for at, names in reversed(faults.items())}
        places = list(dict.fromkeys([*examples.values(), *spread(list(faults), FURTHER_SEEDS)]))
        room = len(self._seeds) - len(chosen) - 1
        return places[: max(min(FURTHER_SEEDS, room), 0)]

    @property
    def _is_list(self) -> bool:
        return any(
            len({str(row.values.get(self._key or "", id(row))) for row in sample.rows}) > 1
            for sample in self._samples
        )

    def _learn(self, chosen: list[Place], current: Wrapper | None) -> Trial | None:
        homes = [self._samples[number].page for number, _ in chosen]
        others = (sample.page for sample in self._samples if sample.rows)
        pages = list(dict.fromkeys([*homes, *others]))[: max(MAX_PAGES, len(set(homes)) + 2)]
        seeds = [self._seeds[at] | {URL: self._samples[at[0]].page.url} for at in chosen]
        many = self._is_list or bool(current and current.many)
        names = {name for seed in seeds for name in seed} - {URL}
        # The key that learning picks may be a computed field, which no page shows.
        for _ in range(min(len(names), ROUNDS)):
            key = self._key if self._key in names else None
            try:
                learning = learn(pages, seeds, key=key, many=many, base=current)
            except RobustwrapError as error:
                lost = error.field
            else:
                lost = learning.wrapper.key
                if lost not in learning.unlearned:
                    return self._try_new(learning, chosen)
            if lost is None or key:
                break
            seeds = [{name: v for name, v in seed.items() if name != lost} for seed in seeds]
        return None

    def _try_new(self, learning: Learning, chosen: list[Place]) -> Trial:
        wrapper = _without(learning.wrapper, set(learning.unlearned))
        shown = ((self._samples[n].page, self._samples[n].rows[at]) for n, at in chosen)
        seeds = {seed_digest(p, record_of(row, wrapper.fields, p), wrapper.key) for p, row in shown}
        trial = self._try(wrapper, learning, seeds)
        # A locator for a computed field is a coincidence, which would only raise false alarms.
        chance = {n for n, score in trial.scores.items() if score.wrong > score.right}
        trial.wrapper = _without(wrapper, chance - {wrapper.key})
        return trial

    def _try(self, wrapper: Wrapper, learning: Learning | None, seeds: set[str]) -> Trial:
        trial = Trial(wrapper, learning, seeds)
        omitted: list[list[Record]] = []
        totals: dict[str, Score] = defaultdict(Score)
        for number, (page, rows, _) in enumerate(self._samples):
            records: list[Record] = []
            with suppress(RobustwrapError):
                records = wrapper.extract(page)
            pairing = Pairing(wrapper, self._habits, page, records)
            for position, row in enumerate(rows):
                theirs = record_of(row, wrapper.fields, page)
                partner = pairing.take(theirs)
                scores = pairing.score(theirs, {} if partner is None else records[partner])
                is_seed = seed_digest(page, theirs, wrapper.key) in seeds
                for name, score in scores.items():
                    totals[name].add(score)
                    if not is_seed:
                        trial.scores[name].add(score)
                faults = {name for name, score in scores.items() if not score.right}
                if not learning:
                    faults |= self._seeds.get((number, position), {}).keys() - wrapper.fields.keys()
                if faults and (number, position) in self._seeds:
                    trial.faults[number, position] = faults
            omitted += [pairing.omitted] if records else []
        trial.furniture = _furniture(omitted, wrapper)
        trial.skipped = [] if trial.furniture else [one for some in omitted for one in some]
        passed = (totals[name] for name, score in trial.scores.items() if score.is_passed)
        trial.merit = sum(score.right - score.wrong for score in passed)
        return trial


def _furniture(omitted: list[list[Record]], wrapper: Wrapper) -> list[Record]:
    """Return the omitted rows, if they are the same few on every page but for their links."""
    texts = [name for name, field in wrapper.fields.items() if field.kind != "url"][:1]
    name = wrapper.key if wrapper.fields[wrapper.key].kind != "url" or not texts else texts[0]
    looks = {tuple(str(record.get(name)) for record in records) for records in omitted}
    is_fixed = wrapper.many and len(omitted) > 1 and len(looks) == 1
    is_few = all(len(records) <= _MOST_FURNITURE for records in omitted)
    return [record for records in omitted for record in records] if is_fixed and is_few else []


def _is_readable(value: Any) -> bool:
    return isinstance(value, Value) and not isinstance(value, bool)


def _without(wrapper: Wrapper, names: set[str]) -> Wrapper:
    def kept(by_name: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in by_name.items() if name not in names}

    layouts = (
        replace(one, shapes=tuple(replace(s, fields=kept(s.fields)) for s in one.shapes))
        for one in wrapper.layouts
    )
    return replace(wrapper, fields=kept(wrapper.fields), layouts=tuple(layouts))
