"""The subcommands by which a person overrules the crawls: rollback, pin, approve and forget."""

from __future__ import annotations

from shlex import quote

from scrapy_robustwrap.commands.terminal import print_json, say
from scrapy_robustwrap.commands.wrappers.invocation import (
    Invocation,
    SelectionError,
    identity,
    standing,
)
from scrapy_robustwrap.store import Current, WrapperId


def rollback(call: Invocation) -> None:
    id_ = call.one_wrapper()
    current = call.store.roll_back(id_, call.options.version)
    fields = ", ".join(sorted(current.distrusted_fields))
    advice = f" A new repair of {fields} will wait for `scrapy wrappers approve {quote(str(id_))}`."
    _announce(call, id_, current, advice if fields else "")


def pin(call: Invocation) -> None:
    id_, number, field = call.one_wrapper(), call.options.version, call.options.field
    if not call.options.release:
        current = call.store.pin(id_, number, field)
        _announce(call, id_, current, f" {'It' if field is None else field} is pinned.")
    elif number:
        raise SelectionError("--release takes no version")
    else:
        current = call.store.unpin(id_, field)
        _announce(
            call, id_, current, " Nothing is pinned." if field is None else f" {field} is free."
        )


def approve(call: Invocation) -> None:
    id_ = call.one_wrapper()
    _announce(call, id_, call.store.approve(id_, call.options.version), "")


def forget(call: Invocation) -> None:
    ids = call.wrappers() if call.options.all else [call.one_wrapper()]
    for id_ in ids:
        call.store.forget(id_)
        if not call.options.json:
            say(f"Deleted {id_}, its history and its memory.")
    if call.options.json:
        print_json(list(map(identity, ids)))


def _announce(call: Invocation, id_: WrapperId, current: Current, remark: str) -> None:
    if call.options.json:
        print_json(identity(id_) | standing(current))
    else:
        say(f"{id_}: version {current.version.number} is active.{remark}")
