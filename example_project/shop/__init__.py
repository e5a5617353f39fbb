"""A small bookshop to crawl, which can be redesigned while it runs."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from . import classic, modern
from .catalogue import Book, catalogue

DESIGNS = {"classic": classic, "modern": modern}


@dataclass
class Shop:
    books: list[Book] = field(default_factory=catalogue)
    design: str = "classic"
    books_per_page: int = 8

    def page(self, path: str) -> str | None:
        """Return the HTML at ``/catalogue/page-N`` or ``/book/N``, or None."""
        design = DESIGNS[self.design]
        bestsellers = self.books[1:8:3]
        if found := re.fullmatch(r"/catalogue/page-([1-9]\d*)", path):
            number = int(found[1])
            end = number * self.books_per_page
            books = self.books[end - self.books_per_page : end]
            return design.list_page(books, bestsellers, number, last=end >= len(self.books))
        if (found := re.fullmatch(r"/book/([1-9]\d*)", path)) and int(found[1]) <= len(self.books):
            return design.book_page(self.books[int(found[1]) - 1], bestsellers)
        return None
