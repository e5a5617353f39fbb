"""A spider with examples in the place of selectors."""

import scrapy

from scrapy_robustwrap import extracts


class BooksSpider(scrapy.Spider):
    name = "books"
    shop = "http://127.0.0.1:8000"

    async def start(self):
        yield scrapy.Request(f"{self.shop}/catalogue/page-1")

    @extracts(
        "links",
        key="title",
        many=True,
        seeds=[
            {"title": "The Salt Road", "url": "/book/1"},
            {"title": "Night Trains", "url": "/book/2"},
        ],
    )
    @extracts("pagers", seeds=[{"next": "/catalogue/page-2"}])
    def parse(self, response, links, pagers):
        yield from response.follow_all([link["url"] for link in links], self.parse_book)
        yield from response.follow_all([pager["next"] for pager in pagers])

    @extracts(
        "books",
        key="title",
        seeds=[
            {
                "title": "The Salt Road",
                "author": "Ada Eklund",
                "price": 12.5,
                "isbn": "9780306406157",
                "series": "Old Ways",
                "tags": ["travel", "history"],
            },
        ],
    )
    def parse_book(self, response, books):
        yield from books
