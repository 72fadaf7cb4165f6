"""After a change to a database, only the sessions whose rows changed are read again."""

import sqlite3
from contextlib import closing
from random import Random

import pytest

import carrycost
from carrycost.agents.items import Items
from carrycost.history import slices
from carrycost.history.history import open_history
from tests.support.agents import cursor, opencode
from tests.support.agents.story import SHELL, START
from tests.support.claude_log import prose

HOUR = 3_600_000
WRITERS = (opencode.OpenCodeLog, opencode.OpenCode2, opencode.OpenCode2Parts, cursor.CursorLog)
databases = pytest.mark.parametrize("writer", WRITERS, ids=lambda one: one.__name__)


def sessions(writer, folder, count=3):
    logs = [writer(f"s{n}", START + n * HOUR).user(f"task {n}") for n in range(count)]
    for number, log in enumerate(logs):
        path = log.step(1000, call=SHELL, result=f"result {number}").step(1100).save(folder)
    return logs, path


def rewrite(path, old, new):
    """Change text in place, as a client does without touching any time or count."""
    with closing(sqlite3.connect(path)) as database, database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            for _, column, *_ in database.execute(f"PRAGMA table_info({table})").fetchall():
                if column in ("data", "value"):
                    change = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                    database.execute(change, (old, new))


@databases
def test_only_the_session_that_changed_is_read_again(writer, home, monkeypatch):
    _, path = sessions(writer, home)
    carrycost.profile()
    seen, result = [], Items.result

    def watched(items, call, text, *more):
        seen.append(text)
        return result(items, call, text, *more)

    monkeypatch.setattr(Items, "result", watched)
    rewrite(path, "result 1", "result one")
    carrycost.profile()
    assert ["result one" in text for text in seen] == [True]


@databases
def test_any_changes_give_what_a_first_reading_gives(writer, home, monkeypatch):
    monkeypatch.setattr(slices, "_WORTH_CUTTING_BYTES", 0)
    chance, (logs, path) = Random(1), sessions(writer, home / "logs")
    for turn in range(12):
        match chance.randrange(4):
            case 0:
                chance.choice(logs).user().step(2000 + turn).save(home / "logs")
            case 1:
                logs.append(writer(f"n{turn}", START + chance.randrange(5 * HOUR)).user("task 0"))
                logs[-1].step(1000, call=SHELL, result="result 0").save(home / "logs")
            case 2:
                rewrite(path, f"result {chance.randrange(3)}", f"result 0 {prose(turn * 50)}")
            case _:
                rewrite(path, f'task {chance.randrange(3)}"', "damaged")
        assert carrycost.profile(path) == carrycost.profile(path, no_store=True)


def test_a_large_database_is_reckoned_in_parts_that_give_the_same(home, monkeypatch):
    _, path = sessions(opencode.OpenCodeLog, home, count=5)
    whole = carrycost.profile(path, no_store=True)
    monkeypatch.setattr(slices, "_WORTH_CUTTING_BYTES", 0)
    with open_history(path) as history:
        parts = slices.sliced(history.entries, lambda entries: None)
    assert [[one.id for one in part.log().sessions] for part in parts] == [
        [f"ses_s{number}"] for number in range(5)
    ]
    assert carrycost.profile(path) == whole
    assert carrycost.doctor(path).logs == {"opencode": 1}
