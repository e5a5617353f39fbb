import json
import random
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_decimal

from scrapy_robustwrap.errors import FormatError
from scrapy_robustwrap.values import (
    all_conventions,
    conventions_reading,
    conventions_showing,
    from_plain,
    kind_of,
    mentions,
    read,
    to_plain,
)

MARCH_4 = date(2026, 3, 4)
HALF_PAST_TWO = datetime(2026, 3, 4, 14, 30)


def mentioned(text, kind):
    return [text[start:end] for start, end in mentions(text, kind)]


def values_in(text, kind):
    return [read(mention, kind, all_conventions(kind)) for mention in mentioned(text, kind)]


def at_offset(moment, hours):
    return moment.replace(tzinfo=timezone(timedelta(hours=hours)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.299,50 €", [1299.5]),
        ("Price: $1,299.50.", [1299.5]),
        *((f"1{space}299,50 kr", [1299.5]) for space in " \xa0\u202f\u2009"),
        ("CHF 1'299.50 or 1’299.50", [1299.5, 1299.5]),
        ("₹12,34,567.50", [1234567.5]),
        ("Rs.500", [500]),
        ("1.234.567", [1234567]),
        ("0,125 l", [0.125]),
        ("$.99", [0.99]),
        ("12,- or 12€50", [12, 12.5]),
        ("-5 °C, −3.5, -$4 and $-2", [-5, -3.5, -4, -2]),
        ("10-20, 10€-20€, A-7", [10, 20, 10, 20, 7]),
        ("١٬٢٩٩٫٥٠ and १२३ and １２．５", [1299.5, 123, 12.5]),
        ("4.5 120 reviews", [4.5, 120]),
        ("2026 100", [2026, 100]),
        ("4.5/5", [4.5, 5]),
        ("1½ cups, ¼ tsp, 2 1/2 oz", [1.5, 0.25, 2.5]),
        ("1.5e-3", [0.0015]),
        ("2.5kg, 5MB, 30 m², 3 miles", [2.5, 5, 30, 3]),
        ("1.2万人", [12000]),
        ("价格12.5元", [12.5]),
    ],
)
def test_numbers(text, expected):
    assert values_in(text, "float") == expected


@pytest.mark.parametrize(
    "text", ["1,204", "1.204", "1.2K", "£1.2m", "3 million", "1.2.3", "1,2,3", "1万2000", "9" * 500]
)
def test_a_number_that_reads_two_ways_or_none_is_not_guessed(text):
    assert values_in(text, "float") == [None]


@pytest.mark.parametrize(
    ("example", "value", "later", "expected"),
    [
        ("1,204", 1204, "2,500", 2500),
        ("1,204", 1.204, "2,500", 2.5),
        ("12,50", 12.5, "1.299", 1299.0),
        ("12,50", 12.5, "12.50", None),
        ("87", 87, "1,204", None),
        ("87", 87, "4.5", 4.5),
        ("87", 87, "12.00", 12),
        ("12.50", Decimal("12.5"), "8.90", Decimal("8.90")),
        ("950", 950, "1.2K", None),
        ("1.2K", 1200, "3.45M", 3450000),
        ("1.2K", 1200, "950", 950),
        ("2700K", 2700, "4000K", 4000),
        ("1.2 million", 1.2, "1.2 billion", None),
        ("5", 5, "-5", -5),
        ("-20", 20, "-35", 35),
        ("04/03/26", MARCH_4, "05/06/27", date(2027, 6, 5)),
        ("03/04/26", MARCH_4, "05/06/99", date(1999, 5, 6)),
        ("26/03/04", MARCH_4, "27/06/05", date(2027, 6, 5)),
        ("04-Mar-26", MARCH_4, "05-Jun-27", date(2027, 6, 5)),
        ("4 Mar 26", MARCH_4, "5 Jun '27", date(2027, 6, 5)),
        ("04/03/2026", MARCH_4, "06/25/2026", None),
        ("03/03/2026", date(2026, 3, 3), "05/06/2026", None),
        ("03/03/2026", date(2026, 3, 3), "25/06/2026", date(2026, 6, 25)),
        ("4 marca 2026", MARCH_4, "4 listopada 2026", date(2026, 11, 4)),
        ("4. ožujka 2026", MARCH_4, "4. listopada 2026", date(2026, 10, 4)),
        ("2026-03-04T14:30Z", HALF_PAST_TWO, "2026-03-05T09:00Z", datetime(2026, 3, 5, 9)),
        ("2026-03-04T14:30Z", at_offset(HALF_PAST_TWO, 0), "2026-03-05 09:00", None),
        ("4 March 2026", datetime(2026, 3, 4), "5 March 2026", datetime(2026, 3, 5)),
        ("4 March 2026 14:30", HALF_PAST_TWO, "5 March 2026", None),
    ],
)
def test_an_example_settles_how_later_values_are_read(example, value, later, expected):
    conventions = conventions_showing(example, value)
    assert conventions
    assert repr(read(later, kind_of(value), conventions)) == repr(expected)


def test_another_value_is_not_shown():
    assert not conventions_showing("12.50", 12.51)
    assert not conventions_showing("4 March 2026", date(2026, 4, 3))


def test_other_mentions_narrow_the_conventions():
    assert read("1,204", "float", conventions_reading("8.99", "float")) == 1204
    assert read("04/03/2026", "date", conventions_reading("25/12/2025", "date")) == MARCH_4


