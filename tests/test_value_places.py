"""One example finds each kind of value, and the right one of several places, on unseen pages."""

import json
from datetime import datetime, time, timedelta, timezone
from decimal import Decimal
from html import escape

import pytest

from scrapy_robustwrap import induce
from scrapy_robustwrap.learning import learn
from tests.shelf import BOOKS, framed

CRAWLED, UNSEEN = BOOKS[:8], BOOKS[8:16]


def page(book, markup, head=None):
    content = f"<h1>{book.title}</h1>{markup(book)}"
    return framed(content, book.url, head(book) if head else "")


def learned(markup, values, *, head=None, seeds=None):
    """The wrapper from the crawled pages. Its default seed is the first book's ``values``."""
    seeds = seeds or {0: values(CRAWLED[0])}
    seeds = [
        {"title": CRAWLED[index].title, **seed, "_url": CRAWLED[index].url}
        for index, seed in seeds.items()
    ]
    return induce([page(book, markup, head) for book in CRAWLED], seeds, key="title", many=False)


def assert_reads(wrapper, markup, values, *, head=None, books=UNSEEN):
    for book in books:
        expected = {"title": book.title} | {k: v for k, v in values(book).items() if v is not None}
        [record] = wrapper.extract(page(book, markup, head))
        assert record == expected
        assert {k: type(v) for k, v in record.items()} == {k: type(v) for k, v in expected.items()}


def assert_learns(markup, values, *, head=None, seeds=None):
    assert_reads(learned(markup, values, head=head, seeds=seeds), markup, values, head=head)


def assert_finds(markup, value, *, typed=None, head=None):
    seeds = typed and {0: {"value": typed}}
    assert_learns(markup, lambda book: {"value": value(book)}, head=head, seeds=seeds)


def nothing(book):
    return ""


def rows(*pairs):
    cells = "".join(f"<tr><th>{label}</th><td>{value}</td></tr>" for label, value in pairs if value)
    return f"<table>{cells}</table>"


def paragraphs(book):
    return "".join(f"<p>{paragraph}</p>" for paragraph in book.paragraphs)


def links(words):
    return "".join(f"<li><a href='/tag/{word}'>{word}</a></li>" for word in words)


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


class TestText:
    def test_spaces_case_diacritics_quotes_and_entities_do_not_matter(self):
        assert_finds(
            lambda b: (
                f"<p class='by'>\n  L&rsquo;&Eacute;T&Eacute;&nbsp;&amp;\u2009{b.author} </p>"
            ),
            lambda b: f"L’ÉTÉ & {b.author}",
            typed="l'ete & ada  eklund",
        )

    def test_part_of_a_text(self):
        assert_finds(
            lambda b: f"<p>Weight: {b.pages / 100} kg (boxed)</p>", lambda b: f"{b.pages / 100} kg"
        )

    def test_part_of_a_text_whose_surroundings_vary(self):
        assert_finds(
            lambda b: f"<p>{b.tags[0].title()} by {b.author}, {b.published.year}</p>",
            lambda b: b.author,
        )

    def test_a_text_node_beside_a_child(self):
        assert_finds(
            lambda b: f"<p><b>Author</b> {b.author} <a href='/a'>({b.pages} titles)</a></p>",
            lambda b: b.author,
        )

    def test_a_text_node_between_line_breaks(self):
        assert_finds(
            lambda b: f"<p>{b.tags[0]}<br>{b.author}<br>{b.pages} pages</p>", lambda b: b.author
        )

    def test_a_text_over_several_tags(self):
        assert_finds(
            lambda b: "<p class='by'><b>{}</b> <i>{}</i></p>".format(*b.author.split()),
            lambda b: b.author,
        )

    def test_a_word_split_by_a_tag(self):
        assert_finds(
            lambda b: f"<p class='by'><span class='initial'>{b.author[0]}</span>{b.author[1:]}</p>",
            lambda b: b.author,
        )

    def test_a_script_without_spaces(self):
        def name(book):
            return "山川田中林森石井高橋"[book.pages % 7 :][: 2 + book.number % 2] + "太郎"

        assert_finds(lambda b: f"<p>著者は{name(b)}です。</p>", name)

    def test_a_right_to_left_script(self):
        def name(book):
            return ["نجيب محفوظ", "طه حسين", "غادة السمان", "أحلام"][book.number % 4]

        assert_finds(lambda b: f"<p dir='rtl'>المؤلف: {name(b)}</p>", name)

    @pytest.mark.parametrize("gap", [None, " … ", "..."])
    def test_several_paragraphs_typed_whole_or_by_their_ends(self, gap):
        words = " ".join(BOOKS[0].paragraphs).split()
        assert_finds(
            lambda b: f"<div class='about'>{paragraphs(b)}</div><p>Share this</p>",
            lambda b: " ".join(b.paragraphs),
            typed=gap.join([" ".join(words[:5]), " ".join(words[-5:])])
            if gap
            else "\n\n".join(BOOKS[0].paragraphs),
        )

    def test_paragraphs_with_no_element_of_their_own(self):
        assert_finds(
            lambda b: f"<div class='by'>{b.author}</div>{paragraphs(b)}<div>Share this</div>",
            lambda b: " ".join(b.paragraphs),
        )


