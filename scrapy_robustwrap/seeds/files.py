"""Read a CSV, JSON or JSON Lines file into rows."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

from scrapy_robustwrap.errors import SeedError
from scrapy_robustwrap.seeds.rows import Row
from scrapy_robustwrap.seeds.tables import table_rows

_JSON_SUFFIXES = (".json", ".jsonl", ".jl", ".jsonlines", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_NOT_SPACE = re.compile(r"\S")


def file_rows(path: Path) -> Iterator[Row]:
    """The rows of a seed file, whose suffix tells its format."""
    suffix = path.suffix.lower()
    if suffix not in _JSON_SUFFIXES + _TABLE_SUFFIXES:
        raise SeedError(
            f"{path}: a seed file is CSV, JSON or JSON Lines, and its name ends in one of "
            + ", ".join(_TABLE_SUFFIXES + _JSON_SUFFIXES)
        )
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SeedError(f"Cannot read the seed file {path.absolute()}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SeedError(f'{path} is not in UTF-8. Save it as UTF-8 ("CSV UTF-8").') from error
    return (_json_rows if suffix in _JSON_SUFFIXES else table_rows)(text, str(path))


def _json_rows(text: str, name: str) -> Iterator[Row]:
    """One loop reads JSON, JSON Lines, and the arrays that ``scrapy crawl -o`` appends."""
    decoder = json.JSONDecoder()
    position = number = 0
    while start := _NOT_SPACE.search(text, position):
        try:
            document, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise SeedError(
                f"{name}, line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}"
            ) from error
        except (RecursionError, ValueError) as error:
            raise SeedError(f"{name}: not readable as JSON: {error}") from error
        for record in _records(document):
            number += 1
            if not isinstance(record, dict):
                raise SeedError(
                    f'{name}, seed {number}: a seed is an object such as {{"title": "..."}}, '
                    f"not {json.dumps(record)[:60]}"
                )
            yield Row(f"{name}, seed {number}", list(record.items()))


def _records(document: object) -> list[object]:
    if isinstance(document, dict) and len(document) == 1:
        [inner] = document.values()
        if isinstance(inner, list) and all(isinstance(record, dict) for record in inner):
            return inner  # {"books": [...]}
    return document if isinstance(document, list) else [document]