@pytest.mark.parametrize(
    "text",
    [
        "Published 4 March 2026.",
        "Wednesday, March 4th, 2026",
        "the 4th of MARCH, 2026",
        "Mar. 4, 2026",
        "Mar 4 '26",
        "04-Mar-2026",
        "04MAR2026",
        "2026-03-04",
        "2026-03-04T23:30:00-05:00",
        "/news/2026/03/04/title",
        "更新2026年3月4日",
        "2026년 3월 4일",
        "2026. március 4.",
        "4. März 2026",
        "4 de marzo de 2026",
        "4 марта 2026 г.",
        "4 ΜΑΡΤΙΟΥ 2026",
        "٤ مارس ٢٠٢٦",
        "ngày 4 tháng 3 năm 2026",
        "12 items 04 March 2026",
        "No. 1234 March 4, 2026",
    ],
)
def test_dates(text):
    assert values_in(text, "date") == [MARCH_4]


@pytest.mark.parametrize(
    "text",
    [
        "March 4th",
        "March 2026",
        "March 4-12",
        "4 March 12 comments",
        "4 March, 14:30",
        "31/02/2026",
        "4 apples 2026",
        "version 1.2.3",
    ],
)
def test_what_is_no_whole_date_is_no_mention(text):
    assert mentions(text, "date") == []


@pytest.mark.parametrize("text", ["04/03/2026", "04.03.26", "04-Mar-26", "4 listopada 2026"])
def test_a_date_that_reads_two_ways_is_not_guessed(text):
    assert values_in(text, "date") == [None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-03-04 14:30", HALF_PAST_TWO),
        ("March 4, 2026 at 2:30 p.m.", HALF_PAST_TWO),
        ("March 4, 2026, 12:05 AM", datetime(2026, 3, 4, 0, 5)),
        ("4 March 2026, 2pm", datetime(2026, 3, 4, 14)),
        ("2:30 PM on March 4, 2026", HALF_PAST_TWO),
        ("4. März 2026 um 14.30 Uhr", HALF_PAST_TWO),
        ("4 mars 2026 à 14h30", HALF_PAST_TWO),
        ("2026年3月4日(水) 14時30分", HALF_PAST_TWO),
        ("2026년 3월 4일 오후 2:30", HALF_PAST_TWO),
        ("4 March 2026 14:30-16:00", HALF_PAST_TWO),
        ("4 March 2026 14:30 CST", HALF_PAST_TWO),
        ("2026-03-04T14:30:05.25Z", datetime(2026, 3, 4, 14, 30, 5, 250000, UTC)),
        ("2026-03-04T14:30:00+05:30", at_offset(HALF_PAST_TWO, 5.5)),
        ("2026-03-04T14:30-05:00", at_offset(HALF_PAST_TWO, -5)),
        ("Wed, 04 Mar 2026 14:30:00 -0500", at_offset(HALF_PAST_TWO, -5)),
        ("4 March 2026 14:30 GMT-3", at_offset(HALF_PAST_TWO, -3)),
        ("March 4, 2026 2:30 PM EST", at_offset(HALF_PAST_TWO, -5)),
        ("2026-03-04 25:61", None),
    ],
)
def test_datetimes(text, expected):
    assert repr(values_in(text, "datetime")) == repr([expected])


def test_a_time_belongs_to_one_date_and_a_date_is_no_time():
    assert mentioned("04.03.2026 14:30 - 05.03.2026 - 06.03.2026", "datetime") == [
        "04.03.2026 14:30",
        "05.03.2026",
        "06.03.2026",
    ]
    assert mentioned("March 4, 2026 2:30-4:00 pm", "datetime") == ["March 4, 2026"]


@pytest.mark.parametrize(
    "locale",
    "en_US en_GB en_IN de de_CH fr es pt it nl sv da fi pl cs hr hu lt ro ru uk el tr he ar_EG hi "
    "id ja ko zh".split(),
)
def test_what_a_locale_writes_is_found_and_never_misread(locale):
    chance = random.Random(locale)
    for _ in range(40):
        day = date(2000, 1, 1) + timedelta(days=chance.randrange(12000))
        number = Decimal(chance.randrange(10 ** chance.randrange(1, 10))) / 100
        for value, text in [
            (day, format_date(day, "long", locale)),
            (number, format_decimal(number, locale=locale, numbering_system="default")),
        ]:
            kind = kind_of(value)
            [mention] = mentioned(text, kind)
            assert conventions_showing(mention, value), text
            assert read(mention, kind, all_conventions(kind)) in (value, None), text


def test_any_text_can_be_scanned():
    chance = random.Random(1)
    pieces = [*"0123456789" * 3, *" .,-/:'€½KeT+年٣", "March", "pm", "2026", "1st"]
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randrange(1, 16)))
        for kind in ("int", "date", "datetime"):
            spans = mentions(text, kind)
            edges = [edge for span in spans for edge in span]
            assert edges == sorted(edges)
            assert len(values_in(text, kind)) == len(spans)


@pytest.mark.parametrize(
    "value", ["a", 3, 2.5, Decimal("12.50"), MARCH_4, HALF_PAST_TWO, at_offset(HALF_PAST_TWO, 1)]
)
def test_values_survive_json(value):
    stored = json.loads(json.dumps(to_plain(value)))
    assert repr(from_plain(stored, kind_of(value))) == repr(value)


@pytest.mark.parametrize(
    ("plain", "kind"), [("soon", "date"), (3, "text"), ("3", "int"), ([], "decimal")]
)
def test_a_damaged_stored_value_is_refused(plain, kind):
    with pytest.raises(FormatError):
        from_plain(plain, kind)
