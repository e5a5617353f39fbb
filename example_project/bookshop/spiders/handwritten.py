"""An ordinary spider, which knows nothing of the plugin. The redesign breaks every selector."""

import scrapy


class HandwrittenSpider(scrapy.Spider):
    name = "handwritten"
    shop = "http://127.0.0.1:8000"

    async def start(self):
        yield scrapy.Request(f"{self.shop}/catalogue/page-1")

    def parse(self, response):
        yield from response.follow_all(css="article.book h3 a", callback=self.parse_book)
        yield from response.follow_all(css="li.next a")

    def parse_book(self, response):
        def fact(label):
            return response.xpath("//tr[th=$label]/td/text()", label=label).get()

        book = {
            "title": response.css("div.product h1::text").get(),
            "author": response.css("p.author a::text").get(),
            "price": float(fact("Price").removeprefix("£")),
            "isbn": fact("ISBN"),
            "tags": response.css("ul.tags a::text").getall(),
        }
        if series := fact("Series"):
            book["series"] = series
        yield book
