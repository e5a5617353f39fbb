"""``scrapy wrappers export`` and ``import``."""

import json
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest
from msgspec.structs import replace

from example_project.shop import Shop
from scrapy_robustwrap import Page, induce
from scrapy_robustwrap.store import Cause, WrapperId
from tests.operations.specimens import BOOKS, learn, memory_of, mend, mispriced, pages, wrapper

ELSEWHERE = ("-s", "ROBUSTWRAP_STORE=elsewhere.sqlite3")
ODD = '"""\'; raise SystemExit({wrapper}) # \\'

RUN_WITHOUT_US = """
import json, runpy, sys
sys.modules.update(dict.fromkeys(["scrapy", "scrapy_robustwrap", "msgspec", "rapidfuzz"]))
from parsel import Selector
for path, html, url in json.load(sys.stdin):
    print(ascii(runpy.run_path(path)["extract"](Selector(html), url)))
"""


def test_an_export_is_stable_and_restores_the_wrapper_elsewhere(wrappers, project_store, tmp_path):
    learn(project_store)
    project_store.pin(BOOKS, field="price")
    exported = wrappers("export").out
    project_store.save_memory(BOOKS, memory_of(pages()), 1)
    wrappers("export", "-o", "wrappers.json")
    assert (tmp_path / "wrappers.json").read_text() == exported

    for encoding in "utf-8", "utf-8-sig", "utf-16":  # the last two as PowerShell redirects
        (tmp_path / "wrappers.json").write_text(exported, encoding=encoding, newline="\r\n")
        (imported,) = wrappers("import", "wrappers.json", "--json", *ELSEWHERE).json
        assert (imported["version"], imported["pinned_fields"]) == (1, ["price"])
    assert wrappers("export", *ELSEWHERE).out == exported


def test_the_memory_travels_on_request(wrappers, project_store):
    learn(project_store)
    project_store.save_memory(BOOKS, memory_of(pages()), 1)
    project_store.save_guard_state(BOOKS, {"skips": True})
    remembered = project_store.memory(BOOKS).records()
    wrappers("export", "--memory", "-o", "all.json")
    project_store.forget(BOOKS)
    assert "version 1 is active" in wrappers("import", "all.json").out
    assert project_store.memory(BOOKS).records() == remembered
    assert project_store.guard_state(BOOKS) == {"skips": True}
    assert project_store.current(BOOKS).version.fingerprint == "seeds"


def test_an_import_does_not_override_a_pinned_version(wrappers, project_store):
    learn(project_store)
    wrappers("export", "-o", "old.json")
    mend(project_store, mispriced())
    project_store.pin(BOOKS)
    ran = wrappers("import", "old.json")
    assert (ran.code, "only proposed, as version 2 is pinned" in ran.out) == (1, True)


def with_query(entry, query):
    entry["wrapper"]["layouts"][0]["shapes"][0]["fields"]["title"] = [{"query": query}]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file, entry: file.update(format=2), "format 2, from a newer release"),
        (lambda file, entry: entry.update(name="\ud800"), "surrogate"),
        (lambda file, entry: entry.update(pinned_fields=["prize"]), "prize"),
        (lambda file, entry: with_query(entry, "document('/etc/passwd')"), "books/second: "),
    ],
)
def test_a_bad_file_is_refused_whole(wrappers, project_store, tmp_path, spoil, message):
    entries = [
        {"domain": "shop.example", "spider": "books", "name": name, "wrapper": wrapper().to_plain()}
        for name in ("first", "second")
    ]
    file = {"format": 1, "wrappers": entries}
    spoil(file, entries[1])
    (tmp_path / "bad.json").write_text(json.dumps(file))
    ran = wrappers("import", "bad.json")
    assert (ran.code, message in ran.err, project_store.wrapper_ids()) == (3, True, [])


def events_page(start):
    rows = "".join(
        f"<tr><td><a href='e/{n}'>Concert no. {n}</a></td><td>{n} März 2026</td>"
        f"<td>Tickets: 1.{n}99,50 €</td></tr>"
        for n in range(start, start + 3)
    )
    data = json.dumps({"props": {"hall": f"Hall {start} of the north wing"}})
    return (
        f"<script>window.state = {data}</script><table><tr><th>Event</th><th>Day</th>"
        f"<th>Price</th></tr>{rows}</table>"
    )


def test_exported_code_gives_the_wrappers_records_without_us(wrappers, project_store, tmp_path):
    events = [(events_page(n), f"https://hall.example/{n}/") for n in (1, 4, 7)]
    seed = {
        ODD: "Concert no. 1",
        "url": "https://hall.example/1/e/1",
        "day": date(2026, 3, 1),
        "price": Decimal("1199.50"),
    }
    hall = {"hall": "Hall 1 of the north wing"}
    cases = {
        "script": (induce([Page(*page) for page in events], [hall]), events),
        "events": (induce([Page(*page) for page in events], [seed], key=ODD, many=True), events),
        "layouts": (
            replace(wrapper(), layouts=wrapper("modern").layouts + wrapper().layouts),
            [(Shop(design=design).page("/book/9"), "") for design in ("classic", "modern")],
        ),
    }
    jobs, expected = [], []
    for name, (learned, its_pages) in cases.items():
        project_store.add_version(WrapperId("example.com", ODD, name), learned, Cause.INDUCED)
        assert wrappers("export", name, "--python", "-o", f"{name}.py").code == 0
        for html, url in its_pages:
            records = learned.extract(Page(html, url))
            assert records[0].keys() == learned.fields.keys()
            jobs.append((f"{name}.py", html, url))
            expected.append(ascii(records))
    output = subprocess.check_output(
        [sys.executable, "-c", RUN_WITHOUT_US], input=json.dumps(jobs), text=True, cwd=tmp_path
    )
    assert output.splitlines() == expected