class TestHiddenValues:
    def test_an_attribute(self):
        assert_finds(
            lambda b: f"<button data-sku='SK{b.number}' data-step='1'>Buy</button>",
            lambda b: f"SK{b.number}",
        )

    def test_part_of_an_attribute(self):
        assert_finds(
            lambda b: f"<img src='/stars.png' alt='Rated {b.pages % 41 / 10 + 1:.1f} out of 5'>",
            lambda b: round(b.pages % 41 / 10 + 1, 1),
        )

    def test_a_meta_tag(self):
        assert_finds(
            nothing,
            lambda b: b.author,
            head=lambda b: (
                "<meta name='robots' content='all'>" * (b.number % 2)
                + f"<meta property='book:author' content='{b.author}'>"
            ),
        )

    def test_microdata(self):
        assert_finds(
            lambda b: (
                "<div itemscope><meta itemprop='priceCurrency' content='EUR'>"
                f"<span itemprop='price' content='{b.price}'>See the basket</span></div>"
            ),
            lambda b: b.price,
        )

    def test_json_ld(self):
        def head(book):
            graph = [{"@type": "Book", "author": {"@type": "Person", "name": book.author}}]
            graph.insert(book.number % 2, {"@type": "WebSite", "author": {"name": "The Shop"}})
            return f"<script type='application/ld+json'>{json.dumps({'@graph': graph})}</script>"

        assert_finds(nothing, lambda b: b.author, head=head)

    @pytest.mark.parametrize(
        "script",
        [
            "<script id='__NEXT_DATA__' type='application/json'>{}</script>",
            "<script>var ready = true; window.state = {}; start(window.state);</script>",
        ],
    )
    def test_json_in_any_script(self, script):
        def markup(book):
            product = {"by": book.author, "offer": {"price": book.price}, "tags": book.tags}
            return script.format(json.dumps({"props": {"user": None, "product": product}}))

        assert_learns(markup, lambda b: {"author": b.author, "price": b.price, "tags": b.tags})

    def test_a_javascript_object(self):
        assert_finds(
            lambda b: f"<script>track({{page: 'book', sku: 'SK{b.number}', step: 1}});</script>",
            lambda b: f"SK{b.number}",
        )

    def test_json_in_an_attribute(self):
        assert_finds(
            lambda b: f'<div data-book="{escape(json.dumps({"id": b.number, "by": b.author}))}">',
            lambda b: b.author,
        )


class TestLinks:
    @pytest.mark.parametrize("typed", ["https://shop.example/sample/101", "/sample/101"])
    def test_a_relative_link_comes_out_absolute(self, typed):
        assert_finds(
            lambda b: f"<a class='sample' href='../sample/{b.number}'>Read a sample</a>",
            lambda b: f"https://shop.example/sample/{b.number}",
            typed=typed,
        )

    def test_a_base_element(self):
        assert_finds(
            lambda b: f"<img class='cover' src='{b.number}.jpg'>",
            lambda b: f"https://cdn.example/covers/{b.number}.jpg",
            head=lambda b: "<base href='https://cdn.example/covers/'>",
        )

    def test_one_image_of_a_srcset(self):
        assert_finds(
            lambda b: f"<img srcset='/s/{b.number}.jpg 320w, /l/{b.number}.jpg 960w'>",
            lambda b: f"https://shop.example/l/{b.number}.jpg",
        )

    def test_a_lazy_image(self):
        assert_finds(
            lambda b: f"<img class='cover' src='/blank.gif' data-src='/covers/{b.number}.jpg'>",
            lambda b: f"https://shop.example/covers/{b.number}.jpg",
        )


