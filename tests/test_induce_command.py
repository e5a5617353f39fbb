"""``scrapy induce``, through Scrapy's own command line."""

import re

import pytest
import scrapy as scrapy_package
from parsel import Selector

from scrapy_robustwrap import extracts
from tests.harness import Reply, Site, crawl
from tests.harness.commands import scrapy, scrapy_on_terminal
from tests.shelf import BOOKS

SALT_ROAD = BOOKS[0]
EXAMPLE = [f"title={SALT_ROAD.title}", f"price:float={SALT_ROAD.price}"]
SPIDERS = """
import scrapy
from scrapy_robustwrap import extracts

class Books(scrapy.Spider):
    name = "books"
    custom_settings = {{"USER_AGENT": "books-bot", "FEEDS": {{"items.jl": {{"format": "jl"}}}}}}

    async def start(self):
        yield scrapy.Request(self.url)

    @extracts("books", many=True, seeds=[{seed!r}])
    def parse(self, response, books):
        yield from books
        yield from response.follow_all(css="a.next")

class Plain(scrapy.Spider):
    name = "plain"
"""


def book_page(book):
    return (
        f"<html><body><h1 class='title'>{book.title}</h1>"
        f"<p>Price: <b class='price'>${book.price:.2f}</b></p></body></html>"
    )


def list_page(number):
    items = "".join(
        f"<li><a class='title' href='{b.path}'>{b.title}</a> <b>${b.price:.2f}</b></li>"
        for b in BOOKS[number % 18 * 5 :][:5]
    )
    return f"<ul>{items}</ul><a class='next' href='/list/{number + 1}'>Next</a>"


@pytest.fixture
def site():
    pages = {book.path: book_page(book) for book in BOOKS}
    with Site(pages | {f"/list/{number}": list_page(number) for number in range(50)}) as site:
        yield site


def saved(folder, html, name="page.html"):
    (folder / name).write_bytes(html.encode() if isinstance(html, str) else html)
    return name


def make_project(folder, seed):
    (folder / "scrapy.cfg").write_text("[settings]\ndefault = shop_settings\n")
    (folder / "shop_settings.py").write_text(
        "SPIDER_MODULES = ['shop_spiders']\nROBUSTWRAP_HOLD_SECONDS = 1\n"
    )
    (folder / "shop_spiders.py").write_text(SPIDERS.format(seed=seed))


def stored(folder):
    return [entry["wrapper"] for entry in scrapy(folder, "wrappers", "list", "--json").json]


class SeedlessSpider(scrapy_package.Spider):
    name = "seedless"

    @extracts("books")
    def parse(self, response, books):
        yield from books


