"""Decode a log one record at a time. A damaged record is noted and the rest is read."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from carrycost.agents.value_limit import MAX_VALUES, has_too_many, thinned
from carrycost.content.patterns import pattern
from carrycost.model.session import Skip

MAX_LINE_BYTES = 64 * 2**20  # twice the largest request that a provider accepts
MAX_DOCUMENT_BYTES = 512 * 2**20  # the longest string that a JavaScript client can write
BYTES_PER_VALUE = 16  # a document may hold one value for so many bytes; real ones take over 70
_BUFFER_BYTES = 2**18
_FAULTS = (msgspec.DecodeError, UnicodeError, RecursionError)
_LINES_KEPT = 5
_MAX_REASONS = 50
_SURROGATES = pattern(
    r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE | re.ASCII
)

RecordT = TypeVar("RecordT")
Decoder = Callable[[bytes], RecordT]  # the method of a msgspec decoder


class Skips:
    """Collects what was left out of one log, by reason."""

    def __init__(self) -> None:
        self.count = 0
        self._by_reason: dict[tuple[str, int], Skip] = {}

    def add(self, reason: str, line: int, part: int = 0, *, damaged: bool = True) -> None:
        """Line 0 is no one place: an unknown part of the log is lost."""
        if len(self._by_reason) >= _MAX_REASONS and (reason, part) not in self._by_reason:
            reason = "damaged in other ways" if damaged else "unknown in other ways"
        skip = self._by_reason.setdefault((reason, part), Skip(reason, 0, [], damaged, part))
        skip.count += 1
        self.count += 1
        if line and len(skip.lines) < _LINES_KEPT:
            skip.lines.append(line)

    def unknown_type(self, kind: str, line: int, part: int = 0, *, damaged: bool = False) -> None:
        self.add(f"unknown record type {kind[:40]!r}", line, part, damaged=damaged)

    def all(self) -> list[Skip]:
        return list(self._by_reason.values())


def _opened(path: Path) -> BinaryIO:
    return open(path, "rb", _BUFFER_BYTES)


def records(
    path: Path,
    decode: Decoder[RecordT],
    skips: Skips,
    part: int = 0,
    *,
    lenient: Callable[[bytes, int], RecordT] | None = None,
    opened: Callable[[Path], BinaryIO] = _opened,
) -> Iterator[tuple[int, RecordT]]:
    """Yield each line's number and record.

    `lenient` gets each line that `decode` refuses, with its number.
    """
    with opened(path) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), 1):
            if len(line) > MAX_VALUES:
                line = _within_limits(line, file, skips, number, part)
            try:
                record = decode(line)
            except _FAULTS:
                if not line.strip():
                    continue
                try:
                    record = lenient(_mended(line), number) if lenient else decode(_mended(line))
                except _FAULTS as error:
                    torn = not line.endswith(b"\n") and line.startswith(b"{")
                    reason = "still being written" if torn else _reason(error)
                    skips.add(reason, number, part, damaged=not torn)
                    continue
            yield number, record


def _within_limits(line: bytes, file: BinaryIO, skips: Skips, number: int, part: int) -> bytes:
    """Return a long line, or what can be kept of it."""
    if len(line) == MAX_LINE_BYTES and not line.endswith(b"\n"):
        _pass_rest_of_line(file, line)
        skips.add(f"longer than {MAX_LINE_BYTES // 2**20} MiB", number, part)
        return b""
    return _with_fewer_values(line, MAX_VALUES, skips, number, part)


def _with_fewer_values(data: bytes, most: int, skips: Skips, line: int, part: int) -> bytes:
    if not has_too_many(data, most):
        return data
    kept = thinned(data, most)
    skips.add(f"{'a part with ' if kept else ''}more than {most:,} values", line, part)
    return kept


def document(path: Path, decode: Decoder[RecordT], skips: Skips, part: int = 0) -> RecordT | None:
    """Return a file that is one JSON value, or None after noting why not."""
    if (size := path.stat().st_size) > MAX_DOCUMENT_BYTES:
        skips.add(f"larger than {MAX_DOCUMENT_BYTES // 2**20} MiB", 1, part)
        return None
    most = max(MAX_VALUES, size // BYTES_PER_VALUE)
    return record_of(path.read_bytes(), decode, skips, 1, part, most_values=most)


def each(
    listed: Iterable[msgspec.Raw], decode: Decoder[RecordT], skips: Skips, part: int = 0
) -> Iterator[tuple[int, RecordT]]:
    """Yield the records of a list in a document, each with its place in the list, from 1."""
    for number, raw in enumerate(listed, 1):
        if (record := record_of(bytes(raw), decode, skips, number, part)) is not None:
            yield number, record


def record_of(
    data: bytes,
    decode: Decoder[RecordT],
    skips: Skips,
    line: int,
    part: int = 0,
    *,
    most_values: int = MAX_VALUES,
) -> RecordT | None:
    if data and not (data := _with_fewer_values(data, most_values, skips, line, part)):
        return None
    try:
        return decode(data)
    except _FAULTS:
        try:
            return decode(_mended(data))
        except _FAULTS as error:
            skips.add(_reason(error), line, part)
            return None


def _pass_rest_of_line(file: BinaryIO, chunk: bytes) -> None:
    while chunk and not chunk.endswith(b"\n"):
        chunk = file.readline(_BUFFER_BYTES)


def _mended(line: bytes) -> bytes:
    """JavaScript cuts strings inside a surrogate pair, and such a line still holds billed usage."""
    text = line.decode("utf-8-sig", "replace")
    return _SURROGATES.sub(lambda found: found[1] or "\ufffd", text).encode()


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "nested too deeply"
    if isinstance(error, msgspec.ValidationError):
        return f"unexpected value ({str(error)[:120]})"
    return "not valid JSON"
