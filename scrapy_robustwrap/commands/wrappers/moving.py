"""The subcommands that move wrappers out of and into a store: export and import."""

from __future__ import annotations

import sys
from pathlib import Path

from scrapy_robustwrap.commands.terminal import print_json, say
from scrapy_robustwrap.commands.wrappers.invocation import Exit, Invocation, identity, standing
from scrapy_robustwrap.commands.wrappers.standalone import standalone_module
from scrapy_robustwrap.errors import FormatError
from scrapy_robustwrap.store.exchange import entry_of, read_entries, store_entry, write_entries


def export(call: Invocation) -> None:
    if call.options.python:
        id_ = call.one_wrapper()
        text = standalone_module(id_, call.current(id_).version.wrapper)
    else:
        text = write_entries(
            entry_of(call.store, id_, current, with_memory=call.options.memory)
            for id_ in call.some_wrappers()
            if (current := call.store.current(id_))
        )
    if call.options.output:
        call.options.output.write_text(text, encoding="utf-8", newline="\n")
    else:
        sys.stdout.buffer.write(text.encode())


def import_file(call: Invocation) -> Exit:
    name = call.options.file
    try:
        entries = read_entries(sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes())
    except FormatError as error:
        raise FormatError(
            f"Nothing was imported, as {name} cannot be read as an export: {error}"
        ) from error
    outcomes = [(entry.id, store_entry(call.store, entry)) for entry in entries]
    if call.options.json:
        print_json(
            [
                identity(id_) | standing(outcome.current) | {"reason": outcome.reason}
                for id_, outcome in outcomes
            ]
        )
    else:
        for id_, outcome in outcomes:
            if outcome.reason:
                say(f"{id_}: only proposed, as {outcome.reason}.", "yellow")
            else:
                say(f"{id_}: version {outcome.current.version.number} is active.")
    return Exit.ATTENTION if any(outcome.reason for _, outcome in outcomes) else Exit.FINE
