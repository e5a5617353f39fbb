"""When a callback is done with a page: step in, let it pass, or learn from it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scrapy_robustwrap.crawl.jobs import Visit
from scrapy_robustwrap.guard.mending import Mending
from scrapy_robustwrap.guard.witnesses import hear_witnesses
from scrapy_robustwrap.healing import Status

if TYPE_CHECKING:
    from collections.abc import Mapping

    from scrapy_robustwrap.guard.inspection import Inspection
    from scrapy_robustwrap.guard.rows import Row
    from scrapy_robustwrap.guard.sight import Sight
    from scrapy_robustwrap.guard.ward import Ward

_MARKS_STRIDE = 8  # of the pages that the wrapper is run on


class Settling:
    def __init__(
        self, ward: Ward, sight: Sight, inspections: Mapping[str, Inspection], rows: list[Row]
    ) -> None:
        self._ward = ward
        self._post = ward.post
        self._sight = sight
        self._inspections = inspections
        self._rows = rows
        self._has_added = False

    async def run(self, held: list[Any]) -> bool:
        """Mend the held outputs in place. Return whether any were added."""
        troubles = self._troubles()
        is_break = False
        for inspection, trouble in troubles.items():
            is_break = is_break or await inspection.is_break(trouble)
        is_usual = not self._warn_of_untested()
        for inspection, trouble in troubles.items():
            if is_break:
                is_usual &= await self._step_in(inspection, held)
            else:
                is_usual &= self._let_pass(inspection, trouble, held)
        if self._sight.error:
            if is_usual:
                self._ward.consider_failure(self._sight, is_odd=bool(troubles))
        elif is_usual:
            self._accept()
        else:
            for inspection in self._inspections.values():
                if inspection not in troubles and inspection.entries:
                    inspection.accept()
        return self._has_added

    def _troubles(self) -> dict[Inspection, set[str]]:
        for kind, stream in self._ward.streams.items():
            if stream.habits.witnesses:
                hear_witnesses(stream, self._sight, [r for r in self._rows if r.kind == kind])
        troubles = {}
        for inspection in self._inspections.values():
            inspection.finish()
            if trouble := inspection.trouble():
                troubles[inspection] = trouble
                inspection.stream.look_again(inspection.reasons)
        return troubles

    def _warn_of_untested(self) -> bool:
        failed = [one.stream for one in self._inspections.values() if one.has_failed_unguarded()]
        for stream in failed:
            stream.tell(
                "untested",
                f"{self._sight.url} has changed, and {self._post.name} no longer gives what it "
                "gave there; nothing is filled in, as it gave too few records to test on",
            )
        return bool(failed)

    async def _step_in(self, inspection: Inspection, held: list[Any]) -> bool:
        """Mend a stream's output. Return whether there was nothing to mend."""
        stream, sight = inspection.stream, self._sight
        verdict = await stream.keeper.read(Visit(sight.response, sight.page))
        inspection.compare_with(verdict)
        mending = Mending(inspection, held)
        mending.run()
        self._has_added |= mending.has_added
        if mending.broken:
            stream.note_break(mending.broken)
        is_read = verdict.status is Status.OK and bool(inspection.entries) and not sight.error
        return is_read and not (mending.broken or any(one.symptoms for one in inspection.entries))

    def _let_pass(self, inspection: Inspection, trouble: set[str], held: list[Any]) -> bool:
        """Let an odd page of a working site go by. Return whether to take it as a usual one."""
        stream, verdict, entries = inspection.stream, inspection.verdict, inspection.entries
        assert verdict is not None
        if verdict.status is Status.JUNK and (entries or not stream.habits.has_other_pages):
            stream.keeper.journal.count(verdict)
            Mending(inspection, held).run()
            return False
        lost = {
            n for one in entries for n in trouble & one.symptoms.keys() if n in inspection.ours(one)
        }
        # If no page has worked since, this one may yet be the first of a change.
        is_exception = stream.gate.have_recovered(trouble)
        if inspection.pairing.omitted and not (is_exception or self._sight.error):
            if stream.is_links:
                lost.add(inspection.wrapper.key)
            else:
                stream.note_skipping(inspection.pairing.omitted)
        if lost:
            self._post.count("odd_pages")
            stream.tell(
                "odd page",
                f"{self._post.name} may misread {', '.join(sorted(lost))} on {self._sight.url}; "
                "it is left as it is, since the callback works on the other pages",
            )
        return not lost and (is_exception or not (entries or verdict.records or self._sight.error))

    def _accept(self) -> None:
        ward, sight, inspections = self._ward, self._sight, self._inspections.values()
        lacking = [inspection.stream for inspection in inspections if inspection.accept()]
        unlearned = {row.kind for row in self._rows} - self._inspections.keys()
        lacking += filter(None, map(ward.stream, unlearned))
        looked = next((one.stream for one in inspections if one.verdict), None)
        if looked and (sight.has_marks or looked.wants_look("marks", _MARKS_STRIDE)):
            ward.note_sound(sight.page, sight.marks, self._rows)
        ward.consider(sight, self._rows, lacking)
