"""A crawl that is killed while it writes leaves a sound store, with all that it announced."""

import os
import random
import signal
import sqlite3
from contextlib import closing
from functools import partial
from itertools import count
from threading import Timer

import scrapy

from scrapy_robustwrap import extracts
from scrapy_robustwrap.store import open_store
from tests.harness import Site, start_crawl

MOMENTS = 100
CRAWLS_A_STORE = 10
WRITES_A_CRAWL = 12


def doomed_spider(number, writes, delay):
    """Its seeds are new, so it learns. It is killed ``delay`` seconds into its n-th write."""
    seeds = [{"name": f"Part {number}"}]
    countdown = count(writes, -1)
    killer = Timer(delay, lambda: os.kill(os.getpid(), signal.SIGKILL))

    def on_statement(statement):
        if statement == "BEGIN IMMEDIATE" and next(countdown) == 0:
            killer.start()

    class Watched(sqlite3.Connection):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.set_trace_callback(on_statement)

    class Doomed(scrapy.Spider):
        name = "doomed"

        def __init__(self, **arguments):
            super().__init__(**arguments)
            sqlite3.connect = partial(sqlite3.connect, factory=Watched)  # in the fork only

        @extracts("first", seeds)
        @extracts("second", seeds)
        def parse(self, response, first, second):
            return first

    return Doomed


def test_a_crawl_killed_at_seeded_moments(tmp_path):
    chance = random.Random(6)
    kills = announcements = unfinished_writes = 0
    with Site(lambda path: f"<h1>Part {path[1:]}</h1><p>In stock</p>") as site:
        for number in count():
            path = tmp_path / f"{number // CRAWLS_A_STORE}.sqlite3"
            before = set(versions_in(path))
            spider = doomed_spider(number, chance.randrange(WRITES_A_CRAWL), chance.random() / 500)
            # A short hold, since each crawl waits out the lease of the one killed before it.
            settings = {"ROBUSTWRAP_STORE": path, "ROBUSTWRAP_HOLD_SECONDS": 0.2}
            running = start_crawl(spider, tmp_path, settings, start_urls=[site.url(f"/{number}")])
            with running.folder:
                _, status = os.waitpid(running.pid, 0)
                announced = running.log.count(": learned name")
            unfinished_writes += path.with_name(f"{path.name}-journal").exists()
            after = set(versions_in(path))
            assert before <= after
            assert len(after) >= len(before) + announced
            announcements += announced
            kills += os.waitstatus_to_exitcode(status) == -signal.SIGKILL
            assert number < 2 * MOMENTS, "the crawls end before they are killed"
            if kills == MOMENTS:
                break
    print(f"{number + 1} crawls, {announcements} announced, {unfinished_writes} writes cut short")
    assert announcements > 0
    assert unfinished_writes > 0


def versions_in(path):
    """Read all that the store holds, and yield each version."""
    with closing(open_store(path, "")) as store:
        for id_ in store.wrapper_ids():
            store.memory(id_)
            store.health(id_)
            for version in store.history(id_):
                yield id_, version.number, version.fingerprint
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
