"""An outline's summary answers as its lists would, also in a migrated store."""

import shutil
from random import Random
from zlib import crc32

import pytest
from msgspec import msgpack

import carrycost
from carrycost.history.entry import entry_of
from carrycost.history.outline import outline_of
from carrycost.history.ownership import Address, settle
from carrycost.history.store.database import Store
from carrycost.model.session import Log, Request, Session
from carrycost.model.usage import Usage
from tests.history.test_faults import FORMATS
from tests.support.stored import store_file


def session(name, requests):
    made = [Request(key, time, "m", Usage(1), -1, [], [], 1) for key, time in requests]
    return Session(name, "app", "shop", 1, made, [])


def entry(name, *keys):
    return entry_of(Log([name], "app", [session(name, [(key, 5) for key in keys])], []))


def test_a_period_is_judged_as_by_every_requests_time():
    chance = Random(1)
    for _ in range(2000):
        times = [chance.randrange(12) for _ in range(chance.randint(0, 4))]  # 0 is no time
        period = range(chance.randint(1, 12), chance.randint(1, 13))
        outline = outline_of(session("s", [("key", time) for time in times]), "app")
        assert outline.has_time_in(period) == any(time in period for time in times)


def test_requests_whose_keys_have_one_hash_are_both_billed():
    assert crc32(b"plumless") == crc32(b"buckeroo")
    assert settle([entry("a", "plumless"), entry("b", "buckeroo")]).copies == []


def test_a_request_that_three_sessions_hold_is_billed_in_the_first():
    entries = [entry("a", "1", "x"), entry("b", "2"), entry("c", "x", "3"), entry("d", "x")]
    assert sorted(settle(entries).copies) == [Address(2, 0, 0), Address(3, 0, 0)]


@pytest.mark.parametrize("name", ["store-v1.sqlite", "store-v2.sqlite", "store-v3.sqlite"])
def test_a_stored_outline_is_the_one_that_its_log_gives(name):
    store_file().parent.mkdir()
    shutil.copy(FORMATS / name, store_file())
    assert carrycost.usage().totals.requests
    store = Store()
    store.fill(rows := store.rows())
    for row in rows:
        made = entry_of(row.entry.log())
        assert msgpack.encode(row.entry.outlines) == msgpack.encode(made.outlines)
