"""Seeded random queries of the whole grammar, against the parser and against lxml."""

import random
from html import escape
from typing import get_args

import pytest

from scrapy_robustwrap import Page
from scrapy_robustwrap.dsxpath import Axis, Compare, Function, Has, Position, Query, Step
from scrapy_robustwrap.dsxpath.parsing import MAX_QUERY_PARTS, parse
from scrapy_robustwrap.errors import FormatError
from scrapy_robustwrap.induction import Evaluator
from scrapy_robustwrap.page import members

TAGS = ["div", "div", "span", "span", "b", "li", "fb:like", "x-é", "text", "and"]
ATTRIBUTES = ["class", "class", "id", "data-x", "xml:lang", ":href", "@click", "é"]
WORDS = ["a", "b", "ab", "it's", '"q"', " ", " ", "\n", "\xa0", "é", "😀", "]", "/", "', \"", "<"]


def random_text(chance):
    return "".join(chance.choices(WORDS, k=chance.choice([0, 1, 1, 1, 2, 3])))


def random_markup(chance, depth):
    roll = chance.random()
    if roll < 0.05:
        return f"<!--{random_text(chance)}-->"
    if roll < 0.3 or not depth:
        return escape(random_text(chance))
    tag = chance.choice(TAGS)
    names = chance.sample(ATTRIBUTES, chance.randrange(3))
    attributes = "".join(f' {name}="{escape(random_text(chance))}"' for name in names)
    content = "".join(random_markup(chance, depth - 1) for _ in range(chance.randrange(5)))
    return f"<{tag}{attributes}>{content}" + (f"</{tag}>" if chance.random() < 0.95 else "")


def random_page(chance):
    body = "".join(random_markup(chance, 4) for _ in range(5))
    before, after = chance.choice(["", "<!--a-->"]), chance.choice(["", "<!--b-->", "<b>a</b>"])
    return Page(f"{before}<html><body>{body}</body></html>{after}")


def random_predicate(chance):
    roll = chance.random()
    if roll < 0.35:
        return Position(chance.randrange(4), from_end=chance.random() < 0.5)
    if roll < 0.5:
        return Has(chance.choice(ATTRIBUTES))
    attribute = chance.choice(ATTRIBUTES) if chance.random() < 0.5 else None
    return Compare(chance.choice(get_args(Function)), attribute, random_text(chance))


def random_step(chance, axis):
    names = ATTRIBUTES if axis == "attribute" else TAGS
    test = chance.choice(names if chance.random() < 0.4 else ["*", "*", "node()", "text()"])
    count = chance.choice([0, 0, 1, 1, 1, 2])
    return Step(axis, test, tuple(random_predicate(chance) for _ in range(count)))


def random_query(chance):
    inner = [axis for axis in get_args(Axis) if axis != "attribute"]
    axes = ["descendant"] if chance.random() < 0.6 else []
    axes += chance.choices(inner, k=chance.randrange(3))
    axes += ["attribute"] if chance.random() < 0.2 else []
    return Query(tuple(random_step(chance, axis) for axis in axes), chance.random() < 0.4)


def selected_by_lxml(index, query, context):
    """The result in the index's numbers. lxml has no object for the document, so it is counted."""
    numbers = {node: n for n, node in enumerate(index.nodes) if n and not isinstance(node, str)}
    results = index.nodes[context].xpath(str(query))
    found = {0} if index.nodes[context].xpath(f"count({query})") > len(results) else set()
    for result in results:
        if not isinstance(result, str):
            found.add(numbers[result])
        elif result.is_tail:
            found.add(index.end[numbers[result.getparent()]])
        else:
            found.add(numbers[result.getparent()] + result.is_text)
    return sorted(found)


@pytest.mark.parametrize("seed", range(4))
def test_the_evaluator_equals_lxml(seed):
    chance = random.Random(seed)
    not_empty = 0
    for _ in range(25):
        index = random_page(chance).index
        elements = [node for node in range(len(index.tags)) if index.is_element(node)]
        evaluator = Evaluator(index)
        for _ in range(150):
            query, context = random_query(chance), chance.choice(elements)
            expected = selected_by_lxml(index, query, context)
            assert members(evaluator.evaluate(query, context)) == expected, f"{query} at {context}"
            not_empty += bool(expected)
    assert not_empty > 500


def test_printing_then_parsing_is_the_identity():
    chance = random.Random(0)
    for _ in range(5000):
        query = random_query(chance)
        assert parse(str(query)) == query


@pytest.mark.parametrize(
    "odd", ["a'b", 'a"b', "'\"", '"]/a["', "1st", "a b", "", "concat(", "a::b"]
)
def test_odd_names_and_texts_stay_text(odd):
    comparisons = [Compare(function, odd, odd) for function in get_args(Function)]
    query = Query((Step("descendant", odd, (Has(odd), *comparisons)), Step("attribute", odd)))
    assert parse(str(query)) == query
    assert Page("<a b>c</a>").root.xpath(str(query)) == []


def test_a_damaged_query_is_refused_or_runs():
    chance = random.Random(0)
    root = random_page(chance).root
    refused = 0
    for _ in range(5000):
        text = str(random_query(chance))
        at = chance.randrange(len(text))
        text = text[:at] + chance.choice(["", *"[]()'\"/@*:.|$1 \0"]) + text[at + 1 :]
        try:
            query = parse(text)
        except FormatError:
            refused += 1
        else:
            assert str(query) == text
            assert isinstance(root.xpath(text), list)
    assert 1000 < refused < 5000


@pytest.mark.parametrize(
    "text",
    [
        "",
        "//a",
        "a/",
        "a | b",
        "following::a",
        "a[$x]",
        "a[01]",
        'document("a.xml")',
        'a[@b="\x01"]',
        'a[substring(@b, string-length(@c) - 1 + 1)="x"]',
        f"a[{'9' * 5000}]",
        "a" + "/a" * MAX_QUERY_PARTS,
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_other_xpath_is_refused(text):
    with pytest.raises(FormatError):
        parse(text)
