"""Choosing the two sides, and what the command says about them."""

import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

import carrycost
from carrycost.advice.journal import AppliedChange, Baseline, FileEdit, save
from tests.support.claude_log import ClaudeLog


def daily(first, days, output=1000, folder="logs", model="claude-sonnet-4-6", **fields):
    """One request on each day. At 1,000 tokens of output it costs $0.015."""
    for day in (date.fromisoformat(str(first)) + timedelta(n) for n in range(days)):
        log = ClaudeLog(f"{folder}{day}{model}", f"{day}T00:30:00Z", **fields)
        log.user().ask(output=output, model=model).save(folder)


def diff(*paths, **options):
    return carrycost.diff(paths or "logs", **{"timezone": "UTC", "workers": 1, **options})


def said(result):
    return " ".join((result.stdout + result.stderr).split())


@pytest.fixture
def two_months():
    daily("2026-01-01", 31)
    daily("2026-02-01", 28, output=2000)


def test_by_default_the_last_30_days_meet_the_30_before():
    today = datetime.now(UTC).date()
    daily(today - timedelta(70), 40)
    daily(today - timedelta(30), 30, output=2000)
    daily(today, 1, output=1)  # unfinished, so it must not pass for a quiet day
    result = diff()
    assert (result.before.cost, result.after.cost) == (Decimal("0.45"), Decimal("0.9"))
    assert (result.after.last, result.percent) == (today - timedelta(1), 100)


@pytest.mark.parametrize(
    "choice",
    [
        {"split": "2026-02-01"},
        {"split": "2026-02", "since": "2026-01", "until": "2026-02"},
        {"after": "2026-02"},
        {"before": "2026-01-01..2026-01-31", "after": "2026-02"},
        {"since": date(2026, 2, 1), "until": "2026-02-28"},
    ],
)
def test_every_way_to_name_two_months(two_months, choice):
    assert diff(**choice).summary == (
        "February 2026 cost $0.38 more than January 2026 ($0.47 → $0.84, +81%), "
        "mainly because of longer answers."
    )


def test_two_months_can_follow_the_paths(two_months, cli):
    shown = cli("diff", "logs", "2026-01", "2026-02", "--timezone", "UTC").stdout
    assert shown.startswith("February 2026 cost $0.38 more than January 2026")
    assert shown.split("Next: ")[1].split()[3:6] == ["logs", "--since", "2026-02-01"]


def test_days_are_those_of_the_time_zone(two_months):
    result = diff(split="2026-02-01", timezone="America/New_York")
    assert (result.before.requests, result.after.requests) == (32, 27)


def test_unequal_periods_are_compared_per_day(two_months, cli):
    result = diff(split="2026-02-01", until="2026-02-05")
    assert result.change == Decimal("-0.315") == sum(cause.cost for cause in result.causes)
    assert {c.name: c.per_day for c in result.causes if c.per_day} == {"output": Decimal("0.015")}
    assert "cost $0.015 a day more than January 2026" in result.summary
    shown = said(cli("diff", "logs", "--split", "2026-02-01", "--until", "2026-02-05"))
    assert "Over 31 and 5 days, the totals are $0.47 → $0.15" in shown


def test_a_period_that_the_history_partly_covers_is_no_fall(cli):
    daily("2026-01-01", 41)
    shown = said(cli("diff", "logs", "--after", "2026-02", "--timezone", "UTC"))
    assert shown.startswith("February 2026 cost the same as January 2026: $0.015 a day.")
    assert "The history covers only 10 of the 28 days of February 2026." in shown


def test_a_weekend_after_the_last_request_is_covered():
    for week in range(4):
        daily(date(2026, 1, 5) + timedelta(7 * week), 5)
    result = diff(after="2026-01-19..2026-02-01")
    assert (result.after.covered_days, result.percent) == (14, 0)


