"""Text is loaded again with as little reading as can be, and is never kept."""

import pytest

import carrycost
from carrycost.agents.reader import ReadOptions
from carrycost.attribution.digests import trial
from carrycost.attribution.texts import load_texts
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
        patch.delattr(trial, "try_digests")
        assert carrycost.profile(path, digests=True).digests == [first]
    (kept,) = home.rglob("cache/savings/*")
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
