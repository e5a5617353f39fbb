"""The shop's first design: a list of articles, and a table of facts."""

from __future__ import annotations

from html import escape

from .catalogue import Book


def list_page(books: list[Book], bestsellers: list[Book], number: int, *, last: bool) -> str:
    pager = f'<li class="current">Page {number}</li>'
    if number > 1:
        pager = (
            f'<li class="previous"><a href="/catalogue/page-{number - 1}">previous</a></li>{pager}'
        )
    if not last:
        pager += f'<li class="next"><a href="/catalogue/page-{number + 1}">next</a></li>'
    entries = "".join(map(_entry, books)) or '<li class="notice">No books found.</li>'
    content = f"""
<h1>All books</h1>
<ol class="books">{entries}</ol>
<ul class="pager">{pager}</ul>"""
    return _frame(f"All books, page {number}", content, bestsellers)


def book_page(book: Book, bestsellers: list[Book]) -> str:
    series = f"<tr><th>Series</th><td>{escape(book.series)}</td></tr>" if book.series else ""
    tags = "".join(f'<li><a href="/tag/{tag}">{tag}</a></li>' for tag in book.tags)
    content = f"""
<div class="product">
  <h1>{escape(book.title)}</h1>
  <p class="author">by <a href="/authors">{escape(book.author)}</a></p>
  <table class="facts">
    {series}
    <tr><th>Price</th><td>£{book.price:.2f}</td></tr>
    <tr><th>Shipping</th><td>£{book.shipping:.2f}</td></tr>
    <tr><th>ISBN</th><td>{book.isbn}</td></tr>
  </table>
  <ul class="tags">{tags}</ul>
</div>"""
    return _frame(book.title, content, bestsellers)


def _entry(book: Book) -> str:
    series = f'<p class="series">{escape(book.series)}</p>' if book.series else ""
    return f"""
<li><article class="book">
  <h3><a href="{book.path}">{escape(book.title)}</a></h3>
  {series}
  <p class="author">{escape(book.author)}</p>
  <p class="price">£{book.price:.2f}</p>
  <button>Add to basket</button>
</article></li>"""


def _frame(title: str, content: str, bestsellers: list[Book]) -> str:
    links = "".join(
        f'<li><a href="{book.path}">{escape(book.title)}</a></li>' for book in bestsellers
    )
    return f"""<!DOCTYPE html>
<html lang="en">
<head><meta charset="utf-8"><title>{escape(title)} | Loopback Books</title></head>
<body>
<div id="header"><a class="logo" href="/catalogue/page-1">Loopback Books</a>
  <ul class="menu"><li><a href="/about">About</a></li><li><a href="/basket">Basket</a></li></ul>
</div>
<div id="sidebar"><h2>Bestsellers</h2><ul>{links}</ul></div>
<div id="content">{content}</div>
<div id="footer"><p>Free shipping over £50.00</p><a href="/contact">Contact us</a></div>
</body>
</html>"""
