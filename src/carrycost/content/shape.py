"""Tell bulk data (tables and lists of records) from source code and prose.

The profile asks this of every tool result, and nearly all of them are code. So a few counts on a
small sample come first, and only a text that passes them is parsed.
"""

import re
from itertools import islice
from typing import NamedTuple

from carrycost.content.shape_frame import MOST, bounds, without_line_numbers
from carrycost.content.shape_json import Envelope, Values, next_token
from carrycost.content.shape_tables import BARS, RULE, grid, gutters, may_head_columns

MIN_CHARS = 2000
MIN_ROWS = 5

_GLANCE_CHARS = 1000
_SAMPLE_CHARS = 200_000
_SAMPLE_ROWS = 400
_OPENS_JSON = re.compile(r"(?: *\d+[\t→])?\ufeff?\s*(?:\[\s*(?:\d+[\t→]\s*)?\{|\{\s*[\"\d])")
_FIRST_LINE = re.compile(r"(?: *\d+[\t→])?([^\n]{0,400})")
_NUMBERED = re.compile(r"\n *\d+\t")
_JSON_LINE = re.compile(r'^\{\s*"', re.MULTILINE)
_DIFF = re.compile(r"^@@ -\d", re.MULTILINE)
_SEPARATOR_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}


class Verdict(NamedTuple):
    shape: str | None
    reason: str
    separator: str = ""  # of a CSV or TSV


_NO_SIGN = Verdict(
    None, "It does not open as JSON, and too few of its lines have separators or columns."
)


def bulk_shape(text: str, min_chars: int = MIN_CHARS) -> str | None:
    """Return the text's bulk shape, or None.

    The shapes are csv, tsv, markdown_table, json_array, json_lines, boxed_table and aligned_table.
    """
    return judge(text, min_chars).shape


def judge(text: str, min_chars: int = MIN_CHARS) -> Verdict:
    """Return the text's bulk shape, and one sentence that says why it has one or none."""
    if len(text) < min_chars:
        return Verdict(None, f"It has {len(text):,} characters; bulk starts at {min_chars:,}.")
    start, end = bounds(text)
    if not _worth_parsing(text, start, end):
        return _NO_SIGN
    body = without_line_numbers(text[start:end])
    if len(body) < min_chars:
        return Verdict(
            None,
            f"It has {len(body):,} characters without line numbers and notices; "
            f"bulk starts at {min_chars:,}.",
        )
    return judge_body(body)


def judge_body(body: str, min_rows: int = MIN_ROWS) -> Verdict:
    """Judge a tool's own output, whatever its size."""
    if verdict := _json(body, min_rows):
        return verdict
    sample = body[:_SAMPLE_CHARS]
    if _DIFF.search(sample):
        return Verdict(None, "It is a diff.")
    lines = [line for line in sample.split("\n") if line.strip()]
    if len(body) > _SAMPLE_CHARS:
        lines = lines[:-1]
    return (
        _json_lines(lines[:_SAMPLE_ROWS], min_rows)
        or _barred(lines, min_rows)
        or _separated(lines[:_SAMPLE_ROWS], min_rows, lines)
    )


