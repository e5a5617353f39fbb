"""The examples of the README and the manual run, in order, with one namespace for each page."""

import doctest
import sys
from pathlib import Path
from types import ModuleType

import pytest
from sybil import Sybil
from sybil.parsers.markdown import CodeBlockParser, PythonCodeBlockParser, SkipParser

ROOT = Path(__file__).parent.parent


def run_session(example):
    session = doctest.DocTestParser().get_doctest(
        example.parsed, example.namespace, "example", example.path, example.line
    )
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    runner.run(session, out=report.append, clear_globs=False)
    example.namespace.update(session.globs)
    return "".join(report)


SYBIL = Sybil([PythonCodeBlockParser(), CodeBlockParser("pycon", run_session), SkipParser()])
PAGES = {
    path.name: document
    for path in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
    if (document := SYBIL.parse(path)).regions
}


@pytest.mark.parametrize("name", PAGES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    document = PAGES[name]
    # Item classes look their annotations up in their module.
    module = ModuleType("manual")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    document.namespace = vars(module)
    for example in document.examples():
        example.evaluate()
