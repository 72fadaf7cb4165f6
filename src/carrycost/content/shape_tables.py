"""The geometry of tables in text: separators, rules and gutters."""

import csv
import re
from collections import Counter
from typing import NamedTuple

from carrycost.content.shape_frame import MOST

# A line of dashes under or around a header: `|---|:--|`, `+---+---+`, `├───┼───┤`, `---- ----`.
RULE = re.compile(r"(?=[^\n]*?[-─━═=])[-=+|: \t\r\u2500-\u257f]{3,}$")
BARS = "|│┃║"

# Lines with separators in them that are still no rows of a table.
_NOT_A_ROW = re.compile(
    r"""\t|\ \ +[^\s\d.-]                                # indented
    |[^\s:,;]*\.[A-Za-z]\w*(?::(?!\d+[,;\t])|-\d+-)|\d+:(?!\d\d)|\d+-\s  # grep
    |\#\s*define|//|(?:import|from|export|const|let|var|def|INSERT)\ \S+\ 
    |[^,;\t]*\d:\d\d,\d{3}\b[] ]                         # a log's comma before milliseconds
    |[^,;\t"]*?(?:\([^,;\t)]*+|\[[^,;\t\]]*+|\{[^,;\t}]*+|\ =\ [^,;\t]*+)[,;]  # code
    |[^"]*[{]\s*$|[^"]*\);\s*$|\s*\{"
    """,
    re.VERBOSE,
)
_LINE_START_CHARS = 200
_GAP = re.compile(r"(?<=\S) +(?=\S)")
_HEADING = re.compile(r" *[A-Za-z%#][\w%#/().:+-]*+(?: +[\w%#/().:+-]++){2,} *\r?$")
_ALIGNED = 0.9  # real listings push a few rows out of line


class Grid(NamedTuple):
    """How a text splits at one separator."""

    separator: str
    columns: int  # the commonest count
    rows: int  # that have it
    lines: int  # all that are not empty
    is_code: bool

    @property
    def holds(self) -> bool:
        wide_enough = self.columns >= (2 if self.separator == "\t" else 3)
        return wide_enough and self.rows >= MOST * self.lines and not self.is_code


def grid(lines: list[str], separator: str) -> Grid:
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        rows = [line.split(separator) for line in lines]
    rows = [row for row in rows if any(row)]
    columns, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    found = Grid(separator, columns, count, len(rows), is_code=False)
    if found.holds and (_is_code(lines, separator) or _is_prose(lines, rows, found)):
        return found._replace(is_code=True)
    return found


def _is_code(lines: list[str], separator: str) -> bool:
    sample = [line for line in lines[:200] if separator in line and line.strip(separator + " \r")]
    return 2 * sum(bool(_NOT_A_ROW.match(line[:_LINE_START_CHARS])) for line in sample) > len(
        sample
    )


def _is_prose(lines: list[str], rows: list[list[str]], found: Grid) -> bool:
    """Sentences put a space after each comma. So do some tables, but under a row of names."""
    sample = "".join(lines[:50])
    if sample.count(found.separator + " ") < 0.9 * sample.count(found.separator):
        return False
    header = next(row for row in rows if len(row) == found.columns)
    return any(len(name.split()) > 3 or not name[:1].isalpha() for name in header)


def may_head_columns(line: str) -> bool:
    """Say whether a line could be the header of a table that is aligned with spaces."""
    return ("  " in line.strip() or line.isupper()) and bool(_HEADING.match(line))


def gutters(header: str, rows: list[str]) -> list[int]:
    """Return the places between a header's words at which nearly every row is blank too."""
    places: list[int] = []
    gaps = list(_GAP.finditer(header))
    for gap, following in zip(gaps, [*gaps[1:], None], strict=False):
        blanks, place = max(
            (sum(row[place : place + 1] in " " for row in rows), place)
            for place in range(*gap.span())
        )
        end = following.start() if following else None
        is_second_word = len(gap[0]) == 1 and (
            not any(row[place:end].strip() for row in rows)
            or not (header.isupper() or blanks == len(rows))
        )
        if blanks >= _ALIGNED * len(rows) and not is_second_word:
            places.append(place)
    return places
