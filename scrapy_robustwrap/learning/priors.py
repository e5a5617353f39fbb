"""How likely a place is to be the one meant, before any other page has been asked."""

from __future__ import annotations

import re
from functools import lru_cache

from scrapy_robustwrap.learning.places import Place
from scrapy_robustwrap.matching import Finder
from scrapy_robustwrap.page import Index
from scrapy_robustwrap.page.index import TEXT
from scrapy_robustwrap.values import Kind

_WORDS = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}|[^\W\d_a-zA-Z]{2,}").findall
_NAMING_ATTRIBUTES = ("class", "id", "itemprop", "property", "name", "rel", "data-testid")
_SIDE_TAGS = frozenset({"nav", "footer", "aside", "select", "noscript", "button", "template"})
_SIDE_NAMES = re.compile(
    r"relat|recommend|similar|sidebar|footer|menu|nav|carousel|share|comment|widget|popular",
    re.IGNORECASE,
).search
_STRUCK_TAGS = frozenset({"del", "s", "strike"})
# A page's JSON-LD describes its frame too. Any other type is likely to be what the page is about.
_FRAME_TYPES = {
    **dict.fromkeys(("Article", "BlogPosting", "NewsArticle"), 1.2),
    **dict.fromkeys(("WebPage", "ImageObject", "VideoObject", "Person"), 0.8),
    **dict.fromkeys(("WebSite", "Organization", "BreadcrumbList"), 0.4),
}
# The words that schema.org and Open Graph use for what people tend to call their fields.
_SYNONYMS = {
    "title": ("name", "headline", "heading"),
    "name": ("title",),
    "autho": ("bylin", "creat"),
    "descr": ("summa", "excer"),
    "summa": ("descr", "excer", "lead", "intro", "tease"),
    "date": ("publi", "time"),
    "image": ("img", "photo"),
    "price": ("amoun",),
}


@lru_cache(maxsize=8192)
def stems(text: str) -> frozenset[str]:
    """The words of a name, cut short so that their endings do not matter."""
    return frozenset(word.lower().removesuffix("s")[:5] for word in _WORDS(text))


@lru_cache(maxsize=256)
def field_stems(name: str) -> frozenset[str]:
    synonyms = (word[:5] for stem in stems(name) for word in _SYNONYMS.get(stem, ()))
    return stems(name).union(synonyms)


def text_before(index: Index, node: int) -> int | None:
    """The nearest text before a node, if it is close."""
    for earlier in range(node - 1, max(node - 14, 0), -1):
        if index.tags[earlier] == TEXT and not index.nodes[earlier].isspace():
            return None if index.tags[index.parent[earlier]] in ("script", "style") else earlier
    return None


def words_around(index: Index, node: int) -> frozenset[str]:
    """The words that name a node: its own names, its parents', and a short text before it."""
    near = [node, index.parent[node], index.parent[max(index.parent[node], 1)]]
    names = [index.attribute(n, name) for n in near if n > 0 for name in _NAMING_ATTRIBUTES]
    names = [name for name in names if name.count(" ") < 6]
    before = text_before(index, node)
    if before is not None and len(index.nodes[before].strip()) < 30:
        names.append(index.nodes[before])
    names += ["title"] * any(index.tags[n] in ("h1", "title") for n in near)
    return stems(" ".join(names))


def is_struck(index: Index, node: int) -> bool:
    return index.tags[node] in _STRUCK_TAGS or index.tags[index.parent[node]] in _STRUCK_TAGS


def is_named_for(place: Place, name: str) -> bool:
    hit = place.hit
    lead = "" if hit.attribute else hit.text[max(hit.span[0] - 30, 0) : hit.span[0]]
    words = stems(f"{hit.attribute} {lead}")
    if hit.node < 0:
        words |= stems(" ".join([key for key in hit.path if isinstance(key, str)][-2:]))
    else:
        words |= words_around(place.scope.page.index, place.targets[0])
    return not field_stems(name).isdisjoint(words)


def prior(place: Place, name: str, kind: Kind) -> float:
    hit, scope, is_typed = place.hit, place.scope, kind not in ("text", "url")
    total = 0.9 * is_named_for(place, name) - 4 * (1 - place.coverage)
    if not hit.is_whole and not place.separator:
        share = len(hit.shown) / len(hit.text)
        total -= 0.3 * (share < 0.3) if is_typed else 1.4 - 0.6 * share
    if hit.node < 0:
        keys = sum(isinstance(key, str) for key in hit.path)
        later = sum(isinstance(key, int) and key > 0 for key in hit.path)
        if not hit.origin:
            return total - 0.3 - 0.4 * later
        return total + _FRAME_TYPES.get(hit.origin, 1.7) - 0.15 * keys - 0.5 * later
    index, node = scope.page.index, place.targets[0]
    tag = index.tags[node]
    total += 0.7 * (tag == "h1" or index.tags[index.parent[node]] == "h1")
    total += 0.5 * bool(index.attribute(node, "itemprop") or index.attribute(node, "property"))
    if kind == "url":
        total += 1.0 * (hit.attribute in ("href", "src", "content")) - 0.5 * (not hit.attribute)
    else:
        total += {"": 0.4, "content": 0.4, "href": -0.6, "src": -0.6}.get(hit.attribute, 0)
    if before := text_before(index, node):
        total += 0.4 * (stems(index.nodes[before][:60]) == stems(name))
    total -= 0.5 * is_struck(index, node) + {"inside": 0, "after": 0.3, "before": 0.5}.get(
        place.side, 1
    )
    total -= 0.05 * (not hit.attribute and Finder.of(scope.page).outermost(node) == node)
    return total if scope.node else total - is_aside(index, node)


def is_aside(index: Index, node: int) -> float:
    """Up to about 1, for a node in a menu, footer or box of related things."""
    above = [n for n in index.ancestors(node) if index.tags[n] not in ("body", "html")]
    names = " ".join(index.attribute(n, "class") + index.attribute(n, "id") for n in above[:5])
    return 0.6 * any(index.tags[n] in _SIDE_TAGS for n in above) + 0.5 * bool(_SIDE_NAMES(names))
