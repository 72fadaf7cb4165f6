"""All that a replay may know of a session: sizes, times, models and TTLs.

How a prompt was split into read and written is erased here, before the items are even sized.
Only a thread's first request keeps its split, since other sessions may have warmed its prefix.
Logged misses that none of this explains are kept apart. A replay carries them over, in a row of
their own, unless a lever removes their cause. So it does with hits that came after the TTL.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

from msgspec import structs

from carrycost.advice.replay.effect import SETUP_KINDS, Case, Effect, checksum
from carrycost.attribution.misses.causes import Cause, certain_cause, losses, needs_marks
from carrycost.attribution.sizing import size_session
from carrycost.attribution.sources import SourceKey, extras, source_key
from carrycost.attribution.trace import Trace, links_of, ttl_name
from carrycost.history.bill import Bill
from carrycost.model.session import Kind, Request, Role, Session
from carrycost.model.usage import Usage

T = TypeVar("T")


class CacheUse(NamedTuple):
    """Whether a session's client uses the cache at all: a fact of no single request."""

    # Where the client marks only its system prompt, or nothing: the most that is ever cached.
    cached_up_to: int | None
    pays_for_writes: bool  # False where a write is billed, or logged, as plain input


class UnexplainedMiss(NamedTuple):
    cause: Cause
    read: int  # `cached`, less the tokens that were lost
    cached: int  # what a hit would have read
    fixed: int  # the logged size of the fixed prefix

    def still_read(self, carried: int, fixed: int) -> int:
        """Return the read of a prompt of other sizes, if the miss reaches as far into it."""
        if self.read <= self.fixed:
            return fixed * self.read // max(1, self.fixed)
        return fixed + (carried - fixed) * (self.read - self.fixed) // (self.cached - self.fixed)


class Recording:
    def __init__(self, bill: Bill) -> None:
        logged = bill.session
        self.session = structs.replace(logged, requests=list(_without_split(logged.requests)))
        self.layout = size_session(self.session)
        self.links = links_of(logged.requests, self.layout)  # by request
        self.pays = [rates is not None for rates in bill.rates]  # it is in the bill, with a price
        self.last_children = {one.parent: at for at, one in enumerate(logged.requests)}  # by parent
        self.cache_use = _cache_use(logged)
        self.caches_past_memory_until = _caches_past_memory_until(logged, self)
        # Money units for searches and server-side passes, which no lever changes.
        self.fees = sum(extra.cost or 0 for extra in extras(bill))
        self.prices = bill.prices
        trace = Trace(bill, self.layout, self.links)
        self.unexplained_misses = _unexplained_misses(trace, self.cache_use)  # by request
        self.late_hits = _late_hits(trace)
        self._found: dict[object, Any] = {}

    def once(self, find: Callable[["Recording"], T]) -> T:
        """Work out a fact of the session only once, however many replays ask for it."""
        if find not in self._found:
            self._found[find] = find(self)
        return cast(T, self._found[find])

    def is_touched(self, effect: Effect, case: Case) -> bool:
        if (answer := self._found.get((effect, case))) is None:
            answer = self._found[effect, case] = effect.touches(self, case)
        return answer

    @cached_property
    def items_by_source(self) -> dict[SourceKey, list[int]]:
        """The indexes of the items that have a size."""
        found: dict[SourceKey, list[int]] = {}
        for index, (item, size) in enumerate(zip(self.layout.items, self.layout.size, strict=True)):
            if size > 0:
                found.setdefault(source_key(item), []).append(index)
        return found

    @cached_property
    def sources(self) -> frozenset[SourceKey]:
        return frozenset(self.items_by_source)

    def setup(self) -> set[int]:
        """Return checksums of what the client's setup put into the context."""
        items, found = self.layout.items, set[int]()
        for key, own in self.items_by_source.items():
            if key.kind in SETUP_KINDS:
                found.add(checksum(key))
            if key.kind is Kind.LISTING:
                found.update(checksum(items[index].call_id) for index in own)
        return found

    @cached_property
    def models(self) -> set[str]:
        return {request.model for request in self.session.requests}

    @cached_property
    def ttls(self) -> set[tuple[Role, str]]:
        pairs = zip(self.session.requests, self.links, strict=True)
        return {(request.role, ttl_name(request.model, link.ttl)) for request, link in pairs}


