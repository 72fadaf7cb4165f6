"""Find the records in JSON: an array, an array inside an object, or one object after another.

Values are decoded one at a time, so a text that is cut off yields all that is whole. Numbers
stay as they were written.
"""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

decode = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=str, strict=False
).raw_decode

_START = re.compile(r"^[ \t]*(?:\[\s*+[\[{]|\{\s*+\")", re.MULTILINE)
_COLUMNS = re.compile("col|field|header|meta", re.IGNORECASE)
_GAP = re.compile(r"[\s,:]*")
_PREAMBLE_LINES = 3  # a warning or a command's echo may stand above the data
_PREAMBLE_CHARS = 1000
_WRAPPER_DEPTH = 6  # GraphQL answers hold their nodes five objects down
_SAMPLE = 20
_LABELS = 500
_MOST_OF_TEXT = 0.5


class JsonLayout(NamedTuple):
    start: int  # of the array, or of the first object in a sequence
    is_array: bool
    objects: int  # among the values sampled
    sampled: int
    path: str = ""  # the keys that lead to a wrapped array
    wrapper: tuple[tuple[str, Any], ...] = ()  # what else the wrapping object holds
    outer: tuple[int, int] | None = None  # where the wrapping object starts and ends
    labels: tuple[tuple[str, ...], ...] = ()  # its short lists of names: columns, perhaps


class Values:
    """The values of the array at `start`, or those that follow one another from `start`.

    After iterating, `end` is where reading stopped and `closed` whether the array ended there.
    """

    def __init__(self, text: str, start: int, *, is_array: bool) -> None:
        self._text, self._is_array = text, is_array
        self.end = start + is_array
        self.closed = False

    def __iter__(self) -> Iterator[tuple[Any, int, int]]:
        text = self._text
        while (start := skip_gap(text, self.end)) < len(text):
            if self._is_array and text[start] == "]":
                self.end, self.closed = start + 1, True
                return
            try:
                value, self.end = decode(text, start)
            except (ValueError, RecursionError):
                return
            yield value, start, self.end


def skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def find_json(text: str) -> JsonLayout | None:
    """Return where the records are, or None if the text does not open with JSON."""
    opening = _START.search(text, 0, _PREAMBLE_CHARS)
    if not opening or not _is_preamble(text[: opening.start()]):
        return None
    start = skip_gap(text, opening.start())
    if text[start] == "[":
        return _sampled(text, start, is_array=True)
    lines = [line.strip() for line in text[start:].split("\n", _SAMPLE)[:_SAMPLE] if line.strip()]
    whole = sum(line.startswith('{"') and _is_one_value(line) for line in lines)
    if whole > 1 and whole > len(lines) / 2:
        return JsonLayout(start, False, whole, len(lines))
    sequence = _sampled(text, start, is_array=False)
    return sequence if sequence.objects >= 5 else _wrapped(text, start) or sequence


def plain_array(text: str) -> JsonLayout | None:
    """Return the layout of a text that is one array, whatever its elements are."""
    start = skip_gap(text, 0)
    return _sampled(text, start, is_array=True) if text.startswith("[", start) else None


def _is_preamble(text: str) -> bool:
    """Source code that opens a list, and a cut out of some larger JSON, are no preamble."""
    lines = text.strip().splitlines()
    opens = any(line.rstrip().endswith(("=", "(", "[", "{", ",")) for line in lines)
    return len(lines) <= _PREAMBLE_LINES and not opens


def _is_one_value(line: str) -> bool:
    try:
        return decode(line)[1] == len(line)
    except (ValueError, RecursionError):
        return False


def _sampled(text: str, start: int, *, is_array: bool) -> JsonLayout:
    values = [value for value, _, _ in islice(Values(text, start, is_array=is_array), _SAMPLE)]
    return JsonLayout(start, is_array, sum(type(value) is dict for value in values), len(values))


def _wrapped(text: str, start: int) -> JsonLayout | None:
    members = _Members(text)
    end = members.read(start, "", 1)
    if not members.arrays:
        return None
    size, array_start, path, _ = max(members.arrays)
    if size < _MOST_OF_TEXT * len(text) or text.find('"cell_type"', 0, 200) > 0:  # a notebook
        return None
    others = [(name, f"[{count} items]") for _, _, name, count in members.arrays if name != path]
    return _sampled(text, array_start, is_array=True)._replace(
        path=path,
        wrapper=(*members.scalars, *others),
        outer=(start, end),
        labels=tuple(members.labels),
    )


class _Members:
    """The arrays and plain values of an object and of the objects inside it."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._broken = False
        self.arrays: list[tuple[int, int, str, int]] = []  # size, start, path, elements
        self.labels: list[tuple[str, ...]] = []
        self.scalars: list[tuple[str, Any]] = []

    def read(self, start: int, prefix: str, depth: int) -> int:
        text, position = self._text, start + 1
        while not self._broken and (position := skip_gap(text, position)) < len(text):
            if text[position] == "}":
                return position + 1
            try:
                key, position = decode(text, position)
                position = self._member(skip_gap(text, position), f"{prefix}{key}", depth)
            except (ValueError, RecursionError):
                self._broken = True
        return position

    def _member(self, start: int, path: str, depth: int) -> int:
        if self._text.startswith("[", start):
            values = Values(self._text, start, is_array=True)
            rest = iter(values)
            names = [v.get("name") if type(v) is dict else v for v, _, _ in islice(rest, _LABELS)]
            count = len(names) + sum(1 for _ in rest)
            if _COLUMNS.search(path) and all(type(name) is str for name in names):
                self.labels.append(tuple(map(str, names)))
            self._broken = not values.closed
            end = values.end if values.closed else len(self._text)
            self.arrays.append((end - start, start, path, count))
            return end
        if self._text.startswith("{", start) and depth < _WRAPPER_DEPTH:
            return self.read(start, path + ".", depth + 1)
        value, end = decode(self._text, start)
        if type(value) is not dict:
            self.scalars.append((path, value))
        return end
