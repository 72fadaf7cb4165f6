"""Whether a text is bulk data, and of which shape.

The profile asks this of every tool result, and most of those are source code. So a glance at a
few hundred characters comes first, and only a text that passes it is read closely.
"""

import io
import re
from typing import NamedTuple

from carrycost.content import drawn_tables as drawn
from carrycost.content.delimited import DELIMITERS, Grid, measure_grid, other_reading
from carrycost.content.json_layout import JsonLayout, find_json
from carrycost.content.patterns import pattern
from carrycost.content.wrapping import body_start, unwrap
from carrycost.settings import MIN_BULK_CHARS

SHAPES = (
    "csv", "tsv", "markdown_table", "json_array", "json_lines", "boxed_table", "aligned_table"
)  # fmt: skip
MIN_ROWS = 5
MARK = "[carrycost digest]"  # opens a digest, whose rows would otherwise pass for a table

_AGREEMENT = 0.7  # of the rows must have the commonest number of columns
_TABLE_SHARE = 0.6  # below this share of its characters, a document has tables but is not one
_SAMPLE_CHARS = 64_000
_SAMPLE_LINES = 400
_LARGE_SAMPLE_CHARS = 1_000_000  # where the usual one holds few rows
_FEW_ROWS = 25
_TITLE_LINES = 3

_OPENS_A_CELL = pattern(r'\S[,;\t]"(?:[^"]|"")*+$')
_DIFF = pattern(r"^@@ -\d+(?:,\d+)? \+\d+(?:,\d+)? @@", re.MULTILINE)

_TOP_CHARS = 2000
_MIDDLE_CHARS = 600
_MIDDLE_LINES = 6

_NUMBER = r"(?: *+\d++[\t→])?+"
_LABEL = r"[\w%#(][\w%#()/.+*-]*+"
_SHORT_CELL = r'"?\w[\w .%-]{0,30}+"?'
_TELLING_LINE = pattern(
    rf"(?:[^\n]*+\n){{0,{_TITLE_LINES}}}?{_NUMBER}\ufeff?(?:"
    rf"[ \t]*+(?:\[\s*+{_NUMBER}\s*+[\[{{]|\{{\s*+{_NUMBER}\s*+\")"  # JSON
    r"|-\[ RECORD |\*+ 1\. row"  # psql and mysql, a field to a line
    r"|(?![ \t])[^\n,;{\x1b]*+[,;]\S[^,;\n]*+[,;]"  # a CSV header
    rf"|{_SHORT_CELL}(?:[,;] {_SHORT_CELL}){{2,}}+\r?\n"  # one with a space after each comma
    r"|[^\s][^\t\n]*+(?<![:+/-])\t[^\n]*+\n[^\n\t]*+\t"  # a TSV header and a row
    rf"| *+{_LABEL}(?: {_LABEL})*+ (?: ++{_LABEL})++ *+\r?\n)"  # an aligned header
)
_LINE_NUMBER = pattern(r" *+\d++[\t→]")
# A tab after a cell, not after indentation, a line number or a search hit's place.
_INNER_TAB = pattern(r"\t(?<![\t\n →:/+-]\t)")
_QUOTED = pattern(r'"[^"]*+"')
_RULES = ("-|", "- |", ":|", ": |", "-+", "──", "━━", "══")


class Verdict(NamedTuple):
    """`shape` is None for a text that is not bulk. `reason` is one sentence, with the counts."""

    shape: str | None
    reason: str
    grid: Grid | None = None  # of a CSV or TSV
    json: JsonLayout | None = None
    header_line: int = 0  # of a boxed or aligned table, counting lines that are not empty
    upright: bool = False  # a boxed table with a field to a line


def bulk_shape(text: str, min_chars: int = MIN_BULK_CHARS) -> str | None:
    """Return the text's bulk shape, one of SHAPES, or None."""
    return judge(text, min_chars).shape if len(text) >= min_chars else None


_NO_RECORDS = Verdict(
    None, "Not bulk: it does not open with JSON or a header, and its middle has no columns."
)


def judge(text: str, min_chars: int = MIN_BULK_CHARS) -> Verdict:
    """Return the text's bulk shape with the reason for it."""
    if len(text) < min_chars:
        return Verdict(None, f"Not bulk: {len(text):,} characters is under {min_chars:,}.")
    if not _may_be_bulk(text):
        return _NO_RECORDS
    unwrapped = unwrap(text)
    verdict = recognise(unwrapped.body)
    if unwrapped.numbered:
        return verdict._replace(reason=verdict.reason[:-1] + ", with line numbers taken off.")
    return verdict