class TestUrls:
    def test_it_prints_queries_and_records_and_stores_for_spiders(self, site, tmp_path):
        ran = scrapy(tmp_path, "induce", site.url(SALT_ROAD.path), *EXAMPLE, "--name", "books")
        assert (ran.code, ran.err) == (0, "")
        assert re.search(rf"{SALT_ROAD.title} +{SALT_ROAD.price}", ran.out)
        assert len(re.findall(r"sure +\d+%", ran.out)) == 2
        query = re.search(r"title \(text, key\)\n +query +(.*)", ran.out)[1]
        assert Selector(book_page(BOOKS[1])).xpath(query).xpath("string()").get() == BOOKS[1].title

        result = crawl(SeedlessSpider, tmp_path, start_urls=[site.url(BOOKS[1].path)])
        assert result.items == [{"title": BOOKS[1].title, "price": BOOKS[1].price}]
        assert result.stat("inductions") == 0

    def test_one_example_of_a_list_and_a_further_page(self, site, tmp_path):
        urls = [site.url("/list/0"), site.url("/list/1?sort=title")]
        site.pages["/list/1?sort=title"] = list_page(1)
        ran = scrapy(tmp_path, "induce", "--many", *urls, *EXAMPLE, f"url={SALT_ROAD.path}")
        assert ran.code == 0
        assert "each record" in ran.out
        assert "10 records on 2 pages" in ran.out
        assert site.url(BOOKS[9].path) in ran.out
        assert "Not stored. To keep it for @extracts, add --name." in ran.out
        assert not (tmp_path / ".scrapy").exists()

    def test_an_example_that_stands_apart_from_its_list_gets_a_hint(self, site, tmp_path):
        site.pages["/"] = f"<aside><h1>Book of the week</h1></aside>{list_page(0)}"
        ran = scrapy(tmp_path, "induce", "--many", site.url("/"), "title=Book of the week")
        assert "1 record on 1 page.\nIf the list has more, add an ordinary record" in ran.out

    def test_the_seeds_name_their_own_pages(self, site, tmp_path):
        site.pages["/old"] = Reply("", 301, headers={"Location": BOOKS[1].path})
        with Site() as elsewhere:
            urls = [site.url(SALT_ROAD.path), site.url("/old"), elsewhere.url()]
            rows = [f"{book.title};{url}" for book, url in zip(BOOKS, urls, strict=False)]
            seeds = saved(tmp_path, "\n".join(["title;_url", *rows]), "books.csv")
            ran = scrapy(tmp_path, "induce", "--seeds", seeds)
        assert ran.code == 0
        assert "Using 2 of 3 seeds" in ran.out
        assert "2 records on 2 pages" in ran.out
        assert elsewhere.visits == []

    def test_a_value_that_is_not_there_gets_the_nearest_texts(self, site, tmp_path):
        url = site.url(SALT_ROAD.path)
        ran = scrapy(tmp_path, "induce", url, "title=Sat Rode", "--name", "books")
        assert ran.code == 1
        assert SALT_ROAD.title in ran.err
        assert not (tmp_path / ".scrapy").exists()

    def test_a_wrapper_that_lacks_a_field_is_not_stored(self, site, tmp_path):
        url = site.url(SALT_ROAD.path)
        ran = scrapy(tmp_path, "induce", url, EXAMPLE[0], "price=$99.10", "--name", "books")
        assert ran.code == 1
        assert f"${SALT_ROAD.price:.2f}" in ran.err
        assert "Not stored: price" in ran.err
        assert not (tmp_path / ".scrapy").exists()

    @pytest.mark.parametrize(
        ("reply", "cause"),
        [
            (Reply("Forbidden", 403), "HTTP status 403. The site may block crawlers"),
            (Reply("{}", content_type="application/json"), "not HTML"),
            ("<title>Just a moment...</title><p>Verify that you are human.</p>", "block page"),
            ("<div id='root'></div><script src='/app.js'></script>", "JavaScript"),
        ],
    )
    def test_it_names_why_nothing_is_learned(self, site, tmp_path, reply, cause):
        site.pages["/"] = reply
        ran = scrapy(tmp_path, "induce", site.url(), *EXAMPLE)
        assert ran.code == 1
        assert cause in ran.err

    def test_it_fetches_with_the_settings_of_a_spider(self, site, tmp_path):
        make_project(tmp_path, {"title": SALT_ROAD.title})
        ran = scrapy(tmp_path, "induce", site.url(SALT_ROAD.path), *EXAMPLE, "--spider", "books")
        assert ran.code == 0
        assert site.visits[0].headers["User-Agent"] == "books-bot"


class TestSavedPages:
    def test_it_is_stored_only_with_a_url_and_a_name(self, tmp_path):
        page = saved(tmp_path, list_page(0), "list?page=1.html")
        rows = "".join(f"{book.title},{book.price},{book.path}\n" for book in BOOKS[:2])
        seeds = saved(tmp_path, f"title,price:float,url\n{rows}", "books.csv")
        ran = scrapy(tmp_path, "induce", page, "--seeds", seeds)
        assert ran.code == 0
        assert "5 records on 1 page" in ran.out
        assert "add --url and --name" in ran.out

        place = ["--url", "https://www.shop.example/list", "--name", "books"]
        ran = scrapy(tmp_path, "induce", page, "--seeds", seeds, *place)
        assert f"https://www.shop.example{BOOKS[4].path}" in ran.out
        assert stored(tmp_path) == ["shop.example/books"]

    def test_a_runner_up_is_shown_until_more_pages_settle_it(self, tmp_path):
        def page(book):
            html = f"<h1>{book.title}</h1><p class='one'>Ada Eklund</p><p class='two'>{book.author}"
            return saved(tmp_path, html, f"{book.number}.html")

        example = [EXAMPLE[0], "author=Ada Eklund"]
        ran = scrapy(tmp_path, "induce", page(SALT_ROAD), *example)
        assert re.search(r"runner-up +\S.*\n +to settle +\S", ran.out)
        ran = scrapy(tmp_path, "induce", *map(page, BOOKS[:4]), *example)
        assert re.search(rf"{BOOKS[3].title} +{BOOKS[3].author}", ran.out)

    @pytest.mark.parametrize(
        ("declared", "encoding", "title"),
        [
            ("<meta charset='shift_jis'>", "shift_jis", "塩の道"),
            ("<meta charset='iso-8859-1'>", "cp1252", "L’été à 5 €"),
            ("", "cp1252", "Crème brûlée"),
            ("", "utf-16", "Соляной путь"),
        ],
    )
    def test_a_legacy_encoding_reads_as_in_scrapy(self, tmp_path, declared, encoding, title):
        page = saved(tmp_path, f"{declared}<h1>{title}</h1>".encode(encoding))
        ran = scrapy(tmp_path, "induce", page, f"title={title}")
        assert ran.code == 0
        assert title in ran.out

    def test_the_text_of_a_page_stays_text_on_a_terminal(self, tmp_path):
        titles = ["Dune", "Emma", "[red]x[/red] \x9b2J \u202eevil"]
        page = saved(tmp_path, "<ul>" + "".join(f"<li>{title}</li>" for title in titles))
        ran = scrapy_on_terminal(tmp_path, "induce", page, "title=Dune", "--many")
        assert r"[red]x[/red] \x9b2J" in ran.out
        assert not {"\x9b", "\u202e"} & set(ran.out)

    def test_a_faulty_seed_file_is_explained(self, tmp_path):
        seeds = saved(tmp_path, "title,price\nSalt, Road,12.50\n", "books.csv")
        ran = scrapy(tmp_path, "induce", saved(tmp_path, list_page(0)), "--seeds", seeds)
        assert ran.code == 1
        assert "books.csv, line 2" in ran.err


