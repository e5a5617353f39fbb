"""Setting right one stream's output for a page that has changed, and telling the author."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from scrapy import Request

from scrapy_robustwrap.crawl.locations import domain_of
from scrapy_robustwrap.guard.advice import shown
from scrapy_robustwrap.guard.building import ABSENT, Builder
from scrapy_robustwrap.guard.changes import CHANGED_META, changed_fields, mark
from scrapy_robustwrap.guard.rows import is_blank, parts_of
from scrapy_robustwrap.healing import Status
from scrapy_robustwrap.healing.verdict import CHANGED, GONE

if TYPE_CHECKING:
    from collections.abc import Iterable

    from scrapy_robustwrap.guard.inspection import Entry, Inspection
    from scrapy_robustwrap.wrapper import Record

_GUESSING_RUNG = 4
_DISCREDITED = 3  # contradictions, after which none of a field's values is believed


class Mending:
    """It changes ``held`` in place, where None is an output that is dropped, and adds to it."""

    def __init__(self, inspection: Inspection, held: list[Any]) -> None:
        assert inspection.verdict is not None
        self.broken: set[str] = set()  # the fields on which the callback failed
        self.has_added = False
        self._inspection = inspection
        self._verdict = inspection.verdict
        self._held = held
        self._sight = inspection.sight
        self._stream = stream = inspection.stream
        self._habits = stream.habits
        self._post = post = stream.post
        self._journal = stream.keeper.journal
        self._builder = Builder(post, stream.kind, stream.habits)
        self._noun = "links" if stream.is_links else "items"

    def run(self) -> None:
        inspection = self._inspection
        held = [entry for entry in inspection.entries if entry.place is not None]
        if self._verdict.status is Status.JUNK:
            if not self._stream.is_links and any(entry.symptoms for entry in held):
                for entry in held:
                    self._drop(entry, f"the page looks like {self._verdict.cause}")
            return
        omitted = inspection.pairing.untaken
        strays = [entry for entry in held if entry.partner is None and self._is_hollow(entry)]
        if strays and len(strays) == len(omitted):
            for entry, number in zip(strays, omitted, strict=True):
                entry.partner = number
            strays, omitted = [], []
        for entry in held:
            if entry in strays and omitted and not self._reason_not_to_add():
                self._drop(entry, "it is empty, and the page's records are added in its place")
            else:
                self._mend(entry)
        if not (inspection.entries or self._verdict.records) and inspection.shows_remembered():
            self._give_up(inspection.wrapper.key, f"gives no {self._noun}", "we find none either")
        self._add([inspection.pairing.ours[number] for number in omitted])

    def _is_hollow(self, entry: Entry) -> bool:
        key, usual = self._inspection.wrapper.key, map(self._habits.is_usual, entry.row.values)
        return key in entry.symptoms or 2 * len(entry.symptoms) > max(sum(usual), 1)

    def _mend(self, entry: Entry) -> None:
        assert entry.place is not None
        inspection, ours = self._inspection, self._inspection.ours(entry)
        values: dict[str, Any] = {}
        for name in inspection.guarded:
            if name in ours:
                if self._is_better(entry, name, ours[name]):
                    values[name] = self._dressed(name, ours[name])
                    self._advise(name, shown(entry.row.values.get(name)), ours[name])
            elif self._is_wrong(entry, name):
                values[name] = self._dressed(name, None)
                what = f"gives {name} = {shown(entry.row.values[name])}, which is wrong"
                self._give_up(name, what, self._outcome("it is blanked"))
            elif name in self._verdict.doubts and entry.symptoms.get(name) == GONE:
                self.broken.add(name)
        blanked = sum(name not in ours for name in values)
        if "url" in values and self._stream.is_links and not self._may_follow(ours):
            self._drop(entry, "its address is wrong")
        elif values and self._post.may_change:
            output = self._held[entry.place]
            changed = self._builder.change(output, values)
            self._held[entry.place] = self._marked(changed, {*values, *changed_fields(output)})
            self._post.count(f"{self._noun}_mended")
            self._post.count("values_filled", len(values) - blanked)
            self._post.count("values_blanked", blanked)
            self._stream.has_filled |= len(values) > blanked

    def _is_better(self, entry: Entry, name: str, value: Any) -> bool:
        inspection, theirs = self._inspection, entry.theirs.get(name)
        agree, recalled = inspection.pairing.agree, inspection.recall(inspection.ours(entry))
        if agree(name, value, theirs) or (name in recalled and agree(name, theirs, recalled[name])):
            self._stream.discord[name] -= 1
            return False
        if not inspection.has_changed(name, is_shown=True):
            return False
        if theirs is None:
            return True
        is_sure = name in entry.symptoms or self._stream.discord[name] > 0
        if is_sure or not self._is_guessed(name):
            self._stream.discord[name] += 1
            return True
        return False

    def _is_guessed(self, name: str) -> bool:
        current = self._stream.keeper.stored.current
        evidence = current.version.evidence.get(name) if current else None
        return evidence is not None and evidence.rung == _GUESSING_RUNG

    def _is_wrong(self, entry: Entry, name: str) -> bool:
        """Whether a value is known to be wrong, though the wrapper has none."""
        if name not in entry.theirs or not self._inspection.has_changed(name):
            return False
        symptom, discord = entry.symptoms.get(name), self._stream.discord
        if symptom is None and name in entry.recalled:
            discord[name] -= 1
            return False
        if symptom is None:
            return discord[name] >= _DISCREDITED
        discord[name] += 1
        return discord[name] > 0 or (symptom != CHANGED and entry.partner is not None)

    def _add(self, records: list[Record]) -> None:
        key = self._inspection.wrapper.key
        records = [record for record in records if key in record]
        if self._stream.is_links and not self._inspection.wrapper.many:
            # On the last page, the link that is left leads back.
            self._stream.passed.append(self._sight.url)
            records = [one for one in records if one.get("url") not in self._stream.passed]
        if not records:
            return
        what = f"misses {len(records)} of the page's {self._noun}"
        reason = self._reason_not_to_add()
        if self._habits.skips.get(self._post.arguments) and self._seems_to_work():
            return
        for name in self._inspection.guarded:
            if record := next((record for record in records if name in record), None):
                self._advise(name, "nothing", record[name])
        failures = Counter({reason: len(records)} if reason else {})
        for record in () if reason else records:
            try:
                self._create(record)
            except Exception as error:  # the item class's own validation may raise anything
                failures[str(error)] += 1
        for reason, count in failures.items():
            self._post.count(f"{self._noun}_not_added", count)
            self._give_up(key, what, f"{count} not added, since {reason}")

    def _seems_to_work(self) -> bool:
        """Whether all that the callback gave is right, so that its filter may well be too."""
        return bool(self._inspection.entries) and not (self._sight.error or self.broken)

    def _create(self, record: Record) -> None:
        if self._stream.is_links and not self._may_follow(record):
            raise ValueError(f"{record.get('url')} is on a domain that it never followed")
        values, context = {}, self._sight.context
        for name, habit in self._habits.fields.items():
            carried = next((context[one] for one in habit.origins if one in context), ABSENT)
            if carried is not ABSENT:
                values[name] = self._dressed(name, carried, is_carried=True)
            elif name in self._inspection.guarded:
                values[name] = self._dressed(name, record.get(name))
        output = self._builder.create(values, self._sight.response)
        if self._post.may_change:
            self._held.append(self._marked(output, record.keys() & values.keys()))
            self._post.count(f"{self._noun}_added")
            self.has_added = self._stream.has_filled = True

    def _reason_not_to_add(self) -> str:
        skips = self._habits.skips.get(self._post.arguments)
        if skips is None:
            return "it was never seen to work with these spider arguments"
        if skips:
            return f"it used to leave some out ({self._habits.left_out}), which may be on purpose"
        key = "url" if self._stream.is_links else self._inspection.wrapper.key
        return "" if key in self._inspection.guarded else f"{key} is not guarded"

    def _may_follow(self, record: Record) -> bool:
        url = str(record.get("url"))
        return url.startswith(("http://", "https://")) and domain_of(url) in self._habits.domains

    def _dressed(self, name: str, value: Any, *, is_carried: bool = False) -> Any:
        habit = self._habits.fields[name]
        if is_blank(value) and habit.blank == "absent" and habit.given < self._habits.rows:
            return ABSENT
        if (
            not is_carried
            and habit.is_relative
            and self._inspection.wrapper.fields[name].kind == "url"
        ):
            value = [self._sight.as_written(link) for link in parts_of(value)]
        return habit.dressed(value)

    def _marked(self, output: Any, fields: Iterable[str]) -> Any:
        if isinstance(output, Request):
            output.meta[CHANGED_META] = sorted(fields)
        else:
            mark(output, fields, self._sight.response)
        return output

    def _drop(self, entry: Entry, reason: str) -> None:
        assert entry.place is not None
        if self._post.may_change:
            self._held[entry.place] = None
            self._post.count(f"{self._noun}_dropped")
        outcome = self._outcome("it is dropped")
        message = f"gives {shown(entry.row.values)} on {self._sight.url}, but {reason}; {outcome}"
        self._stream.tell(f"drop: {reason}", f"{self._post.name} {message}")

    def _advise(self, name: str, old: str, new: Any) -> None:
        self.broken.add(name)
        self._stream.advice.note(self._inspection.wrapper, self._sight.page, name, old, new)
        if not self._post.may_change:
            self._journal.health.failed[name] = f"{self._post.name} needs mending"

    def _give_up(self, name: str, what: str, outcome: str) -> None:
        self.broken.add(name)
        self._journal.health.failed.setdefault(name, f"{self._post.name} {what}; {outcome}")
        self._journal.withhold(self._sight.url, 1)
        message = f"{self._post.name} {what}, on {self._sight.url}; {outcome}"
        self._stream.tell(f"loss of {name}", message)

    def _outcome(self, change: str) -> str:
        mode = self._post.services.options.repair
        return (
            change if self._post.may_change else f"nothing is changed, as repair is {mode.value!r}"
        )
