"""A repeat `carrycost diff --json` beside a repeat `carrycost profile --json`, on 1 GB of Claude
Code logs in their usual place. `diff` splits the whole history at its middle day. Before each run,
the largest session gains a request. Each figure is the best of four turns, the first of which
fills the cache.
"""

import json
from pathlib import Path

from benchmarks.history import GIGABYTE, build_history, grow
from benchmarks.measure import CARRYCOST, Figure, Run, at_most, fastest, scratch_environment, timed


def run(scratch: Path, size: int = GIGABYTE) -> list[Figure]:
    history = build_history(scratch / "history", size)
    environment = scratch_environment(scratch, CLAUDE_CONFIG_DIR=str(history))
    largest = max(history.glob("projects/*/*.jsonl"), key=lambda path: path.stat().st_size)

    def repeat(*words: str) -> Run:
        grow(largest)
        return timed([CARRYCOST, *words, "--json"], environment)

    days = json.loads(repeat("usage").stdout)["rows"]
    words = "diff", "--split", days[len(days) // 2]["name"]
    profile, diff = fastest(lambda: repeat("profile"), lambda: repeat(*words), rounds=4)
    return [
        Figure("A repeat `diff` and `profile`", f"{diff.seconds:.2f} s, {profile.seconds:.2f} s"),
        at_most("A repeat `diff` against a repeat `profile`", diff.seconds / profile.seconds, 2),
    ]
