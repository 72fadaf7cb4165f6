"""One log as the pool and the store carry it: packed, with just enough outside to deduplicate."""

from pathlib import Path

import msgspec
from msgspec import Struct

from carrycost.model.session import Log, Request, Session, Skip
from carrycost.readers.discovery import LogFile
from carrycost.readers.reader import ReadOptions
from carrycost.readers.registry import reader_for

_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Log).decode


class Outline(Struct, array_like=True, gc=False):
    """What deduplication needs to know of a session. The lists are by request."""

    id: str
    began: int
    keys: list[str]
    tokens: list[int]  # all that it was billed; -1 without usage
    secondhand: list[int]  # indexes


class Entry(Struct, array_like=True, gc=False):
    paths: list[str]
    agent: str
    outlines: list[Outline]
    models: list[str]
    skipped: list[Skip]
    packed: bytes

    def log(self) -> Log:
        return _unpack(self.packed)


def entry_of(log: Log) -> Entry:
    models = {request.model for session in log.sessions for request in session.requests}
    for session in log.sessions:
        models.update([one.model for request in session.requests for one in request.passes])
    outlines = [_outline(session) for session in log.sessions]
    return Entry(log.paths, log.agent, outlines, sorted(models), log.skipped, _pack(log))


def read_entries(files: list[LogFile], options: ReadOptions) -> list[Entry]:
    """The first phase, for one batch of files."""
    return [entry_of(_read(file, options)) for file in files]


def _read(file: LogFile, options: ReadOptions) -> Log:
    try:
        return reader_for(file.agent).read(Path(file.path), options)
    except OSError as error:  # agents delete old logs at any moment
        return Log([file.path], file.agent, [], [Skip(f"unreadable: {error.strerror}", 1, [])])


def _outline(session: Session) -> Outline:
    requests = session.requests
    return Outline(
        session.id,
        session.began,
        [request.key for request in requests],
        list(map(_tokens, requests)),
        [index for index, request in enumerate(requests) if request.secondhand],
    )


def _tokens(request: Request) -> int:
    if (usage := request.usage) is None:
        return -1
    tokens = usage.uncached_input + usage.cache_write + usage.cache_read + usage.output
    for one in request.passes:
        tokens += one.usage.prompt + one.usage.output
    return tokens
