"""Verdicts and repairs that turn on the order of pages, or on what else a page shows."""

import pytest

from scrapy_robustwrap import Page, Status, induce
from scrapy_robustwrap.healing import Memory, judge, repair
from tests.shelf import BOOKS, framed


def detail(book, price=True, extra=""):
    row = f"<tr><th>Price</th><td>${book.price:.2f}</td></tr>" * price
    facts = f"<table><tr><th>Author</th><td>{book.author}</td></tr>{row}</table>"
    return framed(f"<h1>{book.title}</h1>{facts}{extra}", book.url)


def cards(books, tag="article"):
    card = "<{0}><h3>{1.title}</h3><p>{1.paragraphs[0]}</p><b>${1.price:.2f}</b></{0}>"
    return f"<div>{''.join(card.format(tag, book) for book in books)}</div>"


def shelf(content, number=0):
    return framed(content, f"https://shop.example/shelf/{number}")


def crawled(pages, seed, many=False):
    wrapper, memory = induce(pages[:8], [seed], key="title", many=many), Memory()
    for page in pages:
        memory.observe(judge(wrapper, memory, page))
    return wrapper, memory


@pytest.fixture
def details():
    first = BOOKS[0]
    seed = {"title": first.title, "author": first.author, "price": first.price}
    return crawled([detail(book) for book in BOOKS[:20]], seed)


@pytest.fixture
def lists():
    pages = [shelf(cards(BOOKS[10 * n : 10 * n + 10]), n) for n in range(4)]
    return crawled(pages, {"title": BOOKS[0].title, "price": BOOKS[0].price}, many=True)


def test_a_field_that_every_new_page_lacks_is_reported(details):
    wrapper, memory = details
    held = [detail(book, price=False) for book in BOOKS[20:30]]
    assert all(judge(wrapper, memory, page).suspect for page in held)
    result = repair(wrapper, memory.copy(), held)
    assert list(result.failed) == ["price"]
    assert {verdict.status for verdict in result.verdicts} == {Status.PARTIAL}


def test_pages_held_for_lacking_a_field_are_no_run_if_others_had_it(details):
    wrapper, memory = details
    held = []
    for lacking, having in zip(BOOKS[20:30], BOOKS[30:40], strict=True):
        held.append(detail(lacking, price=False))
        judge(wrapper, memory, held[-1])
        memory.observe(judge(wrapper, memory, detail(having)))
    result = repair(wrapper, memory.copy(), held)
    assert not result.broken
    for verdict in result.verdicts:
        memory.observe(verdict)
    later = judge(wrapper, memory, detail(BOOKS[40], price=False))
    assert (later.status, later.suspect) == (Status.OK, False)


def test_a_sale_does_not_move_the_price_to_the_struck_one(details):
    wrapper, memory = details
    sale = [book._replace(price=round(book.price / 4, 2)) for book in BOOKS[:6]]
    pages = [
        detail(new, extra=f"<del>${old.price:.2f}</del>")
        for new, old in zip(sale, BOOKS, strict=False)
    ]
    result = repair(wrapper, memory.copy(), pages)
    assert [one.records[0]["price"] for one in result.verdicts] == [book.price for book in sale]
    assert not result.broken


def test_a_page_full_of_unread_records_is_not_called_empty(lists):
    assert judge(*lists, shelf(cards(BOOKS[50:60], "section"), 9)).status is Status.BROKEN
    assert judge(*lists, shelf("<p>Nothing matches.</p>", 9)).status is Status.EMPTY


@pytest.mark.parametrize(
    ("heading", "status"), [("Recently viewed", Status.OK), ("Zuletzt gesehen", Status.PARTIAL)]
)
def test_a_second_list_in_the_same_markup_gives_no_records(lists, heading, status):
    page = shelf(f"<h2>{heading}</h2>{cards(BOOKS[:2])}<h2>All</h2>{cards(BOOKS[50:60])}", 9)
    verdict = judge(*lists, page)
    assert [record["title"] for record in verdict.records] == [b.title for b in BOOKS[50:60]]
    assert verdict.status is status


def test_the_memory_is_bounded_and_keeps_the_start_of_the_crawl(details):
    wrapper, memory = details
    verdict = judge(wrapper, memory, detail(BOOKS[0]))
    for number in range(5000):
        records = [{"title": f"Book {number}"}]
        memory.observe(type(verdict)(Status.OK, f"https://shop.example/{number}", records))
    assert len(memory) == 400
    assert memory.at(BOOKS[0].url)["title"] == BOOKS[0].title
    assert memory.urls(1)[0].startswith("https://shop.example/499")


def test_another_language_of_the_site_has_its_own_way_to_write_numbers():
    def priced(book, language, price):
        html = f"<html lang='{language}'><h1>{book.title}</h1><p class='price'>{price}</p>"
        return Page(html, f"https://shop.example/{language}{book.path}")

    english = [priced(book, "en", f"{1000 + book.price:,.2f}") for book in BOOKS[:12]]
    wrapper, memory = crawled(english, {"title": BOOKS[0].title, "price": 1000 + BOOKS[0].price})
    shown = ["1.299", "1.050,50", "1.010,25", "1.075,00"]
    german = [priced(book, "de", price) for book, price in zip(BOOKS[20:], shown, strict=False)]
    assert wrapper.extract(german[0]) == [{"title": BOOKS[20].title}]
    repaired = repair(wrapper, memory, german).wrapper
    assert repaired.extract(german[0])[0]["price"] == 1299
    assert repaired.extract(priced(BOOKS[0], "en", "1.299"))[0]["price"] == 1.299
