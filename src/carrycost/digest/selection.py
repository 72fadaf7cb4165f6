"""Apply a query's filters to records. Nothing that the user writes is evaluated as code."""

import heapq
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from carrycost.content.printable import one_line
from carrycost.digest.numbers import NumberStyle
from carrycost.digest.options import Query, pattern, row_range
from carrycost.digest.records import Record, Records, values_of
from carrycost.digest.schema import Schema
from carrycost.digest.spelling import look
from carrycost.digest.times import Moment, Window, read_time
from carrycost.errors import InputError

_CONDITION = re.compile(r"(.+?)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_HINTED_VALUES = 6
_REMEMBERED_TIMES = 10_000

Test = Callable[[Record], bool]


class Row(NamedTuple):
    """Rows sort by time, then by their place in the input."""

    instant: float
    number: int
    moment: Moment | None
    record: Record


class Selection:
    """The rows that match. After iterating, `total` is the number of all records."""

    def __init__(self, records: Records, schema: Schema, query: Query) -> None:
        self._records, self._schema, self._limit = records, schema, query.limit
        self._rows = row_range(query)
        self._tests = [_condition(text, schema) for text in query.where]
        if grep := pattern(query):
            self._tests.append(lambda record: any(map(grep.search, record.values())))
        self._window = Window(query.since, query.until) if query.since or query.until else None
        if self._window and not (schema.time and any(map(schema.moment, schema.sample))):
            doubts = [f"{name}: {d}" for name in schema.values if (d := schema.field(name).doubt)]
            remedy = doubts[0] if doubts else "name one with --time-field"
            raise InputError(f"--since and --until need a time field, and none was read; {remedy}")
        self._where = query.where
        self.total = 0

    def __iter__(self) -> Iterator[Row]:
        if self._limit is None:
            return self._matching()
        latest = heapq.nlargest(self._limit, (row[:2] for row in self._matching()))
        kept = {number for _, number in latest}
        return (row for row in self._matching() if row.number in kept)

    def hints(self) -> Iterator[str]:
        """Say what the fields in the conditions do hold, for when nothing matches."""
        for match in filter(None, map(_CONDITION.fullmatch, self._where)):
            name, wanted = self._schema.resolve(match[1], "--where"), match[3].strip().lower()
            counts = Counter(self._schema.values.get(name, ()))
            alike = sorted(counts, key=lambda text: (wanted not in text.lower(), -counts[text]))
            if alike:
                listed = ", ".join(one_line(text, 40) for text in alike[:_HINTED_VALUES])
                yield f"{one_line(name, 60)} has values such as {listed}"

    def _matching(self) -> Iterator[Row]:
        rows, tests, window, parts = self._rows, self._tests, self._window, self._schema.time
        moments: dict[tuple[str | None, ...], Moment | None] = {}
        number = 0
        for number, record in enumerate(self._records, 1):
            if (rows and number not in rows) or (tests and not all(t(record) for t in tests)):
                continue
            if (key := tuple(map(record.get, parts))) not in moments:
                if len(moments) > _REMEMBERED_TIMES:
                    moments.clear()
                moments[key] = self._schema.moment(record)
            moment = moments[key]
            if not window or window.holds(moment):
                yield Row(moment.instant if moment else float("-inf"), number, moment, record)
        self.total = number


def _condition(text: str, schema: Schema) -> Test:
    if not (match := _CONDITION.fullmatch(text)):
        raise InputError(f"--where is {text!r}; write FIELD=VALUE, or use != < <= > >=")
    name, sign, wanted = schema.resolve(match[1], "--where"), match[2], match[3].strip()
    if sign in _ORDERINGS:
        holds = _ordering(schema, name, sign, wanted)
        return lambda record: any(map(holds, values_of(record, name)))
    field = schema.field(name)
    number = field.style.read(wanted) if field.kind == "number" else None
    wanted = look(wanted)

    def equals(record: Record) -> bool:
        values = values_of(record, name)
        if number is not None and number in map(field.style.read, values):
            return True
        return wanted in map(look, values) if wanted else not values

    return (lambda record: not equals(record)) if sign == "!=" else equals


def _ordering(schema: Schema, name: str, sign: str, wanted: str) -> Callable[[str], bool]:
    field = schema.field(name)

    def read(text: str) -> Any:
        if field.kind == "time":
            moment = field.time(text) or read_time(text)
            return moment and moment.instant
        return field.style.read(text)

    if field.kind == "text":
        reason = field.doubt or "it holds neither numbers nor times; use = or --grep"
        raise InputError(f"--where {name}{sign}{wanted}: {reason}")
    bound = None if field.kind == "time" else NumberStyle("point").read(wanted)
    if bound is None and (bound := read(wanted)) is None:
        kind = "time" if field.kind == "time" else "number"
        raise InputError(f"--where {name}{sign}{wanted}: {wanted!r} is not a {kind}")
    return lambda text: (value := read(text)) is not None and _ORDERINGS[sign](value, bound)
