"""Decode JSON one value at a time, so that a text that is cut off yields all that is whole."""

import json
import re
from collections.abc import Iterator
from typing import Any

KEY = "_key"  # the field that holds a member's name

# Numbers stay as they were written.
decode = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=str, strict=False
).raw_decode

_GAP = re.compile(r"[\s,:]*")


class Values:
    """The values of the array at `start`, or those that follow one another from `start`.

    An object can stand for the array: each member is then a record, with its name under KEY.
    After iterating, `end` is where reading stopped and `closed` whether the array ended there.
    """

    def __init__(self, text: str, start: int, *, is_array: bool) -> None:
        self._text = text
        self._closer = "" if not is_array else "}" if text.startswith("{", start) else "]"
        self.end = start + is_array
        self.closed = False

    def __iter__(self) -> Iterator[tuple[Any, int, int]]:
        text, closer = self._text, self._closer
        while (start := skip_gap(text, self.end)) < len(text):
            if text[start] == closer:
                self.end, self.closed = start + 1, True
                return
            try:
                value, end = decode(text, start)
                if closer == "}":
                    inner, end = decode(text, skip_gap(text, end))
                    value = {KEY: value, **(inner if type(inner) is dict else {"value": inner})}
            except (ValueError, RecursionError):
                return
            self.end = end
            yield value, start, end


def skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position
