"""Verdicts that are given after the work: by hand, in a file, by git, or by the calendar."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from carrycost.display.figures import some
from carrycost.errors import InputError
from carrycost.files.git import Repository, repository_root
from carrycost.history.history import PathName, Paths
from carrycost.model.task import Task
from carrycost.pricing.rates import DAY_MS
from carrycost.settings.home import private_folder
from carrycost.tasks import verdicts
from carrycost.tasks.known_ids import require_logged
from carrycost.tasks.ledger_files import LedgerFile, LedgerOptions, read_ledger
from carrycost.tasks.tally import Origin, TaskTally
from carrycost.tasks.verdict_files import own_verdicts_file


def accept(
    *ids: str,
    ledger: PathName | None = None,
    logs: Paths = None,
    label: str | None = None,
    note: str | None = None,
) -> str:
    """Accept tasks of a JSON Lines ledger, or without one, tasks of the agents' logs.

    Returns the file that was added to. For logs, `label` also labels the tasks. Raises
    InputError for an id that is in none of `logs`: by default the usual ones, and any read before.
    """
    return judge("accept", ids, ledger, logs, label, note)


def reject(
    *ids: str,
    ledger: PathName | None = None,
    logs: Paths = None,
    label: str | None = None,
    note: str | None = None,
) -> str:
    """Reject tasks, as `accept` accepts them. Their cost still counts."""
    return judge("reject", ids, ledger, logs, label, note)


def reopen(
    *ids: str,
    ledger: PathName | None = None,
    logs: Paths = None,
    label: str | None = None,
    note: str | None = None,
) -> str:
    """Take verdicts back, so that the tasks are pending."""
    return judge("reopen", ids, ledger, logs, label, note)


def apply_file(
    path: PathName, tasks: Sequence[TaskTally], origins: Mapping[str, Origin], date_order: str
) -> Iterator[str]:
    """Give the tasks a file's verdicts, and yield what went amiss."""
    options = LedgerOptions(date_order=date_order, verdicts_only=True)
    file = LedgerFile(os.path.expanduser(path), options)
    unmatched, ambiguous = verdicts.apply(tasks, origins, read_ledger(file))
    file.raise_faults()
    yield from file.warnings
    if ambiguous:
        yield f"{path}: several tasks are called {some(ambiguous)}; give the whole id"
    # The user's own file spans all projects and groupings, so most of it matches nothing here.
    is_own = file.path == own_verdicts_file()
    if unmatched and not (is_own and any(task.accepted is not None for task in tasks)):
        yield f"{path}: no task is called {some(unmatched)}; is --by the one that you meant?"


def apply_git(
    tasks: Sequence[TaskTally],
    origins: Mapping[str, Origin],
    repo: PathName | None,
    base: str | None,
) -> Iterator[str]:
    """Judge pending tasks by their branches. A ledger's task is taken to be named after its own."""
    repositories: dict[Path, Repository | None] = {}
    lacking: dict[str, None] = {}
    if repo:
        given = Path(repo).expanduser()
        repositories[given] = Repository(given, base)

    def repository(folder: str) -> Repository | None:
        root = given if repo else repository_root(folder)
        if root is None:
            lacking[f"{folder or 'a log'}: no git repository here; name one with --repo"] = None
            return None
        if root not in repositories:
            try:
                repositories[root] = Repository(root, base)
            except InputError as error:
                repositories[root] = lacking[str(error)] = None
        return repositories[root]

    for task in tasks:
        if task.accepted is not None or task.kind != "work":
            continue
        here = os.getcwd()
        origin = origins.get(task.id, Origin(frozenset(), frozenset([(here, task.id)]), here))
        since, fates = task.began // 1000, set()
        for folder, branch in sorted(origin.branches):
            fates.add(found.verdict(branch, since) if (found := repository(folder)) else None)
        is_named = origin.reference and (found := repository(origin.project))
        if True in fates or (is_named and found and found.mentions(origin.reference, since)):
            task.accepted = True
        elif fates == {False}:
            task.accepted = False
    yield from list(lacking)[:3]
    if len(lacking) > 3:
        yield f"and {len(lacking) - 3:,} more folders that git could not judge"


def reject_idle(tasks: Sequence[TaskTally], days: float) -> Iterator[str]:
    limit, undated = time.time() * 1000 - days * DAY_MS, 0
    for task in tasks:
        if task.accepted is None and task.kind == "work" and task.has_attempts:
            undated += not task.ended
            if 0 < task.ended <= limit:
                task.accepted = False
    if undated:
        yield f"--reject-after cannot judge {undated:,} of the pending tasks, which have no time"


def judge(
    verb: str,
    ids: Sequence[str],
    ledger: PathName | None,
    logs: Paths,
    label: str | None,
    note: str | None,
) -> str:
    from carrycost.tasks.ledger import Ledger, task_id  # loads asyncio, which no report needs

    names = list(map(task_id, ids))
    if ledger is None:
        for name in names:
            if name.lower().endswith((".jsonl", ".json", ".csv")) and os.path.isfile(name):
                raise InputError(f"{name} is a file, not a task; pass it with --ledger")
        # A verdict can be changed after its logs are gone.
        judged = _judged_ids()
        if unknown := [name for name in names if name not in judged]:
            require_logged(unknown, logs)
        private_folder()
    else:
        _require_tasks(os.path.expanduser(ledger), names, label)
    file = Ledger(ledger or own_verdicts_file())
    for name in names:
        getattr(file, verb)(name, label=label, note=note)
    return file.path


def _judged_ids() -> set[str]:
    if not os.path.isfile(path := own_verdicts_file()):
        return set()
    return {one.id for one in read_ledger(LedgerFile(path, LedgerOptions(verdicts_only=True)))}


def _require_tasks(path: str, names: list[str], label: str | None) -> None:
    file, labels = LedgerFile(path), {name: dict[str, Task]() for name in names}
    for record in read_ledger(file):
        if record.id in labels and record.attempts:
            labels[record.id][record.label or ""] = record
    file.raise_faults()
    faults = []
    for name, found in labels.items():
        if not found or (label is not None and label not in found):
            faults.append(f"{path}: it has no task {name!r}" + f" labelled {label!r}" * bool(found))
        elif label is None and len(found) > 1:
            faults.append(f"{path}: {name!r} is under {some(list(found))}; pass --label")
    if faults:
        raise InputError(*faults)
