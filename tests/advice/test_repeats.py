"""After any change to the logs, a repeat gives what a first run gives, and redoes little."""

import subprocess
import sys
from pathlib import Path

import pytest

import carrycost
from carrycost.advice.first_screen import first_screen
from carrycost.advice.replay import batch, table
from carrycost.history import batches, cache, kept
from tests.advice.test_advise import QUERY, SERVER, early_table, noisy_hook, pauses
from tests.support.cached_log import CachedLog
from tests.support.changes import session, wasteful
from tests.support.claude_log import prose
from tests.support.claude_log import table as rows
from tests.support.stored import files_under, store_file


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    """Make a few logs into several batches of several pieces, most of which are kept merged."""
    monkeypatch.setattr(batches, "_BATCH_BYTES", 12_000)
    monkeypatch.setattr(kept, "_LATEST", 1)
    monkeypatch.setenv("CARRYCOST_LOGS_WORKERS", "1")
    monkeypatch.setenv("PATH", "")  # `apply` finds no client to check its changes with


@pytest.fixture
def replayed(monkeypatch):
    """Each replay's session and the names of its levers."""
    seen, replay = [], batch.Replay

    def watched(recording, effects, *rest):
        seen.append((recording.session.id, {effect.name for effect in effects}))
        return replay(recording, effects, *rest)

    monkeypatch.setattr(batch, "Replay", watched)
    return seen


def on(day, name="", time="09:00", month=11):
    return CachedLog(name or f"s{day}", f"2026-{month}-{day:02}T{time}:00Z")


@pytest.fixture
def logs(saved):
    """Six weeks, so that the last month begins inside the first November session's pauses."""
    found = {day: on(day).step(rows(400), arguments=QUERY).steps(6) for day in range(3, 13)}
    for log in found.values():
        log.wait(minutes=20).steps(2)
    found[0], found[1] = early_table(on(20, "old", month=10)), pauses(on(1))
    found[31] = on(1, "last", "10:00", month=12).steps(3)
    saved(*found.values())
    return found


def answers(folder, **options):
    carrycost.report(folder, output="page.html", **options)
    return (
        first_screen(folder, **options),
        carrycost.advise(folder, **options),
        carrycost.whatif(folder, ttl="auto", digest="bulk", **options),
        carrycost.apply(folder, only=["ttl"], write=False, **options),
        carrycost.diff(folder, split="2026-11-07", **options),
        Path("page.html").read_text(),
    )


