"""A database holds every session, and a day's work changes few. The others are not read again."""

from collections.abc import Callable, Iterable
from zlib import crc32

from msgspec import msgpack

from carrycost.agents.lines import Skips
from carrycost.agents.reader import ReadOptions
from carrycost.model.session import Session

_encode = msgpack.Encoder().encode


class UnchangedSessions:
    def __init__(self, options: ReadOptions, skips: Skips) -> None:
        self._skips, self._for_store = skips, options.for_store
        self._earlier = {(one.id, one.checksum): one for one in options.earlier() if one.checksum}

    def or_read(
        self, id: str, rows: Iterable[object], read: Callable[[], list[Session]]
    ) -> list[Session]:
        """Return the session with this id. `rows` is all that `read` would make it from."""
        if not self._for_store:
            return read()
        checksum = 0
        for row in rows:
            checksum = crc32(_encode(row), checksum)
        if session := self._earlier.pop((id, checksum), None):
            return [session]
        skipped, sessions = self._skips.count, read()
        if self._skips.count == skipped:  # what was skipped has to be found and told every time
            for session in sessions:
                session.checksum = checksum
        return sessions
