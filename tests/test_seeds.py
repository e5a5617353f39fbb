import dataclasses
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated

import attrs
import pydantic
import pytest
import scrapy
from scrapy.exporters import CsvItemExporter, JsonItemExporter, JsonLinesItemExporter

from scrapy_robustwrap.errors import LimitError, SeedError
from scrapy_robustwrap.limits import MAX_SEEDS
from scrapy_robustwrap.seeds import (
    build_item,
    declared_kinds,
    fingerprint,
    load_seeds,
    parse_assignments,
    required_fields,
)

BOOKS = [{"title": "Salt, Road", "price": 12.5}, {"title": "Été", "price": 8.99}]
CLEAN = 'title,price:float\n"Salt, Road",12.50\nÉté,8.99\n'


@dataclasses.dataclass(frozen=True)
class DataclassBook:
    title: str
    price: Decimal | None = None
    tags: tuple[str, ...] = ()


@attrs.define
class AttrsBook:
    title: str
    price: Annotated[Decimal, "in euros"] | None = None
    tags: list[str] = attrs.Factory(list)


class PydanticBook(pydantic.BaseModel):
    title: str
    price: Decimal | None = pydantic.Field(None, alias="cost")
    tags: list[str] = []


class ScrapyBook(scrapy.Item):
    title: str = scrapy.Field()
    price: Decimal = scrapy.Field()
    tags: list[str] = scrapy.Field()


ITEM_CLASSES = [DataclassBook, AttrsBook, PydanticBook, ScrapyBook]


@pytest.fixture
def load(tmp_path):
    def load(content, name="seeds.csv", item_class=None):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_seeds(path, item_class)

    return load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",,\n") + ",,,\n",
        "My books\n" + CLEAN,
        "books,\n,\n" + CLEAN,
        "Books, as of March\n\nExported:,2026-03-04\n\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        "# typed by hand\n" + CLEAN,
        ',title,price:float\n,"Salt, Road",12.50\n,Été,8.99\n',
        'title,price:float\n"Salt, Road",12.50\ntitle,price:float\nÉté,8.99\n',
        'title , price:float \n"Salt, Road" , "12.50" \n Été , 8.99\n',
        "title;price:float\nSalt, Road;12,50 €\nÉté;8,99 €\n",
        "Books, all of them\ntitle;price:float\nSalt, Road;12,50\nÉté;8,99",
        "sep=;\ntitle;price:float\nSalt, Road;12.50\nÉté;8.99\n",
        "title\tprice:float\nSalt, Road\t$12.50\nÉté\t$8.99\n",
        "title|price:float\nSalt, Road|12.50\nÉté|8.99\n",
    ],
)
def test_csv_as_it_is_really_saved(load, content):
    assert load(content) == BOOKS


