"""What differs between two versions of a wrapper."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from scrapy_robustwrap.store import Evidence, Sample, Version

RECORDS = "(records)"


class Change(Struct, frozen=True):
    """One field's queries, the best first, and what they read."""

    field: str
    before: list[str]
    after: list[str]
    evidence: Evidence | None
    samples: list[Sample]


def queries_of(version: Version) -> dict[str, list[str]]:
    """Each field's queries, after those that find a list's records."""
    queries = version.wrapper.queries()
    return {name or RECORDS: queries[name] for name in sorted(queries, key=bool) if queries[name]}


def changes_between(old: Version | None, new: Version, history: Sequence[Version]) -> list[Change]:
    """The fields that changed, with the evidence and samples of the versions in between."""
    before, after = queries_of(old) if old else {}, queries_of(new)
    steps = _steps(old, new, history)
    evidence = {name: why for step in steps for name, why in step.evidence.items()}
    samples = [sample for step in steps for sample in step.samples]
    if old and old.parent == new.number:
        samples = [Sample(s.field, s.url, s.after, s.before) for s in old.samples]
    changes = [
        Change(
            name,
            before.get(name, []),
            after.get(name, []),
            evidence.get(name),
            [sample for sample in samples if sample.field == name],
        )
        for name in after | before
    ]
    return [
        change
        for change in changes
        if change.before != change.after or any(s.before != s.after for s in change.samples)
    ]


def _steps(old: Version | None, new: Version, history: Sequence[Version]) -> list[Version]:
    """The versions that led from ``old`` to ``new``; none if one did not lead to the other."""
    if old is None:
        return [new]
    steps = [new]
    for version in reversed(history):
        if version.number == steps[0].parent != old.number:
            steps.insert(0, version)
    return steps if steps[0].parent == old.number else []