def test_a_project_that_began_later_is_no_gap_in_the_history(two_months):
    daily("2026-01-30", 30, folder="logs/new", cwd="/new")
    assert diff(after="2026-02", project="new").before.covered_days == 31


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "holds no request; the requests span 2026-01-01 to 2026-02-28"),
        ("--after 2026-03", "March 2026 holds no request"),
        ("--after 2026-01", "December 2025 holds no request"),
        ("--split 2026-06-01", "2026-06-01 holds no request"),
        ("--split 2025-06-01", "2025-05-31 holds no request"),
        ("--after 2026-02 --project none", "no request with a date matches"),
        ("--before 2026-01", "--before needs --after"),
        ("--before 2026-02 --after 2026-01", "must end before --after"),
        ("--after 2026-02 --split 2026-02-01", "leave out --split"),
        ("--after 2026-02-09..2026-02-02", "ends before it begins"),
        ("--split 2026-01-05 --since 2026-02", "must be after --since"),
        ("--split 2026-02-01T09:30", "whole days"),
        ("--split soon", "is not a date"),
        ("--after 1980..2900", "holds no request"),
        ("--after 2026-02 --fail-above nan", "is not a percentage"),
    ],
)
def test_bad_periods_are_refused_and_never_shown_as_a_fall(two_months, cli, flags, message):
    result = cli("diff", "logs", "--timezone", "UTC", *flags.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in said(result)


def test_a_move_to_a_model_without_a_price_is_no_fall_and_passes_no_check(cli):
    daily("2026-01-01", 35)
    daily("2026-02-05", 24, model="acme-1")
    result = cli("diff", "logs", "--after", "2026-02", "--fail-above", "10", "--timezone", "UTC")
    assert said(result).startswith("In the requests that have a price, February 2026")
    assert "leaves out 24 requests of unknown cost" in said(result)
    assert result.exit_code == 2
    with pytest.raises(carrycost.InputError, match="is unknown"):
        diff(split="2026-02-05")


@pytest.mark.parametrize(("limit", "code"), [("99.9", 1), ("90%", 1), ("100", 0)])
def test_the_check_is_on_the_cost_per_day(two_months, cli, limit, code):
    flags = "--after", "2026-02", "--timezone", "UTC", "--json"
    result = cli("diff", "logs", *flags, "--fail-above", limit)
    assert (result.exit_code, json.loads(result.stdout)["percent"]) == (code, 100)


def test_two_paths_are_compared_unless_periods_are_named(cli):
    daily("2026-01-01", 2, folder="old")
    daily("2026-01-01", 2, folder="new", model="claude-opus-4-6")
    assert diff("old", "new").summary.startswith("new cost $0.02 more than old ($0.03 → $0.05")
    assert "model: claude-opus-4-6" in said(cli("diff", "old", "new"))
    assert "cost $0.02 less than new" in diff("new", "old").summary
    assert diff("old", "new", split="2026-01-02").after.cost == Decimal("0.04")


def test_groups_sum_to_the_change(two_months):
    daily("2026-02-01", 2, folder="logs/new", cwd="/new", model="claude-opus-4-6")
    result = diff(after="2026-02", by=["project", "model"])
    assert [(group.name, group.change) for group in result.groups] == [
        ("shop / claude-sonnet-4-6", Decimal("0.375")),
        ("new / claude-opus-4-6", Decimal("0.05")),
    ]
    assert result.change == Decimal("0.425")


def test_applied_changes_that_bear_on_the_logs_are_among_what_was_new(two_months):
    def applied(title, day, project="", agent="claude-code", undone=None):
        savings = {"saving": Decimal(0), "saving_share": 0, "monthly_saving": Decimal(0)}
        named = {"lever": "effort", "title": title, "agent": agent, "project": project}
        return AppliedChange(
            **named,
            **savings,
            time=day,
            undone=undone,
            scope="user",
            files=[FileEdit(path="settings.json")],
            baseline=Baseline(),
        )

    january, february = (int(datetime(2026, n, 1, tzinfo=UTC).timestamp()) * 1000 for n in (1, 2))
    save(
        [
            applied("Lower the effort", january, undone=february),
            applied("Compact earlier", february, project="/shop"),
            applied("Of another project", february, project="/blog"),
            applied("Of another agent", february, agent="codex"),
        ]
    )
    new = diff(after="2026-02").onset.new
    assert [event.name for event in new] == ["Compact earlier", "Lower the effort, undone"]


def test_other_periods_need_no_second_pass(two_months, monkeypatch):
    expected = diff(after="2026-02-10..2026-02-20", no_store=True)
    diff(after="2026-02")
    monkeypatch.delattr("carrycost.attribution.diff.days.trace_of")
    assert diff(after="2026-02-10..2026-02-20") == expected


def test_the_first_lines_say_why_february_cost_more(real_data, cli):
    lines = cli("diff", real_data / "logs", "--after", "2026-02").stdout.splitlines()[:5]
    assert "February 2026 cost $33.58 more than January 2026" in lines[0]
    assert "because of more requests" in lines[1]
    assert "495 → 944 requests" in lines[2]
