"""What every benchmark shares. A benchmark module has `run(scratch: Path) -> list[Figure]`."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
REAL_DATA = Path(os.environ.get("CARRYCOST_TEST_DATA") or REPOSITORY.parent / "shared" / "data")
CARRYCOST = str(Path(sys.executable).with_name("carrycost"))
BARE_PYTHON = (sys.executable, "-c", "pass")


class Figure(NamedTuple):
    """One row of the figures page."""

    what: str  # what was measured, and against what
    value: str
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
    command: Sequence[str | Path], environment: Mapping[str, str], stdin: Path | None = None
) -> Run:
    """Run a command to its end. It must succeed."""
    with open(stdin or os.devnull, "rb") as source, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, env=environment, stdin=source, stdout=subprocess.PIPE, stderr=errors
        )
        assert process.stdout
        with process.stdout:
            stdout = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{command} failed: {errors.read().decode()}")
    peak_mb = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Run(seconds, used.ru_utime + used.ru_stime, peak_mb, stdout)


def fastest(*contenders: Callable[[], Run], rounds: int = 3) -> list[Run]:
    """Return each contender's best run. They take turns, so that noise hits all alike."""
    runs = [[contender() for contender in contenders] for _ in range(rounds)]
    return [min(column, key=lambda run: run.seconds) for column in zip(*runs, strict=True)]


def at_most(what: str, value: float, limit: float, unit: str = "×") -> Figure:
    places = 2 if value < 20 else 0
    return Figure(what, f"{value:,.{places}f}{unit}", f"at most {limit:,g}{unit}", value <= limit)


def at_least(what: str, share: float, target: float) -> Figure:
    return Figure(what, f"{share:.1%}", f"at least {target:.0%}", share >= target)
