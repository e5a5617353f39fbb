"""Tell the command's three forms apart."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy.exceptions import UsageError
from scrapy.utils.conf import arglist_to_dict

from scrapy_robustwrap.commands.induce.pages import induce_from_pages, is_url
from scrapy_robustwrap.commands.induce.spiders import induce_from_spider
from scrapy_robustwrap.commands.terminal import complain
from scrapy_robustwrap.errors import RobustwrapError
from scrapy_robustwrap.seeds import load_seeds, parse_assignments

if TYPE_CHECKING:
    from scrapy.crawler import CrawlerProcessBase

_PAGE_OPTIONS = ("name", "url", "key", "many", "spider")


def run(words: list[str], options: Namespace, process: CrawlerProcessBase) -> bool:
    """Run the form that the words ask for. Return whether every example was learned."""
    if not words and not options.seeds:
        raise UsageError
    if unknown := [word for word in words if word.startswith("-")]:
        raise _misuse(f"Unknown option {unknown[0]}")
    sources = [word for word in words if _is_source(word)]
    assignments = [word for word in words if word not in sources]
    try:
        if assignments or options.seeds:
            _check_pages(sources, options, process)
            seeds = load_seeds(options.seeds) if options.seeds else []
            seeds += [parse_assignments(assignments)] if assignments else []
            return induce_from_pages(sources, seeds, options, process)
        _check_spider(sources, options, process)
        return induce_from_spider(sources[0], arglist_to_dict(options.spider_arguments), process)
    except (RobustwrapError, OSError) as error:
        complain(str(error))
        return False


def _is_source(word: str) -> bool:
    # A browser may save a page under a name with "=" in it.
    return "=" not in word or is_url(word) or _is_file(word)


def _is_file(word: str) -> bool:
    try:
        return Path(word).is_file()
    except OSError:  # A long example is too long for a file name.
        return False


def _check_pages(sources: list[str], options: Namespace, process: CrawlerProcessBase) -> None:
    for source in sources:
        if not is_url(source) and not _is_file(source):
            raise _misuse(
                f"{source!r} is neither a URL that starts with http:// or https://, nor a file. "
                'Put a value that has spaces in quotes: title="The Salt Road"'
            )
    if options.url and not is_url(options.url):
        raise _misuse("--url must start with http:// or https://")
    if options.name is not None and not options.name.isidentifier():
        raise _misuse("--name is that of a callback's parameter, so it must be a Python identifier")
    if options.name and not options.url and not all(map(is_url, sources)):
        raise _misuse("A wrapper belongs to a domain: to store it, give the saved page's --url")
    if options.spider and options.spider not in process.spider_loader.list():
        raise _misuse(f"This project has no spider named {options.spider!r}")
    if options.spider_arguments:
        raise _misuse("-a goes with the name of a spider, not with pages")


def _check_spider(sources: list[str], options: Namespace, process: CrawlerProcessBase) -> None:
    spiders = process.spider_loader.list()
    if sources[0] not in spiders:
        if is_url(sources[0]) or _is_file(sources[0]):
            raise _misuse('Give examples too, as in title="The Salt Road", or --seeds FILE')
        known = f"The spiders here are {', '.join(spiders)}." if spiders else "No spider is here."
        raise _misuse(f"{sources[0]!r} is no URL, file or spider. {known}")
    if len(sources) > 1:
        raise _misuse("Name one spider, and give its arguments with -a NAME=VALUE")
    if given := [option for option in _PAGE_OPTIONS if getattr(options, option) is not None]:
        raise _misuse(f"--{given[0]} goes with pages; a spider's @extracts says what to learn")
    if any("=" not in argument for argument in options.spider_arguments):
        raise _misuse("Invalid -a value, use -a NAME=VALUE")


def _misuse(message: str) -> UsageError:
    return UsageError(message, print_help=False)
