"""Say what was learned and why: queries, how sure each is, records, and examples not found."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from scrapy_robustwrap.commands.terminal import complain, print_table, say

if TYPE_CHECKING:
    from scrapy_robustwrap.learning import Finding, Learning, Miss
    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.wrapper import Wrapper

_MOST_RECORDS = 30
_MOST_MISSES = 10
_LONGEST_VALUE = 80


def print_learning(wrapper: Wrapper, learning: Learning | None, pages: Sequence[Page]) -> None:
    """Print a wrapper. One that was only loaded has no ``learning`` and no pages."""
    queries = wrapper.queries()
    if "" in queries:
        say("each record", "bold")
        _print_queries(queries[""])
    fields = {name: field for name, field in wrapper.fields.items() if name in queries}
    for name, field in fields.items():
        notes = [f"list of {field.kind}" if field.multiple else field.kind]
        notes += ["key"] if name == wrapper.key else []
        say(f"{name} ({', '.join(notes)})", "bold")
        _print_queries(queries[name])
        if learning and name in learning.findings:
            _print_finding(learning.findings[name], queries[name][0])
    say()
    if learning:
        _print_records(wrapper, list(fields), pages)
        _print_misses(learning.missed, wrapper.key)


def _print_queries(queries: list[str]) -> None:
    for rank, query in enumerate(queries):
        _print_line("also" if rank else "query", query, "dim" if rank else "cyan")


def _print_finding(finding: Finding, query: str) -> None:
    if finding.where != query:
        _print_line("found", finding.where)
    _print_line("sure", f"{finding.confidence:.0%}")
    if finding.runner_up:
        _print_line("runner-up", finding.runner_up, "yellow")
    if finding.advice:
        _print_line("to settle", finding.advice, "yellow")


def _print_line(label: str, text: str, style: str = "") -> None:
    say(f"  {label:<10} {text}", style)


def _print_records(wrapper: Wrapper, names: list[str], pages: Sequence[Page]) -> None:
    records = [record for page in pages for record in wrapper.extract(page)]
    rows = [[_shown(record.get(name)) for name in names] for record in records]
    print_table(names, rows[:_MOST_RECORDS])
    cut = f"; the first {_MOST_RECORDS} are shown" if len(rows) > _MOST_RECORDS else ""
    say(f"\n{_counted(len(rows), 'record')} on {_counted(len(pages), 'page')}{cut}.")
    if wrapper.many and len(rows) == 1:
        say("If the list has more, add an ordinary record as an example: this one stands apart.")


def _print_misses(misses: Sequence[Miss], key: str) -> None:
    for miss in misses[:_MOST_MISSES]:
        seed = _shown(miss.seed.get(key) or next(iter(miss.seed.values())))
        what = f"{miss.field} {_shown(miss.seed.get(miss.field))!r} of " if miss.field else ""
        complain(f"Not used: {what}the seed {seed!r}: {miss.reason}")
        for text in miss.nearest:
            complain(f"  nearest    {_shown(text)}")
    if len(misses) > _MOST_MISSES:
        complain(f"And {len(misses) - _MOST_MISSES} more.")


def _shown(value: object) -> str:
    if value is None:
        return ""
    text = " | ".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 1]}…"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
