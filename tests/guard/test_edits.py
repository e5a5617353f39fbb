"""When the author edits the spider, the author wins."""

import importlib
import linecache
import sys
from textwrap import dedent

import pytest

from scrapy_robustwrap.guard.source import Source, arguments_of
from tests.guard.spiders import expected, guard_stats, in_order

SPIDER = """
import scrapy
from . import helpers
from .helpers import TITLE

class Spider(scrapy.Spider):
    name = "shop"
    author = "p.author a::text"

    def __init__(self, limit=0, **arguments):
        super().__init__(**arguments)
        self.limit = int(limit)
        self.token = id(object)

    async def start(self):
        for path in self.paths:
            yield scrapy.Request(self.shop + path)

    def parse(self, response):
        yield {
            "title": response.css(TITLE).get(),
            "author": self.author_of(response),
            "isbn": helpers.isbn(response),
        }
        if self.limit:
            yield response.follow("/about", self.parse_about)

    def author_of(self, response):
        return response.css(self.author).get()

    def parse_about(self, response):
        yield {"about": 1}
"""
HELPERS = """
TITLE = "h1::text"
UNUSED = 1

def isbn(response):
    return response.xpath("//tr[th='ISBN']/td/text()").get()
"""
MENDS = {
    "h1::text": "h2.headline::text",
    "p.author a::text": "dl dd:nth-of-type(2)::text",
    "//tr[th='ISBN']/td": "//dt[.='EAN']/following-sibling::dd[1]",
}


@pytest.fixture
def write_spider(tmp_path, monkeypatch):
    """Return a function that writes the project with some texts replaced, and imports it."""
    package = tmp_path / "edited_project"
    package.mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in [name for name in sys.modules if name.startswith(package.name)]:
            del sys.modules[name]
        linecache.clearcache()

    def write(edits=None):
        forget()
        for name, text in {"__init__": "", "spider": SPIDER, "helpers": HELPERS}.items():
            edited = dedent(text)
            for old, new in (edits or {}).items():
                edited = edited.replace(old, new)
            (package / f"{name}.py").write_text(edited)
        importlib.invalidate_caches()
        return importlib.import_module("edited_project.spider").Spider

    yield write
    forget()


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ('"title":', '"name":', True),
        ("h1::text", "h2::text", True),
        ("p.author a", "p a", True),
        ("ISBN", "EAN", True),
        ("(self.author).get()", "(self.author).getall()", True),
        ("int(limit)", "float(limit)", True),
        ("yield {\n", "yield {  # a comment\n\n", False),
        ('"about": 1', '"about": 2', False),
        ("UNUSED = 1", "UNUSED = 2", False),
    ],
)
def test_what_counts_as_an_edit(write_spider, old, new, counts):
    def fingerprint(cls, **arguments):
        spider = cls(**arguments)
        return Source(spider, spider.parse).fingerprint

    before = fingerprint(write_spider())
    assert fingerprint(write_spider(), author="given at run time", limit=3) == before
    assert (fingerprint(write_spider({old: new})) != before) == counts


def test_arguments_are_what_the_spider_was_given(write_spider):
    cls = write_spider()
    plain, other = cls(), cls(start_urls=["http://127.0.0.1/"], _job="42")
    other.token = 0
    assert arguments_of(plain) == arguments_of(other)
    assert len({arguments_of(one) for one in (plain, cls(limit="2"), cls(genre="crime"))}) == 3


def test_an_edit_on_a_healthy_site_is_learned(shop, write_spider):
    shop.crawl(write_spider())
    spider = write_spider({"'ISBN'": "'Shipping'"})
    edited = shop.crawl(spider)
    assert {item["isbn"] for item in edited.items} == {"£1.95", "£2.95", "£3.95"}
    assert (edited.alarms, edited.stat("inductions"), guard_stats(edited)) == ([], 1, {})


def test_after_an_edit_during_a_break_the_warning_lasts_until_the_output_is_right(
    shop, write_spider
):
    whole = expected(shop.books, "title", "author", "isbn")
    shop.crawl(write_spider())
    shop.shop.design = "modern"
    assert in_order(shop.crawl(write_spider()).items) == whole

    half_mended = write_spider(dict(list(MENDS.items())[:2]))
    for _ in range(2):
        result = shop.crawl(half_mended)
        assert {item["isbn"] for item in result.items} == {None}
        (warning,) = result.alarms
        assert "does not give isbn = '978" in warning

    result = shop.crawl(write_spider(MENDS))
    assert (in_order(result.items), result.alarms, guard_stats(result)) == (whole, [], {})
    shop.shop.design = "classic"
    assert in_order(shop.crawl(write_spider(MENDS)).items) == whole
