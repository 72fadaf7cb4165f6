"""Text is loaded again with as little reading as can be, and is never kept."""

import sqlite3
from contextlib import closing

import pytest

import carrycost
from carrycost.agents import database
from carrycost.agents.reader import ReadOptions
from carrycost.attribution.digests import trial
from carrycost.attribution.texts import load_texts
from carrycost.history.history import open_history
from carrycost.history.kept import CacheKey
from carrycost.model.session import Kind
from tests.support.agents.cursor import CursorLog
from tests.support.agents.opencode import OpenCode2, OpenCodeLog
from tests.support.agents.story import SHELL
from tests.support.claude_log import ClaudeLog, table


def prompts(agent, path, **more):
    found = load_texts(agent, str(path), lambda item: item.kind is Kind.USER, ReadOptions(), **more)
    return [one.text for one in found]


@pytest.mark.parametrize(
    ("agent", "writer", "wanted"),
    [
        ("opencode", OpenCodeLog, "ses_b"),
        ("opencode", OpenCode2, "ses_b"),
        ("cursor", CursorLog, "b"),
    ],
)
def test_only_the_named_sessions_of_a_database_are_read(home, agent, writer, wanted):
    for name in "abc":
        path = writer(name).user(f"I am {name}").step(1000, call=SHELL, result="ok").save(home)
    assert prompts(agent, path) == ["I am a", "I am b", "I am c"]
    assert prompts(agent, path, sessions=[wanted]) == ["I am b"]


def test_reading_ends_once_all_is_found(home):
    path = ClaudeLog().user("one").ask(write=9).user("two").ask(write=9).save(home)
    assert prompts("claude-code", path) == ["one", "two"]
    assert prompts("claude-code", path, is_complete=lambda: True) == ["one"]


def test_a_repeat_makes_no_digest_again_and_keeps_no_command(home, monkeypatch):
    command = {"command": "python customers_in_vienna.py"}
    log = ClaudeLog().user().tool("Bash", command, table() * 3, write=900).ask(write=6000)
    path = log.save(home / "logs")
    (first,) = carrycost.profile(path, digests=True).digests
    assert first.saving > 0
    assert "customers_in_vienna" in first.command
    with monkeypatch.context() as patch:
        patch.delattr(trial, "_measured")
        assert carrycost.profile(path, digests=True).digests == [first]
    (kept,) = home.rglob("cache/digests/*")
    assert b"customers_in_vienna" not in kept.read_bytes()
    (home / "carrycost.toml").write_text("[digest]\nlatest = 1\n")
    assert carrycost.profile(path, digests=True).digests[0].saving > first.saving


def test_each_occurrence_gets_its_own_text_when_many_logs_are_read_in_parallel(home):
    for number in range(70):  # the later the session, the longer and costlier its result
        log = ClaudeLog(f"s{number}").user()
        log.tool("Bash", {"command": "make"}, f"result {number} " + "x " * 10 * number, write=500)
        log.ask(read=500, write=40 + 5 * number).save(home / "logs")
    found = carrycost.explain("Bash make", home / "logs", workers=2).occurrences
    assert [(one.session, one.excerpt.split()[1]) for one in found] == [
        (f"s{number}", str(number)) for number in reversed(range(70))
    ]


def test_what_was_worked_out_while_a_database_was_locked_is_not_kept(home, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0)
    log = OpenCodeLog().user().step(1000, call=SHELL, result=table() * 3).step(6000).step(6100)
    path = log.save(home)

    def answers(**options):
        (source,) = carrycost.profile(path, bulk=True, **options).sources
        with open_history(path, **options) as history:
            key = CacheKey("prompts", reads_text=True)
            texts = list(history.map(count_prompts, cache=key))
        saving = carrycost.profile(path, digests=True, **options).digests
        return saving, carrycost.whatif(path, digest=[source.id], **options), texts

    with closing(sqlite3.connect(path)) as live:
        live.execute("PRAGMA journal_mode = DELETE")
        carrycost.profile(path)
        live.execute("BEGIN EXCLUSIVE")
        while_locked = answers()
    assert answers() == answers(no_store=True)
    assert all(one != other for one, other in zip(while_locked, answers(), strict=True))


def test_a_result_from_text_is_worked_out_again_once_its_log_is_deleted(home):
    path = OpenCodeLog().user().step(1000).save(home)

    def counted():
        with open_history() as history:
            return list(history.map(count_prompts, cache=CacheKey("prompts", reads_text=True)))

    assert counted() == [1]
    path.unlink()
    assert counted() == [0]


def count_prompts(bills):
    def is_prompt(item):
        return item.kind is Kind.USER

    found = (load_texts(one.session.agent, one.paths[0], is_prompt, ReadOptions()) for one in bills)
    return sum(len(texts or ()) for texts in found)
