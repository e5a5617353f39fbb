"""Where things are: a URL's domain, the project's store, and a response's page."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy.exceptions import NotConfigured
from scrapy.utils.project import data_path
from tldextract import TLDExtract

from scrapy_robustwrap.page import Page

if TYPE_CHECKING:
    from scrapy.http import TextResponse
    from scrapy.settings import BaseSettings

_DEFAULT_STORE = Path("robustwrap", "wrappers.sqlite3")
_NETLOC = re.compile(r"[^/?#]*//([^/?#]*)").match  # it runs for every page; urlsplit is slow

# Without URLs and a cache, tldextract reads only the suffix list that it ships with.
_split_host = TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def domain_of(url: str) -> str:
    """Return the registrable domain, or host and port for an address or a bare name."""
    found = _NETLOC(url)
    return _domain_at(found[1] if found else "")


@lru_cache(maxsize=4096)
def _domain_at(netloc: str) -> str:
    host_and_port = netloc.rpartition("@")[2].lower()
    parts = _split_host(host_and_port)
    if parts.suffix:
        return parts.top_domain_under_public_suffix or parts.suffix
    if parts.subdomain:
        # An unlisted ending, such as ".example", counts as a suffix of one label.
        return f"{parts.subdomain.rpartition('.')[2]}.{parts.domain}"
    return host_and_port


def store_location(settings: BaseSettings) -> str:
    """Return ``ROBUSTWRAP_STORE``, or the absolute path of the project's own store."""
    if location := settings.get("ROBUSTWRAP_STORE"):
        return str(location)
    try:
        path = Path(data_path(_DEFAULT_STORE))
    except NotConfigured:  # settings without a scrapy.cfg, as under scrapyd
        path = Path(".scrapy", _DEFAULT_STORE)
    return str(path.absolute())


def page_of(response: TextResponse) -> Page:
    """Return the page of an HTML response, on the tree that Scrapy has parsed."""
    return Page.from_root(response.selector.root, response.url, len(response.body))