CHANGES = {
    "the last session grows, which moves the month": lambda logs: [logs[31].wait(hours=1).step()],
    "an old session grows": lambda logs: [logs[4].steps(2)],
    "a session on a new day": lambda logs: [pauses(on(6, "new", month=12))],
    "a new prefix": lambda logs: [on(12, "new").with_tools(["Bash", *SERVER]).steps(5)],
    "a request that warms another's prefix": lambda logs: [logs[3].wait(days=6, hours=23).step()],
    "the first return to a prefix": lambda logs: [pauses(on(2, "new", month=10))],
    "a first request that reads": lambda logs: [on(12, "new", "20:00").step(read=4000).steps(2)],
    "a new result to digest": lambda logs: [logs[31].step(rows(700), arguments=QUERY).steps(2)],
    "a new candidate": lambda logs: [noisy_hook(on(12, "new"))],
    "a bill that raises the floor": lambda logs: [on(12, "new").steps(90, 2000)],
    "a resumed session": lambda logs: [logs[6].resumed("copy").user().ask(read=9000, write=500)],
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_repeat_equals_a_run_without_the_store(saved, logs, change):
    before = answers(folder := saved())

    saved(*CHANGES[change](logs))

    assert before != answers(folder) == answers(folder, no_store=True)


def test_totals_stay_right_while_commands_and_periods_alternate(saved, logs, monkeypatch):
    monkeypatch.setattr(table, "_SPARE_COLUMNS", 2)
    monkeypatch.setattr(table, "_VIEWS", 2)
    questions = [
        first_screen,
        carrycost.advise,
        lambda folder, **options: carrycost.whatif(folder, compact_at=15_000, **options),
        lambda folder, **options: carrycost.advise(folder, since="2026-11-01T10:00Z", **options),
        lambda folder, **options: carrycost.advise(folder, since="2026-11-01T11:00Z", **options),
        lambda folder, **options: carrycost.advise(folder, until="2026-11-08", **options),
    ]
    for turn, change in enumerate([*CHANGES.values()]):
        folder = saved(*change(logs))
        for ask in (questions[turn % 6], questions[turn * 5 % 6 - 1]):
            assert ask(folder) == ask(folder, no_store=True)


def test_a_deleted_log_is_no_longer_digested(saved, logs):
    folder = saved(*logs.values(), name=".claude/projects")
    carrycost.whatif(digest="bulk")
    next(folder.rglob("old.jsonl")).unlink()
    repeat = carrycost.whatif(digest="bulk")
    cache.clear()

    assert repeat == carrycost.whatif(digest="bulk")
    assert "1 have no text at hand" in repeat.changes[0]


def test_verify_follows_later_sessions(home):
    carrycost.apply(folder := wasteful(home / "logs"))
    for days in (1, 2):
        session(f"new{days}", days=days, hour=True, tools=["Bash"]).save(folder)
        checks = carrycost.verify(folder).changes

        assert checks == carrycost.verify(folder, no_store=True).changes
        assert {one.sessions for one in checks} == {days}


def test_the_commands_share_their_replays(saved, logs, replayed):
    carrycost.advise(folder := saved())
    replayed.clear()

    first_screen(folder), carrycost.report(folder, output="page.html")
    carrycost.whatif(folder)

    assert not replayed


def test_a_new_candidate_is_the_only_one_that_old_sessions_are_replayed_under(
    saved, logs, replayed
):
    carrycost.advise(saved())
    replayed.clear()

    carrycost.advise(saved(on(1, "new", "12:00", month=12).step(model="claude-opus-4-6").steps(2)))

    assert "new" in dict(replayed)
    assert all(
        "successor_model" in levers
        for name, levers in replayed
        if name[1:].isdigit() and name != "s1"
    )


def test_a_new_server_has_no_old_log_loaded(saved, logs, monkeypatch):
    def ask(folder, **options):
        return carrycost.whatif(folder, drop_tools=True, ttl="1h", **options)

    ask(saved(on(13, "first").with_tools(["Bash", *SERVER]).steps(3)))
    loaded, recording = set(), batch.Recording
    monkeypatch.setattr(batch, "Recording", lambda b: loaded.add(b.session.id) or recording(b))

    repeat = ask(saved(on(2, "new", month=12).with_tools(["Bash", "mcp__jira__find"]).steps(3)))

    assert "new" in loaded <= {"new", "last"}
    assert repeat == ask(saved(), no_store=True)
    assert "and 10 more" in repeat.changes[0]  # 12 tools of one server, and the new one


def test_a_skill_that_only_some_logs_offer_is_replayed_for_those(saved):
    def offering(name, day, skills):
        lines = "\n".join(f"- {skill}: {prose(300)}" for skill in skills)
        listing = {"type": "skill_listing", "content": lines}
        return on(day, name).add("attachment", attachment=listing).steps(30)

    def saving(names, **options):
        return carrycost.whatif(saved(), unused_skills=names, **options).saving

    saved(offering("a", 1, ["pdf"]), offering("b", 2, ["pdf", "sql"]))
    savings = [
        (saving(names), saving(names, no_store=True))
        for names in (["pdf"], ["pdf", "sql"], ["sql"])
    ]

    assert all(kept == fresh > 0 for kept, fresh in savings)
    assert len({kept for kept, _ in savings}) == 3


def test_a_new_result_to_digest_leaves_the_other_logs_replays(saved, logs, replayed):
    carrycost.whatif(saved(), digest="bulk")
    replayed.clear()

    carrycost.whatif(saved(logs[31].step(rows(700), arguments=QUERY).step()), digest="bulk")

    assert set(dict(replayed)) == {"last"}


def test_an_interrupted_run_keeps_the_passes_that_it_finished(saved, logs, replayed, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr("carrycost.advice.search._best", interrupt)
        with pytest.raises(KeyboardInterrupt):
            carrycost.advise(saved())
    replayed.clear()

    repeat = carrycost.advise(saved())

    assert all(levers for name, levers in replayed if name != "s1")  # the month cuts through s1
    assert repeat == carrycost.advise(saved(), no_store=True)


def test_a_period_that_moves_replays_only_the_log_at_its_edge(saved, logs, replayed):
    carrycost.advise(saved(), since="2026-11-01T10:00Z")
    replayed.clear()

    carrycost.advise(saved(), since="2026-11-01T10:30Z")

    assert set(dict(replayed)) == {"s1"}


def test_a_repeat_does_not_load_the_prices_of_a_successor(saved, logs):
    carrycost.advise(folder := saved())
    script = f"import carrycost as c, sys; c.advise({str(folder)!r}); print(*sys.modules)"

    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout

    assert "carrycost.advice.search" in loaded
    assert "genai_prices" not in loaded


def test_nothing_kept_holds_a_logs_text(saved, cli):
    secret = {"command": "psql --csv -c 'select hunter2 from orders'"}
    result = rows(900).replace("\n", ",hunter2\n")
    logs = [on(day).step(result, arguments=secret).user("hunter2").steps(40) for day in (1, 6, 9)]

    advice = answers(folder := saved(*logs))[1]
    (source,) = carrycost.profile(folder, bulk=True).sources
    for command in (f"explain {source.id}", "verify", "tasks report", "limits", "tools audit"):
        assert cli(*command.split(), folder).exit_code in (0, 1)
    stored = files_under(store_file().parent / "cache")

    assert "digest" in {one.lever for one in advice.recommendations}
    assert {"replays", "digests", "summaries"} <= {path.parent.name for path in stored}
    assert not any(b"hunter2" in data for data in stored.values())


def test_the_kept_replays_do_not_grow_with_the_questions_or_the_runs(saved, logs, monkeypatch):
    monkeypatch.setattr(table, "_SPARE_COLUMNS", 3)
    sizes = []
    for turn in range(12):
        carrycost.whatif(saved(logs[31].step()), compact_at=11_000 + 500 * turn)
        sizes.append(sum(map(len, files_under(store_file().parent / "cache/replays").values())))

    assert sizes[-1] < 1.2 * sizes[2]
