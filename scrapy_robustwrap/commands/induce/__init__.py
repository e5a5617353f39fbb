"""``scrapy induce``: learn a wrapper from pages and examples, or from a spider's own seeds."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from scrapy.commands import ScrapyCommand

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Iterable


class Command(ScrapyCommand):
    default_settings: ClassVar[dict[str, Any]] = {
        "LOG_LEVEL": "WARNING",
        # Seeds that are on no page must not send a spider through a whole site.
        "CLOSESPIDER_PAGECOUNT": 200,
    }

    def syntax(self) -> str:
        return "[options] <url|file>... [name=value...] | <spider>"

    def short_desc(self) -> str:
        return "Learn a wrapper from example values"

    def long_desc(self) -> str:
        return (
            "Learn a wrapper from example values, and print its queries and records. Give URLs or "
            'saved pages with examples such as title="The Salt Road" price:float=12.50; more pages '
            "of the same kind help to choose well. Or give the name of a spider, which then crawls "
            "just until its wrappers are learned."
        )

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        add = parser.add_argument
        add("--seeds", metavar="FILE", type=Path, help="examples in CSV, JSON or JSON Lines")
        add("--name", help="store the wrapper for every @extracts of this name without seeds")
        add("--url", help="where the saved pages came from")
        add("--key", metavar="FIELD", help="the field that identifies a record")
        count = parser.add_mutually_exclusive_group().add_argument
        count("--many", action="store_const", const=True, help="a page has several records")
        count("--one", dest="many", action="store_const", const=False, help="a page has one record")
        add("--spider", help="fetch the URLs with this spider's settings")
        add(
            "-a",
            dest="spider_arguments",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="set an argument of the spider that crawls (may be repeated)",
        )

    def complete_argument(self, args: list[str]) -> Iterable[str]:
        return () if args else self._spider_names()

    def run(self, args: list[str], opts: Namespace) -> None:
        from scrapy_robustwrap.commands.induce.forms import run

        assert self.crawler_process is not None
        self.exitcode = 0 if run(args, opts, self.crawler_process) else 1
