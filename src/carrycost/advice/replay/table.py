"""Replays as they are stored: a row for each piece of a history, and a column for each scenario.

A column's total is stored too. When a log grows, its old row is taken out of the totals and the
new one is put in, so a repeat never adds up the rows that stayed the same. Money units pass 64
bits, which MessagePack cannot hold, so whatever has a cost in it is packed as JSON.
"""

from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct, json

from carrycost.advice.replay.batch import SessionCost
from carrycost.advice.replay.loop import ReplayOutcome
from carrycost.advice.replay.shared_prefix import PrefixKey

_VIEWS = 8
_SPARE_COLUMNS = 64  # beyond the most that one run has needed
_MOST_MISSING = 64  # pieces; a total that lacks more is dropped, and added up again if need be


class Cells(Struct, array_like=True):
    """One row's outcomes. Scenarios that the piece's sessions cannot tell apart share one."""

    by_column: dict[int, int] = {}
    by_local_key: dict[int, int] = {}  # where that is not the column's own; see `Effect.key_in`
    outcomes: dict[int, ReplayOutcome] = {}

    def outcome_key_for(self, key: int) -> int | None:
        return self.by_column.get(key, self.by_local_key.get(key))

    def outcome(self, column: int) -> ReplayOutcome:
        return self.outcomes[self.by_column[column]]

    def within(self, columns: Collection[int]) -> "Cells":
        by_column = {
            key: outcome_key for key, outcome_key in self.by_column.items() if key in columns
        }
        outcomes = {outcome_key: self.outcomes[outcome_key] for outcome_key in by_column.values()}
        local = [
            (key, outcome_key)
            for key, outcome_key in self.by_local_key.items()
            if outcome_key in outcomes
        ]
        return Cells(by_column, dict(local[-len(columns) :]), outcomes)


_unpack_cells = json.Decoder(Cells).decode
unpack_outcome = json.Decoder(ReplayOutcome).decode
unpack_sessions = json.Decoder(list[SessionCost]).decode


class Row(Struct, array_like=True):
    piece: bytes
    prefixes: list[PrefixKey]  # those that its sessions sent
    sessions: bytes
    setup: bytes  # as in `LogFacts`
    cells: bytes = json.encode(Cells())


class Total(Struct, array_like=True):
    outcome: bytes
    missing: set[bytes] = set()  # the pieces that are not in it yet


class View(Struct, array_like=True):
    """The rows of one period, by their pieces, and their totals by column."""

    rows: dict[bytes, bytes] = {}
    totals: dict[int, Total] = {}


class StoredTable(Struct, array_like=True):
    rows: dict[bytes, Row] = {}
    views: dict[str, View] = {}  # the most recently used is last
    columns: list[int] = []  # likewise
    most_used: int = 0  # columns, in one run


class Table:
    """Unpacks a row only when it is needed."""

    def __init__(self, stored: StoredTable | None) -> None:
        self._stored = stored or StoredTable()
        self.rows, self.has_changed = self._stored.rows, False
        self._cells: dict[bytes, Cells] = {}
        self._used: dict[int, None] = {}

    def cells(self, row: bytes) -> Cells:
        if row not in self._cells:
            self._cells[row] = _unpack_cells(self.rows[row].cells)
        return self._cells[row]

    def use(self, columns: Iterable[int]) -> None:
        self._used.update(dict.fromkeys(columns))

    def view(self, name: str, pieces: Collection[bytes], rows: Mapping[bytes, bytes]) -> View:
        """Return a view that is moved on to these pieces, of which some have `rows` already."""
        views = self._stored.views
        view = views[name] = views.pop(name, View())
        gone = {piece: row for piece, row in view.rows.items() if rows.get(piece) != row}
        new = {piece for piece in pieces if piece in gone or piece not in view.rows}
        for column, total in list(view.totals.items()):
            if len(total.missing) + len(new) + len(gone) > _MOST_MISSING:
                del view.totals[column]
                continue
            if counted := gone.keys() - total.missing:
                outcome = unpack_outcome(total.outcome)
                for piece in counted:
                    outcome.merge(self.cells(gone[piece]).outcome(column), -1)
                total.outcome = json.encode(outcome)
            total.missing = {piece for piece in total.missing if piece in pieces} | new
        view.rows = dict(rows)
        self.has_changed |= bool(gone or new)
        return view

    def stored(self) -> StoredTable:
        """Return the table without the views, rows and columns that were used longest ago."""
        most = max(self._stored.most_used, len(self._used))
        older = [column for column in self._stored.columns if column not in self._used]
        columns = [*older, *self._used][-most - _SPARE_COLUMNS :]
        kept, views = set(columns), dict(list(self._stored.views.items())[-_VIEWS:])
        for view in views.values():
            view.totals = {column: view.totals[column] for column in view.totals.keys() & kept}
        rows = {row: self.rows[row] for view in views.values() for row in view.rows.values()}
        for row in self._cells.keys() & rows.keys():
            rows[row].cells = json.encode(self._cells[row].within(kept))
        return StoredTable(rows, views, columns, most)
