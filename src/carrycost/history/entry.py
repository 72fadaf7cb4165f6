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
from carrycost.history.projects import find_repository
from carrycost.model.limits import LimitReading
from carrycost.model.session import Log, Request, Session, Skip

EXPORTED = "export:"  # opens the paths of a log that is known from an export, not from this disk
_PROMPT_BITS = 20

_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Log).decode


class Outline(Struct, array_like=True, gc=False):
    """What can be settled about a session without unpacking it. The lists are by request."""

    id: str
    project: str
    began: int
    keys: list[str]
    tokens: list[int]  # all that it was billed; -1 without usage
    marks: list[int]  # its time and prompt size, which outlast a change of key; 0 without a time
    secondhand: list[int]  # indexes
    inherited: list[int]  # indexes of those that never pay
    repository: str = ""

    def times(self) -> list[int]:
        return [mark >> _PROMPT_BITS for mark in self.marks]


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
    outlines, packed = [_outline(session) for session in log.sessions], _pack(log)
    sizes = len(packed), digest_of(packed)
    head = log.paths, log.agent, outlines, sorted(models), log.skipped
    return Entry(*head, *sizes, packed, limits=log.limits)


def time_of_mark(mark: int) -> int:
    return mark >> _PROMPT_BITS


def prompt_of_mark(mark: int) -> int:
    """Return the prompt's size, less any whole multiple of about a million."""
    return mark % (1 << _PROMPT_BITS)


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


def _outline(session: Session) -> Outline:
    requests = session.requests
    return Outline(
        session.id,
        session.project,
        session.began,
        [request.key for request in requests],
        list(map(_tokens, requests)),
        list(map(_mark, requests)),
        [index for index, request in enumerate(requests) if request.secondhand],
        [index for index, request in enumerate(requests) if request.inherited],
        session.repository,
    )


def _tokens(request: Request) -> int:
    if (usage := request.usage) is None:
        return -1
    tokens = usage.uncached_input + usage.cache_write + usage.cache_read + usage.output
    for one in request.passes:
        tokens += one.usage.prompt + one.usage.output
    return tokens


def _mark(request: Request) -> int:
    if not 0 < request.time < 1 << 63 - _PROMPT_BITS:
        return 0
    prompt = request.usage.prompt if request.usage else 0
    return request.time << _PROMPT_BITS | prompt % (1 << _PROMPT_BITS)