def _without_split(requests: list[Request]) -> Iterator[Request]:
    """A later request looks wholly read, so that sizing infers no edit from a miss."""
    was_billed: list[bool] = []  # by request: its thread, up to and with it
    for request in requests:
        is_later = request.parent >= 0 and was_billed[request.parent]
        was_billed.append(is_later or request.usage is not None)
        if (usage := request.usage) and is_later:
            usage = Usage(0, 0, usage.prompt, usage.output, 0, 0, usage.reasoning)
        yield structs.replace(request, usage=usage, miss="")


def _cache_use(session: Session) -> CacheUse:
    billed = [(request, request.usage) for request in session.requests if request.usage]
    cached = max((usage.cache_read + usage.cache_write for _, usage in billed), default=0)
    at_start = max((u.cache_read + u.cache_write for r, u in billed if r.parent < 0), default=0)
    pays_for_writes = any(usage.cache_write for _, usage in billed)
    if cached <= at_start and all(needs_marks(request.model) for request, _ in billed):
        return CacheUse(cached, True)
    return CacheUse(None, pays_for_writes)


def _caches_past_memory_until(logged: Session, recording: Recording) -> int:
    """Return the last slot up to which the client cached what a tool loop added after memory.

    Memory moves on with the next turn, so only the same loop can read such an entry. A budget
    stops writing them once it has seen, in any of its sessions, that its loops are too short.
    """
    layout, (most, pays_for_writes) = recording.layout, recording.cache_use
    if most is not None or not pays_for_writes:
        return len(layout.end)
    last, has_stopped, holds_memory = 0, False, set[int]()
    for index, (request, link) in enumerate(zip(logged.requests, recording.links, strict=True)):
        if link.top > link.base and layout.items[layout.item[link.top]].kind is Kind.MEMORY:
            holds_memory.add(index)
        elif request.parent in holds_memory and not link.edited:
            holds_memory.add(index)
            if request.usage:
                added = layout.end[link.top] - layout.end[link.base]
                has_stopped = request.usage.uncached_input > added
                last = last if has_stopped else link.top
    return last if has_stopped else len(layout.end)


def _unexplained_misses(trace: Trace, cache_use: CacheUse) -> dict[int, UnexplainedMiss]:
    """A miss counts only as far as it reaches below the modelled read.

    Only tokens that the log shows to have been cached can be missed. What a client never cached
    is no miss, so where the model takes it for cached, that counts as the replay's error.
    """
    most, end, found = cache_use.cached_up_to, trace.layout.end, {}
    for loss in losses(trace):
        link = trace.links[loss.request]
        # A change that the provider saw would have broken the cache without the pause too.
        was_changed = loss.diagnosed and loss.cause is not Cause.MODEL_SWITCHED
        if link.billed_before < 0 or (certain_cause(trace, loss.request) and not was_changed):
            continue
        cached = end[link.base] if most is None else min(most, end[link.base])
        read = max(0, cached - loss.tokens)
        found[loss.request] = UnexplainedMiss(loss.cause, read, cached, end[link.fixed])
    return found


def _late_hits(trace: Trace) -> set[int]:
    """Return the requests that read most of their conversation, although its TTL had passed.

    A cache may outlive its promise, and a log may not show a longer TTL. No lever can save the
    miss that the model expects there.
    """
    end = trace.layout.end
    requests = enumerate(zip(trace.bill.session.requests, trace.links, strict=True))
    return {
        index
        for index, (request, link) in requests
        if link.billed_before >= 0
        and request.usage
        and 2 * request.usage.cache_read > end[link.base] + end[link.fixed]
        and certain_cause(trace, index) is Cause.EXPIRED
    }
