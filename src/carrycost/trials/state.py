"""What a trial has done so far. Each file is replaced whole, so a kill at any moment spoils none.

The folder holds `trial.json`, and under `runs/` a folder for each try at a run, with `run.json`
and the output of its commands. The ledgers are made from these.
"""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from carrycost.errors import InputError
from carrycost.files.atomic import write_file
from carrycost.model.task import Attempt, is_money
from carrycost.settings.home import home
from carrycost.settings.small_files import check_version
from carrycost.trials.arms import Arm
from carrycost.trials.copies import commit_named, discard, has_path, repository_for
from carrycost.trials.plan import TrialPlan, TrialTask
from carrycost.trials.suites import tests_named

STATE_VERSION = 1

T = TypeVar("T", bound=Struct)
# "broken": by the provider or the machine. "stopped": by Ctrl-C, a kill or `max_spend`.
Outcome = Literal["accepted", "rejected", "broken", "stopped"]


class Choices(Struct, kw_only=True):
    """What was decided when the trial began, and must hold when it resumes."""

    version: int = STATE_VERSION
    seed: int
    commits: dict[str, str] = {}  # by the plan's name for each, such as HEAD


class Run(Struct, kw_only=True):
    """One try at a job. The field names are the stored format."""

    version: int = STATE_VERSION
    number: int
    key: str
    copy: str
    began: float  # Unix seconds
    outcome: Outcome | None = None  # None until it ends
    note: str = ""
    cost: Decimal = Decimal(0)
    attempts: list[Attempt] = []
    logs: list[str] = []
    warnings: list[str] = []

    def __post_init__(self) -> None:
        if not is_money(self.cost):
            raise ValueError("its cost is no amount of dollars")

    @property
    def is_judged(self) -> bool:
        return self.outcome in ("accepted", "rejected")


class TrialJob(NamedTuple):
    """One task under one arm, once. A change to either in the plan makes it another job."""

    key: str
    task: TrialTask  # with its commits as hashes
    arm: Arm
    repeat: int

    @property
    def id(self) -> str:
        """The same under every arm, and so the name of a pair."""
        return f"{self.task.id}#{self.repeat}"


class Trial:
    """A plan in a repository, with its stored runs. Nothing is written until `begin`."""

    def __init__(self, plan: TrialPlan, faults: list[str], *, fresh: bool = False) -> None:
        """Raises InputError with the plan's faults and those that the repository shows."""
        self.plan, path = plan, os.path.realpath(plan.path)
        found = repository_for(path)
        if not found:
            raise InputError(*faults, f"{os.getcwd()}: run a trial inside a git repository")
        self.repository = found
        name = f"{Path(path).stem[:40]}-{_hash(path, str(found.resolve()))[:8]}"
        self.folder = Path(home(), "trials", name)
        self.choices, self.runs = Choices(seed=secrets.randbits(32)), list[Run]()
        if self.has_begun and not fresh:
            self.choices = _read(self.folder / "trial.json", Choices)
            runs = (_read(path, Run) for path in self.folder.glob("runs/*/run.json"))
            self.runs = sorted(runs, key=lambda run: run.number)
        self.jobs = self._jobs(faults)
        if faults:
            raise InputError(*faults)

    @property
    def has_begun(self) -> bool:
        return (self.folder / "trial.json").exists()

    @property
    def spent(self) -> Decimal:
        return sum((run.cost for run in self.runs), Decimal(0))

    def begin(self) -> None:
        write_file(self.folder / "trial.json", msgspec.json.encode(self.choices), private=True)

    def forget(self) -> None:
        """Remove an earlier trial of this plan. The rename makes a kill leave all of it or none."""
        if self.folder.exists():
            for path in self.folder.glob("runs/*/run.json"):
                with suppress(InputError):
                    discard(Path(_read(path, Run).copy))
            shutil.rmtree(self.folder.rename(f"{self.folder}-{secrets.token_hex(4)}.old"))

    def judged(self) -> list[tuple[TrialJob, Run]]:
        runs = {run.key: run for run in self.runs if run.is_judged}
        return [(job, runs[job.key]) for job in self.jobs if job.key in runs]

    def waiting(self) -> list[TrialJob]:
        done = {run.key for run in self.runs if run.is_judged}
        return [job for job in self.jobs if job.key not in done]

    def folder_of(self, run: Run) -> Path:
        return self.folder / "runs" / f"{run.number:04}"

    def save(self, run: Run) -> None:
        write_file(self.folder_of(run) / "run.json", msgspec.json.encode(run), private=True)

    def _jobs(self, faults: list[str]) -> list[TrialJob]:
        """Shuffle the tasks of each repeat, and the arms of each task. A pair stays together."""
        options, jobs = self.plan.options, []
        shared = options.agent, options.skip_permissions, options.arguments, options.settings
        for task in self._pinned_tasks(faults):
            stated = task.id, task.prompt, task.check, task.commit, task.setup, task.minutes
            for arm in self.plan.arms:
                key = _hash(shared, stated, task.restore, task.restore_from, arm.levers, arm.own)
                repeats = range(1, options.repeats + 1) if not faults else ()
                jobs += [TrialJob(f"{key}-{repeat}", task, arm, repeat) for repeat in repeats]
        seed = self.choices.seed
        return sorted(jobs, key=lambda j: (j.repeat, _hash(seed, j.id), _hash(seed, j.key)))

    def _pinned_tasks(self, faults: list[str]) -> Iterator[TrialTask]:
        commits = self.choices.commits
        for task in self.plan.tasks:
            place = f"{self.plan.path}, task {task.id}"
            names = task.commit, task.restore_from or task.commit
            for name in dict.fromkeys(name for name in names if name not in commits):
                if commit := commit_named(self.repository, name):
                    commits[name] = commit
                else:
                    faults.append(f"{place}: {self.repository} has no commit {name}")
            if commits.keys() >= set(names):
                commit, source = (commits[name] for name in names)
                faults += [
                    f"{place}: {path} is not in {names[1]}, so it cannot be restored; give a "
                    "committed path, from the repository's top"
                    for path in task.restore or ()
                    if not has_path(self.repository, source, path)
                ]
                if (paths := task.restore) is None:
                    named = tests_named(task.check)
                    paths = [path for path in named if has_path(self.repository, source, path)]
                yield msgspec.structs.replace(
                    task, commit=commit, restore=paths, restore_from=source
                )


def _hash(*values: object) -> str:
    return sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _read(path: Path, kind: type[T]) -> T:
    try:
        document = msgspec.json.decode(path.read_bytes(), type=dict)
        check_version(document.get("version"), STATE_VERSION, path)
        return msgspec.convert(document, kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}); `trial run --fresh` starts over") from None
