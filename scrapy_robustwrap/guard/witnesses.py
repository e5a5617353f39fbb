"""After an edit during a break: does the callback give what it gave before the break?"""

from __future__ import annotations

from typing import TYPE_CHECKING

from scrapy_robustwrap.guard.advice import shown
from scrapy_robustwrap.guard.habits import Witness, record_of
from scrapy_robustwrap.guard.rows import keys_in, parts_of
from scrapy_robustwrap.matching import Finder, same_value
from scrapy_robustwrap.values import from_plain, to_plain
from scrapy_robustwrap.wrapper import Field

if TYPE_CHECKING:
    from collections.abc import Sequence

    from scrapy_robustwrap.crawl.stored import StoredWrapper
    from scrapy_robustwrap.guard.habits import Habits
    from scrapy_robustwrap.guard.rows import Row
    from scrapy_robustwrap.guard.sight import Sight
    from scrapy_robustwrap.guard.stream import Stream

PAGES_A_FIELD = 20


def witnesses_of(old: Habits, stored: StoredWrapper) -> list[Witness]:
    """Return remembered values of the fields that were broken, one for each of some pages."""
    wrapper = stored.outdated or stored.wrapper
    found = [witness for witness in old.witnesses if witness.field not in old.broken]
    for name in sorted(old.broken & wrapper.fields.keys()) if wrapper else ():
        assert wrapper is not None
        values = {url: record[name] for url, record in stored.memory.records() if name in record}
        found += [
            Witness(url, name, to_plain(parts_of(value)[0]), wrapper.fields[name].kind)
            for url, value in list(values.items())[:PAGES_A_FIELD]
        ]
    return found


def hear_witnesses(stream: Stream, sight: Sight, rows: Sequence[Row]) -> None:
    """Warn of each value that the page still shows and the callback does not give."""
    habits, source = stream.habits, stream.post.source
    for witness in [one for one in habits.witnesses if one.url == sight.url]:
        name, kind = witness.field, witness.kind
        value, field = from_plain(witness.value, kind), {name: Field(kind, multiple=True)}
        given = (one for row in rows for one in record_of(row, field, sight.page).get(name, ()))
        is_removed = keys_in(name)[-1] not in source.names and name != "url"
        if is_removed or any(same_value(one, value, kind == "url") for one in given):
            habits.witnesses = [one for one in habits.witnesses if one.field != name]
        elif Finder.of(sight.page).may_show(value, kind):
            stream.post.count("contradictions")
            stream.tell(
                f"contradiction of {name}",
                f"{stream.post.name} was edited, so its output is left as it is; but it does not "
                f"give {name} = {shown(value)} on {sight.url}, which the page still shows",
            )
        elif witness in habits.witnesses:
            habits.witnesses.remove(witness)
