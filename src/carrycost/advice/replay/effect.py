"""What a lever can change in a replay, and the cases in which a replay is run."""

from __future__ import annotations

from collections.abc import Container, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import TYPE_CHECKING, ClassVar, NamedTuple
from zlib import crc32

from carrycost.model.session import Kind

if TYPE_CHECKING:
    from carrycost.advice.replay.context import ThreadContext
    from carrycost.advice.replay.loop import Replay
    from carrycost.advice.replay.recording import Recording
    from carrycost.model.session import Role


class Case(IntEnum):
    """A prediction is the expected case, and its range spans the other two."""

    EXPECTED = 0
    BEST = 1
    WORST = 2


class Assumption(NamedTuple):
    """A figure that no log can give. Index it with a `Case`."""

    expected: int
    best: int
    worst: int

    def __str__(self) -> str:
        return f"{self.expected:,} ({self.best:,} to {self.worst:,})"


DIGESTED_KINDS = (Kind.TOOL_RESULT, Kind.USER)
SETUP_KINDS = (Kind.TOOL_DEFINITION, Kind.LISTING, Kind.REMINDER)  # the client's, and hooks'
AUTO_TTL = "auto"  # as the budget library chooses
TOKEN_SKEW = Assumption(0, -15, 15)  # percent by which an estimated token count is off
UNSEEN_DIGEST = Assumption(450, 200, 1_000)  # tokens of the digest of a table that no log holds
FETCHED_AGAIN = Assumption(0, 0, 25)  # percent of the shortened results that are fetched in full


class NewSize(NamedTuple):
    """What is left of an item, as a fraction, since the client may itself cut it later."""

    left: int
    whole: int
    fetched_again: int = 0  # the chance, in percent, that one more request fetches it in full


class LogFacts(NamedTuple):
    """What is known of some logs without loading them."""

    paths: Sequence[str] = ()
    setup: Container[int] = ()  # see `Recording.setup`

    def may_hold(self, part: object) -> bool:
        """`part` is a source of one of the SETUP_KINDS, or the name of an entry in a listing."""
        return checksum(part) in self.setup


@lru_cache(maxsize=4096)
def checksum(part: object) -> int:
    return crc32(ascii(part).encode())


class Effect:
    """The points at which the replay asks a lever. Each default leaves the replay as it is."""

    setting: ClassVar[str] = ""  # effects that name the same setting exclude each other
    is_certain: ClassVar[bool] = False  # it rests on no assumption, so all cases come out alike
    follows_others: ClassVar[bool] = False  # it may matter only because of another lever
    prevents: ClassVar[tuple[str, ...]] = ()  # causes of logged misses, as `Cause` names them
    places_breakpoints: ClassVar[bool] = False  # in place of the client's own

    def cache_key(self) -> str:
        """Return what is equal, also in another process, for effects that replay alike."""
        values = (
            sorted(map(repr, value)) if isinstance(value, frozenset) else value
            for value in vars(self).values()
        )
        return f"{type(self).__qualname__}{list(values)}"

    def key_in(self, logs: LogFacts, case: Case) -> str | None:
        """Return all that it does to these logs, "" for nothing, or None for its `cache_key`.

        With this, a change in the effect leaves the stored replays of most logs as they are.
        """
        return None

    def replaces(self, other: Effect) -> bool:
        return bool(self.setting) and self.setting == other.setting

    def touches(self, recording: Recording, case: Case) -> bool:
        """Say whether it can change this session. One that cannot is left out, to save time."""
        return True

    def affects_others(self, case: Case) -> bool:
        """Say whether it can make a prompt longer than the logged one, or change its model."""
        return False

    def resize(self, replay: Replay) -> None:
        """Put items into `replay.shortened` or `replay.dropped`, before the first request."""

    def model_for(self, logged: str) -> str:
        return logged

    def ttl_for(self, role: Role) -> str | None:
        return None

    def new_context(self, replay: Replay) -> ThreadContext | None:
        """Return the context of a new thread, if it is not kept as the client kept it."""
        return None

    def before_pause(self, replay: Replay, context: ThreadContext, pause: int | None) -> None:
        """Act after an answer. `pause` is the milliseconds to the next request, if one comes."""

    def trim(self, replay: Replay, context: ThreadContext) -> None:
        """Shorten the prompt that is about to be sent."""

    def before_request(self, replay: Replay, context: ThreadContext) -> None:
        """Act on the prompt once every lever has trimmed it."""
