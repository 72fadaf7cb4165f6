"""The cache model and the trimming rule, on sizes alone. The replay shares both."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carrycost.budget.cache import HOUR, MINUTE, Breakpoint, PrefixCache, Prompt
from carrycost.budget.cache_rules import binds_thinking, cache_rules
from carrycost.budget.trimming import Cut, Step, Trimmer


def prompt(*blocks, size=1000):
    made = Prompt("model")
    for block in blocks:
        made.add(block, size)
    return made


def sent(cache, made, minute, ttl=5 * MINUTE):
    usage = cache.send(made, [Breakpoint(len(made), ttl)], minute * MINUTE)
    return usage.cache_read, usage.cache_write, usage.uncached_input


def test_read_renews_an_entry_and_a_pause_ends_it():
    cache = PrefixCache()
    assert sent(cache, prompt(*"ab"), 1) == (0, 2000, 0)
    assert sent(cache, prompt(*"abc"), 5) == (2000, 1000, 0)
    assert sent(cache, prompt(*"abd"), 9) == (2000, 1000, 0)
    assert sent(cache, prompt(*"abd"), 15) == (0, 3000, 0)


def test_entries_exist_only_at_breakpoints_over_the_minimum():
    cache = PrefixCache()
    assert sent(cache, prompt("a"), 1) == (0, 0, 1000)
    sent(cache, prompt(*"abc"), 1)
    assert sent(cache, prompt(*"abx"), 1) == (0, 3000, 0)


@pytest.mark.parametrize(("added", "read"), [(19, 2000), (20, 0)])
def test_read_looks_back_twenty_positions(added, read):
    cache = PrefixCache()
    sent(cache, prompt(*"ab"), 1)
    assert sent(cache, prompt(*"ab", *range(added)), 2)[0] == read


def test_writes_are_split_by_the_ttl_of_their_breakpoint():
    usage = PrefixCache().send(prompt(*"abcd"), [Breakpoint(2, HOUR), Breakpoint(3, MINUTE)], 1)
    assert (usage.cache_write_1h, usage.cache_write, usage.uncached_input) == (2000, 3000, 1000)


@pytest.mark.parametrize(
    ("model", "minimum", "breakpoints", "binds"),
    [
        ("claude-opus-5-5", 512, 4, True),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 4096, 4, False),
        ("claude-fable-5-1", 512, 4, True),
        ("claude-sonnet-5", 1024, 4, False),
        ("gpt-6-luna", 1024, 4, False),
        ("gpt-5.5", 1024, 0, False),
        ("gemini-2.5-flash", 2048, 0, False),
    ],
)
def test_rules_by_model(model, minimum, breakpoints, binds):
    assert (*cache_rules(model)[1:], binds_thinking(model)) == (minimum, breakpoints, binds)


def test_nothing_moves_until_the_limit_and_then_down_to_the_low_watermark():
    trimmer = Trimmer(low=0.5)
    for number in range(10):
        trimmer.add(Step(100, 100, opens_turn=number % 2 == 0))
    assert not trimmer.trim(1000)
    trimmer.add(Step(100, 100, opens_turn=True))
    assert trimmer.trim(1000)
    assert (trimmer.kept(), trimmer.tokens) == ([0, 8, 9, 10], 400)


def test_oldest_results_are_stubbed_first():
    trimmer = Trimmer(low=0.5)
    trimmer.add(Step(50, 50, opens_turn=True))
    for _ in range(5):
        trimmer.add(Step(200, 10))
    trimmer.trim(1000)
    assert (trimmer.cut, trimmer.tokens) == (Cut(0, 4, 0), 480)


steps = st.builds(
    lambda lean, more, thinking, opens, pin: Step(lean + more, lean, thinking, opens, pin == 0),
    st.integers(1, 80),
    st.integers(0, 400),
    st.integers(0, 50),
    st.booleans(),
    st.integers(0, 15),
)


@given(st.lists(steps, max_size=40), st.booleans(), st.booleans())
def test_cut_only_advances_and_resuming_it_gives_the_same_history(some, binds, sheds):
    def blank():
        return Trimmer(note=20, binds_thinking=binds, sheds_thinking=sheds)

    trimmer, added = blank(), []
    for step in [Step(30, 30, opens_turn=True), *some]:
        before = trimmer.cut
        added.append(step)
        trimmer.add(step)
        trimmer.trim(1000)
        kept, cut = trimmer.kept(), trimmer.cut
        assert cut.dropped >= before.dropped
        assert cut.stubbed >= before.stubbed
        assert {0, len(added) - 1, *(at for at, one in enumerate(added) if one.pinned)} <= set(kept)
        assert trimmer.tokens == sum(map(trimmer.size, kept)) + 20 * trimmer.has_dropped
    resumed = blank()
    for step in added:
        resumed.add(step)
    resumed.resume(cut)
    assert (resumed.kept(), resumed.tokens) == (kept, trimmer.tokens)
