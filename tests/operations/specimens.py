"""Wrappers, memories and histories of the example shop, to put in a store."""

from functools import cache

from example_project.shop import Shop
from scrapy_robustwrap import Page, induce
from scrapy_robustwrap.healing import Memory, judge
from scrapy_robustwrap.store import Cause, Evidence, Health, WrapperId, samples_of

BOOKS = WrapperId("shop.example", "books", "details")
FOLDER = "shop.example/books/details"


def pages(design="classic", origin="https://shop.example", numbers=range(1, 7)):
    shop = Shop(design=design)
    return [Page(shop.page(f"/book/{n}"), f"{origin}/book/{n}") for n in numbers]


@cache
def wrapper(design="classic", price_from="price"):
    """With ``price_from="shipping"``, the wrapper of a repair that went wrong."""
    seeds = [
        {"title": book.title, "author": book.author, "price": getattr(book, price_from)}
        for book in Shop().books[:2]
    ]
    return induce(pages(design), seeds, key="title", many=False)


def memory_of(seen, design="classic"):
    memory = Memory()
    for page in seen:
        memory.observe(judge(wrapper(design), memory, page))
    return memory


def learn(store, id_=BOOKS):
    samples = samples_of(pages(), None, wrapper())
    return store.add_version(id_, wrapper(), Cause.LEARNED, fingerprint="seeds", samples=samples)


def mend(store, mended, id_=BOOKS, design="classic", **options):
    """Offer a repair of the active version, as a crawl of the given design would."""
    active = store.current(id_).version
    return store.add_version(
        id_,
        mended,
        Cause.REPAIRED,
        parent=active.number,
        evidence={"price": Evidence("5 of 5 known values found again", 2)},
        samples=samples_of(pages(design), active.wrapper, mended),
        **options,
    )


def mispriced():
    """The first wrapper, except that it reads the shipping fee as the price."""
    return wrapper().with_field_from(wrapper(price_from="shipping"), "price")


def crawled(store, id_=BOOKS, **changes):
    """Record a crawl of 28 healthy pages, or as ``changes`` say."""
    current = store.current(id_)
    healthy = {
        "version": current and current.version.number,
        "pages": {"ok": 28},
        "records": 28,
        "filled": dict.fromkeys(wrapper().fields, 28),
    }
    store.save_health(id_, Health(**healthy | changes))
