"""Scrapy's own command line, run in a fork of this process to save its start-up time."""

import gc
import json
import logging
import os
import pty
import signal
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from tempfile import TemporaryFile

from scrapy import cmdline
from scrapy.utils.misc import walk_modules_iter

from tests.harness.crawls import TIME_LIMIT


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def scrapy(folder, *arguments):
    """Run ``scrapy`` with the arguments in a folder, and return its exit code and output."""
    with TemporaryFile("w+", encoding="utf-8") as out, TemporaryFile("w+", encoding="utf-8") as err:
        code = _exit_code(_start(folder, arguments, out.fileno(), err.fileno()))
        out.seek(0)
        err.seek(0)
        ran = Ran(code, out.read(), err.read())
    print(ran.out, ran.err)  # pytest shows it when the test fails
    assert "Traceback" not in ran.err
    return ran


def scrapy_on_terminal(folder, *arguments):
    """Like ``scrapy``, with all that a terminal receives in ``out``."""
    screen, terminal = pty.openpty()
    pid = _start(folder, arguments, terminal, terminal)
    os.close(terminal)
    received = b""
    with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):  # Linux's end of file
        while chunk := file.read(65536):
            received += chunk
    return Ran(_exit_code(pid), received.decode(), "")


@cache
def _import_commands():
    for package in "scrapy.commands", "scrapy_robustwrap.commands", "scrapy_robustwrap.report":
        list(walk_modules_iter(package))
    for entry_point in entry_points(group="scrapy.commands"):
        entry_point.load()


def _start(folder, arguments, out, err):
    _import_commands()
    if pid := os.fork():
        return pid
    code = 1
    try:
        gc.freeze()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(TIME_LIMIT)
        logging.root.handlers.clear()  # pytest's
        os.environ.update(TERM="xterm", COLUMNS="100")
        os.chdir(folder)
        sys.stdout, sys.stderr = (os.fdopen(fd, "w", encoding="utf-8") for fd in (out, err))
        cmdline.execute(["scrapy", *map(str, arguments)])
    except SystemExit as end:
        code = end.code
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


def _exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
