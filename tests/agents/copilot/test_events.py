import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

import carrycost
from carrycost.agents.copilot import AGENT
from carrycost.agents.reader import ReadOptions
from carrycost.model.session import Role
from tests.support.agents.copilot import CopilotLog, CopilotRows, CopilotSums, counts
from tests.support.agents.reading import profile, sizes
from tests.support.agents.story import MODEL, READ, SHELL, START, write
from tests.support.claude_log import prose, table
from tests.support.reckoning import buckets

per_request = pytest.mark.parametrize("writer", [CopilotLog, CopilotRows])


def requests(log, home):
    sessions = AGENT.read(log.save(home), ReadOptions()).sessions
    return [request for session in sessions for request in session.requests]


@per_request
def test_a_killed_and_resumed_session_is_billed_by_request_and_not_by_its_sums(writer):
    log = writer().user().step(1000).shutdown(1, 1000)
    log.event("session.resume").user().step(1100, read=1000)
    log.event("session.resume").user().step(1200, read=1100).shutdown(3, 3300, 2100)
    totals = profile(log).totals
    assert (buckets(totals), totals.complete) == ((3, 1200, 0, 2100, 60), True)


@per_request
def test_a_subagent_has_its_own_context_among_its_parents_events(writer, home):
    log = writer().user().step(1000, call=SHELL, result=table())
    log.agent = "a1"
    log.event("subagent.started", agentName="explore").user().step(500)
    log.agent = None
    log.step(3020)
    assert sizes(log)["bash cat orders.csv"] == (1, 2000, 2000)
    assert [(one.role, one.subagent) for one in requests(log, home)][2] == ("subagent", "explore")


@per_request
def test_a_call_without_an_answer_is_billed_and_sizes_nothing(writer):
    log = writer().user().step(1000, call=SHELL, result=table()).bill("lost", 700).step(3020)
    log.bill("last", 300).event("abort")
    assert buckets(profile(log.shutdown(4, 5020)).totals) == (4, 5020, 0, 0, 80)
    assert sizes(log)["bash cat orders.csv"] == (1, 2000, 2000)


@per_request
def test_a_fork_is_billed_only_for_its_own_requests(writer):
    log, fork = writer().user().step(1000), writer("s2", START + 10**6)
    fork.records += log.records[1:]
    totals = profile(log, fork.user().step(1100)).totals
    assert (buckets(totals), totals.complete) == ((2, 2100, 0, 0, 40), True)


def test_what_is_said_during_a_compaction_stays_after_it():
    log = CopilotLog().user().step(1000, call=SHELL, result=table())
    log.event("session.compaction_start").step(3020, call=READ, result=prose(400))
    used = {"model": MODEL, **counts(3100)}
    log.event("session.compaction_complete", summaryContent="So far.", compactionTokensUsed=used)
    log.step(1440).step(1460)
    assert buckets(profile(log).totals) == (5, 10_020, 0, 0, 100)
    found = sizes(log)
    assert found["bash cat orders.csv"] == (1, 2000, 4000)
    _, tokens, amplified = found["view notes.md"]
    assert amplified == 2 * tokens > 0


def test_a_compactions_attempts_are_billed_though_it_failed(home):
    used = {"model": MODEL, "requestCount": 3, **counts(3001, output=60)}
    log = CopilotLog().user().step(1000)
    log.event("session.compaction_complete", success=False, compactionTokensUsed=used).step(1020)
    _, *attempts, last = requests(log, home)
    assert [one.usage.prompt for one in attempts] == [1000, 1000, 1001]
    assert ({one.role for one in attempts}, last.parent) == ({Role.COMPACTION}, 0)


@pytest.mark.parametrize(
    ("writer", "mark"),
    [
        (CopilotLog, {"interactionType": "conversation-compaction"}),
        (CopilotRows, {"initiator": "compaction"}),
    ],
)
def test_a_compaction_that_is_recorded_twice_is_billed_once(writer, mark):
    log = writer().user().step(1000).bill("c", 1100, **mark)
    log.event("session.compaction_complete", compactionTokensUsed=counts(1100)).step(900)
    assert buckets(profile(log).totals) == (3, 3000, 0, 0, 60)


@pytest.mark.parametrize("end", ["compaction_complete", "shutdown", "resume"])
def test_a_compaction_without_usage_or_without_an_end_is_a_gap(end):
    log = CopilotLog().user().step(1000).event("session.compaction_start")
    totals = profile(log.event(f"session.{end}").event("session.resume").step(900)).totals
    assert (totals.requests, totals.requests_without_usage, totals.complete) == (2, 1, False)


def test_after_an_upgrade_a_request_has_a_record_and_a_row_and_is_billed_once():
    log = CopilotRows().user().step(1000).event("session.resume").user().bill("new", 1100)
    CopilotLog.bill(log, "new", 1100).event("assistant.message", apiCallId="new", content="ok")
    assert buckets(profile(log).totals) == (2, 2100, 0, 0, 40)


def test_an_answer_in_pieces_is_one_request():
    log = CopilotLog().user().step(1000).event("assistant.message", chunkIndex=1, content="more")
    totals = profile(log).totals
    assert (totals.requests, totals.complete) == (1, True)


