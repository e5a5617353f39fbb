"""One or two example records find every record of a list, whatever its shape, on unseen pages."""

import json

import pytest

from scrapy_robustwrap import induce
from scrapy_robustwrap.learning import learn
from tests.shelf import BOOKS, framed

FIRST, SECOND, UNSEEN = BOOKS[:12], BOOKS[12:24], [BOOKS[24:41], BOOKS[41:46], BOOKS[46:47]]


def listing(markup, books):
    return framed(markup(books), f"https://shop.example/catalogue?from={books[0].number}")


def record(book):
    return {"title": book.title, "author": book.author, "price": book.price}


def assert_reads(wrapper, markup, values=record, shelves=(FIRST, *UNSEEN)):
    for books in shelves:
        assert wrapper.extract(listing(markup, books)) == [values(book) for book in books]


def learned(markup, seeds):
    pages = [listing(markup, FIRST), listing(markup, SECOND)]
    return induce(pages, seeds, key="title", many=True)


@pytest.fixture(params=[(0,), (0, 1), (2, 7)], ids=["first", "first two", "two inner"])
def assert_learns(request):
    def check(markup, values=record):
        wrapper = learned(markup, [values(FIRST[index]) for index in request.param])
        assert_reads(wrapper, markup, values)

    return check


def each(template, books):
    return "".join(template(book) for book in books)


def card(book):
    return (
        f"<div class='card'><h3><a href='{book.path}'>{book.title}</a></h3>"
        f"<p class='by'>{book.author}</p><span class='price'>${book.price:.2f}</span></div>"
    )


def cards(books):
    return f"<div class='results'>{each(card, books)}</div>"


def chunks(books, size):
    return [books[start : start + size] for start in range(0, len(books), size)]


def table(headers, rows):
    head = "".join(f"<th>{header}</th>" for header in headers)
    return f"<table><tr>{head}</tr>{rows}</table>"


def row(*cells):
    return "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>"


def is_anonymous(book):
    return BOOKS.index(book) % 5 == 4


def record_with_optional_author(book):
    return {k: v for k, v in record(book).items() if k != "author" or not is_anonymous(book)}


def test_cards(assert_learns):
    assert_learns(cards, lambda book: record(book) | {"url": book.url})


def test_a_missing_value_does_not_shift_its_neighbours(assert_learns):
    def item(book):
        author = "" if is_anonymous(book) else f"<span>{book.author}</span>"
        return f"<li><b>{book.title}</b>{author}<span>${book.price:.2f}</span></li>"

    assert_learns(lambda books: f"<ul>{each(item, books)}</ul>", record_with_optional_author)


def test_a_list_in_each_record(assert_learns):
    def item(book):
        return f"<li><h3>{book.title}</h3>{each(lambda tag: f'<i>{tag}</i> ', book.tags)}</li>"

    assert_learns(
        lambda books: f"<ul>{each(item, books)}</ul>", lambda b: {"title": b.title, "tags": b.tags}
    )


def test_table_rows_without_their_header_and_footer(assert_learns):
    def markup(books):
        rows = each(lambda b: row(b.title, b.author, b.price), books)
        return table(["Title", "Author", "Price"], f"{rows}<tr><td colspan=3>End of the list</tr>")

    assert_learns(markup)


def test_table_columns_go_by_their_header():
    def markup(*headers):
        def cells(b):
            shown = {"Title": b.title, "Author": b.author, "Price": b.price, "Postage": 3.95}
            return row(*(shown[header] for header in headers))

        return lambda books: table(headers, each(cells, books))

    wrapper = learned(markup("Title", "Author", "Price", "Postage"), [record(FIRST[0])])
    assert_reads(wrapper, markup("Title", "Postage", "Author", "Price"))


def test_table_cells_that_span_columns(assert_learns):
    def cells(book):
        if is_anonymous(book):
            return f"<tr><td colspan='2'>{book.title}</td><td>{book.price}</td></tr>"
        return row(book.title, book.author, book.price)

    assert_learns(
        lambda books: table(["Title", "Author", "Price"], each(cells, books)),
        record_with_optional_author,
    )


