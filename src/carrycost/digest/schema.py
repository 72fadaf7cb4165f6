"""Work out which fields are the time, the author, the text, the currency and the id."""

import re
from collections.abc import Sequence
from functools import cached_property

from carrycost.digest import names, times
from carrycost.digest.fields import TIME_SHARE, Fields
from carrycost.digest.records import Record
from carrycost.digest.times import Moment

_LEAST_BATCH = 20
_CLOCK_ONLY = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?")


class Schema(Fields):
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
        sparse = len(self.values[name]) < TIME_SHARE * len(self.sample)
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
        if len(self.time) == 1:
            name = self.time[0]
            return self.field(name).all_times([record.get(name, "") for record in records])
        if not self.time:
            return [None] * len(records)
        keys = [tuple(map(record.get, self.time)) for record in records]
        distinct = dict(zip(keys, records, strict=True))
        read = {key: self._joined(self.time, record) for key, record in distinct.items()}
        return [read[key] for key in keys]

    def _joined(self, parts: tuple[str, ...], record: Record) -> Moment | None:
        texts = [record.get(part, "") for part in parts]
        if (first := self.field(parts[0])).kind == "time":
            day = first.time(texts[0])
            return day and times.read_time(f"{day.text} {texts[1]}".strip())
        try:
            year, month, *days = (text.removesuffix(".0") for text in texts)
            rest = [times.month_number(month), *map(int, days)]
        except ValueError:
            return None
        return times.read_time("-".join([year, *(f"{part:02}" for part in rest)]))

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
    def currency(self) -> str | None:
        return min(filter(names.is_currency, self._common()), key=names.depth, default=None)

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
