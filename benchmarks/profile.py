"""`carrycost profile --json --no-store` on 1 GB of Claude Code logs, beside `ccusage claude daily
--offline --json` (20.0.24, its native program) on the same files. Each figure is the best of three
turns with the files in the page cache. The history is 20 copies of 151 public logs.
"""

import json
from pathlib import Path

from benchmarks.history import (
    GIGABYTE,
    agrees,
    build_history,
    install_ccusage,
    long_session,
    run_ccusage,
)
from benchmarks.measure import CARRYCOST, Figure, Run, at_most, fastest, scratch_environment, timed


def run(scratch: Path) -> list[Figure]:
    def profile(path: Path) -> Run:
        command = [CARRYCOST, "profile", path, "--json", "--no-store"]
        return timed(command, scratch_environment(scratch))

    large = build_history(scratch / "large", GIGABYTE)
    small = build_history(scratch / "small", GIGABYTE // 10)
    short, long = long_session(scratch / "short", 10_000), long_session(scratch / "long", 100_000)
    ccusage = install_ccusage(scratch)
    ours, theirs, tenth, on_short, on_long = fastest(
        lambda: profile(large),
        lambda: run_ccusage(ccusage, large, scratch),
        lambda: profile(small),
        lambda: profile(short),
        lambda: profile(long),
    )
    totals = json.loads(ours.stdout)["totals"]
    assert agrees(totals, theirs)
    return [
        Figure(
            f"1 GB, {totals['requests']:,} requests: ours, and ccusage",
            f"{ours.seconds:.1f} s, {theirs.seconds:.1f} s",
        ),
        at_most("Time against ccusage", ours.seconds / theirs.seconds, 1.5),
        at_most("Largest process", ours.peak_mb, 500, " MB"),
        at_most("Time for ten times the logs", ours.seconds / tenth.seconds, 12),
        at_most(
            "Time for one session of 100,000 requests against 10,000",
            on_long.seconds / on_short.seconds,
            12,
        ),
    ]
