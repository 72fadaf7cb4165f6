"""Bare `carrycost`: the bill, its groups, the saving on offer, and a quick repeat."""

import json

import pytest

import carrycost
from carrycost.advice.advise import advise
from carrycost.advice.first_screen import first_screen
from carrycost.advice.replay import batch
from carrycost.attribution.digests import trial
from carrycost.display.figures import money
from tests.advice.test_advise import early_table, everything, history, lean, pauses
from tests.support.cached_log import CachedLog
from tests.support.claude_log import ClaudeLog, prose


def test_it_fits_a_terminal_and_leads_to_apply(saved, cli):
    logs = saved(*history(everything), name=".claude/projects")

    result = cli()
    lines = (result.stderr + result.stdout).splitlines()

    assert len(lines) <= 24
    assert any(line.startswith("      $") for line in lines)
    assert max(map(len, lines)) <= 80
    assert f"would have saved {money(advise(logs).saving)}" in result.stdout
    assert "\nNext: carrycost apply  " in result.stdout
    assert f"safe settings ({money(advise(logs).safe_saving)})" in result.stdout


def test_reads_of_all_files_are_one_group_and_the_groups_sum_to_the_bill(saved):
    log = CachedLog(prefix=1000)
    for name in "abc":
        log.step(2000, "Read", {"file_path": f"/shop/{name}.py"})
    logs = saved(log.step(2000, arguments={"command": "cat d.py"}).steps(3))

    groups, profile = dict(first_screen(logs).groups), carrycost.profile(logs)
    reads = [one.cost for one in profile.sources if (one.signature or "").endswith(".py")]

    assert len(reads) == 4
    assert groups["files that it read"] == sum(reads)
    assert sum(groups.values()) == profile.totals.cost


def test_lean_history_is_told_so(saved, cli):
    printed = cli(saved(*history(lean))).stdout

    assert "Nothing is worth changing on the same model" in printed
    assert "apply" not in printed


def test_a_flag_of_profile_still_runs_profile(saved, cli):
    logs = saved(*history(lean))

    assert "sources" in json.loads(cli(logs, "--json").stdout)
    assert "added at" in cli(logs, "--top=3").stdout
    assert "added at" not in cli(logs, "--since", "2026-11-02").stdout


def test_history_without_prices_is_ranked_by_tokens(saved, cli):
    assert "Ranked by resent tokens" in cli(saved(CachedLog().step(model="homegrown"))).stdout


def test_warnings_are_one_line_with_a_figure_while_json_and_doctor_keep_them(saved, cli):
    log = ClaudeLog().user("go").ask([{"type": "text", "text": prose(10_000)}], write=9, output=1)
    logs = saved(log, CachedLog("other").step(model="homegrown"))

    [line] = cli(logs).stderr.splitlines()
    guess = float(line.partition("about $")[2].partition(",")[0])
    warnings = json.loads(cli("profile", logs, "--json").stdout)["warnings"]

    assert guess == pytest.approx(10_000 * 15e-6, rel=0.4)
    assert "1 request to homegrown (no price)" in line
    assert len(warnings) == 3
    assert all(warning in cli("doctor", logs).stderr for warning in warnings[:2])


def test_repeat_replays_nothing_and_a_new_day_only_its_own_batch(saved, monkeypatch):
    monkeypatch.setattr("carrycost.history.batches._BATCH_BYTES", 1)
    replayed, recording = set(), batch.Recording

    def watched(bill):
        replayed.add(bill.session.id)
        return recording(bill)

    monkeypatch.setattr(batch, "Recording", watched)
    logs = saved(*history(pauses))
    first = advise(logs, workers=1)
    replayed.clear()

    assert advise(logs, workers=1) == first
    assert not replayed

    saved(*history(pauses, [16]))
    later = advise(logs, workers=1)

    assert replayed == {"s16"}
    assert later == advise(logs, workers=1, no_store=True)


def test_stored_replay_is_redone_when_another_session_warmed_its_prefix(saved, monkeypatch):
    monkeypatch.setattr("carrycost.history.batches._BATCH_BYTES", 1)
    logs = saved(CachedLog("late", "2026-11-01T09:30:00Z").with_tools(["Bash"]).steps(3))
    carrycost.whatif(logs, ttl="1h", workers=1)
    saved(CachedLog("early", "2026-11-01T09:00:00Z").with_tools(["Bash"]).steps(3))

    stored, fresh = (carrycost.whatif(logs, ttl="1h", no_store=off) for off in (False, True))

    assert stored == fresh


def test_repeat_does_not_try_the_digest_again(saved, monkeypatch):
    logs = saved(*history(early_table))
    first = carrycost.whatif(logs, digest="bulk", workers=1).saving
    monkeypatch.setattr(trial, "_measured", None)

    assert carrycost.whatif(logs, digest="bulk", workers=1).saving == first > 0
