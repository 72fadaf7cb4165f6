"""--group-by: the count of records for each value of a field, and a sum."""

from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal

from carrycost.content.printable import one_line
from carrycost.digest.numbers import EXACT, plain
from carrycost.digest.page import Page, clip, counted
from carrycost.digest.records import values_of
from carrycost.digest.schema import Schema
from carrycost.digest.selection import Row
from carrycost.digest.spelling import look
from carrycost.errors import InputError

_PERIODS = {"year": 4, "month": 7, "day": 10, "hour": 13}
_NO_VALUE = "(empty)"
_REST_CHARS = 90


class Groups:
    """Groups by a field, or by the year, month, day or hour of the time as time:day."""

    def __init__(self, schema: Schema, by: str, amount: str | None) -> None:
        prefix, _, period = by.partition(":")
        self._period = _PERIODS.get(period) if prefix == "time" else None
        if self._period and not schema.time:
            raise InputError(f"--group-by {by} needs a time field; name one with --time-field")
        self._by = by if self._period else schema.resolve(by, "--group-by")
        self._amount = amount
        self._style = schema.field(amount).style if amount else None
        self._counts: Counter[str] = Counter()
        self._spellings: dict[str, str] = {}
        self._sums: dict[str, Decimal] = {}

    def through(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            keys = values_of(row.record, self._by)
            if self._period and row.moment:
                keys = [row.moment.text[: self._period]]
            for key in {self._spellings.setdefault(look(key), key) for key in keys} or [_NO_VALUE]:
                self._counts[key] += 1
                if self._amount and self._style:
                    for number in map(self._style.read, values_of(row.record, self._amount)):
                        if number is not None:
                            self._sums[key] = EXACT.add(self._sums.get(key, 0), number)
            yield row

    def write(self, page: Page, part: int, cap: int | None) -> None:
        counts, sums = self._counts, self._sums
        if self._period:
            keys = sorted(counts, reverse=True)
        else:
            keys = sorted(counts, key=lambda key: (-sums.get(key, 0), -counts[key], key))
        legend = f"{self._by} | records" + f" | sum of {self._amount}" * bool(self._amount)
        title = f"{counted(len(keys), 'group')} ({one_line(legend, 200)}):"
        shown = page.add_list(part, title, (self._line(key, cap) for key in keys), _REST_CHARS)
        if rest := keys[shown:]:
            records = counted(sum(counts[key] for key in rest), "record")
            page.add(part, f"{len(rest)} of {len(keys)} groups omitted, with {records}")

    def _line(self, key: str, cap: int | None) -> str:
        total = plain(self._sums[key]) if key in self._sums else "no numbers"
        return f"{clip(key, cap)} | {self._counts[key]}" + f" | {total}" * bool(self._amount)
