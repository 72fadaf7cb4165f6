"""Repeats of the commands that replay, on 1 GB of Claude Code logs that end today, beside `ccusage
claude daily --offline --json`. Each follows one kind of change to the logs, and is the best of
three turns. A new session is a real one under new ids, on the day after the last.
"""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from itertools import count
from pathlib import Path

from benchmarks.history import GIGABYTE, build_history, install_ccusage, run_ccusage
from benchmarks.measure import CARRYCOST, Figure, Run, at_most, fastest, scratch_environment, timed
from tests.support.claude_log import ClaudeLog

_DAY = re.compile(rb'(?<="timestamp":")\d{4}-\d\d-\d\d')
_IDS = re.compile(rb'(?<=")(msg_|req_)')
_TURNS = 3


def move_to_end_on(history: Path, last: date) -> None:
    """Put the days that have a request next to each other, so that the last month is busy."""
    logs = list(history.rglob("*.jsonl"))
    days = sorted({day for path in logs for day in _DAY.findall(path.read_bytes())}, reverse=True)
    moved = {day: str(last - timedelta(back)).encode() for back, day in enumerate(days)}
    for path in logs:
        path.write_bytes(_DAY.sub(lambda found: moved[found[0]], path.read_bytes()))


def run(scratch: Path, size: int = GIGABYTE) -> list[Figure]:
    history, ccusage = build_history(scratch / "history", size), install_ccusage(scratch)
    environment = scratch_environment(scratch, CLAUDE_CONFIG_DIR=str(history))
    environment["PATH"] = ""  # so that `apply` starts no client
    last, numbers = datetime.now(UTC).date() - timedelta(_TURNS + 1), count(1)
    move_to_end_on(history, last)
    sessions = sorted(history.glob("projects/*/*.jsonl"), key=lambda p: (p.stat().st_size, p))
    folder = sessions[-1].parent

    def new_session() -> None:
        number = next(numbers)
        data = sessions[len(sessions) * (6 + number) // 10].read_bytes()
        data = _DAY.sub(str(last + timedelta(number)).encode(), data)
        (folder / f"new-{number}.jsonl").write_bytes(_IDS.sub(rb"\g<1>new%d" % number, data))

    def grow() -> None:
        now = datetime.now(UTC).isoformat()
        log = ClaudeLog(sessions[-1].stem, now, f"more-{next(numbers)}").user().ask(write=1000)
        with sessions[-1].open("a", encoding="utf-8") as file:
            file.write(log.text())

    def repeat(change: Callable[[], None], *words: str | Path) -> Run:
        change()
        return timed([CARRYCOST, *words], environment, folder=scratch)

    page = "report", "-o", scratch / "report.html"
    week = "advise", "--since", "7d"
    repeat(lambda: None, *page)
    [new] = fastest(lambda: repeat(new_session, "advise"), rounds=_TURNS)
    theirs, screen, advise, report, apply, last_week = fastest(
        lambda: run_ccusage(ccusage, history, scratch),
        lambda: repeat(grow),
        lambda: repeat(grow, "advise"),
        lambda: repeat(grow, *page),
        lambda: repeat(grow, "apply", "--dry-run"),
        lambda: repeat(grow, *week),
        rounds=_TURNS,
    )
    kept = sum(path.stat().st_size for path in scratch.glob(".carrycost/cache/*/*"))
    return [
        at_most("`advise` after a new session on a new day", new.seconds / theirs.seconds, 0.3),
        *(
            at_most(f"{name}, in turn with the others", own.seconds / theirs.seconds, limit)
            for name, own, limit in (
                ("The first screen after a request of today", screen, 0.3),
                ("`advise`", advise, 0.3),
                ("`advise --since 7d`", last_week, 0.3),
                ("`apply --dry-run`", apply, 0.5),
                ("`report`", report, 0.5),
            )
        ),
        Figure("The cache's size after them", f"{kept / 1e6:.0f} MB"),
    ]
