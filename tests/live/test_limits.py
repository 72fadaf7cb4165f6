import json
import os
import shutil
import time
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from carrycost import forget, limits, usage
from carrycost.attribution.plan_rate import plan_rates
from carrycost.history.history import open_history
from carrycost.history.limits import limits_file
from tests.support.agents.codex import CodexLog
from tests.support.claude_log import ClaudeLog, prose

START = 1_796_119_200  # 2026-12-01 10:00 UTC
RESET = START + 5 * 3600


def window(used, resets_at=RESET, minutes=300):
    return {"used_percent": used, "window_minutes": minutes, "resets_at": resets_at}


class Rollout(CodexLog):
    def __init__(self, minutes=0):
        super().__init__(start=(START + minutes * 60) * 1000)

    def stamped(self, seconds):
        self.records[-1]["timestamp"] = datetime.fromtimestamp(START + seconds, UTC).isoformat()
        return self

    def says(self, rate_limits):
        return self.row("event_msg", type="token_count", info=None, rate_limits=rate_limits)

    def at(self, used, **more):
        return self.says({"limit_id": "codex", "primary": window(used, **more), "secondary": None})

    def spends(self, tokens=10_000, **more):
        """One uncached request of about this size, in a turn of its own."""
        return self.user().step(tokens, output=0, **more)

    def write(self):
        path = Path(f".codex/sessions/rollout-{self.id}.jsonl")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in self.records))
        return self


def shares(row):
    return {one.session: one.percent for one in row.sessions}


def test_a_rise_is_split_among_parallel_sessions_by_cost():
    large = Rollout().at(10).spends(30_000)
    small = Rollout(1).spends(10_000).at(18)
    large.write(), small.write()
    [row] = limits().windows
    assert (row.agent, row.minutes, row.used_percent) == ("codex", 300, 18)
    assert row.resets_at == datetime(2026, 12, 1, 15, tzinfo=UTC)
    assert (row.first_percent, row.rise, row.unexplained_percent) == (10, 8, 0)
    assert shares(row) == {large.id: 6, small.id: 2}
    assert sum(source.percent for source in row.sources) == pytest.approx(8)


def test_the_sources_follow_a_new_reading_though_no_request_changed():
    Rollout().at(0).spends().write()
    for used in (1, 2):
        Rollout(1).at(used).write()
        assert sum(one.percent for one in limits().windows[0].sources) == pytest.approx(used)


def test_the_source_that_was_carried_is_named():
    log = Rollout().at(0).user().step(1000, call=("read", "big.py"), result=prose(50_000))
    log.step(51_000).step(51_100).at(20).write()
    top = limits().windows[0].sources[0]
    assert "big.py" in top.name
    assert top.percent > 18


@pytest.mark.parametrize("reads_first", [True, False])
def test_another_devices_use_gets_a_row_of_its_own(reads_first, cli):
    first = Rollout().at(0).spends().at(1).spends().at(2).spends().at(3).write()
    later = Rollout(120)
    (later.at(43) if reads_first else later).spends().at(44).write()
    [row] = limits().windows
    assert (shares(row), row.unexplained_percent) == ({first.id: 3, later.id: 1}, 40)
    assert "40.0% (unexplained)" in cli("limits").stdout


def test_a_window_that_resets_between_two_readings_starts_from_nothing():
    log = Rollout(295).at(90).spends().at(93)
    log.time += 600_000
    log.spends().at(3, resets_at=RESET + 5 * 3600).write()
    report = limits()
    rises = [(row.first_percent, row.rise, shares(row)) for row in report.windows + report.earlier]
    assert rises == [(0, 3, {log.id: 3}), (90, 3, {log.id: 3})]


def test_a_stale_reading_is_not_counted_twice():
    log = Rollout().at(5).spends().at(7).at(5).spends().at(7).spends().at(8)
    log.records[-1], log.records[1] = log.records[1], log.records[-1]  # out of order in the file
    log.write()
    [row] = limits().windows
    assert (row.used_percent, row.rise, shares(row)) == (8, 3, {log.id: 3})