def test_table_cells_that_span_rows(assert_learns):
    def group(books):
        shared = f"<td rowspan='{len(books)}'>{author(books[0])}</td>"
        rows = each(lambda b: row(b.title, b.price), books)
        return rows.replace("<tr>", f"<tr>{shared}", 1)

    def author(book):
        return BOOKS[BOOKS.index(book) // 3].author

    def markup(books):
        groups = [[b for b in books if author(b) == a] for a in dict.fromkeys(map(author, books))]
        return table(["Author", "Title", "Price"], each(group, groups))

    assert_learns(markup, lambda book: record(book) | {"author": author(book)})


def test_records_of_several_sibling_rows(assert_learns):
    def rows(book):
        author = "" if is_anonymous(book) else f"<tr><td class='by'>{book.author}</td></tr>"
        return (
            f"<tr class='head'><td><a href='{book.path}'>{book.title}</a></td></tr>{author}"
            f"<tr><td class='price'>${book.price}</td></tr><tr class='spacer'></tr>"
        )

    assert_learns(lambda books: f"<table>{each(rows, books)}</table>", record_with_optional_author)


def test_runs_of_dt_and_dd(assert_learns):
    def run(book):
        author = "" if is_anonymous(book) else f"<dd class='by'>{book.author}</dd>"
        return f"<dt>{book.title}</dt>{author}<dd class='price'>${book.price}</dd>"

    assert_learns(lambda books: f"<dl>{each(run, books)}</dl>", record_with_optional_author)


def test_runs_of_bare_text(assert_learns):
    def run(book):
        return f"<b>{book.title}</b><br>{book.author}<br>${book.price}<hr>"

    assert_learns(lambda books: f"<div>{each(run, books)}</div>")


def test_a_grid_split_into_rows(assert_learns):
    def grid_row(books):
        return f"<div class='row'>{each(lambda b: f'<div>{card(b)}</div>', books)}</div>"

    assert_learns(lambda books: each(grid_row, chunks(books, 3)))


def test_a_list_broken_by_headings(assert_learns):
    def section(books):
        return f"<h3>Shelf {books[0].tags[0]}</h3><section>{each(card, books)}</section>"

    assert_learns(lambda books: each(section, chunks(books, 4)))


def test_a_list_broken_by_advertisements(assert_learns):
    advertisement = (
        "<div class='card sponsored'><h3><a href='https://ads.example/'>Cheap flights</a></h3>"
        "<small>Advertisement</small></div>"
    )
    assert_learns(
        lambda books: (
            "<div class='results'>"
            + advertisement.join(each(card, part) for part in chunks(books, 4))
            + "</div>"
        )
    )


@pytest.mark.parametrize("examples", [(0, 1), (1, 0), (0, 3, 7)])
def test_a_lead_record_styled_unlike_the_rest(examples):
    def markup(books):
        lead = books[0]
        return (
            f"<article class='hero'><h2>{lead.title}</h2><div><em>{lead.author}</em>"
            f"<strong>Only ${lead.price:.2f}</strong></div></article>{cards(books[1:])}"
        )

    assert_reads(learned(markup, [record(FIRST[index]) for index in examples]), markup)


def test_records_nested_by_an_unclosed_tag(assert_learns):
    def unclosed(book):
        author = f"<p class='by'>{book.author}</p>"
        return card(book).removesuffix("</div>").replace(author * is_anonymous(book), "")

    assert_learns(lambda books: each(unclosed, books), record_with_optional_author)


def test_a_value_of_the_page_that_every_record_shares(assert_learns):
    shelves = {book.title: books[0] for books in (FIRST, SECOND, *UNSEEN) for book in books}

    def shelf(book):
        return f"Picked by {BOOKS[shelves[book.title].pages % 30 + 50].title}"

    assert_learns(
        lambda books: f"<h1>{shelf(books[0])}</h1>{cards(books)}",
        lambda book: record(book) | {"shelf": shelf(book)},
    )


def test_records_only_in_json(assert_learns):
    def markup(books):
        hits = [{"name": b.title, "by": {"name": b.author}, "price": b.price} for b in books]
        return f"<script>window.state = {json.dumps({'search': {'hits': hits}})};</script>"

    assert_learns(markup)


def test_a_key_that_repeats():
    books = [book._replace(title=FIRST[0].title) if book.number % 3 else book for book in FIRST]
    wrapper = induce([listing(cards, books)], map(record, books[:2]), key="title", many=True)
    assert_reads(wrapper, cards, shelves=[books, *UNSEEN])


def test_key_and_many_are_inferred():
    wrapper = induce([listing(cards, FIRST)], [record(FIRST[0]), record(FIRST[1])])
    assert (wrapper.key, wrapper.many) == ("title", True)
    assert_reads(wrapper, cards)


def test_false_and_stale_seeds_are_outvoted_and_named():
    stale, absent, in_menu = (
        record(FIRST[4]) | {"price": 99.99},
        record(BOOKS[80]),
        {"title": "Offers"},
    )
    seeds = [in_menu, stale, absent, *map(record, FIRST[:3])]
    learning = learn([listing(cards, FIRST)], seeds, key="title", many=True)
    assert {miss.seed["title"] for miss in learning.missed} == {s["title"] for s in seeds[:3]}
    assert_reads(learning.wrapper, cards)


class TestDeMolEtAl:
    """Their pages have no class to go by, so only the paths of the known values tell."""

    @staticmethod
    def shop(books):
        def item(b):
            return (
                f"<li><div><span><span><img src='/{b.number}.jpg'></span><span>{b.author}</span>"
                f"<span><a href='{b.path}'>{b.title}</a></span></span></div></li>"
            )

        return f"<div><ul><li>Sort by title</li></ul><ul>{each(item, books)}</ul></div>"

    @staticmethod
    def sample(book):
        return {"title": book.title, "author": book.author}

    def test_12_books_from_2_samples(self):
        wrapper = induce([listing(self.shop, FIRST)], map(self.sample, FIRST[3:5]))
        assert_reads(wrapper, self.shop, self.sample)

    def test_16_books_from_4_known_of_which_2_repeat_in_a_sidebar(self):
        books = BOOKS[:16]
        known = [books[0], books[2], books[9], books[13], *BOOKS[60:]]

        def bestseller(book):
            link = f"<a href='{book.path}'><span>{book.title}</span></a>"
            return f"<div><div></div><div>{link}</div></div>"

        def markup(books):
            sidebar = each(bestseller, [BOOKS[50], BOOKS[2], BOOKS[51], BOOKS[9], BOOKS[52]])
            return f"<div><div>Bestsellers</div>{sidebar}</div>{self.shop(books)}"

        wrapper = induce([listing(markup, books)], map(self.sample, known), key="title")
        assert_reads(wrapper, markup, self.sample, [books, *UNSEEN])


def test_a_header_row_is_no_record_even_if_every_field_is_a_text(assert_learns):
    def markup(books):
        rows = [each(lambda b: row(b.title, b.author), part) for part in chunks(books, 8)]
        return table(["Title", "Author"], "<tr><th>Title</th><th>Author</th></tr>".join(rows))

    assert_learns(markup, lambda book: {"title": book.title, "author": book.author})


def test_false_keys_from_another_field_of_the_records_are_outvoted():
    def markup(books):
        facts = "<article><div><b>{0.title}</b></div><div><b>By {0.author}</b></div></article>"
        return each(facts.format, books)

    seeds = [{"title": book.title} for book in FIRST]
    seeds += [{"title": f"By {book.author}"} for book in FIRST[:5]]
    assert_reads(learned(markup, seeds), markup, lambda book: {"title": book.title})
