"""What we know of one kind of output of a callback, besides its wrapper. It is stored as JSON."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, field

from scrapy_robustwrap.crawl.backoff import BackOff
from scrapy_robustwrap.guard.context import is_same, origins_of
from scrapy_robustwrap.guard.marks import Design, design_of
from scrapy_robustwrap.guard.rows import CONTAINERS, is_blank, parts_of
from scrapy_robustwrap.matching.folding import bare_link
from scrapy_robustwrap.values import Kind, kind_of

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from scrapy_robustwrap.guard.rows import Row
    from scrapy_robustwrap.page import Page
    from scrapy_robustwrap.wrapper import Field, Record, Wrapper

MAX_FIELDS = 100
MAX_DESIGNS = 6
MAX_ARGUMENT_SETS = 100
MAX_DOMAINS = 100
MOST_WRONG = 0.12  # of the values that the wrapper read
LEAST_RIGHT = 0.3  # of the values that the callback gave
USUAL = 0.9
ENOUGH_EXAMPLES = 6
_HORIZON = 500
_NUMBERS = {"int", "float", "decimal"}


class Score(Struct):
    """How the wrapper did on one field, against the callback."""

    right: int = 0
    wrong: int = 0
    missed: int = 0

    @property
    def is_passed(self) -> bool:
        read = self.right + self.wrong
        enough = max(1, LEAST_RIGHT * (read + self.missed))
        return self.right >= enough and self.wrong <= MOST_WRONG * read

    def add(self, other: Score) -> None:
        share = 2 if self.right + self.wrong + self.missed > _HORIZON else 1
        self.right = self.right // share + other.right
        self.wrong = self.wrong // share + other.wrong
        self.missed = self.missed // share + other.missed


class FieldHabit(Struct):
    given: int = 0  # rows with a value
    studied: int = 0  # those of them in lessons
    origins: list[str] = []  # the names in the context that have always had that value
    container: Literal["", "list", "tuple", "set"] = ""
    is_relative: bool = False  # a link, as the page writes it
    blank: Literal["absent", "none", "text", "container"] = "absent"  # for no value

    def dressed(self, value: object) -> Any:
        """Return a value, or the lack of one, as the callback would give it."""
        parts = parts_of(value)
        if not parts and self.blank != "container":
            return "" if self.blank == "text" else None
        if self.container or not parts:
            return CONTAINERS[self.container or "list"](parts)
        return parts[0] if len(parts) == 1 else parts


class Witness(Struct, frozen=True):
    """A value from before an edit, of a field that was broken at the time."""

    url: str
    field: str
    value: str | int | float
    kind: Kind


class Habits(Struct):
    fingerprint: str = ""
    rows: int = 0
    fields: dict[str, FieldHabit] = {}
    classes: dict[str, str] = {}  # by path, as "module:name"
    errback: str = ""
    domains: set[str] = set()  # that its links led to
    follows_own_page: bool = False  # whether a link of its has led to the page that it was on
    scores: dict[str, Score] = {}  # on records that the wrapper was not learned from
    seeds: set[str] = set()  # digests of those that it was learned from
    skips: dict[str, bool] = {}  # by spider arguments: whether it left out a record
    left_out: str = ""  # an example, to show the author
    furniture: set[str] = set()  # the values of rows that it leaves out on every page
    has_other_pages: bool = False  # sound ones, with none of its records
    designs: list[Design] = []
    seen: set[str] = set()  # the marks of all the callback's sound pages
    broken: set[str] = set()
    lessons: BackOff = field(default_factory=BackOff)  # of those that brought nothing
    witnesses: list[Witness] = []

    @property
    def is_links(self) -> bool:
        return bool(self.domains)

    def guarded(self, wrapper: Wrapper) -> list[str]:
        return [n for n in wrapper.fields if n in self.scores and self.scores[n].is_passed]

    def is_usual(self, name: str) -> bool:
        return name in self.fields and self.fields[name].given >= USUAL * self.rows

    def is_carried(self, name: str) -> bool:
        return name in self.fields and bool(self.fields[name].origins)

    def has_news(self, row: Row, wrapper: Wrapper) -> bool:
        """Whether it has a field that the wrapper lacks, and has had little chance to learn."""
        for name in row.values.keys() - wrapper.fields.keys():
            if habit := self.fields.get(name):
                is_new = not habit.origins and habit.studied < ENOUGH_EXAMPLES
            else:
                is_new = len(self.fields) < MAX_FIELDS
            if is_new and not is_blank(row.values[name]):
                return True
        return False

    def note_studied(self, rows: Iterable[Row]) -> None:
        for row in rows:
            for name in row.values.keys() & self.fields.keys():
                self.fields[name].studied += not is_blank(row.values[name])

    def is_furniture(self, record: Record, wrapper: Wrapper) -> bool:
        """Whether it is a row such as "Parent directory", which is no record and so no skip."""
        names = (n for n, one in wrapper.fields.items() if one.kind == "url")
        return any(str(record.get(name)) in self.furniture for name in (wrapper.key, *names))

    def meet(self, row: Row, context: Mapping[str, Any]) -> None:
        """Note the form and the possible origins of each field at its first value."""
        self.classes |= {p: f"{c.__module__}:{c.__qualname__}" for p, c in row.classes.items()}
        self.errback = row.errback
        for name, value in row.values.items():
            if name not in self.fields and len(self.fields) >= MAX_FIELDS:
                continue
            habit = self.fields.setdefault(name, FieldHabit())
            if not is_blank(value):
                if not habit.given:
                    habit.origins = origins_of(name, value, context)
                    habit.container = _container_of(value)
                    habit.is_relative = "://" not in str(value)
                habit.given += 1
            elif value is not None:
                habit.blank = "text" if isinstance(value, str) else "container"
            else:
                habit.blank = "none"
        self.rows += 1

    def check_origins(self, row: Row, context: Mapping[str, Any]) -> None:
        for name, habit in self.fields.items():
            value = row.values.get(name)
            habit.origins = [one for one in habit.origins if is_same(value, context.get(one))]

    def note_working(self, page: Page, marks: frozenset[str], fields: set[str], place: str) -> None:
        if not (design := design_of(page, self.designs)):
            design = Design(page.template, marks)
            self.designs = [design, *self.designs[: MAX_DESIGNS - 1]]
        design.add(marks, fields, place)

    def note_skipping(self, arguments: str, *, skipped: bool) -> None:
        self.skips[arguments] = self.skips.pop(arguments, False) or skipped
        if len(self.skips) > MAX_ARGUMENT_SETS:
            del self.skips[next(iter(self.skips))]


def record_of(row: Row, fields: Mapping[str, Field], page: Page) -> Record:
    """Return the row as a wrapper with these fields would give it."""
    record: Record = {}
    for name, declared in fields.items():
        value = row.values.get(name)
        if type(value) is str and declared.kind == "text" and not declared.multiple:
            if text := " ".join(value.split()):  # most values, so they take a short cut
                record[name] = text
            continue
        parts = [_tidied(one, declared.kind, page) for one in parts_of(value)]
        if parts := [one for one in parts if one is not None]:
            record[name] = parts if declared.multiple or len(parts) > 1 else parts[0]
    return record


def is_same_page(one: str, other: str) -> bool:
    return bare_link(one.partition("#")[0]) == bare_link(other.partition("#")[0])


def _tidied(value: Any, kind: Kind, page: Page) -> Any:
    if isinstance(value, str):
        if kind == "url":
            return page.absolute(value)
        return " ".join(value.split()) if kind == "text" else None
    found = kind_of(value)
    return value if found != "text" and (found == kind or {found, kind} <= _NUMBERS) else None


def _container_of(value: object) -> Any:
    return next((name for name, cls in CONTAINERS.items() if isinstance(value, cls)), "")
