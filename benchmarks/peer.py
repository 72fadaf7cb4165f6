"""Whole processes on 1 GB of Claude Code logs in their usual place, beside `ccusage claude daily
--offline --json` (20.0.24, its native program) on the same files. The history is 20 copies of 151
public logs. A first run starts from an empty home. Before each repeat, the largest session gains a
request. Each figure is the best of three turns, with the files in the page cache. Growth is the
time against that on a tenth of the history, and memory is that of the largest process.

`benchmarks/decode_only.py` shows the floor for Python. It decodes only each line's id and output
count, on every core. It neither prices them nor tells a final count from a placeholder.
"""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

from benchmarks.history import (
    GIGABYTE,
    agrees,
    build_history,
    grow,
    install_ccusage,
    long_session,
    run_ccusage,
)
from benchmarks.measure import (
    CARRYCOST,
    Figure,
    Run,
    at_most,
    fastest,
    row,
    scratch_environment,
    timed,
)

MAX_MB, MAX_GROWTH = 500, 12
# Each command with the most that it may take of ccusage's time.
FIRST = {"usage --no-store": 0.5, "profile": 1.5}
REPEATED = {"usage": 0.15, "profile": 0.15, "advise": 0.3, "": 0.3, "report": 0.5}


class Machine:
    """A home of its own, with a history in the usual place."""

    def __init__(self, folder: Path, size: int) -> None:
        self.folder, self.history = folder, build_history(folder / ".claude", size)
        self.environment = scratch_environment(folder)
        self.home = Path(self.environment["CARRYCOST_HOME"])
        logs = self.history.glob("projects/*/*.jsonl")
        self._largest = max(logs, key=lambda path: (path.stat().st_size, path))

    def run(self, command: str) -> Run:
        return timed([CARRYCOST, *command.split()], self.environment, folder=self.folder)

    def first(self, command: str) -> Run:
        shutil.rmtree(self.home, ignore_errors=True)
        return self.run(command)

    def repeat(self, command: str) -> Run:
        grow(self._largest)
        return self.run(command)


def run(scratch: Path) -> list[Figure]:
    large, tenth = Machine(scratch / "large", GIGABYTE), Machine(scratch / "tenth", GIGABYTE // 10)
    ccusage = partial(run_ccusage, install_ccusage(scratch), large.history, scratch)
    rows = [_row(Machine.first, name, FIRST[name], large, tenth, ccusage) for name in FIRST]
    for name, target in REPEATED.items():
        large.run(name), tenth.run(name)
        rows.append(_row(Machine.repeat, name, target, large, tenth, ccusage))

    totals = json.loads(large.repeat("profile --json").stdout)["totals"]
    assert totals == json.loads(large.run("usage --no-store --json").stdout)["totals"]
    program = [sys.executable, Path(__file__).with_name("decode_only.py"), large.history]
    theirs, floor = fastest(ccusage, lambda: timed(program, large.environment))
    assert agrees(totals, theirs)
    short, long = fastest(*(_on_one_session(scratch, size) for size in (10_000, 100_000)))
    return [
        *rows,
        Figure(f"ccusage, for {totals['requests']:,} requests", f"{theirs.seconds:.2f} s"),
        Figure("Decoding alone, against ccusage", f"{floor.seconds / theirs.seconds:.2f}×"),
        Figure("The store's size", f"{(large.home / 'store.sqlite').stat().st_size / 1e6:.0f} MB"),
        at_most(
            "`profile` of one session of 100,000 requests against 10,000",
            long.seconds / short.seconds,
            MAX_GROWTH,
        ),
    ]


def _row(way, command: str, target: float, large: Machine, tenth: Machine, ccusage) -> Figure:
    ours, smaller, theirs = fastest(
        *(partial(way, one, command) for one in (large, tenth)), ccusage
    )
    checks = (
        at_most("against ccusage", ours.seconds / theirs.seconds, target),
        at_most("growth", ours.seconds / smaller.seconds, MAX_GROWTH),
        at_most("memory", ours.peak_mb, MAX_MB, " MB"),
    )
    values = {"time": f"{ours.seconds:.2f} s", "to reach": f"{target:g}×"}
    name = f"{way.__name__.capitalize()} `{f'carrycost {command}'.strip()}`"
    return row(name, values | {one.what: one.value for one in checks}, *checks)


def _on_one_session(scratch: Path, requests: int):
    command = [CARRYCOST, "profile", long_session(scratch / str(requests), requests), "--no-store"]
    return partial(timed, command, scratch_environment(scratch))
