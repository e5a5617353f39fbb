"""Learn from URLs or saved pages, and store the wrapper for their domain."""

from __future__ import annotations

from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from scrapy_robustwrap.commands.fetching import Errand, fetch_all, page_or_trouble, saved_response
from scrapy_robustwrap.commands.induce.printing import print_learning
from scrapy_robustwrap.commands.terminal import complain, progress, say
from scrapy_robustwrap.crawl.locations import domain_of, store_location
from scrapy_robustwrap.crawl.refetching import MAX_FETCHES
from scrapy_robustwrap.errors import RobustwrapError
from scrapy_robustwrap.healing import Memory, judge
from scrapy_robustwrap.learning import Learning, learn
from scrapy_robustwrap.page import Page
from scrapy_robustwrap.seeds import URL, Seed, fingerprint
from scrapy_robustwrap.store import Cause, Evidence, WrapperId, open_store, samples_of

if TYPE_CHECKING:
    from scrapy.crawler import CrawlerProcessBase
    from scrapy.http import Response
    from scrapy.settings import BaseSettings

_REFUSALS = (401, 403, 429, 503)


def is_url(word: str) -> bool:
    return word.lower().startswith(("http://", "https://"))


def induce_from_pages(
    sources: list[str], seeds: list[Seed], options: Namespace, process: CrawlerProcessBase
) -> bool:
    """Learn, print and store. Return whether every example was found."""
    if all(map(is_url, sources)):
        base = sources[0] if sources else ""
        seeds = [s | {URL: urljoin(base, s[URL])} if URL in s else s for s in seeds]
        sources, seeds = _with_seed_pages(sources, seeds)
    by_source = _pages(sources, options, process)
    pages = list(by_source.values())
    seeds = [_tied(seed, by_source) for seed in seeds]
    with progress("Learning"):
        learning = learn(pages, seeds, key=options.key, many=options.many)
    print_learning(learning.wrapper, learning, pages)
    if learning.unlearned:
        complain(f"Not stored: {', '.join(learning.unlearned)} could not be learned.")
    elif options.name:
        digest = fingerprint(seeds, options.key, options.many, None)
        _store(learning, pages, options.name, digest, process.settings)
    else:
        needed = "--name" if options.url or all(map(is_url, sources)) else "--url and --name"
        say(f"Not stored. To keep it for @extracts, add {needed}.")
    return not learning.missed and not learning.unlearned


def _with_seed_pages(sources: list[str], seeds: list[Seed]) -> tuple[list[str], list[Seed]]:
    """The URLs with those that the seeds name, and the seeds less those whose page is left out."""
    named = [url for url in dict.fromkeys(s.get(URL, "") for s in seeds) if is_url(url)]
    if not sources and not named:
        raise RobustwrapError(f"Give a URL or a saved page, or a column {URL} in the seeds.")
    domain = domain_of([*sources, *named][0])
    further = [url for url in named if url not in sources and domain_of(url) == domain]
    urls = [*sources, *further[:MAX_FETCHES]]
    kept = [seed for seed in seeds if seed.get(URL) not in named or seed[URL] in urls]
    if not kept:
        raise RobustwrapError(f"The {URL} of every seed is on another domain than {domain}.")
    if len(kept) < len(seeds):
        say(f"Using {len(kept)} of {len(seeds)} seeds: those on {len(urls)} pages of {domain}.\n")
    return urls, kept


def _pages(sources: list[str], options: Namespace, process: CrawlerProcessBase) -> dict[str, Page]:
    responses: dict[str, Response | BaseException] = {
        source: saved_response(Path(source), options.url)
        for source in sources
        if not is_url(source)
    }
    if urls := [source for source in dict.fromkeys(sources) if is_url(source)]:
        with progress("Fetching"):
            fetch_all(process, {options.spider or "": [Errand(urls, {}, responses.update)]})
    pages = {}
    for source in sources:
        if source not in responses:
            raise RobustwrapError(f"{source} was not fetched: the crawl stopped before it.")
        page = page_or_trouble(responses[source])
        if isinstance(page, Page):
            # A link on a saved page stays as it is written, unless we know where the page was.
            pages[source] = page if is_url(page.url) else Page.from_root(page.root, "")
        else:
            blocked = getattr(responses[source], "status", None) in _REFUSALS
            hint = " The site may block crawlers; try the page saved from a browser." * blocked
            complain(f"{source} cannot be used: {page.rstrip('.')}.{hint}")
    if sources[0] not in pages:
        raise RobustwrapError("Nothing is learned.")
    return pages


def _tied(seed: Seed, pages: dict[str, Page]) -> Seed:
    """The seed tied to where its URL led, or to no page if we have none of that URL."""
    untied = {name: value for name, value in seed.items() if name != URL}
    page = pages.get(seed.get(URL, ""))
    return untied | {URL: page.url} if page else untied


def _store(
    learning: Learning, pages: list[Page], name: str, digest: str, settings: BaseSettings
) -> None:
    wrapper, id_ = learning.wrapper, WrapperId(domain_of(pages[0].url), "", name)
    with closing(open_store(store_location(settings), settings["BOT_NAME"])) as store:
        outcome = store.add_version(
            id_,
            wrapper,
            Cause.INDUCED,
            fingerprint=digest,
            evidence={field: Evidence(found.where) for field, found in learning.findings.items()},
            samples=samples_of(pages, None, wrapper),
        )
        if outcome.reason:
            say(f"Only proposed: {outcome.reason}. To use it: scrapy wrappers approve {id_}")
            return
        # What a repair needs if the site changes before the first crawl.
        memory = Memory()
        for page in pages:
            memory.observe(judge(wrapper, memory, page))
        number = outcome.current.version.number
        store.save_memory(id_, memory, number, replace=True)
        say(f"Stored as {id_}, version {number}, in {store.location}", "green")
        say(f'To use it, decorate a callback with @extracts("{name}").')