class TestTypedValues:
    def test_a_float_with_a_decimal_comma(self):
        assert_finds(
            lambda b: f"<p>{german(b.price * 51)}&nbsp;€</p>", lambda b: round(b.price * 51, 2)
        )

    def test_a_decimal(self):
        assert_finds(lambda b: f"<p>${b.price:.2f}</p>", lambda b: Decimal(f"{b.price:.2f}"))

    def test_a_price_whose_cents_have_their_own_element(self):
        assert_finds(
            lambda b: "<p class='price'>${}<sup>{}</sup></p>".format(*f"{b.price:.2f}".split(".")),
            lambda b: b.price,
        )

    def test_a_grouped_count(self):
        assert_finds(lambda b: f"<p>{b.pages * 13:,} reviews</p>", lambda b: b.pages * 13)

    def test_one_of_several_numbers(self):
        assert_finds(
            lambda b: f"<p>{b.number} x {b.pages} x {len(b.tags)} mm</p>", lambda b: b.pages
        )

    def test_a_fraction_is_not_truncated_to_fit_an_int(self):
        def stars(book):
            return 4 if book.number % 2 else 3.5

        assert_finds(lambda b: f"<p>{stars(b)} stars</p>", stars)

    def test_a_date(self):
        assert_finds(
            lambda b: f"<p>Published {b.published.day} {b.published:%B %Y}</p>",
            lambda b: b.published,
        )

    @pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%m/%d/%y"])
    def test_the_order_of_day_and_month_is_learned(self, pattern):
        assert_finds(lambda b: f"<p>{b.published:{pattern}}</p>", lambda b: b.published)

    def test_a_datetime_with_its_offset(self):
        def moment(book):
            zone = timezone(timedelta(hours=1))
            return datetime.combine(book.published, time(book.pages % 24, 30), zone)

        assert_finds(lambda b: f"<time datetime='{moment(b).isoformat()}'>lately</time>", moment)

    def test_a_date_that_the_examples_leave_open_is_not_guessed(self):
        def day(book):
            month = book.published.month
            return book.published.replace(day=month if book in CRAWLED else month % 12 + 1)

        def markup(book):
            return f"<p>Published {day(book):%d/%m/%Y}</p>"

        wrapper = learned(markup, lambda b: {"day": day(b)})
        assert_reads(wrapper, markup, lambda b: {"day": day(b)}, books=CRAWLED)
        assert_reads(wrapper, markup, lambda b: {})

    def test_a_number_that_the_examples_leave_open_is_not_guessed(self):
        wrapper = learned(lambda b: f"<p>Weight {b.pages}</p>", lambda b: {"weight": b.pages * 1.0})
        assert_reads(wrapper, lambda b: "<p>Weight 1,204</p>", lambda b: {})

    def test_other_pages_settle_the_decimal_mark(self):
        def markup(book):
            return f"<p>{german(book.price) if book.number > 101 else 12} €</p>"

        wrapper = learned(markup, lambda b: {"price": 12.0})
        assert_reads(wrapper, lambda b: "<p>1.204 €</p>", lambda b: {"price": 1204.0})


class TestLists:
    @pytest.mark.parametrize("given", [4, 2, 1])
    def test_all_values_or_the_first_few(self, given):
        assert_finds(
            lambda b: f"<ul class='tags'>{links(b.tags)}</ul>",
            lambda b: b.tags,
            typed=BOOKS[0].tags[:given],
        )

    def test_order_and_repeats_are_kept(self):
        def steps(book):
            return [*book.tags, book.tags[0]]

        assert_finds(lambda b: f"<ol>{links(steps(b))}</ol>", steps)

    def test_values_in_one_text(self):
        assert_finds(lambda b: f"<p>Tags: {', '.join(b.tags)}</p>", lambda b: b.tags)

    def test_headings_among_the_values(self):
        assert_finds(
            lambda b: (
                f"<ul class='tags'><li class='head'>Mainly</li>{links(b.tags[:1])}"
                f"<li class='head'>Also</li>{links(b.tags[1:])}</ul>"
            ),
            lambda b: b.tags,
        )

    def test_a_list_as_scrapy_exports_it_to_csv(self):
        assert_finds(
            lambda b: f"<ul class='tags'>{links(b.tags)}</ul>",
            lambda b: b.tags,
            typed=",".join(BOOKS[0].tags),
        )


