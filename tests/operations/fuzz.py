"""Fuzzing of what we parse. Bad input may raise our own errors, and nothing else.

    python -m tests.operations.fuzz query|stored|imported -max_total_time=60

Each target returns whether its input was accepted. It needs atheris.
Add each finding to test_fuzz.py.
"""

import gc
import json
import sys
from contextlib import closing, suppress
from functools import cache
from types import FunctionType

from lxml import etree

from example_project.shop import Shop
from scrapy_robustwrap import Page, induce
from scrapy_robustwrap.dsxpath.parsing import parse
from scrapy_robustwrap.errors import FormatError, StoreError
from scrapy_robustwrap.healing import judge
from scrapy_robustwrap.report.html import render_report, section_of
from scrapy_robustwrap.store import Cause, open_store
from scrapy_robustwrap.store.exchange import entry_of, read_entries, store_entry, write_entries
from tests.operations.specimens import BOOKS, FOLDER, crawled, learn, memory_of, mend, pages

ODD_VALUES = [
    *("descendant::text()", "/descendant::node()", "parent::*", "@class", "/@lang", "9#a"),
    *(None, True, 0, -1, 2, 10**6, 10**30, 0.5, 1e308, "", " ", "*", ".", "/", "\0", "\ud800"),
    *("price", "date", "url", "active", "9999-12-31T23:59:59-23:00", [], {}, [0], [""], [{}]),
]
QUERY_PARTS = [
    *(
        "/descendant::",
        "following-sibling::",
        "ancestor::",
        "parent::",
        "child::",
        "text()",
        "node()",
    ),
    *("*", "div", "[1]", "[last()]", "[last()-", "[@class=", "[contains(", "[starts-with(", ")]"),
    *(
        "normalize-space(.)",
        "@class",
        ", ",
        '"x"',
        "'\"'",
        "concat(",
        "[name()=",
        "é",
        "²",
        "\ud800",
    ),
    '[contains(concat(" ", normalize-space(@class), " "), " a ")]',
]
OPTIONAL_KEYS = (
    "query attributes column bounded origin path join cut separator conventions first weak spare "
    "after before last words shape nth records least locale kind multiple"
).split()


@cache
def specimen():
    """Some pages, the documents of a store that knows them, and its export."""
    listing = Page(Shop().page("/catalogue/page-1"), "https://shop.example/")
    seed = {"title": "The Salt Road", "url": "/book/1", "price": 12.5}
    store = open_store(":memory:", "")
    learn(store)
    store.save_memory(BOOKS, memory_of(pages(numbers=[1, 2])), 1)
    crawled(store)
    exports = [entry_of(store, BOOKS, store.current(BOOKS), with_memory=True)]
    mend(store, induce([listing], [seed], many=True))
    exports.append(entry_of(store, BOOKS, store.current(BOOKS), with_memory=False))
    rows = store._backend._connection.execute("SELECT name, body FROM documents")
    documents = json.dumps({name: json.loads(body) for name, body in rows})
    return [pages()[0], listing], documents, write_entries(exports)


def edited(text, edits):
    """JSON after edits of the form (which container, which of its keys or a new one, value)."""
    data = json.loads(text)
    containers = [data]
    for container in containers:
        values = container.values() if isinstance(container, dict) else container
        containers += [value for value in values if isinstance(value, dict | list)]
    for where, key, value in edits:
        container = containers[where % len(containers)]
        if isinstance(container, list):
            container[key % (len(container) + 1) :] = [value]
        else:
            keys = [*container] * 8 + OPTIONAL_KEYS
            container[keys[key % len(keys)]] = value
    return data


def use(store):
    for id_ in store.wrapper_ids():
        render_report("", [section_of(store, id_)]).encode()
        if current := store.current(id_):
            wrapper, memory = current.version.wrapper, store.memory(id_)
            for page in specimen()[0]:
                memory.observe(judge(wrapper, memory, page))
            store.save_memory(id_, memory, current.version.number)
            store.add_version(id_, wrapper, Cause.IMPORTED, fingerprint="other")


def query(text):
    with suppress(FormatError):
        parsed = parse(text)
        assert parse(str(parsed)) == parsed
        etree.XPath(text)(specimen()[0][0].root)
        return True
    return False


def stored(edits):
    documents = edited(specimen()[1], edits)
    bodies = {name: json.dumps(data).encode() for name, data in documents.items()}
    with closing(open_store(":memory:", "")) as store, suppress(StoreError):
        store._backend.update(FOLDER, lambda _, writes: writes.update(bodies))
        use(store)
        store.roll_back(BOOKS)
        return True
    return False


def imported(edits):
    with closing(open_store(":memory:", "")) as store, suppress(FormatError):
        for entry in read_entries(json.dumps(edited(specimen()[2], edits)).encode()):
            store_entry(store, entry)
            use(store)
        return True
    return False


def main():
    import atheris

    def value(data):
        match data.ConsumeIntInRange(0, 4):
            case 0:
                return data.ConsumeUnicode(20)
            case 1:
                return [value(data) for _ in range(data.ConsumeIntInRange(1, 2))]
            case 2:
                return {data.PickValueInList(OPTIONAL_KEYS): value(data)}
        return data.PickValueInList(ODD_VALUES)

    def run(raw):
        data = atheris.FuzzedDataProvider(raw)
        if target is query:
            case = "".join(chr(b) if b < 128 else QUERY_PARTS[b % len(QUERY_PARTS)] for b in raw)
        else:
            # Bytes changed at random would hardly ever get past the JSON decoder.
            count = data.ConsumeIntInRange(1, 3)
            case = [(data.ConsumeUInt(2), data.ConsumeUInt(1), value(data)) for _ in range(count)]
        try:
            target(case)
        except Exception:
            print(f"Found: {target.__name__}({case!a})")
            raise

    target = {one.__name__: one for one in (query, stored, imported)}[sys.argv.pop(1)]
    specimen()
    for function in gc.get_objects():
        if isinstance(function, FunctionType) and "scrapy_robustwrap" in str(function.__module__):
            atheris.instrument_func(function)
    atheris.Setup(sys.argv, run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
