"""On any markup, learning and repair give a result or one of our errors, and never a stray one."""

import json
from datetime import date
from decimal import Decimal
from html import escape
from random import Random
from urllib.parse import urljoin

import pytest
from parsel import Selector

from scrapy_robustwrap import Page, Wrapper
from scrapy_robustwrap.errors import LearningError
from scrapy_robustwrap.healing import Memory, Status, judge, repair
from scrapy_robustwrap.learning import learn

TAGS = (
    "div div span p a b h1 h2 ul li li table tr td td th dl dt dd img br sup pre fb:x svg".split()
)
CLASSES = ["", "", "card", "price", "a b", "x'\"y", "css-1x9k2q", "ad", "über", "1"]
SHOWN = {
    "Salt Road": "Salt Road",
    'It\'s "so"': 'It\'s "so"',
    "Night Trains": "Night Trains",
    "Price:": "Price:",
    "東京": "東京",
    "a, b, c": "a",
    "7": 7,
    "$12.50": 12.5,
    "1.299,50 €": Decimal("1299.50"),
    "4 March 2026": date(2026, 3, 4),
    "/book/1": "https://shop.example/book/1",
    "…": "…",
}


def markup(chance, depth=0):
    text = chance.choice(list(SHOWN))
    kind = chance.random()
    if depth > 4 or kind < 0.25:
        return chance.choice([escape(text), " ", f"see {escape(text)} here", "<!-- c -->"])
    if kind < 0.28:
        data = json.dumps({"@type": "Thing", "name": text, "all": [{"name": text}, [], None]})
        return f"<script type='{chance.choice(['application/ld+json', ''])}'>{data}</script>"
    tag = chance.choice(TAGS)
    attribute = chance.choice(["", "", "href", "title", "src", "colspan", "data-x:y", "itemprop"])
    start = f'<{tag} class="{escape(chance.choice(CLASSES))}" {attribute}="{escape(text)}">'
    inner = "".join(markup(chance, depth + 1) for _ in range(chance.randint(0, 3)))
    return (start + inner + f"</{tag}>" * (chance.random() < 0.95)) * chance.choice([1, 1, 1, 3])


def pages(chance):
    frame = markup(chance)
    bodies = (frame + markup(chance) + markup(chance) for _ in range(chance.randint(1, 3)))
    return [Page(body, f"https://shop.example/{number}") for number, body in enumerate(bodies)]


def seeds(chance):
    examples = chance.sample(list(SHOWN.values()), chance.randint(1, 3))
    pools = [[one for one in SHOWN.values() if type(one) is type(kind)] for kind in examples]
    are_lists = [chance.random() < 0.25 for _ in pools]
    return [
        {
            f"f{number}": chance.choices(pool, k=2) if is_list else chance.choice(pool)
            for number, (pool, is_list) in enumerate(zip(pools, are_lists, strict=True))
        }
        for _ in range(chance.randint(1, 3))
    ]


def exercise(chance):
    """Return whether a wrapper was learned."""
    first = pages(chance)
    try:
        wrapper = learn(first, seeds(chance), many=chance.choice([True, False, None])).wrapper
    except LearningError:
        return False
    memory = Memory()
    for page in first:
        memory.observe(judge(wrapper, memory, page))
    result = repair(wrapper, Memory.from_plain(memory.to_plain()), pages(chance) + first[:1])
    for one in filter(None, (wrapper, result.wrapper)):
        assert Wrapper.from_plain(json.loads(json.dumps(one.to_plain()))) == one
    for verdict in result.verdicts:
        assert bool(verdict.records) == (verdict.status in (Status.OK, Status.PARTIAL))
    return True


def test_random_markup_and_seeds():
    assert sum(exercise(Random(number)) for number in range(120)) > 60


@pytest.mark.parametrize("html", ["", " \n", "\0", "<!-- only -->", "</html><p>late", "\ud800<p>x"])
def test_a_page_with_next_to_nothing_has_the_tree_that_parsel_gives(html):
    ours = Page(html).root.xpath("string(/)")
    assert ours.strip() == Selector(html.replace("\ud800", "?")).xpath("string(/)").get().strip()


def test_the_short_cut_for_links_equals_urljoin():
    chance = Random(0)
    parts = ["a", "b.c", "/", "/", "..", ".", "?", "#", "x=1", "%20", ":", ";", "é", " ", "//"]
    for _ in range(5000):
        base, link = ("".join(chance.choices(parts, k=chance.randint(1, 5))) for _ in range(2))
        url = f"https://shop.example/{base}"
        if link.strip() not in ("", "#"):
            assert Page("<p>", url).absolute(link) == urljoin(url, link.strip()), (url, link)
