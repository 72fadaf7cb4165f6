"""A decoded value takes some forty times the three bytes of `{},`, so a text's size is no bound."""

import re
from contextlib import suppress
from itertools import count

import msgspec
from msgspec import Raw

MAX_VALUES = 1_000_000
_MOST_MEMBERS = 1000  # of an object that is worth looking into
_MOST_LEVELS = 4

# A value follows each bracket or comma that stands outside a string.
_UP_TO_A_VALUE = rb'(?:(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+")*+[,\[{])'


class _Name(str):
    """A type of our own, so that msgspec lets us count an object's members as they come."""


def has_too_many(data: bytes, most: int = MAX_VALUES) -> bool:
    return len(data) > most and sum(map(data.count, b",[{")) > most and _passes(data, most)


def thinned(data: bytes, most: int = MAX_VALUES) -> bytes:
    """Return a JSON object with its overfull lists emptied, so that the usage beside them stays.

    It is empty if the text is no object, or still too full.
    """
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        kept = msgspec.json.encode(_thinned_members(data, most, _MOST_LEVELS))
        return b"" if has_too_many(kept, most) else kept
    return b""


def _passes(data: bytes | Raw, most: int) -> bool:
    return re.match(_UP_TO_A_VALUE + b"{%d}+" % (most + 1), memoryview(data)) is not None


def _thinned_members(data: bytes | Raw, most: int, levels: int) -> dict[str, object]:
    members = count()

    def counted(_: type, name: str) -> _Name:
        if next(members) == _MOST_MEMBERS:
            raise ValueError("too many members")
        return _Name(name)

    found = msgspec.json.decode(data, type=dict[_Name, Raw], dec_hook=counted)
    return {str(name): _thinned(value, most, levels - 1) for name, value in found.items()}


def _thinned(value: Raw, most: int, levels: int) -> object:
    if not _passes(value, most):
        return value
    if memoryview(value)[0] == ord("["):
        return []
    with suppress(msgspec.ValidationError):
        return _thinned_members(value, most, levels) if levels else {}
    return {}
