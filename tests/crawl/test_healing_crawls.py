"""Each thing that can happen to a site, met by a real crawl."""

import re
from base64 import b64encode
from itertools import count

import pytest
import scrapy
from scrapy.downloadermiddlewares.retry import get_retry_request

from example_project.shop import Shop
from example_project.shop.catalogue import catalogue
from scrapy_robustwrap import Status, extracts
from scrapy_robustwrap.crawl.decorator import extractions_of
from scrapy_robustwrap.store import Cause
from tests.crawl.bookshop import (
    BLOCK_PAGE,
    FIFO,
    ONE_AT_A_TIME,
    BooksSpider,
    PagesSpider,
    assert_whole,
    by_title,
    paths_of,
    records_of,
)
from tests.harness import Reply, Site

MODERN = Shop(design="modern")
JUNK = {
    "block page": lambda html: BLOCK_PAGE,
    "login wall": lambda html: in_frame(html, "<h1>Sign in</h1><form><input name=user></form>"),
    "consent page": lambda html: "<h1>We value your privacy</h1><button>Accept all</button>",
    "half rendered": lambda html: in_frame(html, '<div class="spinner">Loading…</div>'),
    "soft 404": lambda html: in_frame(html, "<h1>Page not found</h1><p>Try the search.</p>"),
}


def in_frame(html, content):
    html = re.sub("<title>.*</title>", "<title>Loopback Books</title>", html)
    return re.sub(
        r'(?s)(<div id="content">).*(</div>\s*<div id="footer">)', rf"\1{content}\2", html
    )


def without_prices(path, html):
    return re.sub(r"<tr><th>Price</th>.*?</tr>", "", html)


def test_new_data_in_the_same_template_raises_no_alarm(learned):
    learned.shop.books = catalogue(41)  # its last page has one book
    for book in learned.books:
        book.price = round(book.price * 1.2 + 1, 2)
        book.series = None if book.number % 3 else "Collected Works"

    class WithEmptyPage(BooksSpider):
        async def start(self):
            for number in (1, 99):
                yield scrapy.Request(f"{self.shop}/catalogue/page-{number}")

    result = learned.crawl(WithEmptyPage)

    assert_whole(result, learned.books)
    assert result.alarms == []
    assert result.stat("breakages") == result.stat("repairs") == result.stat("fetches") == 0


def test_a_dead_locator_is_replaced_without_an_alarm(learned):
    before = learned.store.current(learned.id()).version.wrapper.queries()
    learned.edit(lambda path, html: re.sub("<h1>(.*)</h1>", r'<h2 class="name">\1</h2>', html))

    result = learned.crawl(PagesSpider)

    assert_whole(result, learned.books)
    assert result.alarms == []
    assert learned.causes() == [Cause.LEARNED, Cause.REFRESHED]
    after = learned.store.current(learned.id()).version.wrapper.queries()
    assert after["title"][0] != before["title"][0]


def swapped_values(path, html):
    """The row that was the price's, label and all, now holds the shipping fee."""
    rows = r"<tr><th>Price</th><td>(.*?)</td></tr>\s*<tr><th>Shipping</th><td>(.*?)</td></tr>"
    return re.sub(
        rows, r"<tr><th>Price</th><td>\2</td></tr><tr><th>Book</th><td>\1</td></tr>", html
    )


def one_constant(path, html):
    row = r"<tr><th>Price</th><td>(.*?)</td></tr>(.*?</table>)"
    return re.sub(
        row, r"<tr><th>Price</th><td>£0.00</td></tr>\2<b>Now \1</b>", html, flags=re.DOTALL
    )


def moved_away(path, html):
    row = r"<tr><th>Price</th><td>(.*?)</td></tr>(.*?</table>)"
    return re.sub(row, r'\2<p class="offer">\1</p>', html, flags=re.DOTALL)


@pytest.mark.parametrize("change", [swapped_values, one_constant, moved_away])
def test_only_the_field_that_reads_wrong_is_repaired(learned, change):
    before = learned.store.current(learned.id()).version.wrapper.queries()
    learned.edit(change)

    result = learned.crawl(PagesSpider)

    assert_whole(result, learned.books)
    assert (result.stat("breakages"), result.stat("repairs")) == (1, 1)
    assert learned.rungs().keys() == {"price"}
    after = learned.store.current(learned.id()).version.wrapper.queries()
    assert [name for name in before if after[name][0] != before[name][0]] == ["price"]


