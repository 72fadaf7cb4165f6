"""One log as the pool and the store carry it: packed, with just enough outside to deduplicate."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from carrycost.agents.reader import ReadOptions
from carrycost.agents.registry import agent_named
from carrycost.agents.unknown_layout import checked
from carrycost.history.discovery import LogFile
from carrycost.history.outline import Outline, outline_of
from carrycost.history.projects import find_repository
from carrycost.model.limits import LimitReading
from carrycost.model.session import Log, Request, Session, Skip

EXPORTED = "export:"  # opens the paths of a log that is known from an export, not from this disk

_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Log).decode


class Entry(Struct, array_like=True, gc=False):
    paths: list[str]
    agent: str
    outlines: list[Outline]
    models: list[str]
    skipped: list[Skip]
    size: int  # of `packed`
    digest: bytes  # of `packed`
    packed: bytes  # empty while it is only in the store
    gone: bool = False  # no file holds it any more
    limits: list[LimitReading] = []

    def log(self) -> Log:
        return _unpack(self.packed)


class Owned(NamedTuple):
    """A session after deduplication."""

    paths: list[str]
    session: Session
    copies: frozenset[int]  # indexes of the requests that it carries on from, and does not pay


def entry_of(log: Log) -> Entry:
    models = {request.model for session in log.sessions for request in session.requests}
    for session in log.sessions:
        models.update([one.model for request in session.requests for one in request.passes])
    outlines, packed = [outline_of(session, log.agent) for session in log.sessions], _pack(log)
    sizes = len(packed), digest_of(packed)
    head = log.paths, log.agent, outlines, sorted(models), log.skipped
    return Entry(*head, *sizes, packed, limits=log.limits)


def take_usage(request: Request, larger: Request) -> None:
    """Give a request the usage of its largest copy."""
    request.usage, request.passes = larger.usage, larger.passes
    request.terms, request.partial = larger.terms, larger.partial


def digest_of(data: bytes) -> bytes:
    return sha256(data).digest()[:16]


def read_entries(files: list[LogFile], options: ReadOptions) -> list[Entry | str]:
    """The first phase, for one batch of files: each one's entry, or why it cannot be read."""
    repository = cache(find_repository)
    return [_read(file, options, repository) for file in files]


def _read(
    file: LogFile, options: ReadOptions, repository: Callable[[str, str], str]
) -> Entry | str:
    agent = agent_named(file.agent)
    if agent.join:  # it shares out a bill's usage by the sizes of the prompts
        options = options._replace(totals_only=False)
    if file.earlier:
        options = options._replace(earlier=lambda: _unpack(file.earlier).sessions)
    try:
        log = checked(agent.read(Path(file.path), options))
        for session in log.sessions:  # now, since the record outlives the checkout
            session.repository = repository(session.project, session.repository)
        return entry_of(log)
    except OSError as error:  # agents delete old logs at any moment
        return error.strerror or str(error)
    except OverflowError:
        return "it holds a count beyond 64 bits"
