"""Work out what each field holds.

The first records decide. Only where they leave a date or a number in doubt are all consulted.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from carrycost.content.printable import one_line
from carrycost.digest import names, numbers, times
from carrycost.digest.ids import are_ids
from carrycost.digest.numbers import NumberStyle
from carrycost.digest.options import Roles
from carrycost.digest.records import Record, Records, values_of
from carrycost.digest.times import Moment
from carrycost.errors import InputError

MOST_FIELDS = 2000  # objects keyed by id have a new field in every record

_SAMPLE_RECORDS = 1000
_SAMPLE_BYTES = 12_000_000
_BYTES_PER_VALUE = 100  # what Python needs to hold one
TIME_SHARE = 0.9
_PROBES = 40
_LISTED_FIELDS = 60


class Field(NamedTuple):
    kind: str  # number, id (a number that is no amount), time or text
    style: NumberStyle = NumberStyle("point")
    order: str | None = None
    counted: bool = False
    width: int = 0  # of an id that is padded with zeros
    doubt: str = ""  # why it is read as text after all

    def time(self, text: str) -> Moment | None:
        return times.read_time(text, self.order, counted=self.counted)

    def all_times(self, texts: Collection[str]) -> Sequence[Moment | None]:
        return times.read_iso(texts) or list(map(self.time, texts))


class Fields:
    def __init__(self, records: Records, roles: Roles, amounts: Collection[str] = ()) -> None:
        self._records, self._roles = records, roles
        self._fields: dict[str, Field] = {}
        self.sample: list[Record] = []
        self._is_whole = self._take_sample()
        self.values: dict[str, list[str]] = {name: [] for name in records.header}
        for record in self.sample:
            for name in record:
                if name in self.values or len(self.values) < MOST_FIELDS:
                    self.values.setdefault(name, []).extend(values_of(record, name))
        self.ids = [self.resolve(name, "--id-field") for name in roles.ids]
        self.amounts = [self.resolve(name, "--number-field") for name in roles.numbers]
        self.amounts += [self.resolve(name, "--sum") for name in amounts]

    def _take_sample(self) -> bool:
        """Return whether the sample holds every record. Large ones fill it sooner."""
        size = 0
        for record in self._records:
            if len(self.sample) == _SAMPLE_RECORDS or (
                size > _SAMPLE_BYTES and len(self.sample) > 20
            ):
                return False
            self.sample.append(record)
            size += _BYTES_PER_VALUE * len(record) + sum(map(len, record.values()))
        return True

    def resolve(self, name: str, flag: str) -> str:
        """Return the field that the user means, in any letter case and with or without []."""
        if name in self.values:
            return name
        known = dict.fromkeys([*self.values, *(key for record in self._records for key in record)])
        loose = name.strip().casefold().replace("[]", "")
        alike = [key for key in known if key.casefold().replace("[]", "") == loose]
        if name in known or len(alike) == 1:
            return name if name in known else alike[0]
        ordered = sorted(known, key=lambda key: (loose not in key.casefold(), names.depth(key)))
        listed = ", ".join(one_line(key, 60) for key in ordered[:_LISTED_FIELDS])
        more = f" and {len(known) - _LISTED_FIELDS} more" * (len(known) > _LISTED_FIELDS)
        raise InputError(f"{flag}: no record has a field {name!r}; the fields are {listed}{more}")

    def field(self, name: str, seen: Collection[str] = ()) -> Field:
        """Return how to read a field. `seen` are values of one that the first records lack."""
        if name not in self._fields:
            values = self.values.get(name) or seen or list(islice(self._everywhere(name), 200))
            distinct = list(dict.fromkeys(values))
            found = self._as_time(name, distinct) or self._as_number(name, distinct, len(values))
            self._fields[name] = found or Field("text")
        return self._fields[name]

    def _everywhere(self, name: str) -> Iterator[str]:
        for record in self.sample if self._is_whole else self._records:
            yield from values_of(record, name)

    def _as_time(self, name: str, distinct: list[str]) -> Field | None:
        present = [text for text in distinct if text.lower() not in numbers.MISSING and text != "0"]
        probes = present[:: len(present) // _PROBES + 1]
        is_date = names.leaf(name)[-1] in names.DATE or name == self._roles.time
        if is_date and probes and all(map(times.is_serial_day, probes)):
            return None if name in self.amounts else Field("time", order=times.SERIAL)
        if name in self.amounts or not any(text[-1].isalnum() and len(text) > 5 for text in probes):
            return None
        counted = names.suggests_time(name) or name == self._roles.time
        counted |= names.is_unnamed(name) and len(probes) > 4 and probes == sorted(probes)
        field = Field("time", order=self._roles.date_order, counted=counted)
        if not field.order and sum(map(times.needs_order, probes)) > len(probes) / 2:
            field = field._replace(order=times.date_order(self._everywhere(name)))
            if not field.order:
                doubt = f"{probes[0]} may be day or month first; pass --date-order dmy or mdy"
                return Field("text", doubt=doubt) if times.read_time(probes[0], "dmy") else None
        read = sum(field.time(text) is not None for text in probes)
        return field if read >= TIME_SHARE * len(probes) or read >= len(probes) - 1 > 1 else None

    def _as_number(self, name: str, distinct: list[str], count: int) -> Field | None:
        if not distinct or not (name in self.amounts or numbers.are_numbers(distinct)):
            return None
        mark = self._roles.decimal or numbers.decimal_mark(distinct)
        if not mark and (doubtful := numbers.doubtful(distinct)):
            mark = self._declared_mark(doubtful) or numbers.decimal_mark(self._everywhere(name))
            if not (mark := mark or self._table_mark or numbers.mark_by_habit(distinct)):
                doubt = (
                    f"{doubtful} may hold a fraction or thousands; pass --decimal point or comma"
                )
                return Field("text", doubt=doubt)
        style = NumberStyle(mark or self._table_mark or "point", numbers.unit_of(distinct[:50]))
        is_amount = name in self.amounts or not (name in self.ids or are_ids(name, distinct, count))
        padded = {len(text) for text in distinct if len(text) > 1 and text[0] == "0"}
        width = padded.pop() if len(padded) == 1 and not is_amount else 0
        return Field("number" if is_amount else "id", style, width=width)

    def _declared_mark(self, doubtful: str) -> str | None:
        """A point is a decimal point unless the table is of a kind that comma countries write."""
        is_point = "." in doubtful and self._table_mark != "comma"
        return "point" if is_point and not self._records.may_have_decimal_commas else None

    @cached_property
    def _table_mark(self) -> str | None:
        columns = (list(dict.fromkeys(values[:200])) for values in self.values.values())
        marks = {numbers.decimal_mark(texts) for texts in columns if numbers.are_numbers(texts)}
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None
