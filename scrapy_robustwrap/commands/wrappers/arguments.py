"""The subcommands and their options."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

_WRAPPER = "DOMAIN/SPIDER/NAME as `list` prints it, or any of those parts"
_EPILOG = (
    "Scrapy's global options apply, as in -s ROBUSTWRAP_STORE=PATH. Exit codes: 0 fine, "
    "1 needs attention, 2 wrong usage or no such wrapper, 3 could not be done."
)


def parse(args: list[str]) -> Namespace:
    """Return the options; ``action`` names the subcommand's function in this package."""
    parser = ArgumentParser(
        prog="scrapy wrappers",
        description="See, undo, export and check learned wrappers.",
        epilog=_EPILOG,
    )
    subparsers = parser.add_subparsers(dest="subcommand", required=True, metavar="SUBCOMMAND")

    def add(name: str, action: str, job: str, wrapper: str | None = "one") -> ArgumentParser:
        sub = subparsers.add_parser(name, help=job, description=job, epilog=_EPILOG)
        sub.set_defaults(action=action)
        if wrapper:
            count = "?" if wrapper == "optional" else None
            sub.add_argument("wrapper", nargs=count, metavar="WRAPPER", help=_WRAPPER)
        sub.add_argument("--json", action="store_true", help="print JSON")
        return sub

    def add_version(sub: ArgumentParser, name: str, default: str) -> None:
        sub.add_argument(
            name, nargs="?", type=_positive, metavar=name.upper(), help=f"default: {default}"
        )

    def add_output(sub: ArgumentParser, default: Path | None) -> None:
        meaning = f"default: {default or 'standard output'}"
        sub.add_argument("-o", "--output", type=Path, default=default, metavar="FILE", help=meaning)

    sub = add("list", "viewing.list_wrappers", "list the wrappers and their health", "optional")
    sub.add_argument("--exit-code", action="store_true", help="exit 1 if one needs attention")

    sub = add("show", "viewing.show", "show a wrapper's queries and its last crawl", "optional")
    add_version(sub, "version", "the active one")
    sub.add_argument("--withheld", action="store_true", help="print only the withheld URLs")

    add("history", "viewing.history", "list a wrapper's versions", "optional")

    sub = add("diff", "viewing.diff", "show what changed, with values before and after")
    add_version(sub, "old", "the version that NEW was made from")
    add_version(sub, "new", "the waiting proposal, else the active version")

    sub = add("rollback", "deciding.rollback", "undo a repair, so that it is not made again")
    add_version(sub, "version", "the one before the active one")

    sub = add("pin", "deciding.pin", "freeze a version, or one field of it")
    add_version(sub, "version", "the active one")
    sub.add_argument("--field", help="freeze only this field")
    sub.add_argument("--release", action="store_true", help="release all pins, or that of --field")

    sub = add("approve", "deciding.approve", "accept a proposed version")
    add_version(sub, "version", "the waiting proposal")

    sub = add("forget", "deciding.forget", "delete a wrapper, its history and its memory")
    sub.add_argument("--all", action="store_true", help="delete every wrapper that matches")

    sub = add("export", "moving.export", "write active versions as JSON or Python", "optional")
    add_output(sub, None)
    form = sub.add_mutually_exclusive_group()
    form.add_argument("--python", action="store_true", help="as a function that needs only parsel")
    form.add_argument("--memory", action="store_true", help="include the remembered records")

    sub = add("import", "moving.import_file", "store the wrappers of an exported file", None)
    sub.add_argument("file", metavar="FILE", help="- for standard input")

    sub = add("check", "checking.check", "say whether each wrapper still holds", "optional")
    sub.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="saved pages, in place of fetching"
    )
    sub.add_argument(
        "--pages", type=_positive, default=5, metavar="N", help="URLs to fetch (default: 5)"
    )

    sub = add("report", "viewing.report", "write one HTML file on all wrappers", "optional")
    add_output(sub, Path("robustwrap-report.html"))

    return parser.parse_args(args)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a number from 1 up")
    return int(text)