@pytest.mark.parametrize(
    "content",
    [
        '[{"title": "Salt, Road", "price": 12.5}, {"title": "Été", "price": 8.99, "old": null}]',
        '\ufeff{"title": "Salt, Road", "price": 12.5}\r\n\r\n{"title": "Été", "price": 8.99}',
        '[{"title": "Salt, Road", "price": 12.5}][{"title": "Été", "price": "8.99"}]',
        '{"books": [{"title": "Salt, Road", "price": 12.5}, {"title": "Été", "price": 8.99}]}',
    ],
)
@pytest.mark.parametrize("name", ["seeds.json", "SEEDS.JSONL"])
def test_json_as_it_is_really_saved(load, content, name):
    assert load(content, name) == BOOKS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("isbn,price\n0012,12.50", [{"isbn": "0012", "price": "12.50"}]),
        ("Tag\n\na\n\nb\n\n", [{"Tag": "a"}, {"Tag": "b"}]),
        ("title\nA; b\nC", [{"title": "A; b"}, {"title": "C"}]),
        ("My books\n\ntitle\nA", [{"title": "A"}]),
        ("Book title,Author\nA,B\nC,", [{"Book title": "A", "Author": "B"}, {"Book title": "C"}]),
        ('size,note\n5" nail,"two\nlines"', [{"size": '5" nail', "note": "two\nlines"}]),
        ("og:title,_URL\nA,http://a.example/", [{"og:title": "A", "_url": "http://a.example/"}]),
        ("tag,tag\na,b\nc,", [{"tag": ["a", "b"]}, {"tag": ["c"]}]),
        ('tags:list\n"a,b, c"\nd', [{"tags": ["a", "b, c"]}, {"tags": ["d"]}]),
        ("id,tags\n[1],\"['a', 'b']\"", [{"id": "[1]", "tags": ["a", "b"]}]),
        ('reviews:int\n"1,204"\n4.5', [{"reviews": 1204}, {"reviews": 4.5}]),
        ("kg:float\n1.250\n0.5", [{"kg": 1.25}, {"kg": 0.5}]),
        (
            "day:date\n04/03/2026\n25/03/2026",
            [{"day": date(2026, 3, 4)}, {"day": date(2026, 3, 25)}],
        ),
    ],
)
def test_columns(load, content, expected):
    assert load(content) == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("s.csv", "", "no example value"),
        ("s.csv", "title,price\n", "no example value"),
        ("s.csv", CLEAN.encode("cp1252"), "not in UTF-8"),
        ("s.csv", CLEAN.encode("utf-16"), "not in UTF-8"),
        ("s.csv", "The Salt Road,12.50\nDune,8.99", "line 1: '12.50' is no field name"),
        ("s.csv", "title,price\nSalt, Road,12.50", "line 2: '12.50' is in column 3"),
        ("s.csv", "Title,Author\nA,B\nSalt, Road,Ann\nC,D", "line 3: 'Ann' is in column 3"),
        ("s.csv", "title\nSalt, Road\nNight, Trains", "line 2: 'Road' is in column 2"),
        ("s.csv", 'title,price\n"Salt,12.50\nDune,8.99', "line 2: a quotation mark"),
        ("s.csv", 'title,price\n"Salt" Road,12.50', "line 2: a quotation mark"),
        ("s.csv", "My books\ntitle\nDune", "could be a field name, or a title"),
        ("s.csv", "price:flaot\n1", "'flaot' in 'price:flaot' is no type"),
        ("s.csv", "price:float\n1\nfree", "line 3: price is a field of type float, but 'free'"),
        ("s.csv", "price:float\n#DIV/0!", "is not one float value"),
        ("s.csv", "price:float\n($5.00)", "is not one float value"),
        ("s.csv", "price:float\n1.299", "line 2.*Write 1.2990 or 1299"),
        ("s.csv", "day:date\n04/03/2026", "Write 2026-03-04 or 2026-04-03"),
        ("s.xlsx", b"PK", "CSV, JSON or JSON Lines"),
        ("s.json", '[\n{"title": "A"},\n{"title"', "line 3, column 9: not valid JSON"),
        ("s.json", "[" * 100_000, "not readable as JSON"),
        ("s.json", '["A"]', "seed 1: a seed is an object"),
        ("s.json", '{"a": "A", "author": {"name": "Ann"}}', "author is {'name': 'Ann'}"),
        ("s.json", '{"in_stock": true}', "in_stock is True"),
        ("s.json", '{"title": "A", "_url": 3}', "_url must be the address"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_file_that_cannot_be_read_for_sure_names_the_cause(load, name, content, cause):
    with pytest.raises(SeedError, match=cause):
        load(content, name)


def test_a_missing_file_is_named_in_full(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SeedError, match=f"{tmp_path.name}.books.csv: No such file"):
        load_seeds("books.csv")


@pytest.mark.parametrize(
    ("exporter_class", "name"),
    [(CsvItemExporter, "s.csv"), (JsonItemExporter, "s.json"), (JsonLinesItemExporter, "s.jl")],
)
def test_a_feed_export_gives_its_items_back(tmp_path, exporter_class, name):
    @dataclasses.dataclass
    class Coat:
        name: str
        price: Decimal
        colours: list[str]
        sizes: list[int]
        day: date
        seen: datetime

    day, seen = date(2026, 3, 4), datetime(2026, 3, 4, 14, 30, 5)
    coats = [
        Coat('The "Été", long', Decimal("12.50"), ["red", "blue, dark"], [38, 40], day, seen),
        Coat("1984", Decimal("1.299"), ["red"], [42], day, seen),
    ]
    with (tmp_path / name).open("wb") as file:
        exporter = exporter_class(file)
        exporter.start_exporting()
        for coat in coats:
            exporter.export_item(coat)
        exporter.finish_exporting()
    assert [build_item(Coat, seed) for seed in load_seeds(tmp_path / name, Coat)] == coats


@pytest.mark.parametrize("item_class", ITEM_CLASSES)
def test_items_of_every_class(item_class):
    record = {"title": "Dune", "price": Decimal("8.90"), "tags": ["a", "b"]}
    assert declared_kinds(item_class) == {"title": "text", "price": "decimal", "tags": "text"}
    assert required_fields(item_class) == (set() if item_class is ScrapyBook else {"title"})
    assert load_seeds([build_item(item_class, record)]) == [record]
    assert load_seeds([build_item(item_class, {"title": "Dune"})]) == [{"title": "Dune"}]


@pytest.mark.parametrize("item_class", ITEM_CLASSES)
def test_the_item_class_gives_the_types(item_class):
    seeds = load_seeds([{"title": 1984, "price": 8.9, "tags": "a", "_url": "/"}], item_class)
    assert seeds == [{"title": "1984", "price": Decimal("8.9"), "tags": ["a"], "_url": "/"}]
    with pytest.raises(SeedError, match="has no field 'titel'"):
        load_seeds([{"titel": "Dune"}], item_class)


def test_a_field_keeps_its_declared_container():
    assert build_item(DataclassBook, {"title": "Dune", "tags": ["a"]}).tags == ("a",)


def test_a_dict_declares_nothing():
    assert (declared_kinds(dict), required_fields(dict)) == ({}, set())
    assert build_item(dict, {"any name": 1}) == {"any name": 1}


def test_a_field_has_one_type_and_no_empty_value():
    seeds = load_seeds(
        [
            {"price": 12, "tags": "a", "note": " ", "stock": 0},
            {"price": 8.5, "tags": ["b", "", "b"], "note": None, "stock": float("nan")},
            {"_url": "/only"},
        ]
    )
    assert repr(seeds) == repr(
        [{"price": 12.0, "tags": ["a"], "stock": 0}, {"price": 8.5, "tags": ["b", "b"]}]
    )
    assert load_seeds(seeds) == seeds


def test_one_mapping_is_one_seed():
    assert load_seeds({"title": "Dune"}) == [{"title": "Dune"}]


def test_what_is_no_seed_is_refused():
    with pytest.raises(SeedError, match="Seed 1 must be a mapping or an item"):
        load_seeds(["Dune"])
    with pytest.raises(SeedError, match="is no dict, scrapy"):
        load_seeds(BOOKS, str)
    with pytest.raises(LimitError):
        load_seeds({"number": number} for number in range(MAX_SEEDS + 1))


def test_assignments():
    words = ["title=a=b", "price:float=12.50", "isbn=0012", "tag=a", "tag=b", "size:int:list=38"]
    assert parse_assignments(words) == {
        "title": "a=b",
        "price": 12.5,
        "isbn": "0012",
        "tag": ["a", "b"],
        "size": [38],
    }


@pytest.mark.parametrize("word", ["Salt", "title=", "=Dune", "price:float=free"])
def test_a_faulty_assignment_is_refused(word):
    with pytest.raises(SeedError):
        parse_assignments([word])


def test_the_fingerprint_follows_every_edit_but_not_the_order():
    assert fingerprint(BOOKS, None, None, {}) == fingerprint(BOOKS[::-1], None, None, None)
    edits = [
        (BOOKS, None, None, {}),
        (BOOKS[:1], None, None, {}),
        ([{"price": Decimal("12.5")}], None, None, {}),
        ([{"price": "12.5"}], None, None, {}),
        (BOOKS, "title", None, {}),
        (BOOKS, None, True, {}),
        (BOOKS, None, None, {"price": "decimal"}),
    ]
    assert len({fingerprint(*edit) for edit in edits}) == len(edits)
