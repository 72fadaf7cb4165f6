import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from carrycost import InputError
from carrycost.budget import BudgetError, Policy, allocate, load_policy
from tests.conftest import REPOSITORY

PRESETS = {
    "default": (5000, 15_000, 30_000, 40_000, 24_000),
    "support": (4000, 6000, 10_000, 20_000, 152_000),
    "coding": (8000, 25_000, 50_000, 70_000, 39_000),
    "chat": (5000, 9000, 30_000, 40_000, 108_000),
}
GREEDY = dict.fromkeys(("system", "tools", "memory", "history"), 10**6)


@pytest.mark.parametrize("name", PRESETS)
def test_presets_give_their_base(name):
    assert structs.astuple(allocate(name)) == (*PRESETS[name], 8000)


def test_default_grows_to_its_maxima_and_the_others_do_not_grow():
    assert structs.astuple(allocate(**GREEDY)) == (6000, 22_000, 60_000, 80_000, 24_000, 8000)
    assert allocate("coding", **GREEDY) == allocate("coding")
    assert allocate(Policy.preset("default").static(), **GREEDY) == allocate()


def test_history_repays_a_long_answer_and_the_reserve_ends_whole():
    given = allocate(max_tokens=16_000)
    assert (given.history, given.reserve, given.max_tokens) == (32_000, 24_000, 16_000)


@pytest.mark.parametrize(("history", "answer", "excess"), [(40_000, 16_001, 1), (500, 9000, 500)])
def test_answer_that_cannot_be_paid_for_is_refused(history, answer, excess):
    with pytest.raises(BudgetError) as raised:
        allocate(history=history, max_tokens=answer)
    assert (raised.value.category, raised.value.excess) == ("answer", excess)


def test_history_wins_a_conflict_down_to_memorys_base():
    policy = Policy(max_memory=100_000, max_history=150_000)  # 148,000 for the two
    assert structs.astuple(allocate(policy, memory=100_000, history=150_000))[2:4] == (
        30_000,
        118_000,
    )
    assert structs.astuple(allocate(policy, memory=100_000, history=60_000))[2:4] == (
        88_000,
        60_000,
    )


def test_smaller_window_scales_down_and_a_larger_one_only_on_request():
    default = Policy.preset("default")
    assert structs.astuple(allocate(default.for_window(32_000)))[:5] == (
        625,
        1875,
        3750,
        5000,
        3000,
    )
    assert allocate(default.for_window(1_000_000)) == allocate()
    assert allocate(default.for_window(392_000, scale=True)).history == 80_000


@st.composite
def tight_policies(draw):
    """The bases fill most of a small window, and the maxima reach far past it."""
    bases = [draw(st.integers(0, 3000)) for _ in range(5)]
    system, tools, memory, history, reserve = bases
    headroom = draw(st.integers(1, 1000))
    return Policy(
        system=system,
        tools=tools,
        memory=memory,
        history=history,
        reserve=reserve,
        max_tools=tools + draw(st.integers(0, history)),
        max_memory=memory + draw(st.integers(0, 9000)),
        max_history=history + draw(st.integers(0, 9000)),
        window=sum(bases) + headroom + draw(st.integers(1, 500)),
        headroom=headroom,
        max_answer=2 * headroom,
    )


demands = st.fixed_dictionaries(dict.fromkeys(GREEDY, st.integers(0, 12_000)))


@given(tight_policies(), demands)
def test_competing_demands_share_a_small_window_by_the_rules(policy, asked):
    got = allocate(policy, **asked)
    capped = {name: min(size, policy.maximum(name)) for name, size in asked.items()}
    assert all(0 <= getattr(got, name) <= capped[name] for name in asked)
    assert (got.system, got.tools, got.reserve) == (
        capped["system"],
        capped["tools"],
        policy.reserve,
    )
    assert got.memory >= min(capped["memory"], policy.memory)
    assert sum(structs.astuple(got)) <= policy.window
    if got.history < capped["history"]:
        assert got.memory <= policy.memory
    if (got.memory, got.history) != (capped["memory"], capped["history"]):
        assert sum(structs.astuple(got)) == policy.window


@given(tight_policies(), demands, st.integers(0, 1000))
def test_borrowing_moves_tokens_from_history_alone(policy, asked, extra):
    extra, usual = min(extra, policy.headroom), allocate(policy, **asked)
    if extra > usual.history:
        with pytest.raises(BudgetError):
            allocate(policy, **asked, max_tokens=policy.headroom + extra)
    else:
        long = allocate(policy, **asked, max_tokens=policy.headroom + extra)
        assert long == structs.replace(
            usual, history=usual.history - extra, max_tokens=long.max_tokens
        )


