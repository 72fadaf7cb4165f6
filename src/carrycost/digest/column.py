"""The figures of one field, gathered a batch at a time."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from operator import mul
from typing import Any

from carrycost.digest.fields import Field
from carrycost.digest.numbers import unit_of
from carrycost.digest.records import values_of
from carrycost.digest.selection import Row
from carrycost.digest.times import Moment

_MOST_LONG_TEXTS = 1000  # nobody asks for the commonest of these
_LONG_TEXT = 300
_MOST_FIGURES = 10_000  # distinct amounts, times or ids that never repeat: the range says it all
_MOST_CURRENCIES = 200


class Column:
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
        self.by_currency: dict[str, Decimal] = {}  # which another field names
        self.in_other_units: dict[str, Decimal] = {}  # €5 among dollars
        self.values_in_other_units = 0

    @property
    def is_mixed(self) -> bool:
        """Whether the values are in several currencies, so that no one sum is right."""
        return len(self.by_currency) > 1 or bool(self.in_other_units)

    def count(self, values: Sequence[str]) -> None:
        self.values += len(values)
        if self.counts is not None:
            self.counts.update(values)
            if self._is_too_varied(len(self.counts), values):
                self.counts = None

    def _is_too_varied(self, distinct: int, latest: Sequence[str]) -> bool:
        if self.field.kind == "text":
            return distinct > _MOST_LONG_TEXTS and sum(map(len, latest)) > _LONG_TEXT * len(latest)
        return distinct > _MOST_FIGURES and (self.field.kind != "id" or distinct == self.values)

    def add_times(self, moments: Sequence[Moment | None]) -> None:
        found = list(filter(None, moments))
        self.read += len(found)
        self._extend(found)

    def add_numbers(self, values: Sequence[str], rows: list[Row], currency: str | None) -> None:
        style, counts = self.field.style, Counter(values)
        found = style.read_all(counts)
        times = list(map(counts.__getitem__, found))
        self.read += sum(times)
        is_top = self._extend(list(found.values()))
        if self.field.kind == "id":
            return
        self.sum += sum(map(mul, found.values(), times))
        if is_top:
            tops = {text for text, number in found.items() if number == self.highest}
            self.peak = next(r for r in rows if not tops.isdisjoint(values_of(r.record, self.name)))
        for text in (text for text in counts if text not in found) if style.unit else ():
            unit = unit_of([text])
            if unit and (number := style._replace(unit=unit).read(text)) is not None:
                self.in_other_units[unit] = self.in_other_units.get(unit, 0) + number * counts[text]
                self.values_in_other_units += counts[text]
        for row in rows if currency else ():
            if (number := found.get(row.record.get(self.name, ""))) is not None:
                code = row.record.get(currency or "", "").upper() or "(empty)"
                if code not in self.by_currency and len(self.by_currency) >= _MOST_CURRENCIES:
                    code = "(others)"
                self.by_currency[code] = self.by_currency.get(code, 0) + number

    def _extend(self, found: list[Any]) -> bool:
        """Widen the range, and return whether it has a new top."""
        if not found:
            return False
        lowest, highest = min(found), max(found)
        if self.lowest is None or lowest < self.lowest:
            self.lowest = lowest
        if is_higher := self.highest is None or highest > self.highest:
            self.highest = highest
        return is_higher
