import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import carrycost
from carrycost.attribution.usage import usage_of
from carrycost.history.forget import store_status
from carrycost.history.history import open_history
from carrycost.history.store import database
from carrycost.history.sync import StoreSync
from tests.support.faults import at_each_step, fill_the_disk, in_child, kill
from tests.support.pages import FORMATS
from tests.support.stored import files_under, grow, session, store_file, usual

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")


@pytest.fixture
def history():
    """A store that is the only record of 2 requests, and holds 3 more of a log that exists."""
    deleted, live = session("deleted").save(usual()), session("live", 3)
    live.save(usual())
    carrycost.profile()
    deleted.unlink()
    return live


def requests():
    return carrycost.profile().totals.requests


def is_sound():
    with closing(sqlite3.connect(store_file())) as db:
        intact = db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return intact and not store_status().set_aside


def report():
    profile = carrycost.profile(workers=1)
    return profile.totals.requests, profile.warnings


@posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("first_run", [True, False])
def test_a_kill_before_any_statement_changes_no_total(history, first_run):
    session("live", 1).save(usual())  # cut short: the run must replace a row and retire another
    session("new", 150).save(usual())
    before = store_file().read_bytes()

    def reset():
        shutil.rmtree(store_file().parent)
        if not first_run:
            store_file().parent.mkdir()
            store_file().write_bytes(before)

    after = [(requests(), is_sound()) for _ in at_each_step(kill, report, reset)]
    assert len(after) > 10
    assert set(after) == {(151 if first_run else 155, True)}


@posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("room", [0, 10_000, 70_000])
def test_a_full_disk_changes_no_total(history, room):
    grow(history, 400).save(usual())
    reported, warnings = in_child(lambda: fill_the_disk(room) or report())
    assert reported == 405
    assert "store.sqlite was not updated" in warnings[0]
    assert (requests(), is_sound()) == (405, True)


def test_a_read_only_store_is_read_and_not_changed(history, monkeypatch):
    connect, before = sqlite3.connect, store_file().read_bytes()
    monkeypatch.setattr(  # permissions do not bind root, and SQLite falls back to this mode
        sqlite3,
        "connect",
        lambda path, *more, **options: connect(f"file:{path}?mode=ro", *more, uri=True, **options),
    )
    grow(history).save(usual())
    profile = carrycost.profile()
    assert (profile.totals.requests, store_file().read_bytes()) == (6, before)
    assert "was not updated (attempt to write a readonly database)" in profile.warnings[0]


def test_a_home_that_cannot_be_made_only_warns(cli):
    session().save(usual())
    store_file().parent.write_text("a file in the way")
    result = cli("profile", "--json")
    assert (result.exit_code, json.loads(result.stdout)["totals"]["requests"]) == (0, 2)
    assert "was not updated" in result.stderr


