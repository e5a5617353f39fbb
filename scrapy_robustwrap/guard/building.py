"""Making items and requests from flat values, and changed copies of a callback's own."""

from __future__ import annotations

import sys
from collections.abc import Mapping, MutableMapping
from copy import copy
from dataclasses import is_dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

from itemadapter import ItemAdapter
from scrapy import Request

from scrapy_robustwrap.guard.callbacks import check_arguments, request_to
from scrapy_robustwrap.guard.rows import LINKS, fields_of, keys_in
from scrapy_robustwrap.seeds import build_item, required_fields

if TYPE_CHECKING:
    from scrapy.http import Response

    from scrapy_robustwrap.guard.habits import Habits
    from scrapy_robustwrap.guard.post import Post

ABSENT: Any = object()  # as a value: leave the field out

_Tree = dict[str, Any]


class _Branch(dict[str, Any]):
    """The changes within a nested item, as opposed to a value that is a dict."""


def snapshot(output: Any) -> Any:
    """Return an output that stays as it is while the callback goes on changing its own."""
    return output if isinstance(output, Request) or output is None else copy(output)


class Builder:
    """Its methods raise whatever an item class raises on values that it does not accept."""

    def __init__(self, post: Post, kind: str, habits: Habits) -> None:
        self._post = post
        self._kind = kind
        self._habits = habits

    def create(self, values: Mapping[str, Any], response: Response) -> Any:
        if not self._kind.startswith(LINKS):
            return self.change(None, values)
        spider, target = self._post.spider, self._kind.removeprefix(LINKS)
        request = request_to(target, values["url"], spider)
        request.parent_id = response.request.id if response.request else None
        # Stored names choose only among the methods that the callback itself names.
        named = {"", self._post.name, *self._post.source.names}
        is_method = request.callback and target.isidentifier()
        if self._habits.errback not in named or (is_method and target not in named):
            raise LookupError(f"{self._post.name} does not name the callback or errback")
        if self._habits.errback:
            request.errback = getattr(spider, self._habits.errback)
        request = self.change(request, values)
        check_arguments(request, spider)
        return request

    def change(self, output: Any, values: Mapping[str, Any]) -> Any:
        tree = _tree_of(values)
        if not isinstance(output, Request):
            return self._changed(output, tree, "")
        parts = {
            name: self._changed(dict(getattr(output, name)), part, name)
            if isinstance(part, _Branch)
            else part
            for name, part in tree.items()
            if part is not ABSENT
        }
        return output.replace(**parts, parent_id=output.parent_id)

    def _changed(self, item: Any, tree: _Tree, path: str) -> Any:
        old = fields_of(item) if ItemAdapter.is_item(item) else None
        new = {
            key: self._changed((old or {}).get(key), value, f"{path}.{key}".lstrip("."))
            if isinstance(value, _Branch)
            else value
            for key, value in tree.items()
        }
        if old is None:
            cls = self._class_at(path)
            # A hand-written callback passes None for what it does not find.
            lacking = dict.fromkeys(required_fields(cls))
            return build_item(cls, lacking | {k: v for k, v in new.items() if v is not ABSENT})
        item = copy(item)
        for key, value in new.items():
            _set(item, key, value)
        return item

    def _class_at(self, path: str) -> type:
        """Find a class among those that are loaded: a stored name is never imported."""
        name = self._habits.classes.get(path)
        if name is None:
            return dict
        module, _, qualified = name.partition(":")
        found = self._post.classes.get(name) or reduce(
            lambda owner, part: getattr(owner, part, None),
            qualified.split("."),
            sys.modules.get(module),
        )
        if not (isinstance(found, type) and ItemAdapter.is_item_class(found)):
            raise LookupError(f"the item class {name} is not loaded")
        return found


def _set(item: Any, key: str, value: Any) -> None:
    if isinstance(item, MutableMapping):
        if value is ABSENT:
            item.pop(key, None)
        else:
            item[key] = value
    elif is_dataclass(item) or hasattr(item, "__attrs_attrs__"):
        object.__setattr__(item, key, None if value is ABSENT else value)  # it may be frozen
    else:
        vars(item)[key] = None if value is ABSENT else value
        item.model_fields_set.add(key)


def _tree_of(values: Mapping[str, Any]) -> _Tree:
    tree: _Tree = {}
    for path, value in values.items():
        *parents, leaf = keys_in(path)
        node = tree
        for key in parents:
            if not isinstance(node.get(key), _Branch):
                node[key] = _Branch()
            node = node[key]
        if not isinstance(node.get(leaf), _Branch):
            node[leaf] = value
    return tree
