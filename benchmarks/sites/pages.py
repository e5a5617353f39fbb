"""The HTML of a design: its records, and the menus, sidebars and reviews around them."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import date
from html import escape
from random import Random

from benchmarks.sites.designs import Design, Slot
from benchmarks.sites.goods import ORIGIN, Good, draw_goods, name, words

_GRID_WIDTH = 3
_SECTION_LENGTH = 5


def render(design: Design, goods: list[Good], url: str) -> str:
    """The page that lists ``goods`` or, with a detail template, describes the only one."""
    return _Writer(design, Random(f"{design.seed} {url}")).page(goods)


def shown(design: Design, value: object) -> str:
    """A value as the site writes it."""
    if isinstance(value, float):
        amount = f"{value:,.2f}"
        if design.money.endswith("€"):
            amount = amount.translate(str.maketrans(",.", ".,"))
        return design.money.format(amount)
    return value.strftime(design.day) if isinstance(value, date) else str(value)


def _wrapped(html: str, times: int, tag: str = "div") -> str:
    return f"<{tag}>" * times + html + f"</{tag}>" * times


def _link(good: Good) -> str:
    return f'<a href="{good["url"].removeprefix(ORIGIN)}">{escape(good["title"])}</a>'


@dataclass
class _Writer:
    design: Design
    chance: Random

    def tag(self, tag: str, role: str, *content: str) -> str:
        names = self.design.classes[role]
        return f"<{tag}{f' class={names!r}' * bool(names)}>{''.join(content)}</{tag}>\n"

    def page(self, goods: list[Good]) -> str:
        design, site = self.design, Random(self.design.seed)
        shop = f"{name(site)} Store"
        settings = {f"{name(site)}{n}": words(site, 4) for n in range(10 * design.menus)}
        menus = [self.links("menu", self.shelves(site, 15)) for _ in range(design.menus)]
        footer = self.links("footer", self.shelves(site, 25))
        others = draw_goods(self.chance, 10)
        if design.many:
            title, main = "All goods", self.results(goods, others)
        else:
            title, main = escape(goods[0]["title"]), self.description(goods[0], others)
        return (
            f'<!DOCTYPE html><html lang="en"><head><title>{title} | {shop}</title>'
            f"<script>window.settings = {json.dumps(settings)};</script>"
            f"{self.json_ld(goods[0]) if design.has_json_ld else ''}</head>"
            f'<body><header><a href="/">{shop}</a><nav>{"".join(menus)}</nav></header>'
            f"{self.sidebar(goods, others) * design.has_sidebar}"
            f"{_wrapped(self.tag('div', 'main', main), design.main_wraps)}"
            f"<footer>{footer}<p>© 2026 {shop}</p></footer></body></html>"
        )

    def shelves(self, site: Random, count: int) -> list[str]:
        return [
            f'<a href="/shelf/{site.randrange(9999)}">{words(site, 2).capitalize()}</a>'
            for _ in range(count)
        ]

    def links(self, role: str, links: list[str]) -> str:
        return self.tag("ul", role, *(self.tag("li", "entry", link) for link in links))

    def sidebar(self, goods: list[Good], others: list[Good]) -> str:
        """It repeats some titles and makers of the page's own records."""
        popular = [*goods[1:6:3], *others[2:]]
        makers = [f'<a href="?maker={n}">{escape(g["maker"])}</a>' for n, g in enumerate(popular)]
        titles = self.links("menu", list(map(_link, popular)))
        return self.tag(
            "aside",
            "side",
            "<h4>Popular</h4>",
            titles,
            "<h4>Makers</h4>",
            self.links("menu", makers),
        )

    def json_ld(self, good: Good) -> str:
        offer = {"@type": "Offer", "price": good["price"]}
        product = {"@type": "Product", "name": good["title"], "offers": offer}
        return f'<script type="application/ld+json">{json.dumps(product)}</script>'

    def value(self, good: Good, slot: Slot, tag: str = "") -> str:
        text = escape(shown(self.design, good.get(slot.field, "")))
        if tag:
            return self.tag(tag, slot.role, _wrapped(text, slot.wraps, "span"))
        return _wrapped(self.tag(slot.tag, slot.role, text), slot.wraps, "span")

    def fact(self, good: Good, slot: Slot) -> str:
        label = self.tag("b", "label", f"{slot.label}:") * bool(slot.label)
        match self.design.template:
            case "fact table":
                return (
                    f"<tr>{self.tag('th', 'label', slot.label)}{self.value(good, slot, 'td')}</tr>"
                )
            case "definitions":
                return self.tag("dt", "label", slot.label) + self.value(good, slot, "dd")
            case "paragraph" | "lines":
                text = escape(shown(self.design, good[slot.field]))
                return f"{label} {_wrapped(text, slot.wraps, 'span')}<br>"
            case "row pairs":
                return f"{label}{self.value(good, slot)} | "
            case template:
                tag = {"terms": "dd", "bullets": "li"}.get(template, "div")
                return self.tag(tag, "fact", label, self.value(good, slot))

    def facts(self, good: Good) -> str:
        return "".join(self.fact(good, slot) for slot in self.design.slots if slot.field in good)

    def description(self, good: Good, others: list[Good]) -> str:
        design, chance = self.design, self.chance
        reviews = [
            self.tag("div", "review", f"<b>{name(chance)}</b><p>{words(chance, 60)}</p>")
            for _ in range(chance.randint(design.reviews // 2, design.reviews))
        ]
        suggestions = [
            self.tag(
                "div", "other", _link(one), self.value(one, Slot("price", "", "price", "span"))
            )
            for one in others[4:]
        ]
        return (
            f'<p><a href="/">Home</a> › <span>{escape(good["title"])}</span></p>'
            + f"<div><h4>Deal of the day</h4>{self.product(others[0], 'h3')}</div>"
            * design.has_teaser
            + self.advert("div") * (design.has_adverts and chance.random() < 0.5)
            + _wrapped(self.product(good, design.heading), design.record_wraps)
            + f"<div><h3>Reviews</h3>{''.join(reviews)}</div>"
            + f"<div><h3>Others also bought</h3>{''.join(suggestions)}</div>"
        )

    def product(self, good: Good, heading: str) -> str:
        tags = {"fact table": "table", "definitions": "dl", "paragraph": "p", "bullets": "ul"}
        return self.tag(
            self.design.box,
            "item",
            self.tag(heading, "title", escape(good["title"])),
            self.tag(tags.get(self.design.template, "div"), "facts", self.facts(good)),
            f"<p>{words(self.chance, 40)}</p>",
        )

    def advert(self, tag: str) -> str:
        text = f'<a href="https://ads.example/">Sponsored: {words(self.chance, 5)}</a>'
        return self.tag(tag, "advert", f'<td colspan="9">{text}</td>' if tag == "tr" else text)

    def results(self, goods: list[Good], others: list[Good]) -> str:
        teaser = ""
        if self.design.has_teaser:
            teaser = f"<div><h4>Recently viewed</h4>{self.listing(others[:2])}</div>"
        listing = self.listing(goods) if goods else "<p>Nothing matches your search.</p>"
        pager = "".join(f'<a href="?page={number}">{number}</a> ' for number in range(1, 6))
        return f"{teaser}<h1>All goods</h1><p>{len(goods)} results</p>{listing}<p>{pager}</p>"

    def listing(self, goods: list[Good]) -> str:
        design, template = self.design, self.design.template
        outer, inner = {
            "table": ("table", "tr"),
            "row pairs": ("table", "tr"),
            "terms": ("dl", "dd"),
            "lines": ("ol", "li"),
        }.get(template, ("div", "div"))
        entries = list(map(self.entry, goods))
        if design.has_adverts and len(entries) > 2:
            entries.insert(self.chance.randrange(1, len(entries)), self.advert(inner))
        if template == "grid":
            starts = range(0, len(entries), _GRID_WIDTH)
            entries = [self.tag("div", "row", *entries[n : n + _GRID_WIDTH]) for n in starts]
        elif template == "sections":
            for start in range(0, len(entries), _SECTION_LENGTH):
                entries[start] = f"<h2>{words(self.chance, 2).title()}</h2>{entries[start]}"
        elif template == "table":
            labels = ["Item", *(slot.label for slot in design.slots)]
            entries.insert(0, f"<tr>{''.join(self.tag('th', 'label', one) for one in labels)}</tr>")
        return _wrapped(self.tag(outer, "list", *entries), design.record_wraps * (inner != "div"))

    def entry(self, good: Good) -> str:
        design, link = self.design, _link(good)
        match design.template:
            case "table":
                cells = (self.value(good, slot, "td") for slot in design.slots)
                return self.tag("tr", "item", self.tag("td", "title", link), *cells)
            case "row pairs":
                first = self.tag("tr", "item", self.tag("td", "title", link))
                return f"{first}<tr>{self.tag('td', 'facts', self.facts(good))}</tr>"
            case "terms":
                return self.tag("dt", "title", link) + self.facts(good)
            case "lines":
                return self.tag("li", "item", link, "<br>", self.facts(good))
        card = self.tag(
            design.box,
            "item",
            f'<img src="/photo/{self.chance.randrange(10**6)}.jpg" alt="">',
            self.tag(design.heading, "title", link),
            self.tag("div", "facts", self.facts(good)),
            f"<p>{words(self.chance, 15)}</p>",
        )
        return _wrapped(card, design.record_wraps)
