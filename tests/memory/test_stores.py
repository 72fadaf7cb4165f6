"""The conformance test: what every store must do."""

import json
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from carrycost import InputError
from carrycost.memory import Memory, RedisStore, SQLiteStore
from carrycost.memory.memory import Contents
from carrycost.memory.store import SECTIONS
from tests.support.memory import live, said

FORMATS = Path(__file__).parent.parent / "formats"
NOTHING = ("", {section: {} for section in SECTIONS})
ALIKE = [
    "ann",
    "Ann",
    "ann ",
    "ann:seen",
    "seen:ann",
    "ann%3Aseen",
    "*",
    "%",
    "' OR 1 --",
    "a\0b",
    "a",
    "1",
    "01",
    "杏",
]


def put(store, user, changes):
    assert store.write(user, store.read(user, ()).revision, changes)


def test_entries_are_written_replaced_removed_and_kept(open_store):
    store = open_store()
    assert store.read("ann", SECTIONS) == NOTHING
    put(store, "ann", {("seen", "a"): "1", ("seen", "b"): "2", ("episodes", "a"): "猫\n"})
    put(store, "ann", {("seen", "a"): "", ("seen", "b"): None, ("seen", "c"): None})
    sections = open_store().read("ann", ["seen", "episodes"]).sections
    assert sections == {"seen": {"a": ""}, "episodes": {"a": "猫\n"}}


def test_a_write_from_a_stale_revision_changes_nothing(open_store):
    store = open_store()
    put(store, "ann", {("seen", "a"): "1"})
    stale = store.read("ann", ()).revision
    store.forget("ann")
    put(store, "ann", {("seen", "a"): "1"})
    for revision in ("", stale):
        assert not store.write("ann", revision, {("seen", "a"): None, ("pending", "b"): "2"})
    assert store.read("ann", ["seen", "pending"]).sections == {"seen": {"a": "1"}, "pending": {}}


def test_users_with_like_names_are_apart_and_are_forgotten_one_by_one(open_store):
    store = open_store()
    for user in ALIKE:
        put(store, user, {(section, "k"): user for section in SECTIONS})
    for index, user in enumerate(ALIKE):
        assert set(store.waiting()) == set(ALIKE[index:])
        assert store.read(user, SECTIONS).sections == {section: {"k": user} for section in SECTIONS}
        store.forget(user)
        assert store.read(user, SECTIONS) == NOTHING


def test_a_user_waits_while_anything_is_pending(open_store):
    store = open_store()
    put(store, "ann", {("pending", "a"): "1", ("pending", "b"): "2"})
    put(store, "ann", {("pending", "a"): None})
    assert list(store.waiting()) == ["ann"]
    put(store, "ann", {("pending", "b"): None, ("seen", "b"): "2"})
    assert list(store.waiting()) == []


def test_servers_that_race_summarise_and_merge_each_session_once(open_store, scribe, clock):
    topics = [f"topic{n:02}" for n in range(14)]
    servers = [Memory(scribe, store=open_store(), clock=clock) for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda server: live(server, "ann", *topics), servers))
    kept = servers[0].contents("ann")
    assert sorted([*kept.episodes, *kept.summaries.values()]) == topics
    assert (scribe.tiers.count("summaries"), scribe.tiers.count("episodes")) == (14, 3)


def filled(store, scribe):
    memory = Memory(scribe, store=store)
    memory.set_preference("secret-user", "diet", "secret diet")
    live(memory, "secret-user", *(f"secret {n}" for n in range(9)))
    memory.end_session("secret-user", "last", said("secret " * 5000), defer=True)
    return memory


def test_forget_leaves_no_byte_in_the_sqlite_file(home, scribe):
    memory = filled(SQLiteStore(), scribe)
    (file,) = (home / ".carrycost").iterdir()
    assert b"secret" in file.read_bytes()
    memory.forget("secret-user")
    assert [b"secret" in path.read_bytes() for path in file.parent.iterdir()] == [False]
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600


def test_forget_leaves_no_key_in_redis(redis, scribe):
    filled(RedisStore(redis, prefix="app"), scribe).forget("secret-user")
    assert redis.keys() == ["app:version"]


def sqlite_sample(home):
    with closing(sqlite3.connect(home / "old.db")) as db:
        db.executescript((FORMATS / "memory-v1.sql").read_text("utf-8"))
    return home / "old.db"


def check_sample(store, scribe):
    memory = Memory(scribe, store=store)
    assert memory.contents("ann") == Contents(
        preferences={"language": "ja"},
        summaries={"s2": "Asked about trains."},
        episodes=["猫を飼っている。"],
        transcripts=["User: hi\n\n"],
    )
    assert "猫" in memory.recall("ann", "my cat").stable
    assert memory.end_session("ann", "s3", said("hi")[:1], defer=True).waiting == 1
    assert memory.catch_up().summaries == 1
    assert memory.contents("ann").summaries["s3"] == "hi"


def test_the_first_sqlite_format_opens_and_a_newer_one_is_refused(home, scribe):
    check_sample(SQLiteStore(path := sqlite_sample(home)), scribe)
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match=r"old\.db: this memory has format 2.*upgrade"):
        SQLiteStore(path)


def test_the_first_redis_format_opens_and_a_newer_one_is_refused(redis, scribe):
    for command in json.loads((FORMATS / "memory-v1.redis.json").read_text("utf-8")):
        redis.execute_command(*command)
    check_sample(RedisStore(redis), scribe)
    redis.set("carrycost:memory:version", 2)
    with pytest.raises(InputError, match=r"format 2.*upgrade"):
        RedisStore(redis)


def test_a_file_that_is_not_a_memory_is_refused_and_left_alone(home):
    (home / "notes.txt").write_text("my notes " * 50)
    with closing(sqlite3.connect(home / "app.db")) as db:
        db.execute("CREATE TABLE users (name)")
    for path in (home / "notes.txt", home / "app.db"):
        before = path.read_bytes()
        with pytest.raises(InputError, match=path.name):
            SQLiteStore(path)
        assert path.read_bytes() == before


def test_a_store_that_is_dropped_closes_its_file(home, monkeypatch):
    opened, connect = [], sqlite3.connect

    def noted(*arguments, **options):
        opened.append(connect(*arguments, **options))
        return opened[-1]

    monkeypatch.setattr(sqlite3, "connect", noted)
    assert SQLiteStore(home / "m.db").waiting() == []
    with pytest.raises(sqlite3.ProgrammingError, match="closed database"):
        opened[0].execute("SELECT 1")


def test_a_locked_file_costs_a_request_its_memory_and_a_writer_nothing(home, caplog):
    Memory(store=SQLiteStore(home / "m.db")).set_preference("ann", "diet", "vegan")
    other = sqlite3.connect(home / "m.db", isolation_level=None)
    other.execute("BEGIN EXCLUSIVE")
    memory = Memory(store=SQLiteStore(home / "m.db"))
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(memory.set_preference, "ann", "city", "Kyoto")
        recalled = memory.recall("ann", passages=[("Menu", 1)])
        assert not writing.done()
        other.close()
        writing.result()
    assert (recalled.stable, "Menu" in recalled.relevant) == ("", True)
    assert "m.db is locked" in recalled.error
    assert recalled.error in caplog.text
    assert memory.contents("ann").preferences == {"city": "Kyoto", "diet": "vegan"}
