"""The two questions: what did an accepted task cost, and did it get cheaper?"""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import date
from functools import partial
from math import isfinite
from typing import Unpack

from carrycost.attribution.sources import Tally
from carrycost.content.since_until import parse_period
from carrycost.errors import InputError
from carrycost.history.history import History, PathName, Paths, path_names
from carrycost.history.store.remembered import remembered
from carrycost.tasks.comparison import Comparison, Gate, compare_sets
from carrycost.tasks.from_logs import sources_by_side
from carrycost.tasks.interval import Case, interval
from carrycost.tasks.sources import Opened, TaskOptions, from_history, open_tasks, undated
from carrycost.tasks.summary import TaskReport, summarise
from carrycost.tasks.tally import TaskSet
from carrycost.tasks.verdicts import require_labels, select

_Sides = tuple[list[TaskSet], list[str]]


def report(paths: Paths = None, **options: Unpack[TaskOptions]) -> TaskReport:
    """Report on ledgers, Harbor runs or agents' logs; with no path, on the usual logs.

    Raises InputError with every fault of a ledger, each with its place.
    """
    with open_tasks(paths, options) as opened:
        return summarise(opened.found)


def judged_report(
    source: History | PathName, *, prices: PathName | None = None, git: bool = False
) -> TaskReport | None:
    """Return the report for open logs or for a ledger, or None if no task has a verdict."""
    if isinstance(source, History):
        result = summarise(from_history(source, {"git": git}).found)
    else:
        result = report(source, prices=prices, git=git)
    return result if result.accepted or result.rejected else None


def compare(
    before: Paths = None,
    after: Paths = None,
    *,
    split: str | date | None = None,
    labels: Sequence[str] | None = None,
    seed: int = 0,
    fail_above: float | None = None,
    only_if_sure: bool = False,
    **options: Unpack[TaskOptions],
) -> Comparison:
    """Compare the tasks of two paths, or those of `before` alone by period or by label.

    `split` is the first day of the later period, and `labels` the earlier and the later label.
    `fail_above` is the largest change that passes, as a share: 0.1 allows 10% more. It tests the
    measured change, or with `only_if_sure` the low end of its interval.
    """
    if sum(way is not None for way in (after, split, labels)) != 1:
        raise InputError("compare two paths, or one with either --split DAY or --labels A B")
    if fail_above is not None and not isfinite(fail_above):
        raise InputError(f"fail_above is {fail_above}; give a number")
    if only_if_sure and fail_above is None:
        raise InputError("--only-if-sure changes a gate; set one with --fail-above")
    gate = None if fail_above is None else Gate(fail_above, only_if_sure)
    with ExitStack() as stack:
        first = second = stack.enter_context(open_tasks(before, options))
        if labels is not None:
            sets, names = _by_label(first, labels)
        elif split is not None:
            sets, names = _by_period(first, split)
        else:
            second = stack.enter_context(open_tasks(after, options))
            sets, names = [first.found, second.found], _names(before, after)
        sources = _sources([first, second], sets) if first.history and second.history else []
        kept = partial(_kept_interval, keep=bool(first.history and first.history.store))
        return compare_sets(sets, names, seed=seed, gate=gate, sources=sources, interval_of=kept)


def _kept_interval(cases: list[Case], seed: int, *, keep: bool) -> tuple[float, float]:
    """Resampling takes as long as the rest of a repeat. The ends are text, as JSON lacks inf."""

    def ends() -> list[str]:
        return list(map(repr, interval(cases, seed)))

    low, high = map(float, remembered("intervals", (cases, seed), list[str], ends, keep=keep))
    return low, high


def _by_label(opened: Opened, labels: Sequence[str]) -> _Sides:
    if isinstance(labels, str) or len(set(labels)) != 2 or len(labels) != 2:
        raise InputError("give two different labels: the earlier and the later")
    require_labels(opened.found.tasks, labels)
    return [
        select(opened.found, lambda label, _: label == labels[0], opened.zone),
        select(opened.found, lambda label, _: label == labels[1], opened.zone),
    ], [label or "no label" for label in labels]


def _by_period(opened: Opened, split: str | date) -> _Sides:
    period, found = parse_period(split, "--split", opened.zone), opened.found
    day, start = period.text, period.milliseconds(opened.zone)[0]
    found.warnings.extend(undated(found))
    return [
        select(found, lambda _, began: 0 < began < start, opened.zone),
        select(found, lambda _, began: began >= start, opened.zone),
    ], [f"before {day}", f"{day} onward"]


def _names(before: Paths, after: Paths) -> list[str]:
    paths = [" ".join(path_names(side)) or "the usual logs" for side in (before, after)]
    names = [os.path.basename(os.path.normpath(path)) for path in paths]
    return paths if names[0] == names[1] else names


def _sources(opened: list[Opened], sets: list[TaskSet]) -> list[Tally]:
    keys = [
        {
            segment.key: side
            for task in found.tasks
            if task.is_judged_work
            for segment in one.logged[task.id].segments
        }
        for side, (one, found) in enumerate(zip(opened, sets, strict=True))
    ]
    passes = [keys[0] | keys[1]] if opened[0] is opened[1] else keys
    tallies = [Tally(), Tally()]
    for one, sides in zip(opened, passes, strict=False):
        assert one.history
        for parts in one.history.map(partial(sources_by_side, sides=sides), cache=True):
            for tally, part in zip(tallies, parts, strict=True):
                tally.merge(part)
    return tallies
