"""One value that is slow to work out, kept for as long as the facts behind it stay the same."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import json

from carrycost.history import cache
from carrycost.history.entry import digest_of
from carrycost.history.passing_faults import watched

T = TypeVar("T")


def remembered(
    kind: str, facts: object, content: type[T], work: Callable[[], T], *, keep: bool
) -> T:
    """Return what `work` gives for these facts and this code. It must hold no text from a log."""
    if not keep:
        return work()
    key = digest_of(ascii((facts, cache.code_stamp())).encode()).hex()
    if data := cache.recall(kind, key):
        return json.decode(data, type=content)
    value, may_be_kept = watched(work)
    if may_be_kept:
        cache.remember(kind, key, json.encode(value))
    return value