def recognise(body: str, *, min_rows: int = MIN_ROWS, min_columns: int = 3) -> Verdict:
    """Judge a tool's own output, of any length. `min_columns` is for CSV, and a ruled table."""
    if is_digest(body):
        return Verdict(None, "Not bulk: it is a digest already.")
    json = find_json(body)
    if json and json.keyed_by == "name":
        return Verdict(None, "Not bulk: JSON keyed by name, which may be configuration.")
    if json and json.sampled >= min_rows and json.objects > json.sampled / 2:
        return _json_verdict(json)
    if json and json.sampled >= 1 and not body[: json.start].strip():
        return Verdict(None, f"Not bulk: JSON, but no list of {min_rows} objects fills most of it.")
    sample = body[:_SAMPLE_CHARS]
    if is_diff(sample):
        return Verdict(None, "Not bulk: it is a diff.")
    lines = _whole_lines(body, _SAMPLE_CHARS)[:_SAMPLE_LINES]
    if len(lines) < _FEW_ROWS and len(body) > _SAMPLE_CHARS:
        lines = _whole_lines(body, _LARGE_SAMPLE_CHARS)[:_FEW_ROWS]
    filled = [line for line in lines if line.strip()]
    return (
        _markdown(body, min_rows)
        or _upright(filled, min_rows)
        or _boxed(filled, min_rows)
        or _delimited(lines, min_rows, min_columns)
        or _with_tall_cells(body, lines, min_rows, min_columns)
        or _aligned(filled, min_rows, min_columns)
        or Verdict(None, f"Not bulk: under 70% of {len(filled)} lines read have like columns.")
    )


def _whole_lines(body: str, chars: int) -> list[str]:
    lines = io.StringIO(body[:chars], newline="").readlines()
    return lines[:-1] if len(body) > chars else lines


def is_digest(text: str) -> bool:
    """An exit code or a client's wrapping may stand above it."""
    return text.startswith(MARK) or text.find(f"\n{MARK}", 0, 400) >= 0


def is_diff(text: str) -> bool:
    return "@@ -" in text and _DIFF.search(text) is not None


def _json_verdict(json: JsonLayout) -> Verdict:
    counts = f"{json.objects} of the first {json.sampled}"
    if not json.is_array:
        return Verdict("json_lines", f"JSON Lines: {counts} values are objects.", json=json)
    place = f" under {json.path!r}" if json.path else ""
    if json.keyed_by:
        return Verdict("json_array", f"JSON keyed by id{place}: its members are alike.", json=json)
    return Verdict("json_array", f"A JSON array{place}: {counts} elements are objects.", json=json)


def _markdown(body: str, min_rows: int) -> Verdict | None:
    if not any(mark in body for mark in ("-|", "- |", ":|", ": |")):
        return None
    runs = list(drawn.markdown_runs(body.splitlines(keepends=True)))
    rows = max((rows for rows, _ in runs), default=0)
    share = sum(chars for _, chars in runs) / len(body)
    if rows < min_rows:
        return None
    counts = f"{rows:,} consecutive rows with a separator row; tables are {share:.0%} of the text"
    if share < _TABLE_SHARE:
        return Verdict(None, f"Not bulk: a document with {counts}.")
    return Verdict("markdown_table", f"A Markdown table: {counts}.")


def _upright(lines: list[str], min_rows: int) -> Verdict | None:
    if not any(map(drawn.RECORD_RULE.match, lines[: _TITLE_LINES + 1])):
        return None
    rows = sum(drawn.RECORD_RULE.match(line) is not None for line in lines)
    if rows < min_rows and len(lines) < _SAMPLE_LINES * _AGREEMENT:
        return None
    reason = f"A boxed table with a field to a line: {rows} records in {len(lines)} lines read."
    return Verdict("boxed_table", reason, upright=True)


def _boxed(lines: list[str], min_rows: int) -> Verdict | None:
    if (header := drawn.boxed_header(lines)) is None:
        return None
    places = drawn.bar_places(lines[header])
    columns = sum(map(bool, drawn.boxed_cells(lines[header], places)))
    below = [line for line in lines[header:] if not drawn.is_box_rule(line)]
    rows = sum(len(drawn.boxed_cells(line, places)) == len(places) + 1 for line in below)
    if columns < 2 or rows < max(min_rows, _AGREEMENT * len(below)):
        return None
    reason = f"A boxed table: {rows} of {len(below)} lines read have {columns} columns."
    return Verdict("boxed_table", reason, header_line=header)


