import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

import carrycost
from carrycost.agents import claude_code
from carrycost.agents.claude_code import transcript
from carrycost.digest import save
from carrycost.history.forget import store_status
from tests.support.agents.opencode import OpenCodeLog
from tests.support.agents.story import START
from tests.support.claude_log import ClaudeLog
from tests.support.reckoning import buckets
from tests.support.stored import files_under, grow, session, store_file, usual


def requests(*paths, **options):
    return carrycost.profile(paths, **options).totals.requests


def test_history_stays_when_the_agent_deletes_its_logs():
    session().save(usual())
    before = carrycost.profile()
    shutil.rmtree(Path.home() / ".claude")
    assert carrycost.profile() == before
    assert buckets(before.totals) == (2, 0, 2000, 1000, 40)


def test_explain_says_that_the_evidence_is_gone(cli):
    path = session().save(usual())
    cli("profile")
    path.unlink()
    shown = " ".join(cli("explain", "make test").stdout.split())
    assert "the evidence is gone: the log was deleted" in shown


def test_a_run_reads_only_the_files_that_changed(files_read):
    growing = session("s1")
    growing.save(usual()), session("s2").save(usual())
    assert (requests(), sorted(files_read)) == (4, ["s1", "s2"])
    files_read.clear()
    assert (requests(), files_read) == (4, [])
    grow(growing).save(usual())
    assert (requests(), files_read) == (5, ["s1"])


def test_a_rewrite_that_keeps_size_and_mtime_is_noticed():
    path = session().save("logs")
    assert carrycost.profile("logs").totals.output == 40
    edited = Path("edited")
    edited.write_text(path.read_text().replace('"output_tokens":20', '"output_tokens":30'))
    shutil.copystat(path, edited)
    edited.replace(path)
    assert carrycost.profile("logs").totals.output == 60


def test_a_new_side_file_has_its_log_read_again():
    log = session()
    log.save(usual())
    assert requests() == 2
    log.subagent("acompact-1").user().ask(write=50).save(usual())
    assert carrycost.profile() == carrycost.profile(no_store=True)
    assert requests() == 3


def test_a_moved_log_counts_once_and_is_stored_once():
    session().save(usual())
    requests()
    usual().rename(usual("renamed"))
    assert carrycost.profile() == carrycost.profile(no_store=True)
    assert (store_status().logs, store_status().deleted_logs) == (1, 0)


def test_a_copy_outside_the_usual_place_does_not_replace_the_history():
    path = session().save(usual())
    requests()
    Path("backup").mkdir()
    shutil.move(path, "backup")
    assert (requests("backup", usual()), requests("backup"), requests()) == (2, 2, 2)


@pytest.mark.parametrize("lines", [0, 1, 3])
def test_a_truncated_log_keeps_its_requests_and_counts_none_twice(lines):
    log = session(requests=3)
    path = log.save(usual())
    whole = carrycost.profile()
    path.write_text("".join(log.text().splitlines(keepends=True)[:lines]))
    assert carrycost.profile().totals == carrycost.profile().totals == whole.totals
    grow(log).save(usual())
    assert carrycost.profile() == carrycost.profile(no_store=True)
    assert store_status().logs == 1


def test_a_log_rewritten_with_another_session_keeps_both():
    path = session("s1").save(usual())
    requests()
    path.write_text(session("s2", 3, "2026-12-05T10:00:00Z").text())
    assert (requests(), requests(), requests(session="s1")) == (5, 5, 2)


def test_a_final_output_count_survives_being_cut_off():
    log = ClaudeLog().user().ask(id="m", write=100, output=1)
    short = log.text()
    path = log.ask(id="m", write=100, output=90).save(usual())
    requests()
    path.write_text(short)
    assert buckets(carrycost.profile().totals) == (1, 0, 100, 0, 90)


@pytest.mark.parametrize("moved", [False, True])
def test_a_key_that_changes_as_a_gateways_log_grows_is_not_counted_twice(moved):
    gateway = {"id": "same", "fields": {"requestId": None}}
    log = ClaudeLog().user().ask(write=100, **gateway)
    path = log.save(usual())
    requests()
    path.unlink()
    log.user().ask(read=100, write=50, **gateway).save(usual("moved" if moved else "shop"))
    assert (requests(), requests()) == (2, 2)


def test_a_deleted_session_still_owns_what_its_resumed_copy_repeats():
    first = session("s1")
    path = first.save(usual())
    grow(first.resumed("s2")).save(usual())
    requests()
    path.unlink()
    rows = carrycost.usage(by="session").rows
    assert {row.name: row.requests for row in rows} == {"s1": 2, "s2": 1}


def test_a_better_reader_reads_again_the_logs_that_exist(monkeypatch):
    session("s1", 3).save(usual())
    deleted = session("s2", 3).save(usual())
    requests()
    deleted.unlink()
    read = transcript.read

    def better(path, options):
        log = read(path, options)
        del log.sessions[0].requests[-1]  # it was no request after all
        return log

    monkeypatch.setattr(transcript, "read", better)
    assert requests() == 6
    monkeypatch.setattr(claude_code, "AGENT", claude_code.AGENT._replace(version=99))
    assert (requests(session="s1"), requests(session="s2")) == (2, 3)


def test_a_price_correction_applies_to_deleted_logs():
    path = ClaudeLog().user().ask(model="acme-1", uncached=1_000_000, output=1).save(usual())
    assert carrycost.profile().totals.cost is None
    path.unlink()
    for rate in (2, 3):
        Path("rates.toml").write_text(f"[models.acme-1]\nuncached_input = {rate}\noutput = 0\n")
        assert carrycost.profile(prices="rates.toml").totals.cost == rate


