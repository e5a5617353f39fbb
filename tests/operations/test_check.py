"""``scrapy wrappers check``."""

import pytest

from example_project.shop import Shop
from scrapy_robustwrap.store import WrapperId
from tests.crawl.bookshop import Bookshop
from tests.harness import Reply, Site
from tests.harness.commands import scrapy_on_terminal
from tests.operations.specimens import learn, memory_of, pages

BLOCK_PAGE = "<title>Just a moment</title><h2>Checking your browser before you go on</h2>"
PROJECT = {
    "scrapy.cfg": "[settings]\ndefault = checked_settings",
    "checked_settings.py": "SPIDER_MODULES = ['checked_spiders']\nHTTPCACHE_ENABLED = True",
    "checked_spiders.py": """
import scrapy

class Books(scrapy.Spider):
    name = "books"
    custom_settings = {"USER_AGENT": "books-bot", "FEEDS": {"books.json": {"format": "json"}}}

    def __init__(self, required_argument):
        super().__init__()
""",
}


@pytest.fixture
def site(project_store):
    """The shop, whose wrapper and six of whose pages are in the store."""
    with Site(Shop().page) as site:
        site.id = WrapperId(site.domain, "books", "details")
        learn(project_store, site.id)
        project_store.save_memory(site.id, memory_of(pages(origin=site.url(""))), 1)
        yield site


def outcome(ran):
    (finding,) = ran.json
    return ran.code, finding["result"]


def test_it_fetches_with_the_spiders_settings_and_no_side_effects(wrappers, site, tmp_path):
    for name, text in PROJECT.items():
        (tmp_path / name).write_text(text)
    assert outcome(wrappers("check", "--pages", 3, "--json")) == (0, "holds")
    assert [visit.headers["User-Agent"] for visit in site.visits] == ["books-bot"] * 3
    assert not (tmp_path / "books.json").exists()
    assert not (tmp_path / ".scrapy/httpcache").exists()


def test_a_redesign_fails_the_check_and_changes_nothing(wrappers, site, project_store):
    site.pages = Shop(design="modern").page
    revision = project_store.revision(site.id)
    ran = wrappers("check")
    assert (ran.code, "broken" in ran.out, "a crawl could repair" in ran.out) == (1, True, True)
    assert project_store.revision(site.id) == revision


@pytest.mark.parametrize(
    ("serve", "expected"),
    [
        (lambda path: BLOCK_PAGE, (1, "blocked")),
        (lambda path: Reply("Forbidden", 403), (3, "unchecked")),
        (lambda path: Shop().page(path) if path[-1] in "123" else None, (0, "holds")),
    ],
)
def test_other_troubles_are_told_apart(wrappers, site, serve, expected):
    site.pages = serve
    assert outcome(wrappers("check", "--json")) == expected


def test_it_never_fetches_from_another_domain(wrappers, site, project_store):
    with Site(Shop().page) as other:
        memory = memory_of(pages(origin=other.url("")))
        project_store.save_memory(site.id, memory, 1, replace=True)
        assert outcome(wrappers("check", "--json")) == (3, "unchecked")
        assert other.visits == []


def test_saved_pages_are_checked_without_a_request(wrappers, site, tmp_path):
    for design, expected in ("classic", (0, "holds")), ("modern", (1, "broken")):
        for number in 1, 2:
            page = Shop(design=design).page(f"/book/{number}")
            (tmp_path / f"{number}.html").write_text(page, encoding="utf-8")
        assert outcome(wrappers("check", "details", "1.html", "2.html", "--json")) == expected
    missing = wrappers("check", "details", "3.html")
    assert (missing.code, "3.html" in missing.err, site.visits) == (3, True, [])


def test_a_saved_list_holds_although_its_links_are_relative(wrappers, tmp_path):
    with Site() as site:
        Bookshop(site, tmp_path).crawl()
    (tmp_path / "saved list.html").write_text(Shop().page("/catalogue/page-2"), encoding="utf-8")
    assert outcome(wrappers("check", "links", "saved list.html", "--json")) == (0, "holds")


def test_progress_shows_only_on_a_terminal(wrappers, site, tmp_path):
    assert "Checking wrappers" in scrapy_on_terminal(tmp_path, "wrappers", "check").out
    assert wrappers("check").err == ""
