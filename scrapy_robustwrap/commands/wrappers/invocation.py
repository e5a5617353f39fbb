"""One run of a subcommand: its store, the wrappers that it means, and its exit code."""

from __future__ import annotations

from argparse import Namespace
from contextlib import closing
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from msgspec import structs
from scrapy.utils.misc import load_object

from scrapy_robustwrap.commands.terminal import complain
from scrapy_robustwrap.crawl.locations import store_location
from scrapy_robustwrap.errors import RobustwrapError
from scrapy_robustwrap.store import Current, Store, WrapperId, open_store

if TYPE_CHECKING:
    from scrapy.crawler import CrawlerProcessBase
    from scrapy.settings import Settings


class Exit(IntEnum):
    FINE = 0
    ATTENTION = 1
    USAGE = 2
    FAILED = 3


class SelectionError(RobustwrapError):
    """The command line does not single out what to work on."""


@dataclass
class Invocation:
    options: Namespace
    settings: Settings
    store: Store
    process: CrawlerProcessBase | None

    def wrappers(self) -> list[WrapperId]:
        """The wrappers that the command line names; all if it names none."""
        ids, address = self.store.wrapper_ids(), self.options.wrapper
        if address is None:
            return ids
        found = [id_ for id_ in ids if str(id_) == address] or [
            id_ for id_ in ids if _has_parts(id_, address)
        ]
        if not found:
            raise SelectionError(
                f"No wrapper in {self.store.location} matches {address!r}. "
                "`scrapy wrappers list` names them all."
            )
        return found

    def some_wrappers(self) -> list[WrapperId]:
        if ids := self.wrappers():
            return ids
        raise SelectionError(self.nothing_stored)

    def one_wrapper(self) -> WrapperId:
        first, *others = self.some_wrappers()
        if others:
            names = "".join(f"\n  {id_}" for id_ in (first, *others))
            raise SelectionError(f"Name one of these wrappers:{names}")
        return first

    def current(self, id_: WrapperId) -> Current:
        if current := self.store.current(id_):
            return current
        raise RobustwrapError(f"{id_} has not been learned yet")

    @property
    def nothing_stored(self) -> str:
        return f"No wrapper is stored in {self.store.location}"


def run(options: Namespace, settings: Settings, process: CrawlerProcessBase | None) -> Exit:
    action = load_object(f"{__package__}.{options.action}")
    try:
        with closing(open_store(store_location(settings), settings["BOT_NAME"])) as store:
            return action(Invocation(options, settings, store, process)) or Exit.FINE
    except (RobustwrapError, OSError) as error:
        complain(str(error))
        return Exit.USAGE if isinstance(error, SelectionError) else Exit.FAILED


def identity(id_: WrapperId) -> dict[str, Any]:
    """How JSON output names a wrapper."""
    return {"wrapper": str(id_), **structs.asdict(id_)}


def standing(current: Current | None) -> dict[str, Any]:
    """How JSON output gives the active version and the decisions about it."""
    return {
        "version": current and current.version.number,
        "proposal": current and current.proposal,
        "pinned": bool(current and current.pinned),
        "pinned_fields": sorted(current.pinned_fields) if current else [],
        "distrusted_fields": sorted(current.distrusted_fields) if current else [],
    }


def _has_parts(id_: WrapperId, address: str) -> bool:
    remaining = iter(structs.astuple(id_))
    return all(part and part in remaining for part in address.split("/"))
