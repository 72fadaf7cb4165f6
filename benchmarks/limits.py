"""Each input of `tests/support/oversized.py` is past a stated limit, most by a gigabyte,
and goes to the real command under a cap of 600 MiB. Times are CPU time, against `carrycost profile`
on a log of one request. A log is read on past its long line, so that case must pass over it all.
"""

import resource
from pathlib import Path

from benchmarks.measure import Figure, at_most, scratch_environment
from tests.support.oversized import CASES, Oversized

_TINY = Oversized("profile good.jsonl", "empty", "", 0, "", 0)
_READ_TO_THE_END = ("log line", "hook payload")


def _cpu_seconds(case: Oversized, folder: Path) -> float:
    folder.mkdir()
    case.write(folder)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = case.run(folder, scratch_environment(folder))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == case.status, done.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run(scratch: Path) -> list[Figure]:
    tiny = min(_cpu_seconds(_TINY, scratch / f"tiny-{number}") for number in range(3))
    ratios = {name: _cpu_seconds(case, scratch / name) / tiny for name, case in CASES.items()}
    passed_over = {name: ratios.pop(name) for name in _READ_TO_THE_END}
    slowest = max(ratios, key=ratios.__getitem__)
    return [
        at_most(f"The slowest of {len(ratios)} refusals ({slowest})", ratios[slowest], 3),
        *(at_most(f"Passing over a {name} of 600 MiB", r, 10) for name, r in passed_over.items()),
    ]
