"""With the policy unchanged, the replay arrives at the bill without being shown it."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from carrycost.advice.levers.compact_at import CompactAt
from carrycost.advice.levers.compact_before_pause import CompactBeforePause
from carrycost.advice.levers.drop_repeats import DropRepeats
from carrycost.advice.levers.policy import BudgetPolicy
from carrycost.advice.levers.steady_prefix import SteadyPrefix
from carrycost.advice.levers.ttl import CacheTtl
from carrycost.advice.replay.batch import narrowed
from carrycost.advice.replay.effect import Case
from carrycost.advice.replay.loop import Replay
from carrycost.advice.replay.recording import Recording
from carrycost.advice.replay.shared_prefix import tally_prefixes
from carrycost.advice.whatif import whatif
from carrycost.attribution.misses.report import misses
from carrycost.budget.cache.simulation import PrefixCache
from carrycost.budget.policy import Policy
from carrycost.history.history import open_history
from carrycost.model.usage import HOUR
from tests.support.cached_log import CachedLog
from tests.support.claude_log import ClaudeLog, prose

STEPS = st.lists(st.tuples(st.sampled_from([0, 0, 2, 20, 90]), st.integers(1, 6000)), min_size=1)
LEVERS = ((), (CacheTtl("1h"), CompactAt(60_000)), (BudgetPolicy(Policy.preset("support")),))


def played(steps, hour=False):
    log = CachedLog(hour=hour)
    for minutes, tokens in steps:
        log.wait(minutes=minutes).step(tokens)
    return log


def modelled(bills):
    uses = tally_prefixes(bills).uses()
    return [
        Replay(Recording(bill), levers, Case.EXPECTED, uses).run().modelled
        for bill in bills
        for levers in LEVERS
    ]


def move_reads_to_writes(bill):
    """Make nearly every later request a miss, at the TTL that it had."""
    billed = set()
    for index, request in enumerate(bill.session.requests):
        usage = request.usage
        if request.parent in billed and usage and usage.cache_write and usage.cache_read:
            written = usage.cache_write + usage.cache_read - 1
            hour = written if 2 * usage.cache_write_1h > usage.cache_write else 0
            moved = {"cache_read": 1, "cache_write": written, "cache_write_1h": hour}
            request.usage, request.miss = structs.replace(usage, **moved), "tools_changed"
        if usage or request.parent in billed:
            billed.add(index)


def assert_blind_to_the_split(logs):
    with open_history(logs, workers=1) as history:
        bills = list(history.bills())
    before, cost = modelled(bills), sum(c.cost or 0 for bill in bills for c in bill.charges())
    for bill in bills:
        move_reads_to_writes(bill)

    assert sum(c.cost or 0 for bill in bills for c in bill.charges()) > 1.5 * cost
    assert modelled(bills) == before


def test_replay_never_sees_the_split_into_read_and_written(saved):
    log = played([(0, 5000)] * 20 + [(20, 900), (0, 3000)])
    log.prompt -= 2900  # a prompt that hardly grows, which sizing would judge by its read

    assert_blind_to_the_split(saved(log.steps(3)))


def test_replay_never_sees_the_split_of_real_logs(real_data):
    assert_blind_to_the_split(real_data / "logs" / "claude-code")


@settings(max_examples=25)
@given(STEPS, st.booleans())
def test_plain_cache_is_replayed_to_the_cent_with_nothing_carried_over(saved, steps, hour):
    prediction = whatif(saved(played(steps, hour)), no_store=True)

    assert prediction.replayed_cost == prediction.predicted_cost == prediction.billed_cost
    assert prediction.carried_over_cost == 0


def test_leaving_out_levers_that_cannot_touch_a_session_changes_no_outcome(real_data):
    with open_history(real_data / "logs", workers=1, no_store=True) as history:
        bills = [bill for bill in history.bills() if len(bill.session.requests) < 60]
    uses = tally_prefixes(bills).uses()
    mixed = CacheTtl("1h", "5m"), CompactAt(60_000), SteadyPrefix()
    for bill in bills:
        recording = Recording(bill)
        for levers in (mixed, (CacheTtl("5m"), DropRepeats(), CompactBeforePause())):
            fewer = Replay(recording, *narrowed(recording, levers, Case.WORST), uses)

            assert fewer.run() == Replay(recording, levers, Case.WORST, uses).run()


def test_miss_that_nothing_explains_is_a_row_of_its_own(saved):
    prediction = whatif(saved(CachedLog().step().step(read=0).step()))

    assert prediction.carried_over_cost == Decimal("0.0345")  # 10,000 tokens at $3.75 less $0.30
    assert prediction.modelled_cost + prediction.carried_over_cost == prediction.billed_cost


def test_hit_after_the_ttl_is_carried_over_and_no_lever_saves_its_miss(saved):
    log = ClaudeLog().user().ask(write=6000).user(prose(45_000)).ask(read=6000, write=45_000)
    for prompt in (51_000, 51_100, 51_200):
        log.wait(minutes=20).user().ask(read=prompt, write=100)
    unchanged, longer = whatif(logs := saved(log)), whatif(logs, ttl="1h")

    assert unchanged.carried_over_cost == Decimal("-0.528885")  # 153,300 at $0.30 and not $3.75
    assert unchanged.replayed_cost == unchanged.billed_cost
    assert longer.saving == Decimal("-0.115425")  # 51,300 tokens are written at $6 and not $3.75


def test_text_that_the_client_never_cached_is_an_error_of_the_replay_and_no_miss(saved):
    log = ClaudeLog().user().ask(write=10_000).user(prose(5000)).ask(read=10_000, uncached=5010)
    prediction = whatif(saved(log.user().ask(read=10_000, write=5030)))

    assert prediction.carried_over_cost == 0
    assert prediction.replay_error < -0.03


def test_only_the_tokens_that_were_cached_are_carried_over(saved):
    log = ClaudeLog().user().ask(write=10_000).user(prose(5000)).ask(read=10_000, uncached=5010)
    logs = saved(log.user().ask(write=15_030))

    assert whatif(logs).carried_over_cost == misses(logs).excess_cost == Decimal("0.0345")


@pytest.mark.parametrize("lifetime", [0, 100 * HOUR])
def test_wrong_cache_model_is_not_hidden_by_the_carried_over_row(real_data, monkeypatch, lifetime):
    keep = PrefixCache.keep
    monkeypatch.setattr(PrefixCache, "keep", lambda *given: keep(*given[:3], lifetime))

    prediction = whatif(real_data / "logs" / "claude-code", no_store=True, workers=1)

    assert abs(prediction.replay_error) > 0.03


def test_prefix_that_others_keep_warm_survives_a_pause(saved):
    log = CachedLog().step(read=8000).wait(minutes=20).step(read=8000)

    assert whatif(saved(log)).modelled_cost == whatif(saved(log)).billed_cost


def test_prefix_that_only_a_logged_session_warmed_does_not(saved):
    first = CachedLog("s1").steps(2)
    second = CachedLog("s2", "2026-12-01T10:01:00Z").step(read=8000).wait(minutes=20).step()
    prediction = whatif(saved(first, second))

    assert prediction.modelled_cost == prediction.billed_cost


def test_rewind_reads_the_branch_that_it_goes_back_to(saved):
    log = CachedLog().steps(2)
    tip, prompt = log.tip, log.prompt
    log.steps(3)
    log.tip, log.prompt = tip, prompt + 2
    prediction = whatif(saved(log.user("again").step(read=10_400)))

    assert prediction.modelled_cost == prediction.billed_cost


@pytest.mark.parametrize("cached", [0, 5000])
def test_app_that_caches_nothing_or_only_its_system_prompt(saved, cached):
    log = ClaudeLog().user().ask(write=cached, uncached=5020 - cached)
    for turn in range(1, 4):
        log.user().ask(read=cached, uncached=5020 + 20 * turn - cached)
    prediction = whatif(saved(log))

    assert prediction.modelled_cost == prediction.billed_cost


def test_automatic_cache_reads_in_steps_and_writes_for_free(saved):
    log = ClaudeLog().user().ask(uncached=10_000, model="gpt-5")
    prediction = whatif(saved(log.user().ask(read=9984, uncached=46, model="gpt-5")))

    assert prediction.modelled_cost == prediction.billed_cost


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli", "cline", "opencode", "pi"])
def test_real_logs_and_their_median_session_are_within_three_percent(real_data, agent):
    prediction = whatif(real_data / "logs" / agent, no_store=True, workers=1)

    assert abs(prediction.replay_error) <= 0.03
    assert prediction.median_session_error <= 0.03
