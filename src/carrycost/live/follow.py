"""Keep a session's progress between calls, and read its logs in full only where that is needed."""

import json
import os
from stat import S_ISREG

import carrycost
from carrycost.history import cache
from carrycost.live.progress import Progress, now


def is_path(value: object) -> bool:
    """Say whether a payload's value is text that the system takes as a path."""
    try:
        return isinstance(value, str) and b"\0" not in os.fsencode(value)
    except UnicodeError:
        return False


def stamp_of(*paths: str) -> list[str]:
    """Change when one of these files is made, changed or removed, or carrycost is installed."""
    return [
        cache.file_stamp(os.stat(path)) if os.path.exists(path) else ""
        for path in (carrycost.__file__, *paths)
    ]


def follow(
    log: str, price_file: str, bulk_min_chars: int, *, keep: bool, with_source: bool = False
) -> Progress:
    """Return the session in `log` as it stands. One that cannot be read has a cost of None."""
    try:
        status = os.stat(log)
    except FileNotFoundError:
        return Progress()
    except OSError:
        return Progress(complete=False)
    if not (S_ISREG(status.st_mode) and status.st_size):
        return Progress(complete=S_ISREG(status.st_mode))
    key = f"{log} {price_file} {bulk_min_chars} {stamp_of(price_file)}"
    progress, kept = Progress(), cache.recall("progress", key) if keep else None
    vars(progress).update(json.loads(kept or "{}"))
    try:
        is_current = now() < progress.valid_until and progress.advance(log)
    except OSError:
        is_current = False
    if not is_current or (with_source and progress.has_old_source):
        from carrycost.live.session import read_session

        progress = read_session(log, price_file, bulk_min_chars, keep=keep)
    if keep and (data := json.dumps(vars(progress)).encode()) != kept:
        cache.remember("progress", key, data)
    return progress
