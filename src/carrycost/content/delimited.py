"""Recognise CSV and TSV, and tell them from code, prose and logs that are full of commas."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse, islice
from typing import NamedTuple

from carrycost.content.patterns import pattern

DELIMITERS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "pipe"}

_LARGEST_CELL = 2**31 - 1
_QUOTED = pattern(r'"[^"]*"')
_CODE = pattern(
    r"^(?:\t+[^\t]| {2,}\D|[+-]\t|[\[({]|//|/?\* |- "
    r"|(?:import|export|from|using|def|func|return) )|, *(?:#|//|/\*) "
    r"|(?:[{(\[]|[)\]}][,;:]|\\)\s*$"
)
_ASSIGNMENT = pattern(r"\w+(?:, \w+)++ :?= ")
_SEARCH_HIT = pattern(
    r"(?:[^\s:,;\"]*[./][A-Za-z]\w*(?::(?!//)|-\d+-)|\d+[:-](?!\d|[A-Za-z]{3}-\d)|--$|\s*\d+→)"
)
_LOG_TIME = pattern(
    r"\d:\d\d,\d{3}\]? "
    r"|^[^,]*\d:\d\d:\d\d[^\s,]* +\W?(?i:trace|debug|info|warn|warning|error)\W? +\w"
)


class Grid(NamedTuple):
    delimiter: str
    columns: int  # the commonest number of cells in a row
    rows: int  # that have this number
    lines: int  # all rows that are not empty


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Yield the cells of each row. Lines keep their endings, which a quoted cell may hold."""
    csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_CELL))
    if delimiter == "\t":
        return _tab_rows(iter(lines))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _tab_rows(lines: Iterator[str]) -> Iterator[list[str]]:
    """Spreadsheets quote TSV cells and most programs do not: a quote counts only if it closes."""
    waiting: list[str] = []
    while line := (waiting.pop(0) if waiting else next(lines, "")):
        cells = line.rstrip("\r\n").split("\t")
        if '"' in line and any(cell.startswith('"') for cell in cells):
            reader = csv.reader(_ahead(line, waiting, lines), delimiter="\t", strict=True)
            try:
                cells = next(reader)
            except csv.Error:
                pass
            else:
                del waiting[: reader.line_num - 1]
        yield cells


def _ahead(line: str, waiting: list[str], lines: Iterator[str]) -> Iterator[str]:
    yield line
    yield from tuple(waiting)
    while len(waiting) < 200 and (line := next(lines, "")):
        waiting.append(line)
        yield line


def measure_grid(lines: list[str], delimiter: str) -> Grid:
    widths = Counter(len(cells) for cells in split_rows(lines, delimiter) if "".join(cells).strip())
    columns, rows = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    return Grid(delimiter, columns, rows, widths.total())


def other_reading(lines: list[str], grid: Grid) -> str | None:
    """Return what the lines are if they only happen to form a grid."""
    mark = grid.delimiter
    bare = _QUOTED.sub('""', "".join(lines)) if mark != "\t" else "".join(lines)
    rows = [row.rstrip("\r") for row in bare.split("\n") if row.strip(mark + " \r")]
    if _most(rows, lambda row: _SEARCH_HIT.match(row.partition(mark)[0])):
        return "search results"
    if mark == "," and _most(rows, lambda row: _LOG_TIME.search(row, 0, 50)):
        return "log lines"
    ends_statements = grid.columns == 2 and _most(rows, lambda row: row.endswith(mark))
    if (ends_statements and mark != "\t") or _most(rows, lambda row: _is_code(row, mark)):
        return "source code"
    if mark in ",;" and _most(rows, lambda row: _is_sentence(row, mark, grid.columns)):
        return "prose"
    return None


def _most(rows: list[str], test: Callable[[str], object]) -> bool:
    """Say whether more than half of the rows pass. It stops once too many have failed."""
    enough_failures = (len(rows) + 1) // 2
    return len(list(islice(filterfalse(test, rows), enough_failures))) < enough_failures


def _is_code(row: str, mark: str) -> bool:
    if row.startswith("#define") or row.endswith(("},", "),", "],")) or _ASSIGNMENT.match(row):
        return True
    if mark == "\t":
        return row.startswith(("\t", "+\t", "-\t", " \t")) and "\t" not in row[1:].strip("\t")
    first = row.partition(mark)[0]
    opened = sum(map(first.count, "([{")) > sum(map(first.count, ")]}"))
    assigns = " = " in first or " := " in first
    return opened or assigns or bool(_CODE.search(row)) or (mark == "," and row.endswith(";"))


def _is_sentence(row: str, mark: str, columns: int) -> bool:
    return row.count(mark + " ") == row.count(mark) > 0 and row.count(" ") > 3 * columns
