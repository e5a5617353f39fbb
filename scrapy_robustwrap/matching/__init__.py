"""A value in, the places that show it out."""

from scrapy_robustwrap.matching.finder import Finder, Hit
from scrapy_robustwrap.matching.folding import fold, same_value
from scrapy_robustwrap.matching.likeness import likeness

__all__ = ["Finder", "Hit", "fold", "likeness", "same_value"]
