"""Work out which fields are the time, the author, the text, the currency and the id."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from carrycost.content import dates
from carrycost.content.dates import Moment
from carrycost.content.numbers import Number
from carrycost.content.patterns import pattern
from carrycost.digest import names
from carrycost.digest.fields import Fields, is_missing
from carrycost.digest.records import Record, values_of
from carrycost.digest.unit_fields import find_unit_fields
from carrycost.errors import InputError

T = TypeVar("T")

UNITS_MISSING = "a list gives a unit for only some of its values"

_LEAST_BATCH = 20
_DENSE = 0.9
_LOOKUP_FIELDS, _LOOKUP_CHARS = 4, 30
_CLOCK_ONLY = pattern(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?")


class Schema(Fields):
    time_warning = ""  # set once `moments` has met a time that it could not read

    @cached_property
    def time(self) -> tuple[str, ...]:
        """The field that dates a record, or the date and time, or the year, month and day."""
        if given := self._roles.time:
            parts = [given] if given in self.values else given.split(",")
            return tuple(self.resolve(part, "--time-field") for part in parts)
        dated = [name for name in self._common() if self.field(name).kind == "time"]
        if not dated:
            return self._split_date()
        best = min(dated, key=self._time_rank)
        clocks = [
            name for name in self._common() if all(map(_CLOCK_ONLY.fullmatch, self.values[name]))
        ]
        first = self.field(best).time(self.values[best][0])
        if len(clocks) == 1 and names.suggests_time(clocks[0]) and first and len(first.text) == 10:
            return best, clocks[0]
        return (best,)

    def _time_rank(self, name: str) -> tuple[bool, int, int]:
        rank = names.rank(names.words(name), names.MAIN_TIME)
        sparse = len(self.values[name]) < _DENSE * len(self.sample)
        is_later = (
            names.rank(names.words(name), ("updated", "modified", "end", "birth")) is not None
        )
        return sparse, names.depth(name.replace(".$", "")), 99 if rank is None or is_later else rank

    def _split_date(self) -> tuple[str, ...]:
        parts: list[str] = []
        for words in (names.YEAR, names.MONTH, names.DAY):
            found = [name for name in self._common() if names.leaf(name)[-1] in words]
            if not found:
                break
            parts.append(found[0])
        readable = len(parts) > 1 and any(self._joined(tuple(parts), r) for r in self.sample[:20])
        return tuple(parts) if readable else ()

    def moments(self, records: list[Record]) -> Sequence[Moment | None]:
        if not self.time:
            return [None] * len(records)
        name, field = self.time[0], self.field(self.time[0])
        if len(self.time) == 1:
            moments = field.all_times([record.get(name, "") for record in records])
        else:
            keys = [tuple(map(record.get, self.time)) for record in records]
            distinct = dict(zip(keys, records, strict=True))
            read = {key: self._joined(self.time, record) for key, record in distinct.items()}
            moments = [read[key] for key in keys]
        field = field._replace(kind="time", is_named=bool(self._roles.time))
        for record, moment in () if all(moments) else zip(records, moments, strict=True):
            if not (moment or self.time_warning or is_missing(record.get(name, ""))):
                written = " ".join(record.get(part, "") for part in self.time)
                self.time_warning = field.why_unread(written)
        return moments

    def _joined(self, parts: tuple[str, ...], record: Record) -> Moment | None:
        texts = [record.get(part, "") for part in parts]
        if (first := self.field(parts[0])).kind == "time":
            day = first.time(texts[0])
            return day and dates.read_time(f"{day.text} {texts[1]}".strip())
        try:
            year, month, *days = (text.removesuffix(".0") for text in texts)
            rest = [dates.month_number(month), *map(int, days)]
        except ValueError:
            return None
        return dates.read_time("-".join([year, *(f"{part:02}" for part in rest)]))

    @cached_property
    def author(self) -> str | None:
        if self._roles.author:
            return self.resolve(self._roles.author, "--author-field")
        ranked: list[tuple[bool, bool, int, int, int, str]] = []
        for name in self._common(0.2):
            words = [
                word for word in names.words(name) if word not in ("display", "real", "screen")
            ]
            rank, form = (
                names.rank(tuple(words), names.AUTHOR),
                names.rank((words[-1],), names.PERSON),
            )
            is_person = words[-1] in names.AUTHOR or form is not None
            if rank is not None and is_person and self.field(name).kind in ("text", "id"):
                sparse = len(self.values[name]) < len(self.sample) / 4
                ranked.append((sparse, names.depth(name) > 1, rank, form or 0, len(ranked), name))
        return min(ranked)[-1] if ranked else None

    @cached_property
    def text(self) -> str | None:
        if self._roles.text:
            return self.resolve(self._roles.text, "--text-field")
        ranked = []
        for name in self._common(0.2):
            values = self.values[name]
            if name == self.author or self.field(name).kind != "text" or "://" in values[0][:10]:
                continue
            rank = names.rank(names.leaf(name)[-1:], names.TEXT)
            spaces = sum(value.count(" ", 0, 400) for value in values) / len(values)
            if rank is not None or spaces >= 3:
                is_wordy = spaces >= 3 or (rank is not None and len(set(values)) > len(values) / 2)
                order = len(names.TEXT) if rank is None else rank
                ranked.append((not is_wordy, names.depth(name), order, -spaces, name))
        return min(ranked)[-1] if ranked else None

    @cached_property
    def unit_fields(self) -> dict[str, dict[str, str]]:
        return find_unit_fields(self)

    def units_in(self, record: Record, name: str) -> list[str] | None:
        """Return the unit of each of a field's values; None if they cannot be paired."""
        units = [""] * len(values_of(record, name))
        for field, kind in self.unit_fields.get(name, {}).items():
            given = values_of(record, field)
            if "[]" not in field or not given:
                given = (given or [""]) * len(units)
            if units and len(given) != len(units):
                return None
            given = [text.upper() if kind == "currency" else text for text in given]
            units = [f"{a} {b.strip()}".strip() for a, b in zip(units, given, strict=False)]
        return units

    def numbers(self, record: Record, name: str, flag: str) -> list[Number]:
        read = self.field(name).number
        found = list(self.read_all(record, name, flag, read))
        if name not in self.unit_fields:
            return found
        if (units := self.units_in(record, name)) is None:
            raise InputError(f"{flag} {name}: {UNITS_MISSING}")
        pairs = zip(map(read, values_of(record, name)), units, strict=True)
        return [Number(one.value, f"{one.unit} {unit}".strip()) for one, unit in pairs if one]

    def read_all(
        self, record: Record, name: str, flag: str, read: Callable[[str], T | None]
    ) -> Iterator[T]:
        """Read a field's values for a flag whose answer needs them all."""
        for text in values_of(record, name):
            if found := read(text):
                yield found
            elif warning := self.field(name).why_unread(text):
                raise InputError(f"{flag} {name}: {warning}")

    @property
    def is_lookup_table(self) -> bool:
        """Whether a few short fields hold no amount, time or category, as in a list of packages."""
        return (
            self._is_whole
            and 1 < len(self.values) <= _LOOKUP_FIELDS
            and all(
                self.field(name).kind == "text"
                and not self.field(name).warning
                and not 1 < len(set(values)) <= len(self.sample) / 2
                and sum(map(len, values)) <= _LOOKUP_CHARS * len(self.sample)
                for name, values in self.values.items()
            )
        )

    @property
    def batch_size(self) -> int:
        """So many records take no more memory than the sample."""
        return max(_LEAST_BATCH, len(self.sample))

    @cached_property
    def id(self) -> str | None:
        unique = [
            name
            for name in self._common()
            if names.suggests_id(name)
            and not names.depth(name)
            and len(set(self.values[name])) == len(self.sample)
        ]
        shortest = min(unique, key=lambda name: max(map(len, self.values[name])), default=None)
        return self.ids[0] if self.ids else shortest

    def _common(self, share: float = 0.3) -> list[str]:
        least = max(1, share * len(self.sample))
        return [n for n, values in self.values.items() if len(values) >= least and "[]" not in n]