class TestSpiders:
    def test_it_crawls_just_until_it_has_learned(self, site, tmp_path):
        make_project(tmp_path, {"title": BOOKS[10].title, "price": BOOKS[10].price})
        command = ["induce", "books", "-a", f"url={site.url('/list/0')}"]
        ran = scrapy(tmp_path, *command)
        assert (ran.code, ran.err) == (0, "")
        assert BOOKS[11].title in ran.out
        assert len(site.visits) < 10
        assert not (tmp_path / "items.jl").exists()
        assert stored(tmp_path) == [f"{site.domain}/books/books"]

        ran = scrapy(tmp_path, *command)
        assert ran.code == 0
        assert "learned before" in ran.out

    def test_a_seed_that_no_page_shows_ends_at_the_page_limit(self, site, tmp_path):
        make_project(tmp_path, {"title": "Salt Roads of Peru"})
        url = f"url={site.url('/list/0')}"
        ran = scrapy(tmp_path, "induce", "books", "-a", url, "-s", "CLOSESPIDER_PAGECOUNT=4")
        assert ran.code == 1
        assert "Not learned: books (title)" in ran.err
        assert "page limit" in ran.err
        assert len(site.visits) < 10

    def test_a_field_that_is_not_learned_is_a_failure(self, site, tmp_path):
        make_project(
            tmp_path, {"title": SALT_ROAD.title, "price": SALT_ROAD.price, "isbn": "9780306406157"}
        )
        url = f"url={site.url('/list/0')}"
        ran = scrapy(tmp_path, "induce", "books", "-a", url, "-s", "CLOSESPIDER_PAGECOUNT=4")
        assert ran.code == 1
        assert "Not learned: books (isbn)" in ran.err

    def test_a_store_that_cannot_be_written_is_a_failure(self, site, tmp_path):
        make_project(tmp_path, {"title": SALT_ROAD.title})
        store = f"ROBUSTWRAP_STORE={tmp_path / 'scrapy.cfg' / 'wrappers.sqlite3'}"
        ran = scrapy(tmp_path, "induce", "books", "-a", f"url={site.url('/list/0')}", "-s", store)
        assert ran.code == 1
        assert "Stored" not in ran.out

    def test_a_spider_without_seeds(self, tmp_path):
        make_project(tmp_path, {})
        ran = scrapy(tmp_path, "induce", "plain")
        assert ran.code == 1
        assert "no callback with @extracts" in ran.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("page.html", "Give examples too"),
        ("page.html title=Salt Road", "Put a value that has spaces in quotes"),
        ("page.html title=Dune --name books", "give the saved page's --url"),
        ("page.html title=Dune --url shop.example", "--url must start with"),
        ("page.html title=Dune --nmae books", "Unknown option --nmae"),
        ("boks", "The spiders here are books, plain"),
        ("books --many", "--many goes with pages"),
        ("books -a url", "NAME=VALUE"),
    ],
)
def test_misuse_is_explained(tmp_path, words, message):
    make_project(tmp_path, {})
    saved(tmp_path, "<h1>Dune</h1>")
    ran = scrapy(tmp_path, "induce", *words.split())
    assert ran.code == 2
    assert message in ran.err
