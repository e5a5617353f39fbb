"""A seeded sample of what fuzz.py tries, and what has been found that way."""

import random
from datetime import datetime

import pytest

from scrapy_robustwrap.store import Health
from tests.operations import fuzz
from tests.operations.specimens import BOOKS, learn


@pytest.mark.parametrize("target", [fuzz.stored, fuzz.imported])
def test_an_edited_document_is_used_or_refused(target):
    chance = random.Random(6)
    edits = [
        (chance.randrange(9999), chance.randrange(256), chance.choice(fuzz.ODD_VALUES))
        for _ in range(150)
    ]
    assert {target([edit]) for edit in edits} == {True, False}


def test_a_scrambled_query_runs_or_is_refused():
    chance = random.Random(6)
    texts = ("".join(chance.choices(fuzz.QUERY_PARTS, k=1 + n % 5)) for n in range(3000))
    assert set(map(fuzz.query, texts)) == {True, False}


def test_a_stored_time_that_utc_cannot_hold_is_shown_as_it_is(wrappers, project_store):
    learn(project_store)
    project_store.save_health(BOOKS, Health(time=datetime.fromisoformat("9999-12-31T23:59-23:00")))
    assert "9999-12-31 23:59 UTC-23:00" in wrappers("list").out
