import json
import shutil
from pathlib import Path

import pytest

import carrycost
from carrycost.digest import save
from carrycost.history.forget import forget, store_status
from carrycost.history.store import hook_records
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
        cli("store", "forget", "--project", "secret-plan", "--yes").stdout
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
    assert "Still on disk: 1 log" in cli("store", "forget", "--until", "2026-12-03", "--yes").stdout
    assert carrycost.profile() == before


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--project", ""],
        ["--all", "--project", "shop"],
        ["--project", " "],
        ["--project", "", "--until", "today"],
        ["--session", "", "--agent", "claude-code"],
    ],
)
def test_it_must_be_clear_what_to_forget(deleted, cli, flags):
    result = cli("store", "forget", *flags)
    assert (result.exit_code, store_status().requests) == (2, 7)
    assert "say what to forget" in result.stderr


def test_without_a_store_nothing_fits_and_none_is_made(cli):
    assert cli("store", "forget", "--all").stdout == "Nothing in the store fits.\n"
    assert not store_file().parent.exists()


@pytest.mark.parametrize(
    ("project", "erased"),
    [
        ("api", ["/play/api", "/work/api"]),
        ("work/api/", ["/work/api"]),
        ("/work/api", ["/work/api", "/work/api/docs"]),
        ("work", []),
        ("ap", []),
    ],
)
def test_a_project_is_a_whole_name_or_a_folder(project, erased):
    projects = ["/work/api", "/work/rapid", "/work/api-v2", "/work/api/docs", "/play/api"]
    for number, cwd in enumerate(projects):
        session(f"s{number}", 1, cwd=cwd).save(usual())
    carrycost.profile()
    assert forget(project=project).projects == erased
    assert store_status().requests == 5 - len(erased)


def test_a_session_is_one_session():
    for name in ("s1", "s10", "s11", "t1"):
        session(name, 1).save(usual())
    carrycost.profile()
    with pytest.raises(carrycost.InputError, match="fits 3 sessions"):
        forget(session="s")
    assert (forget(session="s1").requests, forget(session="t").requests) == (1, 1)


@pytest.mark.parametrize(
    ("answer", "exit_code", "left"), [("y\n", 0, 3), ("n\n", 2, 7), ("", 2, 7)]
)
def test_it_shows_what_will_go_and_asks(deleted, cli, answer, exit_code, left):
    result = cli("store", "forget", "--project", "secret-plan", "--json", input=answer)
    assert result.stderr.startswith("Would erase 4 requests from 1 log.\n  /secret-plan\n")
    assert (result.exit_code, store_status().requests) == (exit_code, left)
    assert exit_code or json.loads(result.stdout)["requests"] == 4


@pytest.mark.parametrize("copy_is", ["deleted", "on disk", "not yet read"])
def test_a_resumed_copy_does_not_take_over_what_is_forgotten(copy_is):
    first = session("s1", 2)
    path, resumed = first.save(usual()), grow(first.resumed("s2"))
    copy = None if copy_is == "not yet read" else resumed.save(usual())
    carrycost.profile()
    path.unlink()
    copy.unlink() if copy_is == "deleted" else resumed.save(usual())
    assert forget(session="s1").requests == 2
    assert buckets(carrycost.profile().totals) == (1, 0, 1000, 2000, 20)
    assert b"msg_s1_" not in store_file().read_bytes()


def test_forgetting_a_resumed_session_leaves_the_one_that_it_repeats():
    first = session("s1", 2)
    first.save(usual()), grow(first.resumed("s2")).save(usual())
    carrycost.profile()
    shutil.rmtree(usual())
    assert (forget(session="s2").requests, carrycost.profile().totals.requests) == (1, 2)


def test_a_damaged_copy_goes_too_and_brings_nothing_back(deleted):
    store_file().write_bytes(bytes(100) + store_file().read_bytes()[100:])
    assert len(forget(project="secret-plan").damaged_copies) == 1
    assert b"secret-plan" not in b"".join(files_under(store_file().parent).values())
    assert carrycost.profile().totals.requests == 3