def test_a_forks_replay_is_no_new_reading():
    parent = Rollout().user().at(5).spends().at(7).write()
    Rollout.write(parent.fork())
    assert limits().windows[0].seen_at.timestamp() == parent.time // 1000


def test_two_accounts_and_a_models_own_limit_are_kept_apart():
    one = Rollout().at(10).spends()
    other = Rollout(1).at(50, resets_at=RESET + 3600).spends().at(51, resets_at=RESET + 3600)
    other.says({"limit_id": "spark", "primary": window(4)}).write()
    one.time += 120_000
    one.at(12).write()
    report = limits()
    assert [(row.name, row.used_percent) for row in report.windows] == [(None, 12), ("spark", 4)]
    assert (shares(report.windows[0]), shares(report.earlier[0])) == ({one.id: 2}, {other.id: 1})


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"primary": window(68, minutes=10_080)}, (10_080, 68, RESET)),
        ({"secondary": window(7, "2026-12-01T15:00:00Z")}, (300, 7, RESET)),
        ({"primary": window(7, None, 299) | {"resets_in_seconds": 60}}, (300, 7, START + 62)),
        ({"primary_used_percent": 7, "primary_window_minutes": 300}, (300, 7, None)),
        ({"primary": window(100, "soon"), "plan_type": 5}, (300, 100, None)),
    ],
)
def test_each_style_of_record_is_read_even_without_a_request(record, expected):
    Rollout().says(record).stamped(2).write()
    [row] = limits().windows
    assert (row.minutes, row.used_percent, row.resets_at and row.resets_at.timestamp()) == expected


@pytest.mark.parametrize(
    "record",
    [None, 5, [], {"primary": None}, {"primary": {}}, {"primary": window(None)},
     {"primary": window("9")}, {"primary": window(-1)}, {"primary": window(9, minutes=None)}],
    ids=str,
)  # fmt: skip
def test_a_record_without_figures_costs_neither_the_last_reading_nor_the_usage(record, cli):
    log = Rollout().at(5).spends()
    log.records[-1]["payload"]["rate_limits"] = record
    log.write()
    assert [row.used_percent for row in limits().windows] == [5]
    assert json.loads(cli("usage", "--json").stdout)["totals"]["uncached_input"] == 10_000


@pytest.mark.parametrize(
    ("used", "pace", "words"),
    [(55, 45, "45.0% an hour it runs out at 2026-12-01 13:00"), (20, 10, "an hour it lasts")],
)
def test_the_last_hours_pace_says_when_it_runs_out(used, pace, words, monkeypatch, cli):
    Rollout().at(10).stamped(3600).at(used).stamped(7200).write()
    monkeypatch.setattr(time, "time", lambda: START + 7200)
    assert limits().windows[0].percent_per_hour == pace
    assert words in " ".join(cli("limits", "--timezone", "UTC").stdout.split())


def test_a_filter_picks_windows_and_leaves_their_explanation_whole():
    first = Rollout().at(0).spends().at(2).write()
    Rollout(2).spends().at(4).write()
    Rollout(24 * 60).at(9, resets_at=RESET + 86_400).write()
    [row] = limits(session=first.id).windows
    assert (len(row.sessions), row.unexplained_percent) == (2, 0)
    assert limits(until="2026-12-01", timezone="UTC").windows[0].used_percent == 4
    assert limits(since="2026-12-02", timezone="UTC").earlier == []


def test_readings_outlast_their_log():
    Rollout().at(0).spends().at(2).write()
    before = limits()
    shutil.rmtree(".codex/sessions")
    assert limits() == before


