"""Token counts and times as clients log them."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta

from carrycost.model.usage import Usage

MAX_COUNT = 10**10  # in one request

Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)] | None
Total = Annotated[int, Meta(ge=0, le=10**15)]  # of a session
LAST_MILLISECOND = 253_370_764_800_000  # the year 9999, so that every time zone can show it


def usage_of(
    input: int | None,
    write: int | None,
    read: int | None,
    output: int | None,
    reasoning: int | None = 0,
    *,
    input_holds_cache: bool,
) -> Usage | None:
    """Return the four disjoint buckets, or None where all are zero. `output` holds `reasoning`.

    An input that is smaller than the cached part cannot hold it, whatever the client's habit.
    """
    input, write, read, output = input or 0, write or 0, read or 0, output or 0
    if input_holds_cache and input >= write + read:
        input -= write + read
    if not (input or write or read or output):
        return None
    return Usage(input, write, read, output, reasoning=min(reasoning or 0, output))


def milliseconds(text: str | None) -> int:
    """Return an ISO 8601 time as Unix milliseconds, or 0. A time without a zone is UTC.

    Some keys hold this number, so another rounding would bill a stored or exported request again.
    """
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return 0
    return checked((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)


def checked(time: float | None) -> int:
    """Return a log's Unix milliseconds as a whole number, or 0 if they are no date."""
    return round(time) if time and 0 < time < LAST_MILLISECOND else 0