def test_saved_output_goes_with_everything_and_not_with_a_project(deleted):
    saved = Path(save(b"raw output"))
    assert (forget(project="shop").saved_outputs, saved.exists()) == (0, True)
    assert (forget(everything=True).saved_outputs, saved.exists()) == (1, False)


def test_lost_history_keeps_totals_a_lower_bound_until_everything_is_forgotten(deleted):
    session("s3", 1, cwd="/other").save(usual())
    store_file().write_bytes(store_file().read_bytes().replace(b"msg_s1_1", b"MSG_s1_1"))
    assert not carrycost.profile().totals.complete
    forget(project="secret-plan")
    assert b"secret-plan" not in b"".join(files_under(store_file().parent).values())
    totals = carrycost.profile().totals
    assert (totals.requests, totals.complete) == (1, False)
    forget(everything=True)
    assert carrycost.profile().totals.complete


def test_the_hooks_records_go_with_their_session(deleted):
    for name in ("s1", "s2", ""):
        fields = 1, "hook", False, f"cat {name}.csv", "Bash", "csv", 9000, 3000, 300, []
        hook_records.write(hook_records.Replaced(*fields, session=name))
    assert forget(project="secret-plan", write=False).hook_records == 1
    assert forget(project="secret-plan").hook_records == 1
    assert b"s2.csv" not in b"".join(files_under(store_file().parent).values())
    assert [record.session for record in hook_records.read(hook_records.Replaced)] == ["s1", ""]
    assert forget(everything=True).hook_records == 2
    assert list(hook_records.read(hook_records.Replaced)) == []


def test_old_records_of_the_hook_are_cleaned_though_there_was_no_store():
    records = store_file().parent / "hook" / "replaced.jsonl"
    records.parent.mkdir(parents=True)
    sample = Path(__file__).parents[1] / "formats" / "hook-v1" / "replaced.jsonl"
    record = json.loads(sample.read_text().splitlines()[0])
    record |= {"tool": "Bash", "source": "kubectl hunter get"}
    records.write_text(json.dumps(record, separators=(",", ":")) + "\n")
    session().save(usual())
    carrycost.profile()
    assert json.loads(records.read_text())["source"] == "kubectl get"


@pytest.mark.parametrize(("original", "copy"), [("aaaa", "bbbb"), ("bbbb", "aaaa")])
@pytest.mark.parametrize(("forgotten", "left"), [("original", 2), ("copy", 3)])
def test_a_copy_that_keeps_the_originals_start_is_told_by_its_end(original, copy, forgotten, left):
    log = session(original, 3)
    log.save(usual())
    grow(log, 2)
    lines = (json.dumps(record | {"sessionId": copy}) + "\n" for record in log.records)
    (usual() / f"{copy}.jsonl").write_text("".join(lines))
    carrycost.profile()
    shutil.rmtree(usual())
    forget(session={"original": original, "copy": copy}[forgotten])
    assert carrycost.profile().totals.requests == left


def test_a_name_in_its_exact_case_spares_the_others():
    for name in ("api", "API"):
        session(f"s-{name}", cwd=f"/w/{name}").save(usual(f"{name}-{name.islower()}"))
    carrycost.profile()
    assert forget(project="api", write=False).projects == ["/w/api"]
    assert forget(project="Api", write=False).projects == ["/w/API", "/w/api"]


def test_a_damaged_copy_is_named_when_only_it_can_hold_the_project(deleted):
    store_file().write_bytes(b"spoiled" * 1000)
    [warning] = forget(project="secret-plan").warnings
    assert "store-damaged-" in warning


def test_a_cache_that_cannot_be_deleted_is_an_error(deleted, cli, monkeypatch):
    carrycost.usage(by="project")
    monkeypatch.setattr(shutil, "rmtree", lambda *_, **__: None)
    result = cli("store", "forget", "--all", "--yes")
    assert result.exit_code == 2
    assert "cache cannot be deleted" in " ".join(result.stderr.split())
