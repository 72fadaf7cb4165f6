"""A glance at a text's top and middle, which turns nearly all source code and prose away.

A table gives itself away by its header. One with a long preamble does so by its middle rows.
"""

import re

from carrycost.content.shape_wrapping import body_start

_TOP_CHARS = 2000
_TITLE_LINES = 3
_MIDDLE_CHARS = 600
_MIDDLE_LINES = 6

_NUMBER = r"(?: *+\d++[\t→])?+"
_LABEL = r"[\w%#(][\w%#()/.+*-]*+"
_SHORT_CELL = r'"?\w[\w .%-]{0,30}+"?'
_TELLING_LINE = re.compile(
    rf"(?:[^\n]*+\n){{0,{_TITLE_LINES}}}?{_NUMBER}\ufeff?(?:"
    rf"[ \t]*+(?:\[\s*+{_NUMBER}\s*+[\[{{]|\{{\s*+{_NUMBER}\s*+\")"  # JSON
    r"|-\[ RECORD |\*+ 1\. row"  # psql and mysql, a field to a line
    r"|(?![ \t])[^\n,;{\x1b]*+[,;]\S[^,;\n]*+[,;]"  # a CSV header
    rf"|{_SHORT_CELL}(?:[,;] {_SHORT_CELL}){{2,}}+\r?\n"  # one with a space after each comma
    r"|[^\s][^\t\n]*+(?<![:+/-])\t[^\n]*+\n[^\n\t]*+\t"  # a TSV header and a row
    rf"| *+{_LABEL}(?: {_LABEL})*+ (?: ++{_LABEL})++ *+\r?\n)"  # an aligned header
)
_LINE_NUMBER = re.compile(r" *+\d++[\t→]")
# A tab after a cell, not after indentation, a line number or a search hit's place.
_INNER_TAB = re.compile(r"\t(?<![\t\n →:/+-]\t)")
_QUOTED = re.compile(r'"[^"]*+"')
_RULES = ("-|", "- |", ":|", ": |", "-+", "──", "━━", "══")


def may_be_bulk(text: str) -> bool:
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
