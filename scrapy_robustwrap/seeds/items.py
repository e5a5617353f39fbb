"""What an item class declares, and making its instances."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from types import NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    NamedTuple,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from scrapy_robustwrap.errors import SeedError
from scrapy_robustwrap.values.kinds import Kind, Value, kind_of_type

if TYPE_CHECKING:
    from itemadapter import ItemAdapter


class Declaration(NamedTuple):
    """What an annotation, or a mark such as ``price:float``, says of a field."""

    kind: Kind | None = None
    multiple: bool = False


def fields_of(value: object) -> Mapping[Any, Any] | None:
    """The fields of a mapping or an item, or ``None`` for anything else."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, Value | Collection | Iterator | None):
        return None
    return _adapter()(value) if _adapter().is_item(value) else None


def field_names(item_class: type) -> list[str] | None:
    """The fields that the class takes, or ``None`` if it takes any."""
    if item_class is dict:
        return None
    if not (isinstance(item_class, type) and _adapter().is_item_class(item_class)):
        raise SeedError(
            f"{item_class!r} is no dict, scrapy.Item, dataclass, attrs class or pydantic model"
        )
    return _adapter().get_field_names_from_class(item_class)


def declarations(item_class: type) -> dict[str, Declaration]:
    """The type of each annotated field."""
    names = field_names(item_class) or ()
    try:
        hints = get_type_hints(item_class)
    except NameError as error:
        raise SeedError(
            f"Cannot read the field types of {item_class.__name__}: {error}. "
            "Import that name at run time, at the top of the item's module."
        ) from error
    return {name: _declaration(hints[name]) for name in names if name in hints}


def declared_kinds(item_class: type) -> dict[str, Kind]:
    """The kind of each field whose annotation gives one."""
    return {name: kind for name, (kind, _) in declarations(item_class).items() if kind}


def required_fields(item_class: type) -> set[str]:
    """The fields without which the class cannot be instantiated."""
    # itemadapter calls every field of a scrapy.Item required, though it can be left out.
    if issubclass(item_class, Mapping):
        return set()
    return set(_adapter().get_json_schema(item_class).get("required", ()))


def build_item(item_class: type, record: Mapping[str, Any]) -> Any:
    """An item with the record's values. The class's own validation may raise."""
    if hasattr(item_class, "model_validate"):  # pydantic's constructor wants a field's alias.
        return item_class.model_validate(record, by_name=True)
    containers = _containers(item_class)
    return item_class(
        **{
            name: containers[name](value) if name in containers else value
            for name, value in record.items()
        }
    )


def _adapter() -> type[ItemAdapter]:
    from itemadapter import ItemAdapter  # It imports Scrapy, which plain seeds do not need.

    return ItemAdapter


@lru_cache(maxsize=256)
def _containers(item_class: type) -> dict[str, type]:
    """The fields that hold their values in a tuple or a set."""
    return {
        name: origin
        for name, hint in get_type_hints(item_class).items()
        for option in _options(hint)
        if (origin := get_origin(option) or option) in (tuple, set, frozenset)
    }


def _options(hint: Any) -> list[Any]:
    """The types that an annotation allows, ``None`` aside."""
    if get_origin(hint) is Annotated:
        return _options(get_args(hint)[0])
    if get_origin(hint) in (Union, UnionType):
        return [option for member in get_args(hint) for option in _options(member)]
    return [] if hint is NoneType else [hint]


def _declaration(hint: Any) -> Declaration:
    found = {_single_declaration(option) for option in _options(hint)}
    if found == {Declaration("int"), Declaration("float")}:
        return Declaration("float")
    return found.pop() if len(found) == 1 else Declaration()


def _single_declaration(hint: Any) -> Declaration:
    origin = get_origin(hint) or hint
    if not isinstance(origin, type):
        return Declaration()
    if issubclass(origin, Collection) and not issubclass(origin, str | bytes | Mapping):
        inner = _declaration(get_args(hint)[0]) if get_args(hint) else Declaration()
        return Declaration(inner.kind, multiple=True)
    kind = kind_of_type(origin)
    return Declaration(kind if kind != "text" or issubclass(origin, str) else None)
