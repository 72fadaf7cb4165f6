"""A result that was worked out while a log was locked or out of reach is used, but never kept."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_count = 0


def note_passing_fault() -> None:
    global _count
    _count += 1


def watched(work: Callable[[], T]) -> tuple[T, bool]:
    """Return what the work gives, and whether it may be kept."""
    before = _count
    return work(), _count == before
