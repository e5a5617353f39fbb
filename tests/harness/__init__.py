"""A web site on loopback, and real crawls of it that start in milliseconds."""

from tests.harness.crawls import Crawl, RunningCrawl, crawl, start_crawl
from tests.harness.server import Reply, Site, Visit

__all__ = ["Crawl", "Reply", "RunningCrawl", "Site", "Visit", "crawl", "start_crawl"]
