"""Pages past each limit, in a crawl whose memory and processor time are capped."""

import resource
from pathlib import Path

import pytest
import scrapy

from scrapy_robustwrap import extracts
from scrapy_robustwrap.limits import MAX_DEPTH, MAX_PAGE_CHARACTERS, MAX_PAGE_NODES, MAX_RECORDS
from tests.harness import Site, crawl

MORE_MEMORY = 1 << 30
PROCESSOR_SECONDS = 60


def listing(numbers):
    rows = "".join(f"<li><b>Part {n}</b><i>Bin {n}</i></li>" for n in numbers)
    return f"<h1>Parts</h1><ul class=parts>{rows}</ul>"


MONSTERS = {
    "characters": lambda: f"<p>{'x' * MAX_PAGE_CHARACTERS}",
    "nodes": lambda: "<br>" * (MAX_PAGE_NODES + 1),
    "deeper": lambda: "<div>" * (MAX_DEPTH + 1) + listing(range(50, 55)),
    "records": lambda: listing(range(MAX_RECORDS + 1)),
}


class CappedSpider(scrapy.Spider):
    name = "capped"

    def __init__(self, **arguments):
        super().__init__(**arguments)
        data_pages = int(Path("/proc/self/statm").read_text().split()[5])
        cap = data_pages * resource.getpagesize() + MORE_MEMORY
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
        resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))

    @extracts("parts", many=True, seeds=[{"name": "Part 1", "bin": "Bin 1"}])
    def parse(self, response, parts):
        self.crawler.stats.set_value(response.url.rpartition("/")[2], parts.status)
        yield from parts


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="the cap needs Linux")
def test_a_page_past_a_limit_is_refused_and_the_crawl_goes_on(tmp_path):
    pages = {"/first": listing(range(5)), "/last": listing(range(5, 10))}
    pages |= {f"/{name}": make() for name, make in MONSTERS.items()}
    with Site(pages) as site:
        urls = list(map(site.url, pages))
        learning, learned = (crawl(CappedSpider, tmp_path, start_urls=urls) for _ in range(2))

    assert {item["name"] for item in learning.items} == {f"Part {n}" for n in range(10)}
    for name in MONSTERS:
        assert learning.stats[name] == "refused"
        assert any(name in line.partition(f"/{name} is refused")[2] for line in learning.alarms)

    # Extraction builds no index, so it can take a page too deep to learn from.
    assert (learned.stats["deeper"], len(learned.items)) == ("ok", 15)
    assert learned.stats["characters"] == learned.stats["records"] == "refused"
