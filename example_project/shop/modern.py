"""The shop after its redesign: other tags, classes, order, labels and price format."""

from __future__ import annotations

from html import escape

from .catalogue import Book


def list_page(books: list[Book], bestsellers: list[Book], number: int, *, last: bool) -> str:
    steps = f"<b>{number}</b>"
    if number > 1:
        steps = f'<a class="step" rel="prev" href="/catalogue/page-{number - 1}">Back</a>{steps}'
    if not last:
        steps += f'<a class="step" rel="next" href="/catalogue/page-{number + 1}">Show more</a>'
    tiles = "".join(map(_tile, books)) or "<em>Nothing here yet</em>"
    content = f"""
<header class="hero"><h2>Browse the shelves</h2></header>
<section class="grid">{tiles}</section>
<nav aria-label="Pages">{steps}</nav>"""
    return _frame("Browse the shelves", content, bestsellers)


def book_page(book: Book, bestsellers: list[Book]) -> str:
    series = f"<dt>Part of</dt><dd>{escape(book.series)}</dd>" if book.series else ""
    chips = "".join(f'<span class="chip">{tag}</span>' for tag in book.tags)
    content = f"""
<section class="buy-box">
  <span class="delivery">Delivery {book.shipping:.2f} GBP</span>
  <strong class="amount">{book.price:.2f} GBP</strong>
</section>
<section class="summary">
  <div class="chips">{chips}</div>
  <h2 class="headline">{escape(book.title)}</h2>
  <dl>
    <dt>EAN</dt><dd>{book.isbn}</dd>
    <dt>Written by</dt><dd>{escape(book.author)}</dd>
    {series}
  </dl>
</section>"""
    return _frame(book.title, content, bestsellers)


def _tile(book: Book) -> str:
    ribbon = f'<small class="ribbon">{escape(book.series)}</small>' if book.series else ""
    return f"""
<div class="tile">
  <div class="tile-top"><strong class="amount">{book.price:.2f} GBP</strong>{ribbon}</div>
  <div class="tile-body">
    <span class="byline">{escape(book.author)}</span>
    <span class="name">{escape(book.title)}</span>
  </div>
  <a class="open" href="{book.path}">Look inside</a>
</div>"""


def _frame(title: str, content: str, bestsellers: list[Book]) -> str:
    picks = "".join(
        f'<a class="pick" href="{book.path}">{escape(book.title)}</a>' for book in bestsellers
    )
    return f"""<!DOCTYPE html>
<html lang="en">
<head><meta charset="utf-8"><title>Loopback Books: {escape(title)}</title></head>
<body class="v2">
<nav class="topbar"><a href="/catalogue/page-1">Loopback Books</a>
  <a href="/basket">Your bag</a></nav>
<div class="shell">
  <main>{content}</main>
  <aside class="trending"><h4>Trending now</h4>{picks}</aside>
</div>
<footer><span>Delivery is free from 50.00 GBP</span><a href="/about">Our story</a></footer>
</body>
</html>"""
