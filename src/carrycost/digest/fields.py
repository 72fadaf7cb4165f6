"""Work out what each field holds.

The first records decide. Only where they leave a date or a number in doubt are all consulted.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from carrycost.content import dates, numbers
from carrycost.content.dates import Moment
from carrycost.content.numbers import Number, read_number
from carrycost.content.patterns import pattern
from carrycost.content.printable import one_line
from carrycost.content.units import NANOSECONDS
from carrycost.digest import names
from carrycost.digest.non_amounts import are_codes, are_ids, are_versions, running_totals
from carrycost.digest.options import Roles
from carrycost.digest.records import InputRecords, Record, values_of
from carrycost.errors import InputError

MOST_FIELDS = 2000  # objects keyed by id have a new field in every record

_SAMPLE_RECORDS = 1000
_SAMPLE_BYTES = 12_000_000
_BYTES_PER_VALUE = 100  # what Python needs to hold one
_NUMBER_PROBES = 100
_PROBES = 40
_RUNNING_ROWS, _RUNNING_FIELDS = 24, 12
_FEW_VALUES = 12
_BUDDHIST_YEARS = ("24", "25", "26")  # as they begin; 2569 is 2026
_LISTED_FIELDS = 60
_NO_TIME = pattern(r"0[-0:. TZ]*")
_THOUSANDS = pattern(r"\W?[$£¥₹].*,.*|.*,.*円")  # these seldom have a decimal comma
_COMPACT_DATE = pattern(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{6})?")
_WITH_SUFFIX = pattern(r"\W?\d[\d.,]* ?[^\d.,]{0,4}")


def is_missing(text: str) -> bool:
    return numbers.is_missing(text) or _NO_TIME.fullmatch(text) is not None


class Field(NamedTuple):
    kind: str  # number, id (a number that is no amount), time or text
    mark: str | None = None  # the decimal one, where the data or the user has settled it
    any_mark: bool = False  # the user did, so a value with only the other mark is read too
    unit: str = ""
    order: str | None = None
    counted: bool = False
    years: range = dates.NEAR_YEARS
    zone: str = ""  # the one that all its times name, if its offset is unknown
    width: int = 0  # of an id that is padded with zeros
    is_named: bool = False  # by --number-field, --id-field or --time-field, which vouch for it
    warning: str = ""  # why it is read as text after all

    def number(self, text: str) -> Number | None:
        found = read_number(text, self.mark, any_mark=self.any_mark)
        return found and found.in_unit(self.unit)

    def time(self, text: str) -> Moment | None:
        return dates.read_time(
            text.strip(), self.order, counted=self.counted, years=self.years, zone=self.zone
        )

    def all_times(self, texts: Collection[str]) -> Sequence[Moment | None]:
        if not self.zone and (moments := dates.read_iso(texts)):
            return moments
        return list(map({text: self.time(text) for text in set(texts)}.__getitem__, texts))

    def why_unread(self, text: str) -> str:
        """Return why no figure can be stated beside this value; nothing, if it may be left out."""
        shown = one_line(text, 40)
        if self.kind == "time":
            if self._replace(years=range(1900, 2000)).time(text):
                return f"{shown} has no century; pass --first-year, such as 1930"
            if zone := dates.unknown_zone(text) or self.zone:
                remedy = f"cannot be put in order, since the offset of {zone} is unknown"
                return "" if self.is_named or is_missing(text) else f"{shown!r} {remedy}"
            remedy = "was not read as a time; --time-field leaves such values out"
        elif self.kind == "id":
            remedy = "is not like the others; --id-field leaves such values out"
        elif numbers.readings(text):
            return f"the decimal mark of {shown} is in doubt; pass --decimal point or comma"
        else:
            remedy = "is not a number; --number-field leaves such values out"
        return "" if self.is_named or is_missing(text) else f"{shown!r} {remedy}"


class Fields:
    def __init__(self, records: InputRecords, roles: Roles, amounts: Collection[str] = ()) -> None:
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
        self._named = [self.resolve(name, "--number-field") for name in roles.numbers]
        self.amounts = self._named + [self.resolve(name, "--sum") for name in amounts]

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

    @cached_property
    def amount_fields(self) -> list[str]:
        """The fields outside lists that hold amounts in most records."""
        least = len(self.sample) / 4
        common = (n for n, values in self.values.items() if len(values) > least and "[]" not in n)
        return [name for name in common if self.field(name).kind == "number"]

    @cached_property
    def running_totals(self) -> set[str]:
        """The fields whose sum would mean nothing, unless the user asks for it."""
        readers = {name: self.field(name).number for name in self.amount_fields[:_RUNNING_FIELDS]}
        rows = [
            {n: found.value for n, read in readers.items() if (found := read(record.get(n, "")))}
            for record in self.sample[:_RUNNING_ROWS]
        ]
        return running_totals(rows).difference(self.amounts)

    def _everywhere(self, name: str) -> Iterator[str]:
        for record in self.sample if self._is_whole else self._records:
            yield from values_of(record, name)

    def _as_time(self, name: str, distinct: list[str]) -> Field | None:
        roles = self._roles
        probes = [t for t in distinct[:: len(distinct) // _PROBES + 1] if not is_missing(t)]
        is_named = name.casefold() == (roles.time or "").casefold()
        if name in self.amounts or not probes:
            return None
        if (is_named or names.suggests_date(name)) and all(map(dates.is_serial_day, probes)):
            return Field("time", order=dates.SERIAL, is_named=is_named)
        if not any(text.strip()[-1].isalnum() and len(text) > 5 for text in probes):
            return None
        counted = names.suggests_time(name) or is_named
        counted |= names.is_unnamed(name) and len(probes) > 4 and probes == sorted(probes)
        is_compact = len(probes) > 2 and all(map(_COMPACT_DATE.fullmatch, probes))
        counted |= is_compact and not names.suggests_id(name)
        zones = set(map(dates.unknown_zone, probes))
        century = range(first := roles.first_year or 1900, first + 100)
        field = Field("time", order=roles.date_order, counted=counted, years=century)
        field = field._replace(zone=zones.pop() if len(zones) == 1 else "")
        if not field.order and sum(map(dates.needs_order, probes)) > len(probes) / 2:
            field = field._replace(order=dates.date_order(self._everywhere(name)))
            if not field.order or dates.may_begin_with_year(distinct):
                warning = f"{probes[0]} reads in several ways; pass --date-order dmy, mdy or ymd"
                is_date = field._replace(order="dmy").time(probes[0])
                return Field("text", warning=warning) if is_date else None
        read = [field._replace(zone=dates.unknown_zone(text)).time(text) for text in probes]
        if len(moments := list(filter(None, read))) <= len(probes) / 2:
            return None
        if not is_named and all(moment.text.startswith(_BUDDHIST_YEARS) for moment in moments):
            warning = f"{probes[0]} may be of the Buddhist era; --time-field reads it as it stands"
            return Field("text", warning=warning)
        near = range(0) if names.suggests_birth(name) else dates.NEAR_YEARS
        return field._replace(years=century if roles.first_year else near, is_named=is_named)

    def _as_number(self, name: str, distinct: list[str], count: int) -> Field | None:
        present = [t for t in distinct[:_NUMBER_PROBES] if not numbers.is_missing(t)]
        found = list(filter(None, (read_number(text, "point", any_mark=True) for text in present)))
        if name not in self.amounts:
            if are_codes(name, present):
                return None
            if len(found) <= len(present) / 2:
                return _unread_amounts(name, present)
            if are_versions(name, distinct, count):
                warning = "its values may be versions; --number-field adds them up"
                return Field("text", warning="" if names.suggests_no_amount(name) else warning)
        units = sorted({number.unit for number in found} - {""})
        unit = "s" if len(units) > 1 and units[0] in NANOSECONDS else "".join(units[:1])
        is_amount = name in self.amounts or not (name in self.ids or are_ids(name, distinct, count))
        padded = {len(text) for text in distinct if text[0:1] == "0" != text and text.isdigit()}
        return Field(
            "number" if is_amount else "id",
            mark=self._roles.decimal or self._mark(name, distinct, unit),
            any_mark=bool(self._roles.decimal),
            unit=unit,
            width=padded.pop() if len(padded) == 1 and not is_amount else 0,
            is_named=name in (self._named if is_amount else self.ids),
        )

    def _mark(self, name: str, distinct: list[str], unit: str) -> str | None:
        """Return the decimal mark that the column proves, or else the other columns do."""
        if mark := numbers.decimal_mark(distinct):
            return mark
        marked = next((text for text in distinct if "." in text or "," in text), "")
        if self._records.is_literal(marked):
            return "point"
        if numbers.is_ambiguous(marked) and (mark := numbers.decimal_mark(self._everywhere(name))):
            return mark
        marks = self._table_marks
        if not marks and _THOUSANDS.fullmatch(marked[:80]) and self._records.delimiter != ";":
            return "point"
        # A program that writes 1.234 for a fraction puts no unit on it, and writes 5 as 5.000.
        may_be_grouped = "." in marked and (unit or any(map(str.isdigit, distinct)))
        return None if len(marks) != 1 or (may_be_grouped and "point" in marks) else min(marks)

    @cached_property
    def _table_marks(self) -> set[str]:
        marks = (
            numbers.decimal_mark(values[:_NUMBER_PROBES])
            for name, values in self.values.items()
            if values and numbers.readings(values[0]) and not names.suggests_no_amount(name)
        )
        return set(filter(None, marks))


def _unread_amounts(name: str, present: list[str]) -> Field | None:
    """Say why a field of amounts such as 12K or 5.00 CR has no figures."""
    shaped = [text for text in present if _WITH_SUFFIX.fullmatch(text)]
    if names.suggests_amount(name):
        shaped = [text for text in present if text[:1].isdigit()]
    if len(shaped) <= max(_FEW_VALUES, 0.9 * len(present)) or names.suggests_no_amount(name):
        return None
    example = next((text for text in shaped if not numbers.readings(text)), shaped[0])
    warning = (
        f"{one_line(example, 40)!r} is not a number in a known unit; --fields lists the values"
    )
    return Field("text", warning=warning)
