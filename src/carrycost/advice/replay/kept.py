"""Replay only the pieces of a history, and the scenarios, that no earlier run has."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import json, msgpack

from carrycost.advice.replay.batch import Scenario, SessionCost, SessionReplays, replays_of
from carrycost.advice.replay.effect import Case, Effect, LogFacts
from carrycost.advice.replay.loop import ReplayOutcome
from carrycost.advice.replay.shared_prefix import PrefixFacts, PrefixKey, PrefixUses, prefixes_of
from carrycost.advice.replay.table import (
    Row,
    StoredTable,
    Table,
    Total,
    View,
    unpack_outcome,
    unpack_sessions,
)
from carrycost.history.batches import Batch, batch_of
from carrycost.history.bill import Bill
from carrycost.history.entry import digest_of
from carrycost.history.kept import FEW_BATCHES, Groups, KeptResults, KeyedLogs

_MOST_BYTES_AT_HAND = 2**24  # of packed logs, which take about ten times that once laid out


class _Keys:
    """Numbers that are equal, also in another process, for scenarios that replay alike."""

    def __init__(self) -> None:
        self._effects: dict[Effect, int] = {}

    def of(self, scenario: Scenario) -> int:
        return _number(scenario.agent, scenario.case, list(map(self.of_effect, scenario.effects)))

    def of_effect(self, effect: Effect) -> int:
        if (key := self._effects.get(effect)) is None:
            key = self._effects[effect] = _number(effect.cache_key())
        return key


class _LocalKeys:
    """The numbers of what scenarios do to one piece. Where none differs, that is `_Keys.of`."""

    def __init__(self, keys: _Keys, piece: KeyedLogs, row: Row) -> None:
        paths = [owned.entry.paths[0] for owned in piece.logs]
        self._keys, self._logs = keys, LogFacts(paths, set(msgpack.decode(row.setup)))
        self._effects: dict[tuple[Effect, Case], int] = {}  # 0: it does nothing there

    def of(self, scenario: Scenario) -> int:
        keys = (self._of_effect(effect, scenario.case) for effect in scenario.effects)
        return _number(scenario.agent, scenario.case, [key for key in keys if key])

    def _of_effect(self, effect: Effect, case: Case) -> int:
        if (number := self._effects.get((effect, case))) is None:
            key = effect.key_in(self._logs, case)
            number = self._keys.of_effect(effect) if key is None else _number(key) if key else 0
            self._effects[effect, case] = number
        return number


class _Job(NamedTuple):
    """What one piece lacks."""

    piece: bytes
    start: int  # of the requests that pay, if that is inside the piece
    scenarios: list[int]  # indexes
    known: set[int]  # the outcome keys of its row; see `Cells`


class _Done(NamedTuple):
    outcome_keys: list[int]  # for each of the job's scenarios
    outcomes: dict[int, ReplayOutcome]  # by key, unless that was known
    row: Row | None  # for a piece that had none


class KeptTable:
    """The stored replays of one history."""

    def __init__(self, kept: KeptResults, uses: PrefixUses) -> None:
        self.kept, self.uses, self.prefixes, self.keys = kept, uses, PrefixFacts(uses), _Keys()
        self._file = kept.file("replays", kept.selection.has_dates, StoredTable)
        self.table = Table(self._file.load())
        self._at_hand: dict[bytes, list[SessionReplays]] = {}
        self._bytes_at_hand = 0

    def at_hand(self, job: _Job, piece: KeyedLogs) -> list[SessionReplays]:
        """The few pieces that a repeat replays stay in memory from one pass to the next."""
        if job.piece not in self._at_hand:
            size = sum(owned.entry.size for owned in piece.logs)
            if self._bytes_at_hand + size > _MOST_BYTES_AT_HAND:
                self._at_hand, self._bytes_at_hand = {}, 0
            bills = self.kept.bills(batch_of(piece.logs))
            self._at_hand[job.piece] = list(replays_of(bills, self.uses, job.start))
            self._bytes_at_hand += size
        return self._at_hand[job.piece]

    def save(self) -> None:
        if self.table.has_changed:
            self._file.save(self.table.stored())
            self.table.has_changed = False


class KeptReplays:
    """With `start` (Unix milliseconds), only the requests from then on pay."""

    def __init__(self, stored: KeptTable, start: int) -> None:
        self._stored, self._table, self._start = stored, stored.table, start
        self._batches: list[KeyedLogs] | None = None
        self._pieces: dict[bytes, KeyedLogs] = {}
        self._batch_of: dict[bytes, int] = {}  # by piece
        self._view = View()
        self._local_keys: dict[bytes, _LocalKeys] = {}  # by piece

    def sessions(self) -> Iterator[SessionCost]:
        for row in self._view.rows.values():
            yield from unpack_sessions(self._table.rows[row].sessions)

    def outcomes(self, scenarios: Sequence[Scenario]) -> list[ReplayOutcome]:
        columns, tasks = list(map(self._stored.keys.of, scenarios)), list[list[_Job]]()
        self._table.use(columns)

        def unknown() -> Groups:
            self._follow_history()
            tasks[:] = self._tasks(scenarios, columns)
            return [self._pieces[job.piece].logs for task in tasks for job in task]

        self._stored.kept.filled(unknown)
        for job, done in self._run(tasks, scenarios):
            self._note(job, done, scenarios, columns)
        outcomes = list(map(self._total, columns))
        if len(tasks) > FEW_BATCHES:  # a long run may be interrupted
            self._stored.save()
        return outcomes

    def _follow_history(self) -> None:
        kept, table = self._stored.kept, self._table
        if (batches := kept.batches()) is self._batches:
            return
        self._batches, self._pieces, rows = batches, {}, {}
        prefixes = {row.piece: row.prefixes for row in table.rows.values()}
        for number, batch in enumerate(batches):
            for piece in kept.pieces(batch) if batch.last >= self._start else ():
                if piece.last < self._start:
                    continue
                key = piece.key
                if piece.first < self._start:
                    key += b" from %d" % piece.requests_before(self._start)
                self._pieces[key], self._batch_of[key] = piece, number
                if key in prefixes and (row := self._row_key(key, prefixes[key])) in table.rows:
                    rows[key] = row
        self._view = table.view(repr((kept.days, bool(self._start))), self._pieces, rows)

    def _row_key(self, key: bytes, prefixes: list[PrefixKey]) -> bytes:
        """A replay also depends on when other sessions sent the same prefixes."""
        piece = self._pieces[key]
        facts = [self._stored.prefixes.between(one, piece.first, piece.last) for one in prefixes]
        return digest_of(msgpack.encode((key, facts)))

    def _missing(self, column: int) -> Iterable[bytes]:
        total = self._view.totals.get(column)
        return total.missing if total else self._pieces

    def _tasks(self, scenarios: Sequence[Scenario], columns: list[int]) -> list[list[_Job]]:
        wanted: dict[bytes, list[int]] = {}
        for at, column in enumerate(columns):
            for key in self._missing(column):
                if not self._fill_from_row(key, scenarios[at], column):
                    wanted.setdefault(key, []).append(at)
        tasks: dict[int, list[_Job]] = {}
        for key, own in wanted.items():
            row, start = self._view.rows.get(key), self._start
            known = set(self._table.cells(row).outcomes) if row else set()
            job = _Job(key, start * (self._pieces[key].first < start), own, known)
            tasks.setdefault(self._batch_of[key], []).append(job)
        return [tasks[number] for number in sorted(tasks)]

    def _fill_from_row(self, key: bytes, scenario: Scenario, column: int) -> bool:
        if not (row := self._view.rows.get(key)):
            return False
        cells = self._table.cells(row)
        if column not in cells.by_column:
            outcome_key = cells.outcome_key_for(self._local_key(key, scenario))
            if outcome_key is None:
                return False
            cells.by_column[column] = outcome_key
        return True

    def _local_key(self, key: bytes, scenario: Scenario) -> int:
        if key not in self._local_keys:
            row = self._table.rows[self._view.rows[key]]
            self._local_keys[key] = _LocalKeys(self._stored.keys, self._pieces[key], row)
        return self._local_keys[key].of(scenario)

    def _run(
        self, tasks: list[list[_Job]], scenarios: Sequence[Scenario]
    ) -> Iterator[tuple[_Job, _Done]]:
        stored, kept = self._stored, self._stored.kept
        if len(tasks) <= FEW_BATCHES:
            for job in (job for task in tasks for job in task):
                sessions = stored.at_hand(job, self._pieces[job.piece])
                yield job, _replay(job, sessions, scenarios, stored.keys)
            return
        replay = partial(_replay_task, scenarios, stored.keys, stored.uses, kept.bills)
        work = ([(job, batch_of(self._pieces[job.piece].logs)) for job in task] for task in tasks)
        for number, results in kept.pool.run(replay, work, len(tasks)):
            yield from zip(tasks[number], results, strict=True)

    def _note(
        self, job: _Job, done: _Done, scenarios: Sequence[Scenario], columns: list[int]
    ) -> None:
        table, rows = self._table, self._view.rows
        if done.row:
            rows[job.piece] = self._row_key(job.piece, done.row.prefixes)
            table.rows.setdefault(rows[job.piece], done.row)
        cells, table.has_changed = table.cells(rows[job.piece]), True
        cells.outcomes.update(done.outcomes)
        for at, outcome_key in zip(job.scenarios, done.outcome_keys, strict=True):
            cells.by_column[column := columns[at]] = outcome_key
            if (key := self._local_key(job.piece, scenarios[at])) != column:
                cells.by_local_key[key] = outcome_key

    def _total(self, column: int) -> ReplayOutcome:
        view = self._view
        whole = (
            unpack_outcome(total.outcome) if (total := view.totals.get(column)) else ReplayOutcome()
        )
        for key in self._missing(column):
            whole.merge(self._table.cells(view.rows[key]).outcome(column))
            self._table.has_changed = True
        view.totals[column] = Total(json.encode(whole))
        return whole


def _replay_task(
    scenarios: Sequence[Scenario],
    keys: _Keys,
    uses: PrefixUses,
    bills: Callable[[Batch], Iterable[Bill]],
    task: list[tuple[_Job, Batch]],
) -> list[_Done]:
    return [
        _replay(job, list(replays_of(bills(batch), uses, job.start)), scenarios, keys)
        for job, batch in task
    ]


def _replay(
    job: _Job, sessions: list[SessionReplays], scenarios: Sequence[Scenario], keys: _Keys
) -> _Done:
    outcome_keys, outcomes = [], {}
    for at in job.scenarios:
        narrowed = [session.narrowed(scenarios[at]) for session in sessions]
        outcome_keys.append(outcome_key := _number([one and keys.of(one) for one in narrowed]))
        if outcome_key not in job.known and outcome_key not in outcomes:
            whole = outcomes[outcome_key] = ReplayOutcome()
            for session, one in zip(sessions, narrowed, strict=True):
                if one:
                    whole.merge(session.outcome(one))
    if job.known:
        return _Done(outcome_keys, outcomes, None)
    prefixes = {key for session in sessions for key in session.recording.once(prefixes_of)}
    costs = json.encode([session.cost() for session in sessions])
    setup = msgpack.encode(set[int]().union(*(session.recording.setup() for session in sessions)))
    row = Row(job.piece, sorted(prefixes), costs, setup)
    return _Done(outcome_keys, outcomes, row)


def _number(*facts: object) -> int:
    return int.from_bytes(digest_of(msgpack.encode(facts))[:8])
