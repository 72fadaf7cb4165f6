"""What every benchmark shares. A benchmark module has `run(scratch: Path) -> list[Figure]`."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
REAL_DATA = Path(os.environ.get("CARRYCOST_TEST_DATA") or os.devnull)  # never a folder
CARRYCOST = str(Path(sys.executable).with_name("carrycost"))
BARE_PYTHON = (sys.executable, "-c", "pass")
_STOPWATCH = Path(__file__).with_name("stopwatch.py")


class Figure(NamedTuple):
    """One row of the figures page."""

    what: str  # what was measured, and against what
    value: str | Mapping[str, str]  # several values, by the titles of their columns
    target: str = ""
    met: bool | None = None


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the largest single process
    stdout: bytes


def scratch_environment(scratch: Path, **more: str) -> dict[str, str]:
    """Return an environment in which no program can find this machine's logs or settings."""
    home = {"HOME": str(scratch), "CARRYCOST_HOME": str(scratch / ".carrycost")}
    return {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **home, **more}


def timed(
    command: Sequence[str | Path],
    environment: Mapping[str, str],
    stdin: Path | None = None,
    *,
    folder: Path | None = None,
    may_fail: bool = False,
) -> Run:
    """Run a command to its end. It must succeed, or with `may_fail`, at worst fail a check."""
    with open(stdin or os.devnull, "rb") as source, tempfile.TemporaryFile() as figures:
        done = subprocess.run(
            [sys.executable, "-I", "-S", _STOPWATCH, str(figures.fileno()), *command],
            env=environment,
            cwd=folder,
            stdin=source,
            capture_output=True,
            pass_fds=[figures.fileno()],
        )
        if done.returncode not in ((0, 1) if may_fail else (0,)):
            raise RuntimeError(f"{command} failed: {done.stderr.decode()}")
        figures.seek(0)
        return Run(*map(float, figures.read().split()), done.stdout)


def fastest(*contenders: Callable[[], Run], rounds: int = 3) -> list[Run]:
    """Return each contender's best run. They take turns, so that noise hits all alike."""
    runs = [[contender() for contender in contenders] for _ in range(rounds)]
    return [min(column, key=lambda run: run.seconds) for column in zip(*runs, strict=True)]


def at_most(what: str, value: float, limit: float, unit: str = "×") -> Figure:
    places = 2 if value < 20 else 0
    return Figure(what, f"{value:,.{places}f}{unit}", f"at most {limit:,g}{unit}", value <= limit)


def at_least(what: str, share: float, target: float) -> Figure:
    return Figure(what, f"{share:.1%}", f"at least {target:.0%}", share >= target)


def row(what: str, values: Mapping[str, str], *checks: Figure) -> Figure:
    """Return a row with several values. Its target names the checks that are not met."""
    missed = [f"{one.what} {one.value}, {one.target}" for one in checks if not one.met]
    return Figure(what, values, "; ".join(missed) or "met", not missed)
