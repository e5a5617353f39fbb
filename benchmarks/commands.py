"""The processor time of ``scrapy version`` with and without us, and of each of our commands.

Run it from the top of the repository: python -m benchmarks.commands
"""

from __future__ import annotations

import os
import resource
import shutil
import subprocess
import sys
import sysconfig
from argparse import ArgumentParser
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread

from benchmarks import domains
from benchmarks.busy_shop import BusyShop
from benchmarks.cases import Case
from benchmarks.crawls import Row
from benchmarks.measuring import NO_TARGET, cached_bytecode, print_rows
from example_project.shop.server import ShopServer

PROJECT = Path(__file__).parents[1] / "example_project"
WRAPPER = "books/books"

_SCRAPY_FROM = (
    "import site, sys; site.addsitedir(sys.argv.pop(1)); "
    "from scrapy.cmdline import execute; execute()"
)


def _run(command: list[object], folder: Path, **environment: str) -> tuple[float, str]:
    """Return the command's processor time and its output."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    done = subprocess.run(
        [sys.executable, *map(str, command)],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return used() - before, done.stdout


def version_rows(runs: int = 21) -> Iterator[Row]:
    """Both sides run on links to the installed packages; one side has no link to ours."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        commands = {}
        for has_us in True, False:
            packages = folder / str(has_us)
            packages.mkdir()
            for path in Path(sysconfig.get_path("purelib")).iterdir():
                if has_us or "robustwrap" not in path.name:
                    (packages / path.name).symlink_to(path)
            commands[has_us] = ["-S", "-c", _SCRAPY_FROM, packages]
            assert ("wrappers" in _run([*commands[has_us], "-h"], folder)[1]) == has_us
        turns = [
            [_run([*command, "version"], folder)[0] for command in commands.values()]
            for _ in range(runs)
        ]
    ratio = median(with_us / without for with_us, without in turns)
    yield Row("scrapy version with us installed / without", ratio, "<= 1.05")


@dataclass
class Project:
    """The example project, with its store in a folder of its own."""

    folder: Path
    runs: int

    @property
    def store(self) -> Path:
        return self.folder / "store" / "wrappers.sqlite3"

    def scrapy(self, *arguments: object) -> float:
        command = ["-m", "scrapy", *arguments, "-s", f"ROBUSTWRAP_STORE={self.store}"]
        settings = {"PYTHONPATH": str(PROJECT), "SCRAPY_SETTINGS_MODULE": "bookshop.settings"}
        return _run(command, self.folder, **settings)[0]

    @cached_property
    def baseline(self) -> float:
        return min(self.scrapy("version") for _ in range(self.runs))

    def row(self, title: str, *arguments: object) -> Row:
        """Every run starts from the same store, and the last one's changes stay."""
        with TemporaryDirectory() as saved:
            shutil.copytree(self.store.parent, saved, dirs_exist_ok=True)
            times = []
            for _ in range(self.runs):
                shutil.rmtree(self.store.parent)
                shutil.copytree(saved, self.store.parent)
                times.append(self.scrapy(*arguments))
        return Row(f"scrapy {title} / scrapy version", min(times) / self.baseline, NO_TARGET)

    def induce_rows(self, url: str) -> Iterator[Row]:
        yield self.row("induce URL", "induce", f"{url}/book/1", "title=The Salt Road")
        large = Case("cards", bulk=100, records=500, pages=1)
        html, saved = large.sources[0][0], self.folder / "page.html"
        saved.write_text(html, encoding="utf-8")
        example = [f"title={large.examples[0]['title']}", "--many"]
        yield self.row(f"induce FILE of {len(html) // 1000} KB", "induce", saved, *example)
        yield self.row("induce SPIDER", "induce", "books", "-a", f"shop={url}")

    def wrappers_rows(self, shop: BusyShop, url: str) -> Iterator[Row]:
        crawl = "crawl", "books", "-a", f"shop={url}"
        self.scrapy(*crawl)
        yield self.row("wrappers check", "wrappers", "check")
        shop.design = "modern"
        self.scrapy(*crawl)
        yield self.row("wrappers list", "wrappers", "list")
        for name in "show", "history", "diff", "report":
            yield self.row(f"wrappers {name}", "wrappers", name, WRAPPER)
        yield self.row("wrappers export --python", "wrappers", "export", WRAPPER, "--python")
        yield self.row("wrappers export", "wrappers", "export", "-o", "export.json")
        yield self.row("wrappers rollback", "wrappers", "rollback", WRAPPER)
        self.scrapy(*crawl)  # the same repair is now only proposed
        for name in "approve", "pin", "forget":
            yield self.row(f"wrappers {name}", "wrappers", name, WRAPPER)
        yield self.row("wrappers import", "wrappers", "import", "export.json")

    def large_store_rows(self, count: int) -> Iterator[Row]:
        shutil.rmtree(self.store.parent)
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(domains.crawl, count, self.store).result()
        for name in "list", "export", "report":
            title = f"wrappers {name}, {count} domains"
            yield self.row(title, "wrappers", name, "-s", "BOT_NAME=scrapybot")


def command_rows(runs: int = 3, domain_count: int = 200) -> Iterator[Row]:
    shop = BusyShop()
    with ShopServer(shop) as server, TemporaryDirectory() as folder:
        Thread(target=server.serve_forever, daemon=True).start()
        project = Project(Path(folder), runs)
        project.store.parent.mkdir()
        try:
            yield from project.induce_rows(server.url)
            yield from project.wrappers_rows(shop, server.url)
        finally:
            server.shutdown()
        yield from project.large_store_rows(domain_count)


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3, help="the fastest counts (default: 3)")
    parser.add_argument(
        "--domains", type=int, default=200, help="of the large store (default: 200)"
    )
    options = parser.parse_args()
    with cached_bytecode():
        print_rows(version_rows(7 * options.runs))
        print_rows(command_rows(options.runs, options.domains))


if __name__ == "__main__":
    main()
