"""Split server-sent events out of chunks that may end anywhere."""

MAX_EVENT_BYTES = 64 * 2**20  # twice the largest request that a provider accepts


class EventSplitter:
    """Keeps at most one unfinished event. One larger than MAX_EVENT_BYTES is dropped."""

    def __init__(self) -> None:
        self._line: list[bytes] = []
        self._data: list[bytes] = []
        self._size = 0
        self._after_return = False

    def feed(self, chunk: bytes) -> list[bytes]:
        """Return the data of each event that this chunk completes."""
        if not chunk:
            return []
        halved = self._after_return and chunk.startswith(b"\n")  # a CRLF across two chunks
        self._after_return = chunk.endswith(b"\r")
        events = []
        for piece in chunk[halved:].splitlines(keepends=True):
            self._size += len(piece)
            if self._size > MAX_EVENT_BYTES:
                self._line, self._data, self._size = [b":"], [], 0  # the line's rest is a comment
            else:
                self._line.append(piece)
            if piece.endswith((b"\n", b"\r")) and (event := self._end_line()):
                events.append(event)
        return events

    def close(self) -> list[bytes]:
        """Return the last event of a stream that does not end with an empty line."""
        return self.feed(b"\r\r")

    def _end_line(self) -> bytes:
        line, self._line = b"".join(self._line).rstrip(b"\r\n"), []
        if line.startswith(b"data:"):
            self._data.append(line[5:].removeprefix(b" "))
        if line:
            return b""
        event, self._data, self._size = b"\n".join(self._data), [], 0
        return event
