"""Keep each batch's result on disk, so that a repeat works out only what changed.

A batch that changes is done again in pieces, so its next change costs only one piece. The results
of all but the latest batches are also kept merged, so a repeat loads a few results and not all.
"""

import pickle
import time
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from msgspec import Struct

from carrycost.history.batches import Batch, OwnedLog, batch_of, fingerprint, period_of, pieces_of
from carrycost.history.bill import Bill
from carrycost.history.entry import digest_of
from carrycost.history.passing_faults import watched
from carrycost.history.pool import Pool
from carrycost.history.selection import Selection
from carrycost.history.store.results import ResultFile, results_stamp
from carrycost.pricing.rates import DAY_MS

R = TypeVar("R")
Analysis = Callable[[Iterable[Bill]], R]
Groups = list[list[OwnedLog]]

FEW_BATCHES = 3  # so many change in a day's work; more have a common cause, such as a first run
_LATEST = 5  # results that stay out of the merged one, since their logs may still grow
_SPARE_BYTES = 2**24  # of results that only other periods need


class CacheKey(NamedTuple):
    """Stands for an analysis that holds more than any one batch's result depends on."""

    question: object
    # What else a result depends on, given the times of its batch's first and last request.
    for_period: Callable[[int, int], object] | None = None
    reads_text: bool = False  # so a result also depends on which of its logs are still there


class KeyedLogs(NamedTuple):
    """A batch, or a piece of one."""

    logs: list[OwnedLog]
    key: bytes  # changes whenever their bills would
    first: int  # Unix milliseconds
    last: int

    def requests_before(self, time: int) -> int:
        return _requests_before(self.logs, time)


class _Summary(Struct, array_like=True):
    """All that a repeat reads, for as long as none of the merged batches has changed."""

    merged_keys: set[bytes] = set()
    merged: list[bytes] = []  # a single result, if results of this kind merge
    latest: dict[bytes, bytes] = {}


class KeptResults:
    """Runs analyses on one history's batches.

    `scope` is what every result depends on beside the selection. `filled` calls a function that
    picks some of the `groups` and brings in their logs; if it has to load the history again, the
    groups are new and it picks again. `bills` must pickle.
    """

    def __init__(
        self,
        selection: Selection,
        scope: object,
        groups: Callable[[], Groups],
        filled: Callable[[Callable[[], Groups]], Groups],
        bills: Callable[[Batch], Iterable[Bill]],
        pool: Pool,
    ) -> None:
        self.selection, self.filled, self.bills, self.pool = selection, filled, bills, pool
        # A batch's key says which of its requests are in the period, so periods share results.
        self._scope = selection._replace(start=None, end=None), scope
        self._groups, self._stamp = groups, results_stamp()
        self._keyed_groups: Groups | None = None
        self._batches: list[KeyedLogs] = []
        self._pieces: dict[bytes, list[KeyedLogs]] = {}

    @property
    def days(self) -> tuple[int, int]:
        return rough_period(self.selection)

    def file(self, kind: str, question: object, content: type[R]) -> ResultFile[R]:
        return ResultFile(kind, (question, self._scope), self._stamp, content)

    def batches(self) -> list[KeyedLogs]:
        """Return the same list for as long as the history is not loaded again."""
        if (groups := self._groups()) is not self._keyed_groups:
            self._keyed_groups, self._pieces = groups, {}
            self._batches = list(map(self._keyed, groups))
        return self._batches

    def pieces(self, batch: KeyedLogs) -> list[KeyedLogs]:
        if batch.key not in self._pieces:
            self._pieces[batch.key] = list(map(self._keyed, pieces_of(batch.logs)))
        return self._pieces[batch.key]

    def map(self, analysis: Analysis[R], asked: CacheKey) -> Iterator[R]:
        """Results that have a `merge` method may come back merged."""
        question = asked.question
        summary_file = self.file("summaries", (question, self.days), _Summary)
        each_file = self.file("results", (question, self.selection.has_dates), dict[bytes, bytes])
        summary = (stored := summary_file.load()) or _Summary()
        results, plan = dict(summary.latest), _Plan(self, asked)

        def unknown() -> Groups:
            plan.cover(summary.merged_keys | results.keys())
            if not (summary.merged and summary.merged_keys <= plan.used.keys()):
                summary.merged_keys, summary.merged = set(), []
                results.update(each_file.load() or {})
                plan.cover(results)
            return [part.logs for task in plan.tasks for part in task]

        self.filled(unknown)
        work = ([batch_of(part.logs) for part in task] for task in plan.tasks)
        reckon, may_be_kept = partial(_pickled, analysis, self.bills), True
        for number, (made, is_lasting) in self.pool.run(reckon, work, len(plan.tasks)):
            results.update(zip([part.key for part in plan.tasks[number]], made, strict=True))
            may_be_kept &= is_lasting

        latest = sorted(plan.used.keys() - summary.merged_keys, key=lambda k: (plan.used[k], k))
        if not may_be_kept:
            return map(pickle.loads, [*summary.merged, *map(results.__getitem__, latest)])
        has_too_many = len(latest) > 2 * _LATEST
        if has_too_many or (self.selection.has_dates and not stored):
            if summary.merged:
                results = (each_file.load() or {}) | results
            each_file.save(self._worth_keeping(results, plan.used))
        if has_too_many:
            older, latest = latest[:-_LATEST], latest[-_LATEST:]
            summary.merged = _merged([*summary.merged, *(results[key] for key in older)])
            summary.merged_keys.update(older)
        if has_too_many or summary.latest.keys() != set(latest):
            summary.latest = {key: results[key] for key in latest}
            summary_file.save(summary)
        return map(pickle.loads, [*summary.merged, *summary.latest.values()])

    def _worth_keeping(
        self, results: dict[bytes, bytes], used: Container[bytes]
    ) -> dict[bytes, bytes]:
        kept = {key: result for key, result in results.items() if key in used}
        spare, room = {}, _SPARE_BYTES * self.selection.has_dates
        for key, result in reversed(results.items()):
            if key not in kept and (room := room - len(result)) >= 0:
                spare[key] = result
        return dict(reversed(spare.items())) | kept

    def _keyed(self, logs: list[OwnedLog]) -> KeyedLogs:
        first, last = period_of(logs)
        key = fingerprint(logs) + b" %d" % rates_mark(first)
        if self.selection.has_dates:
            start, end = self.selection.start or 1, self.selection.end or last + 1
            if first < start or last >= end:
                key += b" %d %d" % (_requests_before(logs, start), _requests_before(logs, end))
        return KeyedLogs(logs, key, first, last)