def _worth_parsing(text: str, start: int, end: int) -> bool:
    if _OPENS_JSON.match(text, start):
        return True
    middle = max(start, (start + end - _GLANCE_CHARS) // 2)
    glance = text[middle : middle + _GLANCE_CHARS]
    breaks = glance.count("\n")
    rows = MOST * max(breaks - 1, 1)
    if glance.count(",") >= 2 * rows or glance.count(";") >= 2 * rows:
        return 2 * glance.count("  ") < max(breaks, 2) or _opens_as_table(text, start)
    if glance.count("|") >= rows or "│" in glance or '\n{"' in glance:
        return True
    tabs = glance.count("\t")
    if tabs >= rows:
        line_numbers = breaks if _NUMBERED.search(glance) else 0
        if tabs - line_numbers - 2 * glance.count("\t\t") - glance.count("\n\t") >= rows:
            return True
    return _opens_as_table(text, start)


def _opens_as_table(text: str, start: int) -> bool:
    found = _FIRST_LINE.match(text, start)
    line = found[1] if found else ""
    has_separators = "\t" in line or "|" in line or line.count(",") > 1 or line.count(";") > 1
    return has_separators or line.startswith(("+-", "┌")) or may_head_columns(line)


def _json(body: str, min_rows: int) -> Verdict | None:
    start = next_token(body, 0)
    if body.startswith("[", start):
        kinds = [type(value) is dict for value in islice(Values(body, start + 1), 20)]
        counts = f"{sum(kinds)} of the first {len(kinds)} elements are objects"
        if len(kinds) >= min_rows and 2 * sum(kinds) > len(kinds):
            return Verdict("json_array", f"It is a JSON array, and {counts}.")
        if any(kinds):
            return Verdict(None, f"It is a JSON array, but only {counts}; bulk needs {min_rows}.")
        return None
    if not body.startswith("{", start):
        return None
    envelope = Envelope(body, start)
    if envelope.end is None or body.startswith("{", next_token(body, envelope.end)):
        count = sum(type(value) is dict for value in islice(Values(body, start), 20))
        if count >= max(min_rows, 2):
            return Verdict("json_lines", f"It opens with {count} JSON objects, one after another.")
    if (array := envelope.largest()) is None or 2 * (array.end - array.start) < len(body):
        return None
    counts = f"`{array.path}` holds {array.objects:,} objects"
    if array.path == "cells" and '"cell_type"' in body:
        return Verdict(None, "It is a notebook, which is source code.")
    if array.length >= min_rows and 2 * array.objects > array.length:
        return Verdict("json_array", f"It is a JSON object whose array {counts}.")
    return Verdict(None, f"It is a JSON object, but {counts}; bulk needs {min_rows}.")


def _json_lines(lines: list[str], min_rows: int) -> Verdict | None:
    count = sum(bool(_JSON_LINE.match(line)) and line.rstrip().endswith("}") for line in lines)
    if count >= max(min_rows, 2, MOST * len(lines)):
        return Verdict("json_lines", f"{count} of {len(lines)} lines looked at are JSON objects.")
    return None


def _barred(lines: list[str], min_rows: int) -> Verdict | None:
    """Judge tables drawn with bars. A document that has a table among its prose is not one."""
    rule = next((line.strip() for line in lines if RULE.match(line) and len(line) > 6), None)
    if rule is None:
        return None
    bar = max(BARS, key="".join(lines[:50]).count)
    longest = run = chars = 0
    has_rule = False
    for line in lines:
        if RULE.match(line):
            if not has_rule and any(joint in line for joint in "|+┼┬╇╪╋┳"):
                has_rule, rule = True, line
            chars += len(line)
        elif bar in line:
            run += 1
            longest = max(longest, run)
            chars += len(line)
        else:
            run = 0
    if not has_rule or longest < min_rows:
        return None
    share = chars / sum(map(len, lines))
    counts = f"{longest:,} rows in a run under a rule, and tables are {share:.0%} of its text"
    if share < MOST:
        return Verdict(None, f"It is a document: it has {counts}; bulk needs {MOST:.0%}.")
    is_markdown = "|" in rule and "+" not in rule
    return Verdict("markdown_table" if is_markdown else "boxed_table", f"It has {counts}.")


def _separated(lines: list[str], min_rows: int, all_lines: list[str]) -> Verdict:
    text = "".join(lines)
    grids = [grid(lines, mark) for mark in _SEPARATOR_NAMES if text.count(mark) >= min_rows]
    # With decimal commas, both commas and semicolons divide each row evenly, but not the header.
    grids.sort(key=lambda g: (not g.holds, g.separator != "\t", -g.rows / (g.lines or 1)))
    best = grids[0] if grids else None
    if best is None or not best.holds:
        if aligned := _aligned(lines[:60], min_rows):
            return aligned
        best = max(grids, key=lambda g: g.rows * (g.columns > 1), default=None)
    if best is None or best.columns < 2:
        return _NO_SIGN
    counts = (
        f"{best.rows:,} of {'its' if len(lines) == len(all_lines) else 'the first'} "
        f"{best.lines:,} lines have {best.columns} columns between "
        f"{_SEPARATOR_NAMES[best.separator]}"
    )
    if best.holds and best.rows >= min_rows:
        return Verdict("tsv" if best.separator == "\t" else "csv", f"{counts}.", best.separator)
    if best.is_code:
        return Verdict(None, f"{counts}, but they read as code, search results or prose.")
    return Verdict(
        None, f"Only {counts}; a table has {min_rows} such rows or more, and {MOST:.0%}."
    )


def _aligned(lines: list[str], min_rows: int) -> Verdict | None:
    if len(lines) < max(min_rows, 2) or not may_head_columns(lines[0]):
        return None
    rows = [line for line in lines[1:] if not RULE.match(line)]
    places = gutters(lines[0], rows)
    filled = sum(bool(row[: places[0]].strip() and row[places[1] :]) for row in rows if places[1:])
    if not filled or filled < MOST * len(rows):
        return None
    return Verdict(
        "aligned_table", f"{filled} lines looked at align under {len(places) + 1} column names."
    )
