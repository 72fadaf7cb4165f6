"""Timestamps in logs."""

from datetime import UTC, datetime

_LAST_MILLISECOND = 253_370_764_800_000  # the year 9999, so that every time zone can show it


def milliseconds(text: str | None) -> int:
    """Return an ISO 8601 time as Unix milliseconds, or 0. A time without a zone is UTC."""
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return 0
    time = round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)
    return time if 0 < time < _LAST_MILLISECOND else 0