def test_writes_that_last_an_hour_cost_more():
    log = CopilotLog().user().step(1000, cacheWriteTokens=1000, cacheTtlSeconds=3600)
    assert profile(log).totals.cost == Decimal("0.0063")  # 1,000 x $6 + 20 x $15


@pytest.mark.parametrize("second", [(2, 2300, 2100), (3, 3300, 2100)], ids=["per run", "so far"])
def test_sums_count_once_whether_or_not_they_accumulate(second):
    log = CopilotSums().user().step(1000).shutdown(1, 1000).event("session.resume")
    result = profile(log.user().step(1100).step(1200).shutdown(*second))
    assert (buckets(result.totals), result.totals.complete) == ((3, 1200, 0, 2100, 60), True)
    assert "only the sums" in result.warnings[0]


def test_a_sum_does_not_pay_the_rates_of_a_long_context():
    log = CopilotSums().user().step(0).step(0).shutdown(2, 300_000, model="claude-sonnet-4.5")
    assert profile(log).totals.cost == Decimal("0.9006")  # 300,000 x $3 + 40 x $15


def test_a_killed_run_without_sums_is_a_gap_and_not_free():
    log = CopilotSums().user().step(1000)
    assert profile(log).totals.cost is None
    totals = profile(log.event("session.resume").user().step(1100).shutdown(1, 1100)).totals
    assert (totals.requests, totals.requests_without_usage, totals.complete) == (1, 1, False)


@pytest.mark.parametrize("damage", ["no database", "DROP", "RENAME"])
def test_a_database_that_cannot_be_read_is_a_gap_and_not_free(home, damage):
    CopilotRows().user().step(1000).save(home)
    path = home / ".copilot" / "session-store.db"
    old = {"DROP": b"assistant_usage_events", "RENAME": b"input_tokens"}.get(damage)
    path.write_bytes(path.read_bytes().replace(old, b"x" * len(old)) if old else damage.encode())
    totals = carrycost.usage().totals
    assert (totals.cost, totals.complete) == (None, False)


def test_rule_files_and_skills_are_told_from_the_system_text():
    system = f"{prose(100)}\n<custom_instruction>\n{prose(300)}\n</custom_instruction>\nThe end."
    log = CopilotLog().event("system.message", content=system).user().step(1000)
    log.event("skill.invoked", name="deploy", content=prose(200)).step(1220)
    found = sizes(log)
    assert found["rule file"][1] > 2 * found["system text"][1] > 0
    assert found["skill deploy"] == (1, 200, 200)


def test_its_home_can_be_moved_and_a_sessions_own_files_are_no_logs(home, monkeypatch):
    path = CopilotLog().user().step(1000).save(home / "other")
    write(path.parent / "files" / "runs.jsonl", '{"input_tokens": 5}\n')
    monkeypatch.setenv("COPILOT_HOME", str(home / "other" / ".copilot"))
    totals = carrycost.usage().totals
    assert (totals.requests, totals.complete) == (1, True)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE assistant_usage_events SET output_tokens = 77",
        "DELETE FROM assistant_usage_events WHERE rowid = 2",
        "DELETE FROM assistant_usage_events",
    ],
)
def test_rows_that_come_or_change_without_their_log_are_noticed(home, change):
    database = CopilotRows().user().step(1000).step(2000, 900).save(home).parents[2]
    database /= "session-store.db"
    whole = database.read_bytes()
    with closing(sqlite3.connect(database)) as rows, rows:
        rows.execute(change)
    before = carrycost.usage().totals
    database.write_bytes(whole)
    assert before != carrycost.usage().totals == carrycost.usage(no_store=True).totals


def test_usage_stays_known_when_the_database_is_deleted(home):
    log = CopilotRows().user().step(1000).step(2000, 900).save(home)
    before = carrycost.usage().totals
    (log.parents[2] / "session-store.db").unlink()
    assert (before.requests, carrycost.usage().totals) == (2, before)


@pytest.mark.parametrize("has_sums", [False, True])
@pytest.mark.parametrize("read_again", [False, True])
@pytest.mark.parametrize("rows", ["rowid = 1", "rowid = 2", "rowid = 3", "1", None])
def test_usage_stays_as_it_was_when_rows_are_lost(home, monkeypatch, rows, read_again, has_sums):
    log = CopilotRows().user().step(1000).bill("failed", 1500).step(2000, 900).step(6000, 1900)
    if has_sums:
        log.shutdown(4, 10_500, 2800)
    database = log.save(home).parents[2] / "session-store.db"
    before = carrycost.profile()
    assert (before.totals.requests, before.totals.uncached_input) == (4, 7700)
    if rows:
        with closing(sqlite3.connect(database)) as db, db:
            db.execute(f"DELETE FROM assistant_usage_events WHERE {rows}")
    else:
        database.unlink()
    if read_again:  # as after an upgrade
        monkeypatch.setenv("CARRYCOST_LOGS_BULK_MIN_CHARS", "3000")
    after = carrycost.profile()
    assert after.totals == before.totals
    assert [(s.name, s.cost) for s in after.sources] == [(s.name, s.cost) for s in before.sources]
