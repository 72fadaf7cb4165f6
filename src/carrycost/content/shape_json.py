"""Find the records in JSON without holding them all, and even if the text is cut off."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,:]*")
_ARRAY_OF_OBJECTS = re.compile(r"\[\s*\{")
# An envelope is small. Beyond these, an object is a document (a lock file, a schema), not a page.
_MAX_KEYS = 200
_MAX_DEPTH = 6


class Array(NamedTuple):
    path: str
    start: int  # just after the bracket
    end: int
    length: int
    objects: int


class Values:
    """The JSON values that follow one another from a place on. `end` is how far they were read."""

    def __init__(self, text: str, start: int, decoder: json.JSONDecoder = _DECODER) -> None:
        self._text = text
        self._decoder = decoder
        self.end = start

    def __iter__(self) -> Iterator[Any]:
        while True:
            self.end = next_token(self._text, self.end)
            try:
                value, self.end = self._decoder.raw_decode(self._text, self.end)
            except (ValueError, RecursionError):
                return
            yield value


class Envelope:
    """An object's arrays and its other values, by dotted path."""

    def __init__(self, text: str, start: int) -> None:
        self._text = text
        self._keys_left = _MAX_KEYS
        self.arrays: list[Array] = []
        self.values: dict[str, Any] = {}
        self.end = self._walk(start, "", 1) if _ARRAY_OF_OBJECTS.search(text) else None

    def largest(self) -> Array | None:
        holding_objects = [array for array in self.arrays if array.objects]
        return max(holding_objects, key=lambda array: array.end - array.start, default=None)

    def _walk(self, place: int, prefix: str, depth: int) -> int | None:
        """Return where the object that opens at `place` ends, or None if it does not."""
        text = self._text
        place += 1
        while not text.startswith("}", place := next_token(text, place)):
            self._keys_left -= 1
            try:
                key, place = _DECODER.raw_decode(text, place)
                end = self._value(next_token(text, place), f"{prefix}{key}", depth)
            except (ValueError, RecursionError):
                return None
            if end is None or self._keys_left < 0:
                return None
            place = end
        return place + 1

    def _value(self, place: int, path: str, depth: int) -> int | None:
        if self._text.startswith("{", place) and depth < _MAX_DEPTH:
            return self._walk(place, path + ".", depth + 1)
        if self._text.startswith("[", place):
            values = Values(self._text, place + 1)
            kinds = [type(value) is dict for value in values]
            self.arrays.append(Array(path, place + 1, values.end, len(kinds), sum(kinds)))
            return values.end + 1 if self._text.startswith("]", values.end) else None
        self.values[path], end = _DECODER.raw_decode(self._text, place)
        return end


def next_token(text: str, place: int) -> int:
    gap = _BETWEEN.match(text, place)
    return gap.end() if gap else place
