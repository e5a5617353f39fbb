"""``scrapy wrappers``: see, undo, move and check what has been learned."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from scrapy.commands import ScrapyCommand

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


class Command(ScrapyCommand):
    default_settings: ClassVar[dict[str, Any]] = {"LOG_LEVEL": "WARNING"}

    def syntax(self) -> str:
        return "<subcommand> [options]"

    def short_desc(self) -> str:
        return "See, undo, export and check learned wrappers"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        # Scrapy's parser takes its global options from anywhere on the line. All else,
        # a request for help too, goes to the subcommands' parser.
        parser.add_argument("-h", "--help", action="store_true")

    def process_options(self, args: list[str], opts: Namespace) -> None:
        from scrapy_robustwrap.commands.wrappers.arguments import parse

        super().process_options(args, opts)
        self._options = parse([*args, "--help"] if opts.help or not args else args)
        self.requires_crawler_process = self._options.subcommand == "check"

    def run(self, args: list[str], opts: Namespace) -> None:
        from scrapy_robustwrap.commands.wrappers.invocation import run

        assert self.settings is not None
        self.exitcode = run(self._options, self.settings, self.crawler_process)
