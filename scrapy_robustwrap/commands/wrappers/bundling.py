"""A copy of some of this package's functions, with all that they use, as source for one file.

Each module becomes a function that returns its names, so that no two modules' names collide.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from graphlib import TopologicalSorter
from importlib import import_module
from types import ModuleType

_PACKAGE = "scrapy_robustwrap"


def bundle(*wanted: Callable[..., object]) -> str:
    """Source that defines these functions and classes. It needs ``SimpleNamespace``."""
    bundler = _Bundler()
    names = [f"{one.__name__} = {bundler.take(one.__module__, one.__name__)}" for one in wanted]
    return "\n\n\n".join([*bundler.sources(), "\n".join(names)])


class _Module:
    def __init__(self, name: str) -> None:
        self.alias = name.removeprefix(_PACKAGE).replace(".", "_")
        self.live = import_module(name)
        body = ast.parse(inspect.getsource(self.live)).body
        self.statements = [part for statement in body for part in _one_import_each(statement)]
        self.taken: dict[int, ast.stmt] = {}
        self.needs: dict[str, None] = {}

    def source(self) -> str:
        function = ast.parse(f"def {self.alias}(): return SimpleNamespace(**locals())").body[0]
        assert isinstance(function, ast.FunctionDef)
        function.body[:0] = [self.taken[place] for place in sorted(self.taken)]
        return f"{ast.unparse(function)}\n\n\n{self.alias} = {self.alias}()"


class _Bundler:
    def __init__(self) -> None:
        self._modules: dict[str, _Module] = {}

    def take(self, module_name: str, name: str) -> str:
        """Include a module's name and all that it uses. Return how the bundle spells it."""
        if module_name not in self._modules:
            self._modules[module_name] = _Module(module_name)
        module = self._modules[module_name]
        for place, statement in enumerate(module.statements):
            if place not in module.taken and name in _bound_by(statement):
                module.taken[place] = statement
                if isinstance(statement, ast.ImportFrom) and _is_ours(statement.module):
                    module.taken[place] = self._link(module, statement, name)
                for node in ast.walk(statement):
                    if isinstance(node, ast.Name):
                        self.take(module_name, node.id)
        return f"{module.alias}.{name}"

    def sources(self) -> list[str]:
        graph = {name: module.needs for name, module in self._modules.items()}
        return [self._modules[name].source() for name in TopologicalSorter(graph).static_order()]

    def _link(self, module: _Module, statement: ast.ImportFrom, name: str) -> ast.stmt:
        """The assignment that stands in for an import from this package."""
        imported = getattr(module.live, name)
        if isinstance(imported, ModuleType):
            home = imported.__name__
            for node in ast.walk(ast.Module(module.statements, [])):
                if isinstance(node, ast.Attribute) and ast.unparse(node.value) == name:
                    self.take(home, node.attr)
            spelling = self._modules[home].alias
        else:
            home = str(statement.module)
            spelling = self.take(home, statement.names[0].name)
        module.needs[home] = None
        return ast.parse(f"{name} = {spelling}").body[0]


def _is_ours(module: str | None) -> bool:
    return str(module).partition(".")[0] == _PACKAGE


def _one_import_each(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [alias], 0) for alias in statement.names]
    return [statement]


def _bound_by(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return {alias.asname or alias.name.partition(".")[0] for alias in aliases}
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) | ast.AugAssign(target):
            return {node.id for node in ast.walk(target) if isinstance(node, ast.Name)}
    return set()
