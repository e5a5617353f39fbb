"""What the author wrote: the code that a callback depends on, and the spider's arguments."""

from __future__ import annotations

import ast
import inspect
import linecache
import re
import sys
import sysconfig
from collections import defaultdict
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from hashlib import sha256
from importlib.util import resolve_name
from types import ModuleType
from typing import TYPE_CHECKING, Any

from scrapy.spiders import CrawlSpider

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from scrapy import Spider

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_WORDS = re.compile(r"[\w-]+").findall
_SELVES = {"self", "cls"}
_CONSTRUCTORS = {"__init__", "from_crawler"}
_REQUEST_MAKERS = ("Request", "follow", "follow_all")
_PLAIN = (str, int, float, Decimal, date, timedelta, type(None))
_NOT_ARGUMENTS = {"name", "start_urls", "_job", "_version"}  # the last two are scrapyd's
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def digest(*texts: str) -> str:
    return sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]


class Source:
    """A callback with the helpers, classes and constants that it names, and those they name.

    Comments and layout do not count, and neither do the other callbacks. Without source code for
    the callback, it raises ``OSError``.
    """

    def __init__(self, spider: Spider, function: object) -> None:
        self._class = type(spider)
        self._nodes: dict[ast.AST, ModuleType] = {}
        self._add_object(function)
        has_code = bool(self._nodes) or function is None
        if isinstance(spider, CrawlSpider):
            self._add_attribute("rules")
        if not (has_code and self._nodes):
            raise OSError("its source code is not available")
        self.fingerprint = digest(*sorted(map(ast.unparse, self._nodes)))
        nodes = [(node, module) for top, module in self._nodes.items() for node in ast.walk(top)]
        texts = (node.value for node, _ in nodes if isinstance(node, ast.Constant))
        # The words in its strings, and so in its selectors.
        self.words = frozenset(_WORDS(" ".join(text for text in texts if isinstance(text, str))))
        spelled = (getattr(node, "attr", None) or getattr(node, "arg", None) for node, _ in nodes)
        self.names = self.words.union(filter(None, spelled))
        self.literals = _literals(nodes)

    def _add(self, top: ast.AST, module: ModuleType) -> None:
        if top in self._nodes:
            return
        self._nodes[top] = module
        called = {node.func for node in ast.walk(top) if isinstance(node, ast.Call)}
        handlers = {one for node in ast.walk(top) for one in _handlers_in(node)}
        for node in ast.walk(top):
            match node:
                case ast.Attribute(ast.Name(owner), name, ast.Load()) if owner in _SELVES:
                    member = getattr(self._class, name, None)
                    is_handler = node in handlers and inspect.isfunction(member)
                    if node in called or not (is_handler or _is_callback(member)):
                        self._add_attribute(name)
                case ast.Attribute(ast.Call(ast.Name("super")), name):
                    self._add_attribute(name)
                case ast.Attribute(ast.Name(owner), name):
                    if isinstance(other := vars(module).get(owner), ModuleType):
                        self._add_global(other, name)
                case ast.Name(name, ast.Load()):
                    self._add_global(module, name)
                case ast.keyword("process_links" | "process_request", ast.Constant(str(name))):
                    self._add_attribute(name)

    def _add_object(self, thing: Any) -> None:
        thing = inspect.unwrap(getattr(thing, "fget", None) or getattr(thing, "func", thing))
        if (module := self._module_of(thing)) and (node := _definition(thing, module)):
            self._add(node, module)
            for base in getattr(thing, "__bases__", ()):
                self._add_object(base)

    def _add_attribute(self, name: str) -> None:
        for owner in self._class.__mro__:
            if (module := self._module_of(owner)) and (body := _definition(owner, module)):
                if name in vars(owner):
                    self._add_object(vars(owner)[name])
                inner = (node for node in ast.walk(body) if f"self.{name}" in _targets(node))
                for node in (*inner, *(node for node in body.body if name in _targets(node))):
                    self._add(node, module)

    def _add_global(self, module: ModuleType, name: str) -> None:
        if name not in vars(module) or not self._is_own(module):
            return
        thing = vars(module)[name]
        if thing is not self._class and (inspect.isfunction(thing) or inspect.isclass(thing)):
            self._add_object(thing)
            return
        for node in _tree(module).body:
            if name in _targets(node):
                self._add(node, module)
            elif isinstance(node, _Function) and node.name == name:
                self._add(node, module)  # behind a decorator
            elif isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), module.__package__)
                for alias in node.names:
                    if name == (alias.asname or alias.name) and origin != module.__name__:
                        self._add_global(sys.modules[origin], alias.name)

    def _module_of(self, thing: object) -> ModuleType | None:
        module = sys.modules.get(getattr(thing, "__module__", None) or "")
        return module if module and self._is_own(module) else None

    def _is_own(self, module: ModuleType) -> bool:
        package, path = module.__name__.partition(".")[0], getattr(module, "__file__", None)
        if not path or package in {"scrapy", "scrapy_robustwrap"}:
            return False
        return package == self._class.__module__.partition(".")[0] or not path.startswith(
            _LIBRARIES
        )


