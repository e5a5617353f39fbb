"""The guard beside the store, the commands and Scrapy's own limits."""

from contextlib import ExitStack

from example_project.shop import DESIGNS
from scrapy_robustwrap.guard import guard
from scrapy_robustwrap.store import WrapperId
from tests.crawl.bookshop import FIFO, paths_of
from tests.guard.spiders import Details, Lists, OnPaths, assert_untouched, expected, in_order
from tests.harness import Site
from tests.harness.commands import scrapy

FIELDS = "title", "author", "price", "series"


class Stamped(OnPaths):
    def parse(self, response):
        yield {"title": response.css("h1::text").get(), "stamp": f"#{hash(response)}"}
        yield Visited(url=response.url)


class Visited(dict):
    pass


def test_the_commands_list_what_is_not_guarded_and_raise_no_alarm_over_it(shop):
    assert shop.crawl(Stamped).alarms == []
    shown = scrapy(shop.folder, "wrappers", "show", f"{shop.site.domain}/shop/parse.dict")
    assert "Not guarded: stamp" in shown.out
    for command in "list", "check":
        done = scrapy(shop.folder, "wrappers", command)
        assert done.code == 0, done.out + done.err


def test_damaged_notes_cost_a_warning_and_are_kept(shop):
    shop.crawl(Details)
    id_ = WrapperId(shop.site.domain, "shop", "parse.dict")
    shop.store.save_guard_state(id_, {"fields": 3})
    assert "cannot be read" in assert_untouched(shop, Details).log
    assert shop.store.guard_state(id_) == {"fields": 3}


def test_the_shell_has_no_spider_to_guard(shop):
    addon = 'ADDONS={"scrapy_robustwrap.Addon": 500}'
    assert scrapy(shop.folder, "shell", "-s", addon, "-c", "6 * 7").out.strip() == "42"


def test_a_chain_of_pages_that_is_redesigned_halfway(shop):
    shop.shop.books_per_page = 4
    first = shop.crawl(Lists)

    def page(path):
        shop.shop.design = "modern" if len(shop.site.visits) > 3 else "classic"
        return shop.shop.page(path)

    shop.site.pages = page
    assert shop.crawl(Lists).items == first.items


def test_two_designs_at_once(shop):
    shop.crawl(Details)

    def page(path):
        return DESIGNS["modern" if path[-1] in "13579" else "classic"].book_page(books[path], [])

    books = {book.path: book for book in shop.books}
    shop.site.pages = page
    for repairs in 1, 0:
        result = shop.crawl(Details)
        assert in_order(result.items) == expected(shop.books, *FIELDS)
        assert (result.stat("repairs"), result.stat("guard/items_mended")) == (repairs, 14)


class Raising(Details):
    def parse(self, response):
        (book,) = super().parse(response)
        return book | {"title": book["title"].strip()}


def test_no_response_is_kept_alive(shop):
    """Scrapy pauses its downloads while too many bytes of responses have not been freed."""
    shop.edit(lambda path, html: f"{html}<!--{'.' * 100_000}-->")
    for shop.shop.design in "classic", "modern":
        result = shop.crawl(
            Raising, {"RESPONSE_MAX_ACTIVE_SIZE": 700_000, "CLOSESPIDER_TIMEOUT": 60}
        )
        assert in_order(result.items) == expected(shop.books, *FIELDS)
        assert not result.stats.get("response_max_active_size/bypass_count")


class ManySites(Details):
    async def start(self):
        for shop in self.shops:
            self.shop = shop
            async for request in super().start():
                yield request


def test_domains_beyond_those_kept_in_memory_are_learned_as_they_leave(shop, monkeypatch):
    monkeypatch.setattr(guard, "MAX_WARDS", 1)
    with ExitStack() as stack:
        shops = [stack.enter_context(Site(shop.shop.page)).url("") for _ in range(3)]
        settings = {**FIFO, "CONCURRENT_REQUESTS": 1}
        arguments = {"shops": shops, "paths": paths_of(shop.books[:8])}
        first = shop.crawl(ManySites, settings, **arguments)
        shop.shop.design = "modern"
        second = shop.crawl(ManySites, settings, **arguments)
    assert (len(first.items), first.stat("inductions")) == (24, 3)
    assert in_order(second.items) == in_order(first.items)
