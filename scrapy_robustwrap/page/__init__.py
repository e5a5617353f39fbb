"""One parsed page, with lazily built indexes of its nodes, text and embedded JSON."""

from scrapy_robustwrap.page.document import Page
from scrapy_robustwrap.page.index import Index, mask_of, members, texts_in
from scrapy_robustwrap.page.source import resemblance

__all__ = ["Index", "Page", "mask_of", "members", "resemblance", "texts_in"]
