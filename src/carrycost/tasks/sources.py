"""Get judged tasks from whatever the user points at: ledgers, Harbor runs or agents' logs."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import tzinfo
from typing import Any, Literal, NamedTuple, cast, get_args

from msgspec import structs

from carrycost.content.since_until import time_zone
from carrycost.errors import InputError, require_keywords, require_one_of
from carrycost.files.git import repository_name, repository_root
from carrycost.history.discovery import discover
from carrycost.history.history import (
    History,
    LogOptions,
    PathName,
    Paths,
    open_history,
    path_names,
    selection_of,
)
from carrycost.history.store.results import look_up, recall_rates
from carrycost.history.totals import no_rates
from carrycost.pricing.book import PriceBook
from carrycost.settings.sections import log_settings, task_settings
from carrycost.tasks import from_logs, verdicts
from carrycost.tasks.from_ledger import MAX_TO_CHECK, LedgerTally, Watch, no_price
from carrycost.tasks.from_logs import By, Grouping, LoggedTask
from carrycost.tasks.judging import apply_file, apply_git, reject_idle
from carrycost.tasks.ledger_files import LedgerFile, LedgerOptions, harbor, read_ledger
from carrycost.tasks.tally import TaskSet
from carrycost.tasks.verdict_files import verdict_files
from carrycost.wire.usage import FORMATS, Format

_FOR_LOGS_ONLY = ("by", "pattern", "agent", "project", "session", "mapping")
_LEDGER_NAMES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
_NEEDED = {
    "branch": "branch besides the main one",
    "pull-request": "pull request",
    "ticket": "branch or task that matches --pattern",
}


class TaskOptions(LogOptions, total=False):
    """The keyword arguments of `report` and `compare`, besides those for reading logs.

    `since` and `until` keep whole tasks, by the day on which they began.
    """

    by: By | None  # what a task is in the logs; with `git`, a branch by default
    pattern: str | None  # a regular expression for a ticket's id in a branch's name
    verdicts: PathName | None  # a CSV or a ledger that judges the tasks
    git: bool  # accept pending tasks whose branch was merged
    repo: PathName | None  # the repository to ask, if not each session's own; implies `git`
    base: str | None  # the branch that work is merged into
    reject_after: float | None  # days without a request after which a pending task is rejected
    label: str | None  # only the tasks with this label
    model: str | None  # of attempts that name none
    usage_format: Format | None  # of a provider's own counts in a ledger
    date_order: Literal["dmy", "mdy"] | None  # how a ledger means 01/02/2026


class Opened(NamedTuple):
    found: TaskSet
    zone: tzinfo | None
    history: History | None = None
    logged: dict[str, LoggedTask] = {}


@contextmanager
def open_tasks(paths: Paths, options: TaskOptions) -> Iterator[Opened]:
    require_keywords(set(options), TaskOptions.__optional_keys__)
    names = path_names(paths)
    if ledgers := ledgers_among(names, options, "with --verdicts, or alone"):
        yield from_ledgers(ledgers, options)
    else:
        # A task that a date cuts through would look cheaper than it was, so all of it is read.
        wanted = LogOptions.__optional_keys__ - {"since", "until"}
        for_logs: Any = {name: value for name, value in options.items() if name in wanted}
        with open_history(names, **for_logs) as history:
            yield from_history(history, options)


def from_history(history: History, options: TaskOptions) -> Opened:
    segments, overhead = from_logs.without_overhead(from_logs.segments_of(history))
    projects = {segment.project for segment in segments}
    grouping = _grouping(options, projects)
    logged = from_logs.group(segments, grouping)
    rest = logged.pop("").segments if "" in logged else []
    to_check = [
        structs.replace(attempt, task=id)
        for id, task in logged.items()
        for segment in task.segments
        for attempt in segment.to_check
    ]
    unpriced, underpriced, unlogged = Counter[tuple[str, str]](), Counter[tuple[str, str]](), set()
    for segment in (segment for task in logged.values() for segment in task.segments):
        unpriced.update(segment.unpriced)
        underpriced.update(segment.underpriced)
        unlogged.add(segment.unlogged)
    gaps = [no_price(*key, count) for key, count in sorted(unpriced.items()) if not key[1]]
    gaps += [*no_rates(unpriced, left_out=True), *no_rates(underpriced)]
    if rest and not logged and (needed := _NEEDED.get(grouping.by)):
        gaps.append(f"the logs name no {needed}, so --by {grouping.by} finds no task")
    found = TaskSet(
        [task.tally for task in logged.values()],
        [*history.warnings(), *gaps, *sorted(unlogged - {""})],
        to_check[:MAX_TO_CHECK],
        overhead,
        [],
        {id: task.origin for id, task in logged.items()},
        [segment.tally for segment in rest],
        history.has_gaps,
        by="session"
        if grouping.by == "task" and not any(one.named_task for one in segments)
        else grouping.by,
    )
    found = _judged(found, verdict_files(options.get("verdicts")), options, history.zone)
    return Opened(found, history.zone, history, logged)


def is_ledger(path: str) -> bool:
    return os.path.isfile(path) and not discover([path]).files


def ledgers_among(names: list[str], options: TaskOptions, how: str = "alone") -> list[str]:
    """Return the ledgers that the paths stand for, or none if they hold logs."""
    if missing := [name for name in names if not os.path.exists(name)]:
        raise InputError(*(f"{name}: no such file or folder" for name in missing))
    ledgers = [_ledgers_at(name, options) for name in names]
    if any(ledgers) and not all(ledgers):
        ledger = next(name for name, found in zip(names, ledgers, strict=True) if found)
        raise InputError(f"{ledger} is a ledger among logs; pass it {how}")
    return [path for found in ledgers for path in found]


def _ledgers_at(path: str, options: TaskOptions) -> list[str]:
    """Return the ledgers that a path stands for, or none if it holds logs."""
    if not os.path.isfile(path) and not os.path.isdir(path):
        raise InputError(f"{path}: a ledger is read more than once, so save it to a file first")
    is_for_logs = any(options.get(name) for name in _FOR_LOGS_ONLY)
    if not is_for_logs and harbor.holds_trials(path):
        return [path]
    if options.get("mapping") or (found := discover([path])).files or found.exports:
        return []
    if os.path.isfile(path):
        return [path]
    names = sorted(name for name in os.listdir(path) if name.lower().endswith(_LEDGER_NAMES))
    return [] if is_for_logs else [os.path.join(path, name) for name in names]


def from_ledgers(paths: list[str], options: TaskOptions, watch: Watch | None = None) -> Opened:
    if given := [name for name in _FOR_LOGS_ONLY if options.get(name)]:
        raise InputError(f"--{given[0]} is for agents' logs, and {paths[0]} is not one")
    usage_format, order = options.get("usage_format") or "", options.get("date_order") or ""
    if usage_format:
        require_one_of("usage_format", usage_format, FORMATS)
    if order:
        require_one_of("date_order", order, ("dmy", "mdy"))
    settings = log_settings()
    zone = time_zone(options.get("timezone") or settings.timezone)
    prices = PriceBook.load(options.get("prices") or settings.prices_file)
    if keeps_rates := settings.store and not options.get("no_store"):
        recall_rates(prices)
    tally = LedgerTally(prices, options.get("model"), zone)
    tally.watch = watch
    faults: list[str] = []
    for path in {os.path.realpath(path): path for path in paths}.values():
        file = LedgerFile(path, LedgerOptions(usage_format, order))
        tally.add(file, read_ledger(file))
        try:
            file.raise_faults()
        except InputError as error:
            faults += error.faults
    if faults:
        raise InputError(*faults)
    look_up(prices, tally.models, keep=keeps_rates)
    files = [name] if (name := options.get("verdicts")) else []
    return Opened(_judged(tally.result(), files, options, zone), zone)


def _uses_git(options: TaskOptions) -> bool:
    return bool(options.get("git") or options.get("repo") or options.get("base"))


def _grouping(options: TaskOptions, projects: set[str]) -> Grouping:
    settings = task_settings()
    by = options.get("by") or ("ticket" if options.get("pattern") else settings.by)
    by = by or ("branch" if _uses_git(options) else "task")
    require_one_of("by", by, get_args(By))
    pattern = options.get("pattern") or settings.pattern or from_logs.TICKET_PATTERN
    try:
        compiled = re.compile(pattern, re.IGNORECASE)
    except re.error as error:
        raise InputError(f"the pattern {pattern!r} is not a regular expression: {error}") from None
    names = {path: repository_name(path) for path in projects}
    if repo := options.get("repo"):  # a removed worktree, or a clone on another machine
        given = repository_name(os.path.abspath(os.path.expanduser(repo)))
        names |= {path: given for path in projects if repository_root(path) is None}
    return Grouping(cast(By, by), compiled, names)


def _judged(
    found: TaskSet, files: list[PathName], options: TaskOptions, zone: tzinfo | None
) -> TaskSet:
    """Stated verdicts come first; git and then the calendar judge only what is still pending."""
    days, repo = options.get("reject_after"), options.get("repo")
    uses_git = _uses_git(options)
    if files or uses_git or days is not None:
        found = found._replace(tasks=list(found.tasks))
    for path in files:
        order = options.get("date_order") or ""
        found.warnings.extend(apply_file(path, found.tasks, found.origins, order))
    if label := options.get("label"):
        verdicts.require_labels(found.tasks, [label])
    if keeps := _keeps(options, zone):
        if options.get("since") or options.get("until"):
            found.warnings.extend(undated(found))
        found = verdicts.select(found, keeps, zone)
    if uses_git:
        base = options.get("base")
        found.warnings.extend(apply_git(found.tasks, found.origins, repo, base))
    if days is not None:
        found.warnings.extend(reject_idle(found.tasks, days))
    return found


def undated(found: TaskSet) -> list[str]:
    count = sum(task.counts and not task.began for task in found.tasks)
    return [f"{count:,} of the tasks have no time, so they are in no period"] if count else []


def _keeps(options: TaskOptions, zone: tzinfo | None) -> Callable[[str, int], bool] | None:
    since, until, wanted = options.get("since"), options.get("until"), options.get("label")
    if not (since or until or wanted):
        return None
    days = selection_of(LogOptions(since=since, until=until), zone)
    start, end = days.start or int(bool(until)), days.end or 2**62  # 0 is no time at all
    return lambda label, began: start <= began < end and (not wanted or label == wanted)