def _delimited(lines: list[str], min_rows: int, min_columns: int) -> Verdict | None:
    sample = "".join(lines)
    grids = [
        grid
        for mark in DELIMITERS
        if sample.count(mark) >= min_rows
        and (grid := measure_grid(lines, mark)).rows >= max(min_rows, _AGREEMENT * grid.lines)
        and grid.columns >= {"\t": 2, "|": 3}.get(mark, min_columns)
    ]
    if not grids:
        return None
    # Decimal commas and commas in text form a grid too, but the header is no part of it.
    grid = max(grids, key=lambda g: (g.rows / g.lines, g.delimiter != ",", g.columns))
    counts = (
        f"{grid.rows} of {grid.lines} rows read have {grid.columns} "
        f"{DELIMITERS[grid.delimiter]}-separated columns"
    )
    if reading := other_reading(lines, grid):
        return Verdict(None, f"Not bulk: {counts}, but they are {reading}.")
    shape = "tsv" if grid.delimiter == "\t" else "csv"
    return Verdict(shape, f"{shape.upper()}: {counts}.", grid=grid)


def _with_tall_cells(
    body: str, lines: list[str], min_rows: int, min_columns: int
) -> Verdict | None:
    """Quoted cells of many lines leave too few rows in the usual sample."""
    if len(lines) < _SAMPLE_LINES or not any(map(_OPENS_A_CELL.search, lines[:_FEW_ROWS])):
        return None
    return _delimited(_whole_lines(body, _LARGE_SAMPLE_CHARS), min_rows, min_columns)


def _aligned(lines: list[str], min_rows: int, min_columns: int) -> Verdict | None:
    for header, line in enumerate(lines[: _TITLE_LINES + 1]):
        is_ruled = any(map(drawn.is_box_rule, lines[header + 1 : header + 2]))
        least = min_columns if is_ruled else 3
        if not drawn.is_aligned_header(line, least):
            continue
        below = [row for row in lines[header + 1 :] if not drawn.is_box_rule(row)]
        spans = drawn.aligned_spans(line, below)
        rows = sum(sum(map(bool, drawn.aligned_cells(row, spans))) >= least for row in below)
        if len(spans) >= least and rows + 1 >= max(min_rows, _AGREEMENT * len(below)):
            reason = (
                f"An aligned table: {rows} of {len(below)} lines read fill {len(spans)} columns."
            )
            return Verdict("aligned_table", reason, header_line=header)
    return None


def _may_be_bulk(text: str) -> bool:
    """Glance at the top for a header, and at the middle for rows below a long preamble."""
    start = body_start(text)
    if _TELLING_LINE.match(text, start, start + _TOP_CHARS):
        return True
    middle = len(text) // 2
    pieces = text[middle : middle + _MIDDLE_CHARS].split("\n", _MIDDLE_LINES + 1)
    if len(pieces) < 5:  # long lines, or lines that end in a bare carriage return
        longer = text[middle : middle + 20 * _MIDDLE_CHARS]
        pieces = longer.split("\n" if "\n" in longer else "\r", _MIDDLE_LINES + 1)
    lines = pieces[1:-1]
    joined, most = "\n".join(lines), len(lines) // 2 + 1
    if sum(map(joined.count, "|" if joined.isascii() else "|│┃║┆")) >= most:
        return any(rule in text for rule in _RULES) or _agree(lines, "|", 2, most)
    for mark in ",;":
        tight = joined.count(mark) - joined.count(mark + " ") * ("(" in joined)
        if tight >= 2 * most and _agree(_QUOTED.sub("", joined).split("\n"), mark, 2, most):
            return True
    if "\t" not in joined:
        return False
    numbered = "\t" in text[start : start + 10] and _LINE_NUMBER.match(text, start) is not None
    own = len(_INNER_TAB.findall(joined)) - numbered * len(lines)
    return own >= most and _agree(lines, "\t", 1, most)


def _agree(lines: list[str], mark: str, least: int, most: int) -> bool:
    counts = [line.count(mark) for line in lines]
    return any(count >= least and counts.count(count) >= most for count in counts)
