"""Survey a JSON object: the lists that it holds at any depth, and the plain values beside them."""

import re
from collections import Counter
from itertools import islice
from typing import Any, NamedTuple

from carrycost.content.shape_json_values import KEY, Values, decode, skip_gap

_COLUMNS = re.compile("col|field|header|meta", re.IGNORECASE)
_ID = re.compile(r"\d+|.*\d{3}.*|(?=.*\d)[0-9A-Z_-]{6,}|(?=.*\d)[\w-]{16,}")
_FIGURE = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|\d{4}-\d\d-\d\d.{0,25}")
_DEPTH = 6  # GraphQL answers hold their nodes five objects down
_LABELS = 500
_LEAST_IDS = 5
_LEAST_NAMES = 20
_LOOKS = (4000, 64_000, 1_000_000)  # characters: one member may hold all the records
_ALIKE = 0.7


class Collection(NamedTuple):
    """An array, or an object whose members are alike. The largest sorts last."""

    size: int
    start: int
    path: str
    length: int
    keyed_by: str = ""  # "id" or "name", for an object


class Members:
    def __init__(self, text: str, start: int) -> None:
        self._text = text
        self._broken = False
        self.collections: list[Collection] = []
        self.labels: list[tuple[str, ...]] = []  # short lists of names: columns, perhaps
        self.scalars: list[tuple[str, Any]] = []
        self.objects: dict[str, int] = {}  # where each of the others starts
        self.end = self._member(start, "", 0)

    def _member(self, start: int, path: str, depth: int) -> int:
        if self._text.startswith("[", start):
            return self._collection(start, path, depth)
        if self._text.startswith("{", start) and depth < _DEPTH:
            if keyed_by := _keyed_by(self._text, start):
                return self._collection(start, path, depth, keyed_by)
            self.objects[path] = start
            return self._object(start, path + "." * bool(depth), depth + 1)
        value, end = decode(self._text, start)
        if type(value) is not dict:
            self.scalars.append((path, value))
        return end

    def _object(self, start: int, prefix: str, depth: int) -> int:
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

    def _collection(self, start: int, path: str, depth: int, keyed_by: str = "") -> int:
        values = Values(self._text, start, is_array=True)
        rest = iter(values)
        names = [v.get("name") if type(v) is dict else v for v, _, _ in islice(rest, _LABELS)]
        length = len(names) + sum(1 for _ in rest)
        if _COLUMNS.search(path) and all(type(name) is str for name in names):
            self.labels.append(tuple(map(str, names)))
        end = values.end if values.closed else len(self._text)
        first = skip_gap(self._text, start + 1)
        if (
            length == 1
            and values.closed
            and self._text[first] == "{"
            and _is_most(start, end, self._text)
        ):
            self._member(first, f"{path}[]", depth)  # one result, which holds the records
        else:
            self.collections.append(Collection(end - start, start, path, length, keyed_by))
        self._broken = not values.closed
        return end


def _is_most(start: int, end: int, text: str) -> bool:
    return end - start > len(text) / 2


def _keyed_by(text: str, start: int) -> str:
    """Return what the keys are, if the members are objects with like fields, or all figures."""
    for chars in _LOOKS:
        values = Values(text[start : start + chars], 0, is_array=True)
        records = [value for value, _, _ in islice(values, _LEAST_NAMES)]
        if values.closed or len(records) == _LEAST_NAMES or start + chars >= len(text):
            break
    if len(records) < _LEAST_IDS:
        return ""
    most = _ALIKE * len(records)
    fields = Counter(name for record in records for name in record if name != KEY)
    if sum(count >= most for count in fields.values()) >= 2:
        if sum(bool(_ID.fullmatch(str(record[KEY])[:80])) for record in records) >= most:
            return "id"
    elif not all(
        type(v := record.get("value")) is str and _FIGURE.fullmatch(v) for record in records
    ):
        return ""
    return "name" if len(records) == _LEAST_NAMES else ""