class TestChoosingAmongPlaces:
    def test_labels_stay_while_rows_move(self):
        def markup(book):
            pairs = [("Pages", book.pages), ("Author", book.author), ("Genre", book.tags[0])]
            return rows(*pairs[book.number % 3 :], *pairs[: book.number % 3])

        assert_learns(markup, lambda b: {"author": b.author, "pages": b.pages})

    def test_data_varies_so_a_constant_that_equals_the_seed_loses(self):
        assert_finds(
            lambda b: f"<p class='author'>{BOOKS[0].author}</p><p class='x'>{b.author}</p>",
            lambda b: b.author,
        )

    def test_the_right_place_keeps_its_shape(self):
        def badge(book):
            return book.pages if book is BOOKS[0] else f"Staff pick: {book.tags[0]}"

        assert_finds(
            lambda b: f"<p class='badge'>{badge(b)}</p><p class='x'>{b.pages}</p>",
            lambda b: str(b.pages),
        )

    def test_data_is_no_label(self):
        def markup(book):
            return f"<div><span>{book.tags[0]}</span><span>{book.author}</span></div>"

        wrapper = learned(markup, lambda b: {"author": b.author})
        assert BOOKS[0].tags[0] not in str(wrapper.queries())
        assert_reads(wrapper, markup, lambda b: {"author": b.author})

    def test_a_hashed_class_is_no_anchor(self):
        def markup(first, second):
            return lambda b: (
                f"<div><p class='css-{first}'>{b.tags[0]}</p><p class='css-{second}'>{b.author}</p>"
            )

        wrapper = learned(markup("1x9k2qz", "8fj3w0a"), lambda b: {"author": b.author})
        assert "css-" not in str(wrapper.queries())
        assert_reads(wrapper, markup("8fj3w0a", "77hq1zp"), lambda b: {"author": b.author})

    def test_an_id_of_one_page_is_no_anchor(self):
        assert_finds(
            lambda b: f"<p>{b.tags[0]}</p><p id='{b.title.replace(' ', '-')}'>{b.author}</p>",
            lambda b: b.author,
        )

    @pytest.mark.parametrize(
        "later",
        [
            lambda b: f"<p><b>Writer:</b> <span class='author'>{b.author}</span></p>",
            lambda b: f"<section><div><b>Author:</b> <span>{b.author}</span></div></section>",
            nothing,
        ],
        ids=["the label changes", "the class goes", "only the meta tag stays"],
    )
    def test_independent_locators_carry_a_field(self, later):
        def head(book):
            return f"<meta name='author' content='{book.author}'>"

        def markup(book):
            return f"<p><b>Author:</b> <span class='author'>{book.author}</span></p>"

        wrapper = learned(markup, lambda b: {"author": b.author}, head=head)
        assert_reads(wrapper, later, lambda b: {"author": b.author}, head=head)

    def test_locators_outvote_one_that_reads_the_wrong_thing(self):
        def head(book):
            return f"<meta property='product:price' content='{book.price}'>"

        wrapper = learned(
            lambda b: f"<p><b>Price</b> <span class='price'>${b.price}</span></p>",
            lambda b: {"price": b.price},
            head=head,
        )
        assert_reads(
            wrapper,
            lambda b: (
                "<p><b>Shipping</b> <span class='price'>$3.95</span></p>"
                f"<p><b>Price</b> <span class='amount'>${b.price}</span></p>"
            ),
            lambda b: {"price": b.price},
            head=head,
        )

    @pytest.mark.parametrize("absent_while_learning", [True, False])
    def test_an_absent_field_stays_absent(self, absent_while_learning):
        def editor(book):
            absent = book.number % 2 == 0 and (absent_while_learning or book in UNSEEN)
            return None if absent else BOOKS[book.pages % 50].author

        assert_finds(
            lambda b: rows(("Pages", b.pages), ("Editor", editor(b)), ("Author", b.author)), editor
        )

    def test_equal_examples_are_told_apart_by_another_seed(self):
        def prices(book):
            return {"price": book.price, "list_price": round(book.price + book.number % 101, 2)}

        assert_learns(
            lambda b: "<s>${list_price}</s> <b>${price}</b>".format(**prices(b)),
            prices,
            seeds={0: prices(BOOKS[0]), 1: prices(BOOKS[1])},
        )

    def test_equal_examples_are_told_apart_by_the_pages(self):
        def prices(book):
            return {"price": book.price, "list_price": round(book.price + book.number % 101, 2)}

        assert_learns(
            lambda b: rows(("List price", prices(b)["list_price"]), ("Price", b.price)), prices
        )

    @pytest.mark.parametrize("order", [(0, 1), (1, 0)])
    def test_seeds_from_different_templates_in_any_order(self, order):
        def markup(book):
            if book.number % 2:
                return f"<div class='paper'>{rows(('Author', book.author), ('Pages', book.pages))}"
            return f"<div class='ebook'><em>{book.pages}</em><h2 class='by'>{book.author}</h2>"

        def values(book):
            return {"author": book.author, "pages": book.pages}

        assert_learns(markup, values, seeds={index: values(BOOKS[index]) for index in order})

    def test_adding_a_field_keeps_what_the_others_have_learned(self):
        def markup(book):
            return rows(("Author", book.author), ("Pages", book.pages))

        old = learned(markup, lambda b: {"author": b.author})
        seed = {"title": BOOKS[1].title, "pages": BOOKS[1].pages, "_url": BOOKS[1].url}
        seed["author"] = "No Longer Shown"
        new = learn([page(book, markup) for book in CRAWLED], [seed], base=old).wrapper
        assert new.queries()["author"] == old.queries()["author"]
        assert_reads(new, markup, lambda b: {"author": b.author, "pages": b.pages})

    def test_a_stale_seed_is_outvoted_and_named(self):
        def markup(book):
            return rows(("Price", f"${book.price}"), ("Shipping", "$3.95"))

        seeds = [{"title": b.title, "price": b.price, "_url": b.url} for b in BOOKS[:4]]
        seeds[0]["price"] = 3.95
        learning = learn([page(book, markup) for book in CRAWLED], seeds)
        assert [(miss.seed["title"], miss.field) for miss in learning.missed] == [
            (BOOKS[0].title, "price")
        ]
        assert_reads(learning.wrapper, markup, lambda b: {"price": b.price})