def test_explicit_paths_report_on_those_paths_only():
    session("s1", 1).save(usual("shop")), session("s2", 2).save(usual("shop-2"))
    session("s3", 4).save("elsewhere")
    assert (requests("elsewhere"), requests(), requests(usual("shop"))) == (4, 3, 1)


def test_outside_the_usual_places_only_what_exists_is_reported_and_kept():
    old = session("s1", 1).save("runs")
    requests("runs")
    old.unlink()
    session("s2", 2).save("runs")
    assert (requests("runs"), store_status().logs) == (2, 1)


def test_a_usual_place_given_as_a_path_keeps_its_history():
    path = session("s1").save(usual())
    requests(usual())
    path.unlink()
    assert (requests(usual()), requests()) == (2, 2)
    with pytest.raises(carrycost.NoLogsError):
        requests(agent="codex")


def test_history_behind_a_linked_folder_stays():
    path = session().save(Path("other-disk").absolute())
    usual().parent.mkdir(parents=True)
    usual().symlink_to(path.parent)
    requests()
    path.unlink()
    assert requests() == 2


@pytest.mark.parametrize("move", ["the home", "into dotfiles", "another config folder"])
def test_history_follows_the_agent_when_its_folder_moves(move, monkeypatch):
    deleted = [session("s1", 1).save(usual()), session("s2", 2).save(usual("other"))]
    session("s3", 4).save(usual())
    requests()
    for path in deleted:
        path.unlink()
    old, new = Path.home() / ".claude", Path("new", ".claude").absolute()
    new.parent.mkdir()
    old.rename(new)
    if move == "the home":
        for variable in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(variable, str(new.parent))
    elif move == "into dotfiles":
        old.symlink_to(new)
    else:
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(new))
    assert (requests(), requests(new), requests(new / "projects" / "shop")) == (7, 7, 5)
    assert store_status().logs == 3
    shutil.rmtree(new)
    assert requests() == 7


def test_saved_output_goes_after_its_days_though_nothing_new_is_saved():
    old, recent = (Path(save(data)) for data in (b"old", b"recent"))
    os.utime(old, (0, time.time() - 15 * 86400))
    session().save(usual())
    requests()
    assert (old.exists(), recent.exists()) == (False, True)


def test_no_store_leaves_no_trace_and_reads_no_history(cli, home):
    path = session("s1").save(usual())
    session("s2").save(usual())
    before = sorted(home.rglob("*"))
    for command in ("profile", "usage", "doctor"):
        assert cli(command, "--no-store").exit_code == 0
    assert sorted(home.rglob("*")) == before
    requests()
    path.unlink()
    stored = files_under(store_file().parent)
    assert requests(no_store=True) == 2
    assert files_under(store_file().parent) == stored


def test_the_store_can_be_switched_off_in_the_settings():
    session().save(usual())
    Path("carrycost.toml").write_text("[logs]\nstore = false\n")
    assert (requests(), store_file().parent.exists()) == (2, False)


def test_the_home_holds_no_text(cli):
    log = ClaudeLog().user("zebra question")
    log.tool("Bash", {"command": "echo 'a zebra is here'"}, "zebra result", write=100)
    log.ask("zebra answer", read=100, write=50).save(usual())
    cli("profile"), cli("explain", "user text"), cli("doctor")
    kept = b"".join(files_under(store_file().parent).values())
    assert b"claude-sonnet" in kept
    assert b"zebra" not in kept


def test_doctor_shows_the_stores_state(cli):
    path = session("s1").save(usual())
    session("s2", 1, "2026-12-03T10:00:00Z").save(usual())
    requests()
    path.unlink()
    state = json.loads(cli("doctor", "--json").stdout)["store"]
    assert (state["version"], state["logs"], state["deleted_logs"]) == (3, 2, 1)
    shown = " ".join(cli("doctor").stdout.split())
    assert "3 requests from 2 logs, 2026-12-01 to 2026-12-03" in shown
    assert "the only record of 1 log" in shown
    assert json.loads(cli("doctor", "--json", "--no-store").stdout)["store"] is None


def test_status_does_not_make_a_store(cli):
    assert "Store: none yet" in cli("store", "status").stdout
    assert not store_file().parent.exists()


def test_a_session_removed_from_an_open_database_stays_and_a_new_one_is_seen(home):
    path = OpenCodeLog("a").user().step(1000).step(2000).save(home)
    assert requests() == 2
    with closing(sqlite3.connect(path)) as agent:  # so the changes are only in its write-ahead log
        agent.executescript("DELETE FROM part; DELETE FROM message; DELETE FROM session")
        later = OpenCodeLog("b", START + 60_000).user().step(500)
        later.insert(agent)
        assert requests() == 3
        later.step(700).insert(agent)
        assert (requests(), requests(no_store=True)) == (4, 2)


def test_the_mapping_can_be_a_setting(cli):
    Path("map.toml").write_text('[request]\nid = "id"\n[usage]\nformat = "anthropic"\nobject = "u"')
    Path("own.jsonl").write_text('{"id": "a", "u": {"input_tokens": 7, "output_tokens": 1}}\n')
    assert cli("profile", "own.jsonl").exit_code == 2
    Path("carrycost.toml").write_text('[logs]\nmapping_file = "map.toml"\n')
    assert carrycost.profile("own.jsonl").totals.uncached_input == 7
    result = cli("profile", "own.jsonl", "--mapping", "missing.toml")
    assert (result.exit_code, "missing.toml" in result.stderr) == (2, True)