def test_runs_at_once_agree_and_store_each_log_once():
    for number in range(30):
        session(f"s{number}").save(usual())
    carrycost.profile(session("rates").save("elsewhere"))
    store_file().unlink()
    command = [sys.executable, "-m", "carrycost", "profile", "--json"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    (report,) = {run.communicate()[0] for run in runs}
    assert (json.loads(report)["totals"]["requests"], json.loads(report)["warnings"]) == (60, [])
    assert (store_status().logs, is_sound()) == (30, True)


def test_a_run_goes_on_when_another_replaces_a_log_under_it(history):
    with open_history() as slow:
        grow(history).save(usual())
        assert requests() == 6
        assert usage_of(slow, "day").totals.requests == 6


def test_a_slow_run_does_not_overwrite_what_a_later_one_stored(history, monkeypatch, files_read):
    finish = StoreSync.finish

    def overtaken(stock):
        monkeypatch.setattr(StoreSync, "finish", finish)
        grow(history).save(usual())
        assert requests() == 7
        return finish(stock)

    grow(history).save(usual())
    monkeypatch.setattr(StoreSync, "finish", overtaken)
    assert requests() == 6
    files_read.clear()
    assert (requests(), files_read, store_status().logs) == (7, [], 2)


def test_a_store_that_stays_locked_is_an_error_and_not_a_smaller_total(history, cli, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0.01)
    with closing(sqlite3.connect(store_file())) as other:
        other.execute("BEGIN EXCLUSIVE")
        result = cli("profile")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "cannot read the store (database is locked); --no-store" in result.stderr


def changed_checksum(data):
    """Spoil the deleted log's row, and leave its body sound."""
    with closing(sqlite3.connect(store_file())) as db, db:
        db.execute("UPDATE logs SET checksum = 0 WHERE path LIKE '%deleted.jsonl'")
    return store_file().read_bytes()


def changed_byte(text):
    def harm(data):
        assert text in data
        return data.replace(text, text.upper())

    return harm


@pytest.mark.parametrize(
    ("harm", "requests_after"),
    [
        (lambda data: b"not a database" * 100, 3),
        (lambda data: data[:9000], 3),
        (lambda data: b"", 3),
        (lambda data: data[:1], 3),
        (lambda data: bytes(8192) + data[8192:], 5),
        (changed_checksum, 5),
        (changed_byte(b"msg_live_1"), 5),
        (changed_byte(b"toolu_live_1"), 5),  # only in the packed log, which is loaded late
        (changed_byte(b"msg_deleted_1"), 3),
        (changed_byte(b"projects"), 3),  # no row seems to be under the folder any more
    ],
)
def test_a_damaged_store_is_set_aside_and_its_intact_logs_kept(history, harm, requests_after):
    store_file().write_bytes(damaged := harm(store_file().read_bytes()))
    report = carrycost.usage()
    (aside,) = store_status().set_aside
    assert (report.totals.requests, Path(aside).read_bytes()) == (requests_after, damaged)
    assert f"is set aside as {aside}" in report.warnings[0]
    later, warnings = carrycost.profile().totals.requests, carrycost.profile().warnings
    assert (later, len(warnings)) == (requests_after, requests_after < 5)
    assert all(warning.startswith(f"{aside}: damage to the store") for warning in warnings)
    assert report.totals.complete == (requests_after == 5)
    os.unlink(aside)
    assert (requests(), carrycost.profile().warnings) == (requests_after, [])


def test_runs_at_once_on_a_damaged_store_all_report_what_was_rescued(history):
    store_file().write_bytes(changed_byte(b"msg_live_1")(store_file().read_bytes()))
    command = [sys.executable, "-m", "carrycost", "usage", "--json"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    assert [json.loads(run.communicate()[0])["totals"]["requests"] for run in runs] == [5] * 4
    assert (len(store_status().set_aside), store_status().logs) == (1, 2)


def test_a_lost_store_is_named_even_when_no_log_is_left(history, cli):
    shutil.rmtree(usual())
    store_file().write_bytes(b"")
    assert "damage to the store has cost the history of" in cli("profile").stderr


@pytest.mark.parametrize("command", ["profile", "doctor", "store status", "store forget --all"])
def test_a_store_from_a_newer_version_is_refused_untouched(history, cli, command):
    with closing(sqlite3.connect(store_file())) as db:
        db.executescript("DROP TABLE bodies; PRAGMA user_version = 99")
    before = files_under(store_file().parent)
    result = cli(*command.split())
    assert (result.exit_code, files_under(store_file().parent)) == (2, before)
    assert "a newer carrycost wrote this store (format 99" in result.stderr
    assert cli("profile", "--no-store").exit_code == 0


@pytest.mark.parametrize(
    ("name", "count", "cost"),
    [
        ("store-v1.sqlite", 2, "0.0084"),
        ("store-v1-arguments.sqlite", 6, "0.02625"),
        ("store-v2.sqlite", 6, "0.02625"),
        ("store-v3.sqlite", 6, "0.02625"),
    ],
)
def test_every_format_keeps_opening(name, count, cost):
    store_file().parent.mkdir()
    shutil.copy(FORMATS / name, store_file())
    totals = carrycost.profile().totals
    assert (totals.requests, totals.cache_write, str(totals.cost)) == (count, 1000 * count, cost)
    assert (store_status().version, is_sound()) == (3, True)


def test_a_rescue_that_the_first_release_left_unfinished_is_done_and_cleaned():
    store_file().parent.mkdir()
    shutil.copy(FORMATS / "store-v1.sqlite", store_file())
    aside = store_file().with_name("store-damaged-20261201-100000-abcd.sqlite")
    shutil.copy(FORMATS / "store-v1-arguments.sqlite", aside)
    assert b"hunter" in aside.read_bytes()
    profile = carrycost.profile()
    assert (profile.totals.requests, aside.exists()) == (8, False)
    assert "make test" in {source.signature for source in profile.sources}
    assert b"hunter" not in b"".join(files_under(store_file().parent).values())