class _Plan:
    """The batches and pieces whose results make up a history's, and those still to be done."""

    def __init__(self, kept: KeptResults, asked: CacheKey) -> None:
        self._kept, self._asked = kept, asked
        self.used: dict[bytes, int] = {}  # by key: the time of the last request
        self.tasks: list[list[KeyedLogs]] = []

    def cover(self, known: Container[bytes]) -> None:
        self.used, self.tasks, changed = {}, [], []
        for batch in self._kept.batches():
            if (whole := self._for_question(batch)).key in known:
                self.used[whole.key] = whole.last
                continue
            pieces = list(map(self._for_question, self._kept.pieces(batch))) if known else []
            if any(piece.key in known for piece in pieces):
                self._add(pieces, known)
            else:
                changed.append((whole, pieces))
        for whole, pieces in changed:
            self._add(pieces if pieces and len(changed) <= FEW_BATCHES else [whole], known)

    def _add(self, parts: list[KeyedLogs], known: Container[bytes]) -> None:
        self.used.update((part.key, part.last) for part in parts)
        if unknown := [part for part in parts if part.key not in known]:
            self.tasks.append(unknown)

    def _for_question(self, part: KeyedLogs) -> KeyedLogs:
        _, for_period, reads_text = self._asked
        if not (for_period or reads_text):
            return part
        gone = reads_text and [owned.entry.gone for owned in part.logs]
        facts = repr((for_period and for_period(part.first, part.last), gone))
        return part._replace(key=part.key + digest_of(facts.encode()))


def _requests_before(logs: list[OwnedLog], time: int) -> int:
    return sum(at < time for owned in logs for one in owned.entry.outlines for at in one.times())


def _merged(results: list[bytes]) -> list[bytes]:
    if not hasattr(whole := pickle.loads(results[0]), "merge"):
        return results
    for result in results[1:]:
        whole.merge(pickle.loads(result))
    return [pickled(whole)]


def _pickled(
    analysis: Analysis[R], bills: Callable[[Batch], Iterable[Bill]], batches: Sequence[Batch]
) -> tuple[list[bytes], bool]:
    return watched(lambda: [pickled(analysis(bills(batch))) for batch in batches])


def rough_period(selection: Selection) -> tuple[int, int]:
    """Return the period so roughly that it stays the same for a day while the clock moves it."""
    return (selection.start or 0) // DAY_MS, (selection.end or 0) // DAY_MS


def pickled(result: object) -> bytes:
    return pickle.dumps(result, pickle.HIGHEST_PROTOCOL)


def rates_mark(first: int) -> int:
    """A request without a time pays today's rates, and those change on a quarter of an hour."""
    return 0 if first else int(time.time()) // 900
