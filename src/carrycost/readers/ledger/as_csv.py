"""A ledger as a spreadsheet saves it: one attempt on each row, under a header."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

from msgspec import UNSET

from carrycost.model.task import Task
from carrycost.readers.ledger.dates import proven_order
from carrycost.readers.ledger.fields import FIGURES, field_of
from carrycost.readers.ledger.file import LedgerFile
from carrycost.readers.ledger.records import Records, Spelling
from carrycost.readers.ledger.values import decimal_mark, word

_SEPARATORS = ",;\t|"
_MAX_ROWS_ABOVE_HEADER = 50
_MAX_COLUMNS = 1000
_TOTALS = re.compile(r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|average|合計):?", re.IGNORECASE)
_TASK_COLUMNS = ("id", "task_name", "session", "session_id", "branch", "ticket", "pull_request")
_EXAMPLE = "task,accepted,model,uncached_input,cache_write,cache_read,output"


class _Sheet(Spelling):
    """A cell that reads two ways is read as the other cells of its kind are."""

    def __init__(self, file: LedgerFile, separator: str, header_row: int, header: list[str]):
        super().__init__(file.options.dates)
        self._path, self._separator = file.path, separator
        self.header_row, self.header = header_row, header

    def rows(self) -> Iterator[list[str]]:
        return islice(_rows(self._path, self._separator), self.header_row, None)

    def date_order(self) -> str:
        return super().date_order() or self._order

    def mark_in_count(self, text: str) -> str:
        """A count has no decimals, so its mark is for thousands, unless others show decimals."""
        if "," in text:
            return self._mark or "."
        if self._mark or self._separator == ";":
            return self._mark or ","
        raise ValueError("a count must be a whole number, with no point between thousands")

    def mark_in_money(self, text: str) -> str:
        if self._mark or ("." in text and self._separator != ";"):
            return self._mark or "."
        raise ValueError("is its mark for thousands or decimals? Write 1234.00 or 1.2340")

    @cached_property
    def _order(self) -> str:
        return self._proven(proven_order, frozenset(["time"]))

    @cached_property
    def _mark(self) -> str:
        return self._proven(decimal_mark, FIGURES)

    def _proven(self, proof: Callable[[str], str], fields: frozenset[str]) -> str:
        columns = {index for index, name in enumerate(self.header) if field_of(name) in fields}
        cells = (cell for row in self.rows() for at, cell in enumerate(row) if at in columns)
        proofs = {proof(cell) for cell in cells if not cell.isdecimal()} - {""}
        return proofs.pop() if len(proofs) == 1 else ""


def read_csv(file: LedgerFile) -> Iterator[Task]:
    file.unit = "row"
    try:
        if sheet := _find_header(file):
            yield from _tasks(sheet, file)
    except csv.Error as error:
        file.fault(f"row {file.index + 1}", f"not valid CSV: {error}; check its quotes")


def _rows(path: str, separator: str, *, strict: bool = True) -> Iterator[list[str]]:
    with open(path, encoding="utf-8-sig", newline="") as stream:
        yield from csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_header(file: LedgerFile) -> _Sheet | None:
    needed = {"accepted", "label"} if file.options.verdicts_only else FIGURES
    is_empty = True
    for separator in _SEPARATORS:
        rows = islice(_rows(file.path, separator, strict=False), _MAX_ROWS_ABOVE_HEADER)
        for number, row in enumerate(rows, 1):
            is_empty = is_empty and not "".join(row).strip()
            header = _with_task_column(row[:_MAX_COLUMNS])
            names = set(map(field_of, header))
            if "task" in names and names & needed:
                return _Sheet(file, separator, number, header)
    example = "task,accepted" if file.options.verdicts_only else _EXAMPLE
    file.fault("", "the file is empty" if is_empty else f"found no header such as {example}")
    return None


def _with_task_column(header: list[str]) -> list[str]:
    if "task" not in map(field_of, header):
        for index, name in enumerate(header):
            if word(name[:200]) in _TASK_COLUMNS:
                return [*header[:index], "task", *header[index + 1 :]]
    return header


def _tasks(sheet: _Sheet, file: LedgerFile) -> Iterator[Task]:
    records, file.index = Records(file, sheet), sheet.header_row
    names = records.names(sheet.header, file.place())
    task_column, width = names.index("task"), len(names)
    figures = [index for index, name in enumerate(names) if name in FIGURES]
    judged = [index for index, name in enumerate(names) if name in ("accepted", "kind")]
    said: dict[object, tuple[object, object]] = {}
    if "accepted" not in names:
        file.warn("", "there is no `accepted` column, so no task has a verdict in it")
    for file.index, row in enumerate(sheet.rows(), sheet.header_row + 1):
        filled = [cell for cell in row if cell and not cell.isspace()]
        place = f"row {file.index}"
        if not filled or (row[-1] == sheet.header[-1] and row[1:] == sheet.header[1:] != []):
            continue
        if len(filled) == 1 and not any(_cell(row, at) for at in figures if at):
            file.warn(place, "it has one cell, and is left out as a note")
        elif len(row) < width and len(row) <= max(figures, default=0):
            file.fault(place, f"it has {len(row)} cells for {width} columns; is it cut short?")
        elif len(row) > width and "".join(row[width:]).strip():
            file.fault(place, f"it has {len(row)} cells for {width} columns; quote such as 1,000")
        elif not _cell(row, task_column) and not re.search(r"\d", "".join(row)):
            file.warn(place, "it has no task and no number, and is left out as a note")
        elif _is_total(row, filled[0], task_column, judged):
            file.warn(place, "it is left out as a row of totals")
        else:
            fields = records.parsed(zip(names, row, strict=False), place)
            if "task" not in fields:
                fields.pop("id", None)
            if task := records.task(fields, place, is_attempt=not file.options.verdicts_only):
                if task.id:
                    _check_agreement(task, said, file)
                yield task


def _is_total(row: list[str], first: str, task_column: int, judged: list[int]) -> bool:
    """A task may really be called "sum"; then it has a verdict or a kind."""
    is_named_so = _TOTALS.fullmatch(_cell(row, task_column) or first.strip())
    return bool(is_named_so) and all(_cell(row, at) in ("", first.strip()) for at in judged)


def _cell(row: list[str], column: int) -> str:
    return row[column].strip() if column < len(row) else ""


def _check_agreement(
    task: Task, said: dict[object, tuple[object, object]], file: LedgerFile
) -> None:
    """The verdict and the kind are the task's, so its rows may omit them but not differ."""
    key = (task.label, task.id) if task.label else task.id
    accepted, kind = said.get(key, (None, None))
    if task.accepted is None and accepted is not None:
        task.accepted = UNSET
    verdict = accepted if task.accepted is UNSET else task.accepted
    if accepted is not None and verdict != accepted:
        file.fault(
            file.place(),
            f"task {task.id!r} is both accepted and rejected; the verdict is the whole task's, "
            "so give it once, or the same on every row",
        )
    if kind and task.kind and kind != task.kind:
        file.fault(file.place(), f"task {task.id!r} is both {kind} and {task.kind}; keep one")
    said[key] = _STATES[verdict, task.kind or kind]


# One tuple for each state, so that a million tasks share nine.
_STATES: dict[tuple[object, object], tuple[object, object]] = {
    (verdict, kind): (verdict, kind)
    for verdict in (None, True, False)
    for kind in (None, "work", "healthcheck")
}
