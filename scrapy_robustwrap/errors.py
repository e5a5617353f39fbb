"""The errors that this package raises."""

from __future__ import annotations


class RobustwrapError(Exception):
    """Base of every error of ours. It carries where the trouble is, as far as known."""

    def __init__(
        self,
        message: str,
        *,
        domain: str | None = None,
        field: str | None = None,
        url: str | None = None,
    ) -> None:
        super().__init__(message)
        self.domain = domain
        self.field = field
        self.url = url


class SeedError(RobustwrapError, ValueError):
    """The seeds cannot be read, or contradict each other."""


class LearningError(RobustwrapError):
    """No wrapper could be learned from the seeds and pages."""


class LimitError(RobustwrapError):
    """The input is past one of the stated limits."""


class FormatError(RobustwrapError, ValueError):
    """A stored or imported query, wrapper or memory is not valid."""


class StoreError(RobustwrapError):
    """The store cannot be reached, read or written."""
