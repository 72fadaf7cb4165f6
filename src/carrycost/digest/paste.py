"""The input of a digest: a text in memory, or a file too large to hold as one."""

import io
from collections.abc import Iterator

from carrycost.content.shape_wrapping import unwrap, without_numbers

_HEAD_CHARS = 4_000_000


class Paste:
    """`head` is the start of the tool's own output, and all of it unless the file is large."""

    def __init__(self, text: str) -> None:
        self.frame = unwrap(text)
        self.head = self.frame.body
        self.chars = len(text)  # of a large file, at least this many
        self._start = text
        self._file: tuple[str, str] | None = None

    @classmethod
    def from_file(cls, path: str, encoding: str) -> "Paste":
        with open(path, encoding=encoding, errors="replace", newline="") as file:
            paste = cls(file.read(_HEAD_CHARS) + file.readline())
            if file.read(1):
                paste._file = path, encoding
        return paste

    def original(self) -> str:
        return self._start + "".join(self._rest())

    def body(self) -> str:
        return "".join(self.lines()) if self._file else self.head

    def lines(self) -> Iterator[str]:
        """Yield the lines with their endings. Each call starts from the top."""
        yield from io.StringIO(self.head, newline="")
        yield from map(without_numbers, self._rest()) if self.frame.numbered else self._rest()

    def _rest(self) -> Iterator[str]:
        if self._file:
            with open(self._file[0], encoding=self._file[1], errors="replace", newline="") as file:
                file.read(len(self._start))
                yield from file
