"""What could make a figure mislead, and only the user can settle."""

from collections.abc import Iterator

from carrycost.content.printable import one_line
from carrycost.digest import spelling
from carrycost.digest.column import Column
from carrycost.digest.numbers import EXACT, plain
from carrycost.digest.page import clip, counted
from carrycost.digest.schema import Schema
from carrycost.digest.tally import Tally
from carrycost.digest.totals import is_total

_LEAST_ADDENDS = 8  # among fewer values, one may be the sum of the others by chance
_MOST_LABELS = 1000


def doubts_of(schema: Schema, tally: Tally, group_by: str | None) -> Iterator[str]:
    amounts = [column for column in tally.columns.values() if column.field.kind == "number"]
    for column in tally.columns.values():
        name = one_line(column.name, 60)
        if column.field.doubt:
            yield f"{name}: {column.field.doubt}"
        elif column.field.kind == "text":
            yield from (f"{name}: {doubt}" for doubt in _of_labels(column, bool(amounts)))
        elif len(column.by_currency) > 1 and group_by not in (None, schema.currency):
            field = one_line(schema.currency or "", 60)
            yield f"{name}: the currencies differ; take one at a time with --where {field}=CODE"
    for column in amounts:
        is_twice = column.read and column.sum == EXACT.multiply(2, column.highest)
        if is_twice and column.peak and len(column.counts or ()) > _LEAST_ADDENDS:
            yield (
                f"{one_line(column.name, 60)}: #{column.peak.number} equals all the others "
                f"together. If it is a row of totals, the sum is {plain(column.highest)}"
            )
            return


def _of_labels(column: Column, has_sums: bool) -> Iterator[str]:
    if not (counts := column.counts) or len(counts) > _MOST_LABELS:
        return
    if twins := spelling.near_twins(counts):
        listed = " and ".join(repr(clip(twin, 30)) for twin in twins[:3])
        yield f"{listed} are counted apart; together they are {sum(counts[t] for t in twins)}"
    if has_sums and len(counts) > 1 and (label := next(filter(is_total, counts), None)):
        yield (
            f"sums include {counted(counts[label], 'record')} named {clip(label, 30)!r}; "
            "--where with != leaves them out"
        )
