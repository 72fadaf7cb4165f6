"""One pass over the rows that gathers every figure, in batches, so that memory stays bounded."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from decimal import Decimal, localcontext
from itertools import islice
from operator import mul
from typing import Any, NamedTuple

from carrycost.digest import spelling, trouble
from carrycost.digest.numbers import EXACT
from carrycost.digest.records import SEPARATOR, values_of
from carrycost.digest.schema import MOST_FIELDS, Field, Schema
from carrycost.digest.selection import Row
from carrycost.digest.times import Moment

_LEAST_BATCH = 20
_MOST_LONG_TEXTS = 1000  # nobody asks for the commonest of these
_LONG_TEXT = 300
_MOST_DISTINCT = 1_000_000  # over all fields; beyond it the most varied field goes uncounted
_FEW_VALUES = 60


class Alert(NamedTuple):
    records: int
    last: Row


class Column:
    """The figures of one field."""

    def __init__(self, name: str, field: Field) -> None:
        self.name, self.field = name, field
        self.filled = 0  # records
        self.values = 0  # more than the records, for a field in a list
        self.counts: Counter[str] | None = Counter()
        self.read = 0  # values that are numbers or times
        self.sum = Decimal(0)
        self.lowest: Any = None  # a Decimal or a Moment
        self.highest: Any = None
        self.peak: Row | None = None  # the first row with the highest number

    def add(self, counts: Counter[str], rows: list[Row]) -> None:
        self.values += counts.total()
        if self.counts is not None:
            self.counts.update(counts)
            is_many = len(self.counts) > _MOST_LONG_TEXTS
            if is_many and sum(map(len, counts)) > _LONG_TEXT * len(counts):
                self.counts = None
        if self.field.kind == "time":
            self._extend({text: m for text in counts if (m := self.field.time(text))}, counts)
        elif self.field.kind != "text":
            found = self.field.style.read_all(counts)
            self.sum += sum(map(mul, found.values(), map(counts.__getitem__, found)))
            if self._extend(found, counts):
                self.peak = next(
                    row
                    for row in rows
                    if self.highest in map(found.get, values_of(row.record, self.name))
                )

    def _extend(self, found: dict[str, Any], counts: Counter[str]) -> bool:
        """Widen the range, and return whether it has a new top."""
        if not found:
            return False
        self.read += sum(map(counts.__getitem__, found))
        lowest, highest = min(found.values()), max(found.values())
        if self.lowest is None or lowest < self.lowest:
            self.lowest = lowest
        if is_higher := self.highest is None or highest > self.highest:
            self.highest = highest
        return is_higher


class Tally:
    """`best` are the `keep` rows that rank highest by `order`; all of them if `keep` is None."""

    def __init__(self, schema: Schema, keep: int | None, order: Callable[[Row], Any]) -> None:
        self._schema, self._keep, self._order = schema, keep, order
        self.matched = self.undated = 0
        self.first: Moment | None = None
        self.last: Moment | None = None
        self.columns: dict[str, Column] = {}
        self.alerts: dict[tuple[str, str | None], Alert] = {}  # None: any mention in the text
        self.best: list[Row] = []
        self.too_many_fields = False

    def add(self, rows: Iterable[Row]) -> None:
        rest, size = iter(rows), max(_LEAST_BATCH, 2 * len(self._schema.sample))
        with localcontext(EXACT):
            while batch := list(islice(rest, size)):
                self.matched += len(batch)
                self._add_times(batch)
                self._add_fields(batch)
                self._forget_the_most_varied()
                self.best += batch
                if self._keep is not None:
                    self.best = heapq.nlargest(self._keep, self.best, key=self._order)
        for column in self.columns.values():
            if column.counts and column.field.kind == "text":
                column.counts = spelling.merged(column.counts)
        self.best.sort(key=self._order, reverse=True)

    def _add_times(self, batch: list[Row]) -> None:
        moments = [row.moment for row in batch if row.moment]
        self.undated += len(batch) - len(moments)
        moments += filter(None, (self.first, self.last))
        self.first, self.last = min(moments, default=None), max(moments, default=None)

    def _add_fields(self, batch: list[Row]) -> None:
        gathered: defaultdict[str, list[str]] = defaultdict(list)
        for row in batch:
            for name, value in row.record.items():
                gathered[name].append(value)
        for name, values in gathered.items():
            if name not in self.columns and len(self.columns) >= MOST_FIELDS:
                self.too_many_fields = True
                continue
            counts = Counter(SEPARATOR.join(values).split(SEPARATOR) if "[]" in name else values)
            if name not in self.columns:
                self.columns[name] = Column(name, self._schema.field(name, counts))
            self.columns[name].filled += len(values)
            self.columns[name].add(counts, batch)
            if "[]" not in name:
                self._add_alerts(name, counts, batch)

    def _add_alerts(self, name: str, counts: Counter[str], batch: list[Row]) -> None:
        if name == self._schema.text:
            self._alert(name, None, set(filter(trouble.mentions_trouble, counts)), counts, batch)
        elif self.columns[name].field.kind in ("text", "id") and self._has_few_values(name):
            for value in counts:
                if trouble.is_trouble(name, value):
                    self._alert(name, value, {value}, counts, batch)

    def _has_few_values(self, name: str) -> bool:
        counts = self.columns[name].counts
        if counts is not None and (len(counts) <= _FEW_VALUES or trouble.is_error_field(name)):
            return True
        for key in [key for key in self.alerts if key[0] == name]:
            del self.alerts[key]  # their counts would stop short
        return False

    def _alert(
        self, name: str, label: str | None, values: set[str], counts: Counter[str], batch: list[Row]
    ) -> None:
        if values:
            last = next(row for row in reversed(batch) if row.record.get(name) in values)
            before = self.alerts.get((name, label))
            records = sum(counts[value] for value in values) + (before.records if before else 0)
            self.alerts[name, label] = Alert(records, last)

    def _forget_the_most_varied(self) -> None:
        columns = self.columns.values()
        while sum(len(column.counts or ()) for column in columns) > _MOST_DISTINCT:
            max(columns, key=lambda column: len(column.counts or ())).counts = None
