"""Crawl the example shop, redesign it, crawl it again, and check every item."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent
from threading import Thread

from shop import Shop
from shop.server import ShopServer

PROJECT = Path(__file__).parent


@dataclass
class Demo:
    shop: Shop
    domain: str
    folder: Path

    def scrapy(self, *arguments: str) -> str:
        """Run a Scrapy command in the project, and return its log."""
        store = f"ROBUSTWRAP_STORE={self.folder / 'wrappers.sqlite3'}"
        command = [sys.executable, "-m", "scrapy", *arguments, "-s", store]
        done = subprocess.run(command, cwd=PROJECT, stderr=subprocess.PIPE, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        return done.stderr

    def crawl(self, spider: str) -> bool:
        """Print what the plugin logged, and return whether every book came out right."""
        print(f"\n$ scrapy crawl {spider}")
        feed = self.folder / "items.json"
        log = self.scrapy(
            *("crawl", spider, "-a", f"shop=http://{self.domain}", "-O", str(feed)),
            *("-L", "INFO", "-s", "LOG_FORMAT=%(name)s|%(message)s"),
        )
        show_our_entries(log)
        items = json.loads(feed.read_text(encoding="utf-8"))
        right = sum(book.record in items for book in self.shop.books)
        print(f"{len(items)} items; {right} of {len(self.shop.books)} books right in every field")
        return right == len(items) == len(self.shop.books)

    def run(self) -> bool:
        heading("1. The first crawl learns from the examples in bookshop/spiders/books.py")
        results = [self.crawl("books")]

        heading("2. The spider in handwritten.py has selectors, and is only watched")
        results.append(self.crawl("handwritten"))

        heading("3. The shop is redesigned: new tags, classes, labels and order")
        self.shop.design = "modern"
        results.append(self.crawl("books"))

        heading("4. The old and the new queries")
        address = f"{self.domain}/books/books"
        print(f"\n$ scrapy wrappers diff {address}")
        self.scrapy("wrappers", "diff", address)

        heading("5. The hand-written selectors are all dead, and the guard stands in for them")
        results.append(self.crawl("handwritten"))
        return all(results)


def show_our_entries(log: str) -> None:
    """Print the plugin's part of a log, without tracebacks, and one of a callback's errors."""
    entries = re.findall(r"^scrapy_robustwrap\S*\|(.*(?:\n .*)*)", log, re.MULTILINE)
    errors = [entry for entry in entries if " raised " in entry]
    for entry in entries:
        if entry not in errors[1:]:
            print(indent(entry, "  "))


def heading(text: str) -> None:
    print(f"\n{text}\n{'=' * len(text)}")


def main() -> None:
    sys.stdout.reconfigure(line_buffering=True)  # keeps its order with the commands' output
    shop = Shop()
    with ShopServer(shop) as server, TemporaryDirectory() as folder:
        Thread(target=server.serve_forever, daemon=True).start()
        all_right = Demo(shop, f"127.0.0.1:{server.server_port}", Path(folder)).run()
        server.shutdown()
    if not all_right:
        sys.exit("\nSome items were wrong or missing.")
    print("\nEvery item was right, before and after the redesign.")


if __name__ == "__main__":
    main()