def test_claude_codes_windows_come_from_the_status_line(cli, monkeypatch):
    def show(log, used, seconds):
        monkeypatch.setattr(time, "time", lambda: START + seconds)
        windows = {"five_hour": {"used_percentage": used, "resets_at": RESET}, "seven_day": None}
        payload = {"transcript_path": str(log.save(".claude/projects/p")), "rate_limits": windows}
        return cli("statusline", input=json.dumps(payload)).stdout

    idle, busy = ClaudeLog("idle").user().ask(write=1000), ClaudeLog("busy")
    assert show(idle, 20, 10).endswith(" | 5h 20%\n")
    show(busy.wait(minutes=1).user().ask(write=9000), 23.5, 70)
    show(idle, 20, 80)  # its figure is old
    [row] = limits().windows
    assert (row.agent, row.used_percent, shares(row)) == ("claude-code", 23.5, {"busy": 3.5})
    assert limits(".claude/projects/p/busy.jsonl").windows[0].used_percent == 23.5
    assert limits(ClaudeLog("someone-elses").user().ask(write=9).save("other")).windows == []
    assert "5h" not in show(idle, 20, 6 * 3600)
    forget(everything=True)
    assert "No reading of a plan's limits" in cli("limits").stdout


def test_version_1_of_the_recorded_readings_opens_past_a_damaged_line(cli):
    os.mkdir(os.environ["CARRYCOST_HOME"])
    sample = (Path(__file__).parents[1] / "formats/limits-v1.jsonl").read_text()
    Path(limits_file()).write_text('{"version":1,"ag\n' + sample)
    report = limits()
    assert [(row.minutes, row.used_percent) for row in report.windows] == [
        (300, 24),
        (10_080, 61.5),
    ]
    assert "skipped 1 damaged" in report.warnings[0]
    Path(limits_file()).write_text('{"version":2}\n')
    assert "upgrade carrycost" in cli("limits").stderr


def test_real_logs_give_the_last_logged_values_and_shares_that_add_up(real_data):
    logged = {}
    for path in real_data.glob("logs/codex/**/*.jsonl"):
        for record in map(json.loads, path.read_text("utf-8").splitlines()):
            for one in (record.get("payload", {}).get("rate_limits") or {}).values():
                if isinstance(one, dict) and "resets_at" in one:
                    reading = record["timestamp"], one["used_percent"], one["resets_at"]
                    logged.setdefault(one["window_minutes"], []).append(reading)
    report = limits(real_data / "logs/codex")
    last = {row.minutes: (row.used_percent, row.resets_at.timestamp()) for row in report.windows}
    assert last == {minutes: max(readings)[1:] for minutes, readings in logged.items()}
    for row in report.windows + report.earlier:
        explained = sum(shares(row).values())
        assert explained + row.unexplained_percent == pytest.approx(row.rise)
        assert sum(source.percent for source in row.sources) == pytest.approx(explained)


def test_a_dollars_share_of_the_plan_is_measured_and_never_assumed():
    def rates(**filters):
        with open_history(**filters) as history:
            return plan_rates(history)

    log = Rollout().at(0).spends(100_000).at(3).write()  # $0.30
    assert rates() == {}
    log.spends(100_000).at(6).write()
    assert (rates()["codex"].minutes, rates()["codex"].share(Decimal(2))) == (300, 0.2)
    assert rates(project="shop") == {}


def test_usage_by_hour_follows_the_zone():
    log = ClaudeLog().user().ask(uncached=1).wait(minutes=29).user().ask(uncached=2)
    log.wait(minutes=1).user().ask(uncached=4).save(".claude/projects/p")
    rows = usage(by="hour", timezone="Asia/Kolkata").rows
    assert [(row.name, row.uncached_input) for row in rows] == [
        ("2026-12-01 15:00", 3),
        ("2026-12-01 16:00", 4),
    ]


def test_usage_by_window_takes_a_logged_start_or_else_the_first_request():
    Rollout(90).spends(1000).at(4).write()
    Rollout(-1).spends(10_000).write()  # it opened that window
    for minutes in (299, 420, 719, 721):
        Rollout(minutes).spends(minutes).write()

    def windows(**filters):
        rows = usage(by="window", timezone="UTC", **filters).rows
        return [(row.name, row.uncached_input) for row in rows]

    assert windows() == [
        ("2026-12-01 10:00", 11_299),
        ("2026-12-01 17:00 inferred", 1139),
        ("2026-12-01 22:01 inferred", 721),
    ]
    assert windows(since="2026-12-01T21:00")[0] == ("2026-12-01 17:00 inferred", 719)