def test_a_class_reused_in_a_list_is_repaired(learned):
    reused = r'<h3><a href="/basket">Order now</a></h3><h4>\1</h4>'
    learned.edit(lambda path, html: re.sub(r"<h3>(.*?)</h3>", reused, html))
    result = learned.crawl()
    assert_whole(result, learned.books)
    assert "/basket" not in learned.site.paths


def test_a_redesign_between_crawls(learned, loop_mode):
    learned.shop.design = "modern"

    result = learned.crawl(settings=loop_mode)

    assert_whole(result, learned.books)
    assert (result.stat("breakages"), result.stat("repairs")) == (3, 3)
    assert result.stat("repairs_failed") == result.stat("withheld_pages") == 0
    assert learned.causes() == [Cause.LEARNED, Cause.REPAIRED]
    assert re.search(r"repaired .*price.*: .*remembered.* \(rung 2\)", result.log)
    assert "withheld: nothing" in result.log
    assert "withheld URLs" not in result.log

    again = learned.crawl(settings=loop_mode)
    assert_whole(again, learned.books)
    assert again.alarms == []


def test_a_redesign_halfway_through_a_crawl(learned, loop_mode):
    served = count()
    learned.edit(lambda path, html: html if next(served) < 14 else MODERN.page(path))
    result = learned.crawl(settings={**loop_mode, **ONE_AT_A_TIME})
    assert_whole(result, learned.books)
    assert result.stat("repairs") == 3


def test_a_redesign_halfway_through_the_first_crawl(fresh):
    served = count()
    fresh.edit(lambda path, html: html if next(served) < 20 else MODERN.page(path))
    assert_whole(fresh.crawl(PagesSpider, ONE_AT_A_TIME), fresh.books)


@pytest.mark.parametrize("kind", JUNK)
def test_junk_gives_no_record_and_changes_nothing(learned, kind):
    memory = learned.store.memory(learned.id()).to_plain()
    learned.edit(lambda path, html: JUNK[kind](html))

    result = learned.crawl(PagesSpider)

    assert result.items == []
    assert result.stat("junk_pages") == result.stat("withheld_pages") == len(learned.books)
    assert "nothing is read from" in result.alarms[0]
    assert result.stat("breakages") == result.stat("repairs") == 0
    assert learned.causes() == [Cause.LEARNED]
    assert learned.store.memory(learned.id()).to_plain() == memory


def test_a_page_behind_a_wall_is_listed_under_the_url_that_was_asked_for(learned):
    walled = {"/book/3": Reply("", 302, headers={"Location": "/wall"}), "/wall": BLOCK_PAGE}
    learned.edit(walled.get)

    learned.crawl(PagesSpider)

    assert learned.store.health(learned.id())[-1].withheld_urls == [learned.site.url("/book/3")]


def test_junk_uses_up_no_try_that_a_later_redesign_needs(learned):
    learned.shop.design = "modern"
    learned.edit(lambda path, html: html or BLOCK_PAGE)
    paths = [f"/blocked/{number}" for number in range(80)] + paths_of(learned.books)
    result = learned.crawl(PagesSpider, ONE_AT_A_TIME, paths=paths)
    assert_whole(result, learned.books)
    assert result.stat("repairs") == 1


def test_two_layouts_at_once_are_both_kept(learned):
    for remainder in (0, 1):
        learned.edit(
            lambda path, html, r=remainder: MODERN.page(path) if int(path[6:]) % 2 == r else html
        )
        assert_whole(learned.crawl(PagesSpider), learned.books)
    learned.edit(lambda path, html: html)
    assert_whole(learned.crawl(PagesSpider), learned.books)
    assert learned.causes() == [Cause.LEARNED, Cause.REPAIRED]


