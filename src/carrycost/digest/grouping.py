"""--group-by: the count of records for each value of a field, and a sum."""

from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal

from carrycost.content.printable import one_line
from carrycost.digest.fields import Field
from carrycost.digest.numbers import EXACT, plain
from carrycost.digest.page import Page, clip, counted
from carrycost.digest.records import values_of
from carrycost.digest.schema import Schema
from carrycost.digest.selection import Row
from carrycost.digest.spelling import look
from carrycost.digest.times import week_of
from carrycost.errors import InputError

_PERIODS = {"year": 4, "month": 7, "week": 10, "day": 10, "hour": 13}
_NO_VALUE = "(empty)"
_REST_CHARS = 90


class Groups:
    """Groups by a field, or by the year, month, week, day or hour of the time as time:day."""

    def __init__(self, schema: Schema, by: str, amount: str | None) -> None:
        name, _, period = by.rpartition(":")
        self._period = period if name and period in _PERIODS else None
        self._dated: tuple[str, Field] | None = None  # a time other than the record's own
        if name == "time" and not self._period:
            raise InputError(f"--group-by {by}: the periods are {', '.join(_PERIODS)}")
        if self._period and name == "time" and not schema.time:
            raise InputError(f"--group-by {by} needs a time field; name one with --time-field")
        if self._period and name != "time":
            self._dated = (name := schema.resolve(name, "--group-by")), schema.field(name)
            if self._dated[1].kind != "time":
                raise InputError(f"--group-by {by}: {self._dated[1].doubt or 'it holds no times'}")
        self.by = by if self._period else schema.resolve(by, "--group-by")
        self._amount = amount
        self._style = schema.field(amount).style if amount else None
        self._counts: Counter[str] = Counter()
        self._spellings: dict[str, str] = {}
        self._sums: dict[str, Decimal] = {}

    def through(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            keys = self._keys(row)
            for key in {self._spellings.setdefault(look(key), key) for key in keys} or [_NO_VALUE]:
                self._counts[key] += 1
                if self._amount and self._style:
                    for number in map(self._style.read, values_of(row.record, self._amount)):
                        if number is not None:
                            self._sums[key] = EXACT.add(self._sums.get(key, 0), number)
            yield row

    def _keys(self, row: Row) -> list[str]:
        if not self._period:
            return values_of(row.record, self.by)
        moments = [row.moment]
        if self._dated:
            moments = list(map(self._dated[1].time, values_of(row.record, self._dated[0])))
        if self._period == "week":
            return [week_of(moment) for moment in moments if moment]
        return [moment.text[: _PERIODS[self._period]] for moment in moments if moment]

    def write(self, page: Page, part: int, cap: int | None) -> None:
        counts, sums = self._counts, self._sums
        if self._period:
            keys = sorted(counts, reverse=True)
        else:
            keys = sorted(counts, key=lambda key: (-sums.get(key, 0), -counts[key], key))
        legend = f"{self.by} | records" + f" | sum of {self._amount}" * bool(self._amount)
        title = f"{counted(len(keys), 'group')} ({one_line(legend, 200)}):"
        shown = page.add_list(part, title, (self._line(key, cap) for key in keys), _REST_CHARS)
        if rest := keys[shown:]:
            records = counted(sum(counts[key] for key in rest), "record")
            page.add(part, f"{len(rest)} of {len(keys)} groups omitted, with {records}")

    def _line(self, key: str, cap: int | None) -> str:
        total = plain(self._sums[key]) if key in self._sums else "no numbers"
        return f"{clip(key, cap)} | {self._counts[key]}" + f" | {total}" * bool(self._amount)
