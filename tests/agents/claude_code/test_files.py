"""Logs as they are really found on disk."""

import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

import carrycost
from carrycost.agents import claude_code, lines
from carrycost.agents.reader import ReadOptions
from tests.support.claude_log import ClaudeLog, prose
from tests.support.reckoning import rows


def session(name="s1"):
    log = (
        ClaudeLog(name)
        .user("日本語")
        .tool("Bash", {"command": "ls", "é": 1}, prose(400), write=1000)
    )
    return log.ask(read=1000, write=520)


def profile_bytes(data, name="log.jsonl"):
    Path(name).write_bytes(data)
    return carrycost.profile(name)


@pytest.mark.parametrize(
    "save",
    [
        lambda records: "\n".join(json.dumps(r, separators=(", ", ": ")) for r in records),
        lambda records: "\n".join(
            json.dumps(r, sort_keys=True, ensure_ascii=False) for r in records
        ),
        lambda records: "".join(json.dumps(r) + "\r\n" for r in records),
        lambda records: "\ufeff" + "\n\n".join(map(json.dumps, records)) + "\n\n",
    ],
    ids=["spaces", "key order", "CRLF", "BOM and empty lines"],
)
def test_another_spelling_gives_the_same_result(save):
    clean = profile_bytes(session().text().encode())
    assert profile_bytes(save(session().records).encode(), "other.jsonl") == clean


def test_a_torn_last_line_is_left_for_the_next_run():
    profile = profile_bytes(session().text().encode()[:-40])
    assert (profile.totals.requests, profile.warnings) == (1, [])


@pytest.mark.parametrize(
    "damage",
    [
        b'{"type":"assistant","mess',
        b"\x00\xff\x00",
        b"[1]",
        b'{"data":' * 50_000,
        b'{"type":"user","message":7}',
    ],
    ids=["cut", "binary", "no object", "nested", "wrong type"],
)
def test_a_broken_line_is_located_and_the_rest_is_read(damage):
    good = session().text().encode().splitlines()
    profile = profile_bytes(b"\n".join([*good[:2], damage, *good[2:]]))
    assert rows(profile)["Bash ls"].tokens == 500
    assert "log.jsonl:3" in profile.warnings[0]


def test_a_negative_count_is_refused_with_its_line():
    log = session()
    log.records[3]["message"]["usage"]["output_tokens"] = -5
    profile = profile_bytes(log.text().encode())
    assert profile.totals.requests == 1
    assert "log.jsonl:4" in profile.warnings[0]


@pytest.mark.parametrize("content", [7, ["text"], [{"text": 7}]])
def test_a_result_of_an_unknown_form_is_named_and_leaves_the_total_complete(content):
    log = ClaudeLog().user().tool("Read", {}, content, write=1000).ask(read=1000, write=500)
    checkup = carrycost.doctor(log.save("."))
    assert (checkup.totals.requests, checkup.totals.complete) == (2, True)
    assert [(skip.lines, skip.damaged) for skip in checkup.skipped] == [([3], False)]


def test_a_long_chain_of_prompts_is_freed_without_a_crash():
    path = ClaudeLog().user().ask(write=1000).save(".")
    with path.open("a") as file:
        file.write('{"type":"user","message":{"content":"a"}}\n' * 300_000)
    command = [sys.executable, "-m", "carrycost", "usage", path, "--no-store"]
    assert subprocess.run(command, capture_output=True).returncode == 0


def test_an_unknown_record_type_is_counted_and_keeps_the_thread_whole():
    log = session().add("from-the-future", message="text", data=[1]).user().ask(read=1520, write=15)
    profile = profile_bytes(log.text().encode())
    assert (rows(profile)["Bash ls"].amplified_tokens, profile.warnings) == (1000, [])
    (skipped,) = carrycost.doctor("log.jsonl").skipped
    assert (skipped.count, skipped.lines) == (1, [5])
    assert "from-the-future" in skipped.reason


@pytest.mark.parametrize("bad", [rb"\ud83d", rb"\udc00\\ud83d", b"\xff"])
def test_a_lone_surrogate_does_not_lose_the_lines_usage(bad):
    profile = profile_bytes(session().text().encode().replace(b'"ok"', b'"' + bad + b'"'))
    assert (profile.totals.requests, profile.warnings) == (2, [])


def test_a_line_past_the_limit_is_skipped(monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 2**20)
    log = session().user("x" * 3 * 2**20).ask(read=1520, write=15)
    profile = profile_bytes(log.text().encode())
    assert profile.totals.requests == 3
    assert "log.jsonl:5: longer than 1 MiB" in profile.warnings[0]


def test_memory_does_not_grow_with_the_text_in_a_file():
    log = ClaudeLog().user()
    for _ in range(200):
        log.tool("Bash", {"command": "ls"}, prose(25_000), write=1000)
    path = log.save(".")
    tracemalloc.start()
    claude_code.AGENT.read(path, ReadOptions())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 8


def test_both_default_homes_are_searched(home):
    session("a").save(home / ".claude/projects/p")
    session("b").save(home / ".config/claude/projects/p")
    assert carrycost.profile().sessions == 2


def test_every_listed_config_folder_is_searched_and_a_file_reached_twice_is_read_once(
    home, monkeypatch
):
    session("a").save(home / "one/projects/p")
    session("b").save(home / "two/projects/p")
    session("c").save(home / ".claude/projects/p")
    (home / "link").symlink_to(home / "one")
    (home / "one/projects/p/loop").symlink_to(home / "one/projects")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", f"{home}/one, {home}/two,{home}/link")
    assert carrycost.doctor().logs == {"claude-code": 3}


def test_a_log_is_recognised_by_its_content_under_any_name():
    assert profile_bytes(session().text().encode(), "export.txt").totals.requests == 2


def test_a_subagents_description_that_comes_later_is_noticed():
    log = ClaudeLog().subagent().user().ask(write=1000).save(".")
    assert [row.name for row in carrycost.usage(".", by="subagent").rows] == ["(unnamed)"]
    for text, name in (("", "(unnamed)"), ('{"agentType": "Explore"}', "Explore")):
        log.with_suffix(".meta.json").write_text(text)
        assert [row.name for row in carrycost.usage(".", by="subagent").rows] == [name]