def test_remembered_pages_are_fetched_again_as_the_live_request_was(learned):
    """The test server is also the proxy, which it tells from the absolute URLs that it gets."""
    learned.shop.books = catalogue(40)
    cache = {"HTTPCACHE_ENABLED": True, "ROBOTSTXT_OBEY": True}

    class Proxied(PagesSpider):
        async def start(self):
            meta = {"proxy": self.shop.replace("//", "//user:secret@"), "cookiejar": "mine"}
            async for request in super().start():
                yield request.replace(meta=meta, cookies={"session": "1"})

    def serve(url):
        path = url.removeprefix(learned.site.url(""))
        return (
            "User-agent: *\nDisallow: /book/2" if path == "/robots.txt" else learned.shop.page(path)
        )

    learned.site.pages = serve
    learned.crawl(Proxied, cache, paths=paths_of(learned.books[:28]))  # fills the cache
    learned.shop.design = "modern"

    new_books = learned.books[29:]
    result = learned.crawl(Proxied, cache, paths=paths_of(new_books))

    assert_whole(result, new_books)
    assert set(learned.rungs().values()) == {3}
    numbers = {visit.path.rpartition("/")[2]: visit for visit in learned.site.visits}
    again = {n: visit for n, visit in numbers.items() if n.isdigit() and int(n) <= 28}
    assert 0 < len(again) <= 10
    assert not any(number.startswith("2") for number in again)
    for visit in again.values():
        assert (visit.method, visit.headers["Cookie"]) == ("GET", "session=1")
        assert visit.headers["Proxy-Authorization"] == f"Basic {b64encode(b'user:secret').decode()}"


def test_with_no_known_page_left_the_repair_is_marked_as_a_guess(learned):
    learned.shop.books = catalogue(44)
    new_books = learned.books[34:]  # one hold's worth, so that their order does not matter
    with Site() as elsewhere:
        moved = Reply("", 302, headers={"Location": elsewhere.url()})

        def renamed(path, html):
            renamed = re.sub(r'(class|id)="', r'\1="x-', html)
            facts = re.sub(
                r"<tr><th>(.*?)</th><td>(.*?)</td></tr>", r"<dt>\1</dt><dd>\2</dd>", renamed
            )
            return facts.replace("table", "dl") if int(path[6:]) > 28 else moved

        learned.edit(renamed)
        result = learned.crawl(PagesSpider, paths=paths_of(new_books))

    assert_whole(result, new_books)
    assert learned.rungs()["price"] == 4
    assert result.stat("fetches") >= 10
    assert elsewhere.visits == []


def test_a_field_that_is_gone_is_reported_once_and_stops_costing_time(learned):
    learned.shop.books = catalogue(150)
    learned.edit(without_prices)

    result = learned.crawl(PagesSpider, {**FIFO, "ROBUSTWRAP_FAIL_ON_BREAK": True})

    assert by_title(result.items) == records_of(learned.books, without=["price"])
    assert (result.stat("breakages"), result.stat("repairs_failed")) == (1, 1)
    [error] = result.lines("ERROR")
    assert re.search(rf"{learned.site.domain}.*price on {learned.site.url('/book/')}", error)
    assert "still missing price" in result.log
    assert result.stat("repair_attempts") <= 7
    assert result.stat("fetches") <= 20
    assert result.stats["finish_reason_error"]
    assert learned.site.url("/book/1") in learned.store.health(learned.id())[-1].withheld_urls


@pytest.mark.parametrize("who_retries", ["plugin", "callback"])
def test_withheld_pages_come_once_more_after_a_later_repair(learned, who_retries):
    class Retrying(PagesSpider):
        @extracts("books", extractions_of(PagesSpider.parse_book)[0].seeds, key="title")
        def parse_book(self, response, books):
            if books.status is Status.JUNK and who_retries == "callback":
                yield get_retry_request(response.request, spider=self)
            yield from books

    learned.shop.design = "modern"
    served = count()
    learned.edit(lambda path, html: BLOCK_PAGE if next(served) < 10 else html)

    result = learned.crawl(Retrying, ONE_AT_A_TIME)

    assert_whole(result, learned.books)
    assert result.stat("revisits") == (10 if who_retries == "plugin" else 0)
    assert result.stat("withheld_pages") == 0
