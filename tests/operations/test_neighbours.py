"""The other tools of a Scrapy project. The fleet's tests cover scrapy-redis."""

import json
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.error import URLError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener
from zipfile import ZipFile

import pytest
import scrapy
from scrapy_poet import DummyResponse
from web_poet import WebPage

from example_project.bookshop.spiders.books import BooksSpider
from scrapy_robustwrap import extracts
from tests.crawl.bookshop import Bookshop, PagesSpider, assert_whole, by_title, paths_of, records_of
from tests.harness import Site
from tests.operations.redis_server import free_port, required_program, wait_until

ROOT = Path(__file__).parents[2]


@pytest.fixture
def bookshop(tmp_path):
    with Site() as site:
        yield Bookshop(site, tmp_path)


def redesign_with_new_books(bookshop, settings, spider=PagesSpider, known=6, new=4):
    """Crawl some books, then only others in the new design, which takes known pages to repair."""
    first, second = bookshop.books[:known], bookshop.books[10 : 10 + new]
    assert_whole(bookshop.crawl(spider, settings, paths=paths_of(first)), first)
    bookshop.shop.design = "modern"
    result = bookshop.crawl(spider, settings, paths=paths_of(second))
    assert_whole(result, second)
    assert set(bookshop.site.paths) & set(paths_of(first))
    assert 3 in bookshop.rungs().values()


def test_known_pages_are_fetched_past_the_http_cache(bookshop):
    redesign_with_new_books(bookshop, {"HTTPCACHE_ENABLED": True})
    # The cache now has both designs, and the wrapper reads both.
    books = bookshop.books[:6] + bookshop.books[10:14]
    result = bookshop.crawl(PagesSpider, {"HTTPCACHE_ENABLED": True}, paths=paths_of(books))
    assert_whole(result, books)
    assert (bookshop.site.paths, result.alarms) == ([], [])


def test_the_manuals_spidermon_monitor_fails_only_on_an_unrepaired_break(bookshop, monkeypatch):
    manual = (ROOT / "docs/operations.md").read_text(encoding="utf-8")
    monitors, settings = re.findall(
        r"```python\n(.*?)```", manual.partition("## Spidermon")[2], re.DOTALL
    )[:2]
    (bookshop.folder / "myproject").mkdir()
    (bookshop.folder / "myproject/monitors.py").write_text(monitors)
    monkeypatch.syspath_prepend(bookshop.folder)
    names = {}
    exec(settings, {}, names)

    def failures(**more):
        log = bookshop.crawl(PagesSpider, names | more).log
        assert "Wrappers/test_nothing_is_withheld" in log
        return log.count("FAIL: ")

    assert failures() == 0
    bookshop.shop.design = "modern"
    assert failures(ROBUSTWRAP_REPAIR="off") > 0
    assert failures() == 0


class Frame(WebPage):
    @property
    def shop_name(self):
        return self.css("title::text").get().partition(" | ")[2]


class PoetSpider(PagesSpider):
    async def start(self):
        yield scrapy.Request(f"{self.shop}/never-fetched", self.parse_dummy)

    def parse_dummy(self, response: DummyResponse):
        return [scrapy.Request(self.shop + path, self.parse_book) for path in self.paths]

    @extracts("books", seeds=[{"title": "The Salt Road", "price": 12.5}])
    def parse_book(self, response, books, frame: Frame):
        self.crawler.stats.inc_value(frame.shop_name)
        yield from books


def test_scrapy_poet_injects_its_page_objects_beside_our_records(bookshop):
    settings = {"ADDONS": {"scrapy_poet.Addon": 300, "scrapy_robustwrap.Addon": 500}}
    result = bookshop.crawl(PoetSpider, settings)
    assert by_title(result.items) == records_of(bookshop.books, "title", "price")
    assert (result.stats["Loopback Books"], result.alarms) == (len(bookshop.books), [])


class RenderingSpider(PagesSpider):
    async def start(self):
        for path in self.paths:
            yield scrapy.Request(self.shop + path, self.parse_book, meta={"playwright": True})


def test_pages_that_only_a_browser_shows_are_rendered_when_fetched_again(bookshop, wrappers):
    def as_script(path, html):
        escaped = json.dumps(html).replace("<", "\\u003c")
        return html and f"<script>document.documentElement.innerHTML = {escaped}</script>"

    bookshop.edit(as_script)
    handler = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
    settings = {
        "DOWNLOAD_HANDLERS": json.dumps({"http": handler}),
        "PLAYWRIGHT_LAUNCH_OPTIONS": json.dumps({"executable_path": required_program("chromium")}),
    }
    redesign_with_new_books(bookshop, settings, RenderingSpider, known=4, new=2)
    options = [f"--set={name}={value}" for name, value in settings.items()]
    assert wrappers("check", "--pages", 2, "--json", *options).json[0]["result"] == "holds"


def test_scrapyd_runs_an_egg_and_keeps_its_wrappers_between_jobs(bookshop):
    folder, port = bookshop.folder, free_port()
    (folder / "eggs/bookshop").mkdir(parents=True)
    with ZipFile(folder / "eggs/bookshop/1.egg", "w") as egg:
        for path in (ROOT / "example_project/bookshop").rglob("*.py"):
            egg.write(path, path.relative_to(ROOT / "example_project"))
        egg.writestr("EGG-INFO/PKG-INFO", "Metadata-Version: 1.0\nName: project\nVersion: 1\n")
        egg.writestr("EGG-INFO/entry_points.txt", "[scrapy]\nsettings = bookshop.settings\n")
    (folder / "scrapyd.conf").write_text(
        f"[scrapyd]\nhttp_port = {port}\npoll_interval = 0.1\nitems_dir = {folder}/items\n"
    )

    def ask(path, **form):
        data = urlencode(form).encode() or None
        with (
            suppress(URLError),
            build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/{path}", data) as reply,
        ):
            return json.load(reply)

    def run(job):
        ask(
            "schedule.json",
            project="bookshop",
            spider=BooksSpider.name,
            shop=bookshop.site.url(""),
            jobid=job,
        )
        wait_until(lambda: ask(f"status.json?job={job}")["currstate"] == "finished")
        lines = (folder / f"items/bookshop/books/{job}.jl").read_text(encoding="utf-8").splitlines()
        assert by_title(map(json.loads, lines)) == records_of(bookshop.books)

    with subprocess.Popen([sys.executable, "-m", "scrapyd"], cwd=folder) as daemon:
        try:
            wait_until(lambda: ask("daemonstatus.json"))
            run("first")
            bookshop.shop.design = "modern"
            run("second")
        finally:
            daemon.terminate()
    assert bookshop.causes() == ["learned", "repaired"]