class TestFurcheEtAl:
    def test_the_director_is_anchored_on_its_label(self):
        def credit(role, name):
            return (
                f"<div class='txt-block'><h4 class='inline'>{role}:</h4> "
                f"<a href='/name/{len(name)}'><span itemprop='name'>{name}</span></a></div>"
            )

        def film(book):
            return credit("Director", book.author) + credit("Writer", BOOKS[book.pages % 50].author)

        def later(book):
            return f"<div>Advertisement</div><div>{credit('Star', 'Ann Lee')}{film(book)}</div>"

        wrapper = learned(film, lambda b: {"director": b.author})
        assert "Director" in wrapper.queries()["director"][0]
        assert_reads(wrapper, later, lambda b: {"director": b.author})

    def test_a_list_of_the_rows_after_a_heading_row(self):
        def table(book):
            cells = ["Offers", *book.paragraphs[1:], "News", *book.tags]
            return "<table>" + "".join(f"<tr><td>{cell}</td></tr>" for cell in cells) + "</table>"

        assert_finds(table, lambda b: b.tags)

    def test_a_list_that_only_its_sibling_heading_tells_from_others(self):
        def sections(book):
            parts = [
                f"<h3>Formats</h3><ul>{links(['paper', 'audio'])}</ul>" * (book.pages % 2),
                f"<h3>Subjects</h3><ul>{links(book.tags)}</ul>",
                f"<h3>People</h3><ul>{links(book.author.split())}</ul>" * (book.number % 2),
            ]
            return "".join(parts)

        assert_finds(sections, lambda b: b.tags)


@pytest.mark.parametrize("forward", ["⟩", "Next »", "<i aria-hidden='true'></i>"])
def test_a_next_link_learned_from_the_first_page_is_never_the_way_back(forward):
    def numbered(number):
        back = "<a href='/page-1'>⟪</a>" * (number > 1)
        named = "aria-label='Next page'" * ("<i" in forward)
        onward = f"<a href='/page-{number + 1}' {named}>{forward}</a>" * (number < 3)
        return framed(f"<nav>{back}{onward}</nav>", f"https://shop.example/page-{number}")

    wrapper = induce([numbered(1)], [{"next": "/page-2"}])
    assert wrapper.extract(numbered(2)) == [{"next": "https://shop.example/page-3"}]
    assert wrapper.extract(numbered(3)) == []


def test_a_cut_never_gives_the_whole_text_where_its_mark_is_data():
    def wine(book):
        return book.author if book.number % 2 == BOOKS[0].number % 2 else None

    assert_finds(
        lambda b: f"<p>Add {b.title}{f' Goes with {wine(b)}' if wine(b) else ''}</p>", wine
    )


def test_a_small_number_is_not_taken_from_a_time():
    assert_finds(
        lambda b: (
            f"<span title='{b.published} 10:{b.number % 50 + 10}'>today</span>"
            f"<p>{BOOKS[0].number % 50 + 10} additions</p>"
        ),
        lambda _: BOOKS[0].number % 50 + 10,
    )
