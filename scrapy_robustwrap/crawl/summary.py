"""The closing words on a wrapper that broke or withheld something."""

from __future__ import annotations

from shlex import quote
from typing import TYPE_CHECKING

from scrapy_robustwrap.crawl.journal import HEALTHY

if TYPE_CHECKING:
    from scrapy_robustwrap.crawl.journal import Journal
    from scrapy_robustwrap.store import WrapperId


def command_for(action: str, id_: WrapperId) -> str:
    return f"scrapy wrappers {action} {quote(str(id_))}"


def summary_of(journal: Journal) -> str:
    """Return the summary, or an empty string if there is nothing to tell."""
    health = journal.health
    if not (journal.broken or health.failed or journal.withheld_pages):
        return ""
    lines = ["summary of this crawl"]
    if journal.broken:
        lines.append(f"broke: {', '.join(sorted(journal.broken))}")
    lines += [
        f"repaired {field} (rung {evidence.rung}): {evidence.text}"
        if evidence.rung
        else f"repaired {field}: {evidence.text}"
        for field, evidence in journal.mended.items()
    ]
    lines += [f"still missing {field}: {reason}" for field, reason in health.failed.items()]
    if troubled := [
        f"{n} {status}" for status, n in journal.pages.items() if status not in HEALTHY
    ]:
        lines.append(f"read {journal.pages.total()} page(s), among them {', '.join(troubled)}")
    records = f", {journal.withheld_records} whole record(s)" if journal.withheld_records else ""
    lines.append(
        f"withheld: {health.withheld_values} value(s){records} on {journal.withheld_pages} page(s)"
    )
    lines.append(f"look closer, and list the withheld URLs: {command_for('show', journal.id)}")
    return "\n    ".join(lines)
