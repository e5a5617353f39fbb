"""The HTML report, as Chromium shows it."""

import pytest
from playwright.sync_api import sync_playwright

from scrapy_robustwrap import Page, induce
from scrapy_robustwrap.store import Cause, Evidence, Sample, WrapperId
from tests.operations.redis_server import required_program
from tests.operations.specimens import BOOKS, crawled, learn, mend, wrapper

MARKUP = "=1\"'></svg></title><script>document.title='run'</script><img src=//127.0.0.1:9/x>"
ODD = WrapperId("odd.example", "", MARKUP)


@pytest.fixture
def report(wrappers, project_store, tmp_path):
    """A tab with the report on a repaired wrapper, and on a broken one that is full of markup."""
    chromium = required_program("chromium")
    learn(project_store)
    crawled(project_store)
    crawled(project_store, filled={"title": 28, "author": 28, "price": 7})
    mend(project_store, wrapper("modern"), design="modern")
    crawled(project_store)
    odd = induce([Page("<h1>Odd one</h1>")], [{MARKUP: "Odd one"}])
    samples = [Sample(MARKUP, "javascript:alert(1)", None, MARKUP)]
    evidence = {MARKUP: Evidence(MARKUP)}
    project_store.add_version(ODD, odd, Cause.INDUCED, evidence=evidence, samples=samples)
    crawled(project_store, ODD, failed={MARKUP: MARKUP}, withheld_urls=[f"https://x/{MARKUP}"])
    assert wrappers("report", "-o", "report.html").code == 0

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        requests, messages = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: messages.append(message.text))
        tab.goto((tmp_path / "report.html").as_uri())
        yield tab
    assert (requests, messages) == ([(tmp_path / "report.html").as_uri()], [])


def test_a_reader_finds_the_trouble_the_plots_and_the_repair(report):
    assert report.locator("#summary .badge").all_inner_texts() == ["broken", "healthy"]
    report.get_by_role("link", name="books/details").click()
    section = report.locator("section:target")

    plot = section.get_by_role("img", name="Fill rate of price, last 100%")
    first, second, third = (dot.bounding_box() for dot in plot.locator("circle").all())
    assert first["x"] < second["x"] < third["x"]
    assert first["y"] == third["y"]
    assert second["y"] - first["y"] == pytest.approx(0.75 * plot.bounding_box()["height"], abs=1)
    assert plot.get_by_text("v2").is_visible()

    repair = section.locator(".version").first
    assert wrapper().queries()["price"][0] in repair.locator(".removed").all_inner_texts()
    assert wrapper("modern").queries()["price"][0] in repair.locator(".added").all_inner_texts()
    assert repair.get_by_role("row", name="book/1 nothing 12.5").is_visible()
    assert f"scrapy wrappers rollback {BOOKS}" in repair.inner_text()

    assert not repair.locator(".more code").first.is_visible()
    report.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    assert repair.locator(".more code").first.is_visible()
    assert report.title() == "Wrappers of scrapybot"
    assert report.locator("script, img, a[href^=javascript]").count() == 0
    assert report.get_by_role("cell", name=MARKUP, exact=True).count() == 2

    report.set_viewport_size({"width": 380, "height": 700})
    assert report.evaluate("document.documentElement.scrollWidth") == 380


def test_an_empty_store_gives_a_report_that_says_so(wrappers, tmp_path):
    assert wrappers("report", "--json").json["wrappers"] == 0
    assert "No wrapper is stored yet" in (tmp_path / "robustwrap-report.html").read_text()
