"""The closing words on a wrapper that broke or withheld something."""

from __future__ import annotations

from collections import defaultdict
from shlex import quote
from typing import TYPE_CHECKING

from scrapy_robustwrap.crawl.journal import HEALTHY

if TYPE_CHECKING:
    from collections.abc import Mapping

    from scrapy_robustwrap.crawl.journal import Journal
    from scrapy_robustwrap.store import WrapperId


def command_for(action: str, id_: WrapperId) -> str:
    return f"scrapy wrappers {action} {quote(str(id_))}"


def by_reason(reasons: Mapping[str, str]) -> list[str]:
    """Return one line for each reason, such as ``"title, price: it is gone"``."""
    fields = defaultdict(list)
    for field, reason in reasons.items():
        fields[reason].append(field)
    return [f"{', '.join(names)}: {reason}" for reason, names in fields.items()]


def summary_of(journal: Journal) -> str:
    """Return the summary, or an empty string if there is nothing to tell."""
    health = journal.health
    if not (journal.broken or health.failed or journal.withheld_pages):
        return ""
    lines = ["summary of this crawl"]
    if journal.broken:
        lines.append(f"broke: {', '.join(sorted(journal.broken))}")
    evidence = {
        field: f"{found.text} (rung {found.rung})" if found.rung else found.text
        for field, found in journal.mended.items()
    }
    lines += [f"repaired {line}" for line in by_reason(evidence)]
    lines += [f"still missing {line}" for line in by_reason(health.failed)]
    if troubled := [
        f"{n} {status}" for status, n in journal.pages.items() if status not in HEALTHY
    ]:
        lines.append(f"read {journal.pages.total()} page(s), among them {', '.join(troubled)}")
    withheld = {
        "page(s) wholly or in part": journal.withheld_pages,
        "value(s)": health.withheld_values,
        "whole record(s)": journal.withheld_records,
    }
    counts = [f"{count} {noun}" for noun, count in withheld.items() if count]
    lines.append(f"withheld: {', '.join(counts) or 'nothing'}")
    if counts or health.failed:
        lines.append(f"look closer, and list the withheld URLs: {command_for('show', journal.id)}")
    return "\n    ".join(lines)
