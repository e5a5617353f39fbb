"""``scrapy wrappers``: looking and deciding."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from scrapy_robustwrap.store import Cause, Evidence, Health, Sample, WrapperId, open_store
from tests.harness.commands import scrapy_on_terminal
from tests.operations.redis_server import PASSWORD
from tests.operations.specimens import BOOKS, crawled, learn, mend, mispriced, wrapper

SHARED = WrapperId("shop.example", "", "details")
NEWS = WrapperId("news.example", "articles", "details")


def test_a_new_process_lists_what_is_in_redis(redis_server, tmp_path):
    location = redis_server.url
    learn(open_store(location, "scrapybot"))
    command = [sys.executable, "-m", "scrapy", "wrappers", "list", "-s"]
    output = subprocess.check_output([*command, f"ROBUSTWRAP_STORE={location}"], cwd=tmp_path)
    assert b"shop.example/books/details   1" in output


def test_an_empty_store_is_named_and_not_created(wrappers, tmp_path):
    ran = wrappers("list")
    assert (ran.code, ran.out) == (
        0,
        f"No wrapper is stored in {tmp_path}/.scrapy/robustwrap/wrappers.sqlite3\n",
    )
    assert wrappers("check").code == 2
    assert list(tmp_path.iterdir()) == []


def test_help_and_wrong_usage(wrappers):
    assert "rollback" in wrappers().out
    assert "--field" in wrappers("pin", "-h").out
    assert wrappers("list", "--no-such-flag").code == wrappers("show", "x", "zero").code == 2


def test_an_unreachable_store_exits_3_without_its_password(wrappers, redis_server):
    redis_server.stop()
    ran = wrappers("-s", f"ROBUSTWRAP_STORE={redis_server.url}", "list")
    assert (ran.code, ran.out) == (3, "")
    assert f"127.0.0.1:{redis_server.port}" in ran.err
    assert PASSWORD not in ran.err


def test_list_tells_each_wrappers_health(wrappers, project_store):
    names = ["blocked", "broken", "healthy", "proposal", "repaired", "unlearned", "untried"]
    ids = {name: WrapperId("shop.example", "books", name) for name in names}
    for name in set(names) - {"unlearned"}:
        learn(project_store, ids[name])
    crawled(project_store, ids["blocked"], pages={"junk": 3}, records=0)
    crawled(project_store, ids["broken"], failed={"price": "it is gone"})
    crawled(project_store, ids["healthy"], pages={"ok": 28, "junk": 1})
    mend(project_store, mispriced(), ids["proposal"], propose=True)
    repairing_crawl = Health(version=2)
    mend(project_store, mispriced(), ids["repaired"])
    project_store.save_health(ids["repaired"], repairing_crawl)
    crawled(project_store, ids["unlearned"], failed={"title": "it looks like a login wall"})

    ran = wrappers("list", "--json")
    assert (ran.code, [row["health"] for row in ran.json]) == (0, names)
    ran = wrappers("list", "--exit-code")
    assert (ran.code, "not repaired: price" in ran.out) == (1, True)
    assert "1 of 29 pages were junk" in ran.out
    assert "it looks like a login wall" in ran.out
    assert wrappers("list", "repaired", "--exit-code").code == 0


def test_a_damaged_wrapper_does_not_hide_the_others(wrappers, project_store):
    learn(project_store)
    learn(project_store, NEWS)
    with closing(sqlite3.connect(project_store.location)) as connection, connection:
        connection.execute("UPDATE documents SET body = 'oops' WHERE folder LIKE 'news%'")
    ran = wrappers("list", "--json")
    assert (ran.code, [row["health"] for row in ran.json]) == (3, ["unreadable", "untried"])
    assert wrappers("show", "news.example").code == 3
    assert wrappers("forget", "news.example").code == 0
    assert project_store.wrapper_ids() == [BOOKS]


def test_show_gives_the_queries_and_what_a_fleet_withheld(wrappers, project_store):
    learn(project_store)
    urls = [f"https://shop.example/book/{number}" for number in range(30)]
    workers = [
        Health(version=1, records=500, filled={"price": 500}, withheld_urls=urls[:25]),
        Health(version=1, records=500, filled={"price": 499}, withheld_urls=urls[25:]),
    ]
    workers[0].unguarded["scraped_at"] = "it is computed"
    for health in workers:
        project_store.save_health(BOOKS, health)
    out = wrappers("show", "details").out
    assert all(f"\n  {query}\n" in out for query in wrapper().queries()["price"])
    assert "price  float, 99% filled" in out
    assert "Not guarded: scraped_at: it is computed" in out
    assert wrappers("show", "details", "--withheld").out.split() == urls
    (shown,) = wrappers("show", "--json").json
    assert (shown["shown"]["queries"], shown["last_crawl"]["records"]) == (
        wrapper().queries(),
        1000,
    )


def test_history_and_diff_show_what_a_repair_did(wrappers, project_store):
    learn(project_store)
    mend(project_store, mispriced())
    assert "5 of 5 known values found again" in wrappers("history").out
    (history,) = wrappers("history", "--json").json
    assert [version["cause"] for version in history["versions"]] == ["learned", "repaired"]

    out = wrappers("diff", "details").out
    assert f"- {wrapper().queries()['price'][0]}\n" in out
    assert f"+ {mispriced().queries()['price'][0]}\n" in out
    assert ["12.5", "2.95", "https://shop.example/book/1"] in map(str.split, out.splitlines())
    (change,) = wrappers("diff", "details", 2, 1, "--json").json["changes"]
    assert (change["field"], change["samples"][0]["after"]) == ("price", "12.5")
    assert wrappers("diff", "details", 9).code == 3


def test_rollback_pin_and_approve(wrappers, project_store):
    learn(project_store)
    assert "Nothing to undo" in wrappers("rollback", BOOKS).err
    mend(project_store, mispriced())
    assert "version 1 is active. A new repair of price will wait" in wrappers("rollback", BOOKS).out
    mend(project_store, wrapper("modern"), design="modern")
    assert wrappers("pin", BOOKS, "--json").json["pinned"] is True
    refused = wrappers("approve", BOOKS)
    assert (refused.code, "Version 1 is pinned" in refused.err) == (3, True)
    assert wrappers("pin", BOOKS, "--release").code == 0
    assert wrappers("approve", BOOKS, "--json").json["version"] == 3
    assert "price is pinned" in wrappers("pin", BOOKS, "--field", "price").out
    assert project_store.current(BOOKS).pinned_fields == {"price"}


def test_forget_deletes_only_what_is_singled_out(wrappers, project_store):
    for id_ in BOOKS, SHARED, NEWS:
        learn(project_store, id_)
    ran = wrappers("forget", "details")
    assert (ran.code, ran.err.split()[-3:]) == (2, [str(NEWS), str(SHARED), str(BOOKS)])
    assert wrappers("forget", "", "--all").code == wrappers("forget", "shop").code == 2
    assert wrappers("forget", "shop.example/details", "--json").json[0]["spider"] == ""
    assert project_store.wrapper_ids() == [NEWS, BOOKS]
    wrappers("forget", "details", "--all")
    assert project_store.wrapper_ids() == []


@pytest.mark.parametrize("arguments", [["diff", "details"], ["diff", "details", "--json"]])
def test_page_text_reaches_a_terminal_as_text(project_store, tmp_path, arguments):
    text = "\x1b]0;x\x07\x9b2J\u202e[blink]=1"
    samples = [Sample("title", "https://shop.example/", None, text)]
    evidence = {"title": Evidence(text)}
    project_store.add_version(BOOKS, wrapper(), Cause.LEARNED, evidence=evidence, samples=samples)
    out = scrapy_on_terminal(tmp_path, "wrappers", *arguments).out
    spelled = json.dumps(text) if "--json" in arguments else ascii(text)
    assert out.count(spelled[1:-1]) == 2
    assert not {"\x07", "\x9b", "\u202e"} & set(out)