@given(st.sampled_from(list(PRESETS)), st.integers(8001, 200_000))
def test_every_preset_fits_every_smaller_window(name, window):
    assert (
        sum(structs.astuple(allocate(Policy.preset(name).for_window(window), **GREEDY))) <= window
    )


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"history": 150_000}, "32,000 more than the 192,000"),
        ({"max_history": 10}, "under its base"),
        ({"tools": -1}, "zero or more"),
        ({"system": 1.5}, "whole number"),
        ({"memory": True}, "whole number"),
        ({"memory_tiers": {"sumaries": 1}}, "has 'sumaries'; use preferences"),
        ({"window": 8000}, "headroom"),
        ({"max_tools": 190_000}, "max_system, max_tools"),
    ],
)
def test_impossible_policy_is_refused_when_it_is_made(fields, fault):
    with pytest.raises(InputError, match=fault):
        Policy(**fields)


def test_what_is_left_out_stays_as_in_the_default_in_python_and_in_a_file(home):
    (home / "p.toml").write_text("tools = 9000\nmemory_tiers = { summaries = 6000 }")
    assert Policy(tools=9000, memory_tiers={"summaries": 6000}) == load_policy("p.toml")
    assert structs.astuple(allocate("p.toml", **GREEDY))[:4] == (6000, 9000, 60_000, 80_000)


@pytest.mark.parametrize(
    ("text", "history"),
    [
        ("window = 128_000", 25_000),
        ("window = 128_000\nheadroom = 8000", 25_000),
        ("window = 4096\nheadroom = 1024", 640),  # 40,000 of 192,000, in 3,072
    ],
)
def test_a_file_scales_to_its_window_less_its_headroom(text, history, home):
    (home / "p.toml").write_text(text)
    assert allocate(home / "p.toml").history == history


def test_policy_flag_takes_a_preset(cli):
    given = json.loads(cli("budget", "allocate", "--policy", "coding", "--json").stdout)
    assert given["history"] == 70_000


def test_first_policy_format_still_opens():
    policy = load_policy(REPOSITORY / "tests" / "formats" / "policy-v1.toml")
    assert structs.astuple(allocate(policy, **GREEDY)) == (4000, 6000, 10_000, 50_000, 20_000, 8000)


@pytest.mark.parametrize(
    "text",
    [
        "history = 9000",
        "\ufeff[budget]\r\nHistory = 9_000\r\n",
        'preset = "DEFAULT"\nhistory = 9000',
    ],
)
def test_policy_file_as_people_write_it(text, home):
    (home / "p.toml").write_bytes(text.encode())
    assert allocate(load_policy("p.toml"), history=10**6).history == 9000


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("histroy = 1", "did you mean history"),
        ("[budget]\nhistory = 1\n[other]\nx = 1", "unknown key 'other'"),
        ("version = 2", "upgrade carrycost"),
        ("history = 9,000", "line 1"),
        ('history = "many"', "whole number"),
        ("", "no limit is set"),
    ],
)
def test_bad_policy_file_is_named_with_its_fault(text, fault, home, cli):
    (home / "p.toml").write_text(text)
    result = cli("budget", "allocate", "--policy", "p.toml")
    assert result.exit_code == 2
    assert result.stderr.startswith("error: p.toml: ")
    assert fault in result.stderr


def test_command_prints_the_contracts_json(cli):
    result = cli("budget", "allocate", "--memory", "100000", "--history", "100k", "--json")
    assert json.loads(result.stdout) == {
        "schema": 1,
        "system": 5000,
        "tools": 15_000,
        "memory": 60_000,
        "history": 80_000,
        "reserve": 24_000,
        "max_tokens": 8000,
    }


def test_command_says_who_paid_for_a_long_answer(cli):
    printed = cli("budget", "allocate", "--max-tokens", "16,000").stdout
    assert "History gave up 8,000 tokens" in printed
    assert "32,000" in printed


@pytest.mark.parametrize(
    "flags",
    [
        "--max-tokens 20000",
        "--history -5",
        "--history 1,5",
        "--preset nope",
        "--policy missing.toml",
        "--preset chat --policy p.toml",
        "--window 100",
        "--scale",
    ],
)
def test_command_refuses_bad_flags(flags, cli):
    result = cli("budget", "allocate", *flags.split())
    assert (result.exit_code, result.stdout) == (2, "")
