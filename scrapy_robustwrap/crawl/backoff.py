"""When to try again after work that led nowhere."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

from scrapy_robustwrap.healing import Status
from scrapy_robustwrap.page import resemblance

if TYPE_CHECKING:
    from collections.abc import Iterable

    from scrapy_robustwrap.healing import Verdict
    from scrapy_robustwrap.page import Page

MAX_SKIPPED_PAGES = 1_000
MAX_SKIPPED_HUNCHES = 63  # such pages go out whole, so a wrong value may be among them
MAX_TROUBLES = 32
SAME_TEMPLATE = 0.8


@dataclass
class BackOff:
    """After its free failures, each one skips four times as many pages as the one before."""

    free_failures: int = 1
    longest: int = MAX_SKIPPED_PAGES
    failures: int = 0
    to_skip: int = 0

    def fail(self) -> None:
        self.failures += 1
        exponent = max(self.failures - self.free_failures, 0)
        self.to_skip = min(4**exponent - 1, self.longest)

    def is_due(self) -> bool:
        """Count one more page, and say whether it is worth a try."""
        self.to_skip -= 1
        return self.to_skip < 0


@dataclass(eq=False)
class _Trouble:
    template: frozenset[str]
    fields: frozenset[str]
    status: Status
    back_off: BackOff


class Troubles:
    """A back-off for each look of page, so that junk uses up no try that a redesign needs."""

    def __init__(self) -> None:
        self._known: deque[_Trouble] = deque(maxlen=MAX_TROUBLES)
        # For a callback whose every page looks new.
        self._any = BackOff(free_failures=MAX_TROUBLES)

    def is_due(self, page: Page, verdict: Verdict) -> bool:
        trouble = self._find(page, verdict)
        return (trouble.back_off if trouble else self._any).is_due()

    def remain(self, suspects: Iterable[tuple[Page, Verdict]]) -> None:
        """Note the pages that are still suspect after a try."""
        troubles = set()
        for page, verdict in suspects:
            trouble = self._find(page, verdict)
            if trouble is None:
                is_hunch = verdict.status is Status.OK
                back_off = BackOff(longest=MAX_SKIPPED_HUNCHES) if is_hunch else BackOff()
                doubted = frozenset(verdict.doubts)
                trouble = _Trouble(page.template, doubted, verdict.status, back_off)
                self._known.append(trouble)
            troubles.add(trouble)
        if any(not trouble.back_off.failures for trouble in troubles):
            self._any.fail()
        for trouble in troubles:
            trouble.back_off.fail()

    def _find(self, page: Page, verdict: Verdict) -> _Trouble | None:
        for trouble in self._known:
            if (
                trouble.status is verdict.status
                and trouble.fields == verdict.doubts.keys()
                and resemblance(trouble.template, page.template) >= SAME_TEMPLATE
            ):
                return trouble
        return None
