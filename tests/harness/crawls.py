"""Real crawls, each in a fork of this process, where Scrapy is already imported."""

import gc
import logging
import os
import pickle
import signal
import tempfile
import traceback
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import ScrapyDeprecationWarning
from scrapy.settings import default_settings
from scrapy.utils.misc import load_object

TIME_LIMIT = 120
PROCESSOR_TIME_LIMIT = 30
SETTINGS = {
    "ADDONS": {"scrapy_robustwrap.Addon": 500},
    "LOG_LEVEL": "INFO",
    "LOG_FORMAT": "%(levelname)s [%(name)s] %(message)s",
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
}


@dataclass
class Crawl:
    """What a finished crawl gave. Items come as dicts, beside their classes' names."""

    items: list = field(default_factory=list)
    item_classes: list = field(default_factory=list)
    stats: dict = field(default_factory=dict)
    log: str = ""

    def stat(self, name):
        return self.stats.get(f"robustwrap/{name}", 0)

    def lines(self, *levels):
        """Return the first line of each log entry at one of the levels."""
        return [line for line in self.log.splitlines() if line.startswith(levels)]

    @property
    def alarms(self):
        return self.lines("WARNING [scrapy_robustwrap", "ERROR", "CRITICAL")


@dataclass
class RunningCrawl:
    pid: int
    folder: tempfile.TemporaryDirectory

    @property
    def log(self):
        return Path(self.folder.name, "log").read_text(encoding="utf-8")

    def kill(self):
        with self.folder:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)

    def result(self):
        with self.folder:
            _, status = os.waitpid(self.pid, 0)
            assert status == 0, f"the crawl crashed or hung:\n{self.log}"
            result = pickle.loads(Path(self.folder.name, "result").read_bytes())
            result.log = self.log
        print(result.log)  # pytest shows it when the test fails
        return result


def crawl(spider, folder, settings=None, **arguments):
    """Run a spider class to its end, with ``folder`` as the working directory.

    The add-on is on, and its store is in ``folder``. ``arguments`` go to the spider,
    as ``start_urls`` usually does.
    """
    return start_crawl(spider, folder, settings, **arguments).result()


def start_crawl(spider, folder, settings=None, **arguments):
    """Like ``crawl``, but return at once, so that the crawl can be signalled."""
    settings = {**SETTINGS, **(settings or {})}
    _import_components(settings)
    outputs = tempfile.TemporaryDirectory()
    log = Path(outputs.name, "log")
    log.touch()
    if pid := os.fork():
        return RunningCrawl(pid, outputs)
    try:
        gc.freeze()  # collecting the parent's objects would copy all their pages
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(TIME_LIMIT)
        signal.setitimer(signal.ITIMER_PROF, PROCESSOR_TIME_LIMIT)
        os.chdir(folder)
        result = _run(spider, {**settings, "LOG_FILE": str(log)}, arguments)
        Path(outputs.name, "result").write_bytes(pickle.dumps(result))
        os._exit(0)
    except BaseException:
        with log.open("a", encoding="utf-8") as file:
            traceback.print_exc(file=file)
    finally:
        os._exit(1)


def _import_components(settings):
    for path in (
        *default_settings.DOWNLOADER_MIDDLEWARES_BASE,
        *default_settings.SPIDER_MIDDLEWARES_BASE,
        *default_settings.EXTENSIONS_BASE,
        *settings["ADDONS"],
    ):
        load_object(path)


def _run(spider, settings, arguments):
    logging.root.handlers.clear()  # pytest's
    warnings.resetwarnings()
    warnings.filterwarnings("error", module="scrapy_robustwrap")
    warnings.filterwarnings("always", category=ScrapyDeprecationWarning)
    result = Crawl()

    def collect(item):
        result.items.append(ItemAdapter(item).asdict())
        result.item_classes.append(type(item).__name__)

    process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(spider)
    crawler.signals.connect(collect, signals.item_scraped)
    process.crawl(crawler, **arguments)
    process.start()
    assert not process.bootstrap_failed, "the crawl did not start"
    result.stats = dict(crawler.stats.get_stats())
    return result