def arguments_of(spider: Spider) -> str:
    """Return a digest of the arguments of a spider that has not started yet.

    Scrapy does not keep them, so they are its plain attributes, less those that its constructors
    make out of nothing, such as a start time.
    """
    internal = set(_NOT_ARGUMENTS)
    for owner in type(spider).__mro__:
        with suppress(KeyError):
            body = _definition(owner, sys.modules[owner.__module__])
            for method in body.body if body else ():
                if isinstance(method, _Function) and method.name in _CONSTRUCTORS:
                    internal.update(_made_from_nothing(method))
    given = {name: value for name, value in vars(spider).items() if name not in internal}
    return digest(*sorted(f"{name}={text}" for name, v in given.items() if (text := _plainly(v))))


def _plainly(value: object) -> str:
    if isinstance(value, list | tuple | set | frozenset):
        return ",".join(sorted(map(_plainly, value)))
    if isinstance(value, dict):
        return _plainly([f"{key}:{_plainly(one)}" for key, one in value.items()])
    return repr(value) if isinstance(value, _PLAIN) else ""


def _made_from_nothing(method: _Function) -> Iterator[str]:
    nodes = list(ast.walk(method))
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local.update(target for node in nodes for target in _targets(node))
    for node in method.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            names = (one.id for one in ast.walk(node.value) if isinstance(one, ast.Name))
            if local.isdisjoint(names):
                yield from (target.rpartition(".")[2] for target in _targets(node))


def _is_callback(member: object) -> bool:
    return inspect.isfunction(member) and not {"response", "failure"}.isdisjoint(
        inspect.signature(member).parameters
    )


def _handlers_in(node: ast.AST) -> list[ast.expr]:
    """Return what a call gives a request as its callback or errback."""
    if not isinstance(node, ast.Call):
        return []
    name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    second = node.args[1:2] if name.endswith(_REQUEST_MAKERS) else []
    return second + [one.value for one in node.keywords if one.arg in ("callback", "errback")]


def _targets(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Assign):
        return [ast.unparse(target) for target in node.targets]
    return [ast.unparse(node.target)] if isinstance(node, ast.AnnAssign) else []


@lru_cache(maxsize=64)
def _tree(module: ModuleType) -> ast.Module:
    path = getattr(module, "__file__", None) or ""
    return ast.parse("".join(linecache.getlines(path, vars(module))))


def _definition(thing: Any, module: ModuleType) -> ast.ClassDef | _Function | None:
    """Find a function or class by its qualified name, which costs less than ``inspect`` does."""
    if module.__name__.partition(".")[0] in {"scrapy", "builtins"}:
        return None
    found: list[Any] = [_tree(module)]
    for name in getattr(thing, "__qualname__", "").replace(".<locals>", "").split("."):
        found = [node for scope in found for node in _defined_in(scope) if node.name == name]
    line = getattr(getattr(thing, "__code__", None), "co_firstlineno", 0)
    return min(found, key=lambda node: abs(node.lineno - line), default=None)


def _defined_in(scope: ast.AST) -> Iterator[ast.ClassDef | _Function]:
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.ClassDef | _Function):
            yield node
        elif not isinstance(node, ast.expr):
            yield from _defined_in(node)


def _literals(nodes: Iterable[tuple[ast.AST, ModuleType]]) -> dict[str, Any]:
    """Return the names that are given one fixed value, as in ``{"currency": "EUR"}``."""
    given: dict[str, dict[str, Any]] = defaultdict(dict)
    for node, module in nodes:
        for name, expression in _named_values(node):
            with suppress(ValueError, TypeError, KeyError):
                is_name = isinstance(expression, ast.Name)
                value = (
                    vars(module)[ast.unparse(expression)]
                    if is_name
                    else ast.literal_eval(expression)
                )
                for leaf, one in value.items() if isinstance(value, dict) else [(name, value)]:
                    given[str(leaf).lower()][repr(one)] = one
    return {name: values.popitem()[1] for name, values in given.items() if len(values) == 1}


def _named_values(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            yield from ((str(k.value), v) for k, v in pairs if isinstance(k, ast.Constant))
        case (
            ast.keyword(str(name), value)
            | ast.Assign([ast.Subscript(slice=ast.Constant(str(name)))], value)
            | ast.Assign([ast.Attribute(attr=name)], value)
            | ast.AnnAssign(ast.Name(name), _, ast.expr() as value)
            | ast.Call(ast.Attribute(attr="add_value"), [ast.Constant(str(name)), value])
        ):
            yield name, value
