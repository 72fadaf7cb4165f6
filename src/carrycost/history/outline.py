"""What can be settled about a session without unpacking it."""

import struct
from collections.abc import Iterable
from functools import cached_property
from zlib import crc32

from msgspec import Raw, Struct, msgpack

from carrycost.agents.registry import agent_of
from carrycost.model.session import Request, Session

_PROMPT_BITS = 20
_STEM_BYTES = 4

_pack = msgpack.Encoder().encode
_unpack_texts = msgpack.Decoder(list[str]).decode
_unpack_numbers = msgpack.Decoder(list[int]).decode


class Outline(Struct, array_like=True, dict=True):
    """The lists are by request. A repeat needs few of them, so each is unpacked on first use."""

    id: str
    project: str
    began: int
    packed_keys: Raw
    packed_tokens: Raw
    packed_marks: Raw
    secondhand: list[int]  # indexes
    inherited: list[int]  # indexes of those that never pay
    repository: str = ""
    # Stores before format 3 lack the rest, until their migration makes each outline anew.
    packed_stems: bytes = b""
    first: int = 0  # the time of its earliest request; 0 if one has no time
    last: int = 0

    @cached_property
    def keys(self) -> list[str]:
        return _unpack_texts(self.packed_keys)

    @cached_property
    def tokens(self) -> list[int]:
        """All that each request was billed; -1 without usage."""
        return _unpack_numbers(self.packed_tokens)

    @cached_property
    def marks(self) -> list[int]:
        """Each request's time and prompt size, which outlast a change of key; 0 without a time."""
        return _unpack_numbers(self.packed_marks)

    @property
    def count(self) -> int:
        return len(self.packed_stems) // _STEM_BYTES

    def stems(self) -> tuple[int, ...]:
        """Return a short hash of each of `Agent.stems`. Other requests may have the same."""
        return struct.unpack(f"<{self.count}I", self.packed_stems)

    def times(self) -> list[int]:
        return [mark >> _PROMPT_BITS for mark in self.marks]

    def has_time_in(self, period: range) -> bool:
        if self.last < period.start or self.first >= period.stop:
            return False
        return self.last in period or any(map(period.__contains__, self.times()))


def outline_of(session: Session, agent: str) -> Outline:
    requests = session.requests
    keys, marks = [request.key for request in requests], list(map(_mark, requests))
    return Outline(
        session.id,
        session.project,
        session.began,
        Raw(_pack(keys)),
        Raw(_pack(list(map(_tokens, requests)))),
        Raw(_pack(marks)),
        [index for index, request in enumerate(requests) if request.secondhand],
        [index for index, request in enumerate(requests) if request.inherited],
        session.repository,
        struct.pack(f"<{len(keys)}I", *map(crc32, map(str.encode, agent_of(agent).stems(keys)))),
        time_of_mark(min(marks, default=0)),
        time_of_mark(max(marks, default=0)),
    )


def bounding_times(outlines: Iterable[Outline]) -> list[int]:
    """Return some of the requests' times, with the first and the last among them."""
    ends = ((one.first, one.last) if one.first else one.times() for one in outlines)
    return [time for own in ends for time in own if time]


def time_of_mark(mark: int) -> int:
    return mark >> _PROMPT_BITS


def prompt_of_mark(mark: int) -> int:
    """Return the prompt's size, less any whole multiple of about a million."""
    return mark % (1 << _PROMPT_BITS)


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
