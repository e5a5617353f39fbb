"""Imports run one way, and only the outer rooms know Scrapy."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import scrapy_robustwrap

PACKAGE = Path(scrapy_robustwrap.__file__).parent
# A room may import those before it.
CORE = [
    "errors",
    "limits",
    "values",
    "seeds",
    "dsxpath",
    "page",
    "induction",
    "matching",
    "alignment",
    "wrapper",
    "learning",
    "healing",
    "store",
    "report",
]
ROOMS = [*CORE, "crawl", "guard", "plugin", "commands"]


def imports_of(room):
    """Every module that a room's files name, also inside functions and for type checking."""
    for path in [*PACKAGE.glob(f"{room}.py"), *PACKAGE.glob(f"{room}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules_loaded_by(code):
    program = f"import sys\n{code}\nprint(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    return set(result.stdout.decode().split())


def test_every_room_has_its_place():
    assert {path.stem for path in PACKAGE.glob("[!_]*") if path.name != "py.typed"} <= set(ROOMS)


@pytest.mark.parametrize("room", ROOMS)
def test_imports_run_one_way(room):
    used = {name.split(".")[1] for name in imports_of(room) if name.startswith(PACKAGE.name)}
    assert used <= set(ROOMS[: ROOMS.index(room) + 1])


@pytest.mark.parametrize("room", CORE)
def test_the_core_names_neither_scrapy_nor_twisted(room):
    assert not {name.split(".")[0] for name in imports_of(room)} & {"scrapy", "twisted"}


def test_the_core_learns_and_extracts_without_scrapy():
    modules_loaded = modules_loaded_by(
        "".join(f"import scrapy_robustwrap.{room}\n" for room in CORE)
        + "from scrapy_robustwrap import Page, induce\n"
        "assert induce([Page('<h1>Dune</h1>')], [{'title': 'Dune'}]).extract(Page('<h1>Emma</h1>'))"
    )
    assert "scrapy" not in modules_loaded


def test_other_scrapy_commands_load_only_our_entry_points():
    added = modules_loaded_by(
        "import scrapy.cmdline\n"
        "before = set(sys.modules)\n"
        "import scrapy_robustwrap.commands.induce, scrapy_robustwrap.commands.wrappers\n"
        "for name in before - {'sys'}: del sys.modules[name]"
    )
    assert added - {"sys"} == {
        "scrapy_robustwrap",
        "scrapy_robustwrap.commands",
        "scrapy_robustwrap.commands.induce",
        "scrapy_robustwrap.commands.wrappers",
    }
