import json
import shutil

import pytest

import carrycost
from carrycost.jobs.store import forget, store_status
from tests.support.claude_log import ClaudeLog
from tests.support.reckoning import buckets, rows
from tests.support.stored import files_under, grow, session, store_file, usual


@pytest.fixture
def deleted():
    """Two deleted logs: one request a day on December 1 to 3 in /shop, and four in /secret."""
    grow(grow(session("s1", 1).wait(days=1)).wait(days=1)).save(usual())
    session("s2", 4, "2026-11-01T10:00:00Z", cwd="/secret-plan").save(usual())
    ClaudeLog("no-request").user().save(usual("secret-plan"))
    carrycost.profile(by="project")
    shutil.rmtree(usual())


def test_a_forgotten_project_leaves_no_trace_in_the_home(deleted, cli):
    assert (
        cli("store", "forget", "--project", "secret").stdout
        == "Erased 4 requests from 1 log.\n  /secret-plan\n"
    )
    assert b"secret-plan" not in b"".join(files_under(store_file().parent).values())
    assert carrycost.profile().totals.requests == 3


@pytest.mark.parametrize(
    ("period", "left"),
    [
        ({"until": "2026-12-01"}, (2, 0, 2000, 3000, 40)),
        ({"since": "2026-12-02", "until": "2026-12-02"}, (2, 0, 2000, 2000, 40)),
        ({"since": "2026-12-02"}, (1, 0, 1000, 0, 20)),
    ],
)
def test_a_period_is_cut_out_of_a_session_and_the_rest_still_sums(deleted, period, left):
    forget(**period, timezone="UTC")
    profile = carrycost.profile(project="shop")
    assert buckets(profile.totals) == left
    assert sum(source.cost for source in profile.sources) == profile.totals.cost


def test_what_later_requests_still_carried_keeps_its_name():
    log = ClaudeLog().user().tool("Read", {"file_path": "/shop/old.py"}, "a " * 900, write=100)
    log.ask(read=100, write=500).wait(days=1).user().ask(read=600, write=30)
    path = log.save(usual())
    carrycost.profile()
    path.unlink()
    forget(until="2026-12-01", timezone="UTC")
    assert "Read old.py" in rows(carrycost.profile())


def test_a_dry_run_counts_and_changes_nothing(deleted, cli):
    before = files_under(store_file().parent)
    result = json.loads(cli("store", "forget", "--all", "--dry-run", "--json").stdout)
    assert (result["requests"], result["logs"]) == (7, 2)
    assert files_under(store_file().parent) == before
    forget(everything=True)
    assert store_status().logs == 0


def test_a_log_that_still_exists_is_named_and_read_again(cli):
    grow(session().wait(days=5)).save(usual())
    before = carrycost.profile()
    assert "Still on disk: 1 log" in cli("store", "forget", "--until", "2026-12-03").stdout
    assert carrycost.profile() == before


@pytest.mark.parametrize("flags", [[], ["--project", ""], ["--all", "--project", "shop"]])
def test_it_must_be_clear_what_to_forget(deleted, cli, flags):
    result = cli("store", "forget", *flags)
    assert (result.exit_code, store_status().requests) == (2, 7)
    assert "say what to forget" in result.stderr


def test_without_a_store_nothing_fits_and_none_is_made(cli):
    assert cli("store", "forget", "--all").stdout == "Nothing in the store fits.\n"
    assert not store_file().parent.exists()
