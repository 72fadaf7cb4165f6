"""Cache misses: tokens that an earlier request had cached and a later one paid for again."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from carrycost.analysis.trace import Trace
from carrycost.budget.cache import MINUTE
from carrycost.budget.cache_rules import cache_rules
from carrycost.model.session import Request, Role
from carrycost.model.usage import Usage
from carrycost.pricing.rates import UNKNOWN, Rates

MIN_LOST_TOKENS = 1024  # less is rounding: caches work in steps, and most have this minimum
_SHORTEST_LIFETIME = 5 * MINUTE  # from then on an automatic cache may evict an idle prefix


class Cause(StrEnum):
    EXPIRED = "expired"
    MODEL_SWITCHED = "model_switched"
    PREFIX_CHANGED = "prefix_changed"  # the tools or the system prompt
    HISTORY_REWRITTEN = "history_rewritten"
    COMPACTION = "compaction"
    UNKNOWN = "unknown"


_WHOLE_MISSES = (Cause.EXPIRED, Cause.MODEL_SWITCHED, Cause.COMPACTION)
# Anthropic's `cache_miss_reason`. Its other values say only that it could not compare.
_DIAGNOSES = {
    "model_changed": Cause.MODEL_SWITCHED,
    "system_changed": Cause.PREFIX_CHANGED,
    "tools_changed": Cause.PREFIX_CHANGED,
    "messages_changed": Cause.HISTORY_REWRITTEN,
}


class Loss(Struct, gc=False):
    """One request's miss."""

    request: int
    cause: Cause
    diagnosed: bool  # the cause is the provider's own
    foreseeable: bool  # sizes, times, models and TTLs alone show that nothing was left to read
    tokens: int
    cached: int  # what a hit would have read
    excess: int | None  # money units over the price of reading those tokens


def losses(trace: Trace) -> Iterator[Loss]:
    """Yield the misses of the paying requests. A thread's first request cannot miss."""
    bill, requests = trace.bill, trace.bill.session.requests
    for index in bill.paying:
        request, rates = requests[index], bill.rates[index]
        usage = request.usage
        if usage is None or (rates and rates.cache_read == UNKNOWN):
            continue
        cached = _readable(trace, index, request, usage)
        if (lost := cached - usage.cache_read) >= MIN_LOST_TOKENS:
            seen, told = _seen_cause(trace, index, request, usage), _DIAGNOSES.get(request.miss)
            if request.parent < 0:
                told = None  # whatever else changed, the compaction made the rewrite necessary
            excess = _excess(lost, usage, rates) if rates else None
            cause, certain = (
                told or seen or _likely_cause(trace, index, request),
                seen in _WHOLE_MISSES,
            )
            yield Loss(index, cause, bool(told), certain, lost, cached, excess)


def gap_before(trace: Trace, index: int) -> int | None:
    """Return the milliseconds since the thread's previous request, if the log has both times."""
    requests = trace.bill.session.requests
    request = requests[index]
    previous = request.parent if request.parent >= 0 else request.after
    if previous < 0 or not (request.time and requests[previous].time):
        return None
    return max(0, request.time - requests[previous].time)


def _readable(trace: Trace, index: int, request: Request, usage: Usage) -> int:
    requests = trace.bill.session.requests
    if request.parent < 0:
        return _left_in_cache(request, usage) if request.after >= 0 else 0
    link = trace.links[index]
    if link.billed_before < 0 or not (before := requests[link.billed_before]).usage:
        return 0
    return min(_left_in_cache(before, before.usage), trace.layout.end[link.base], usage.prompt)


def _left_in_cache(request: Request, usage: Usage) -> int:
    """Claude caches what is marked. The others cache a whole prompt, and may not say so."""
    if usage.cache_write or needs_marks(request.model):
        return usage.cache_read + usage.cache_write
    return usage.prompt if usage.prompt >= cache_rules(request.model).minimum else 0


def needs_marks(model: str) -> bool:
    """Say whether the model caches nothing unless the request asks for it."""
    return "claude" in model.lower()


def _seen_cause(trace: Trace, index: int, request: Request, usage: Usage) -> Cause | None:
    if request.parent < 0:
        return Cause.COMPACTION
    link, before = trace.links[index], trace.links[request.parent]
    parent = trace.bill.session.requests[request.parent]
    if request.model != parent.model:
        return Cause.MODEL_SWITCHED
    if parent.time and link.time - before.time > before.ttl:
        return Cause.EXPIRED
    # A cache that holds every prefix would have been read right up to an edit.
    ends_early = 2 * usage.cache_read < trace.layout.end[link.common] - MIN_LOST_TOKENS
    if not link.edited or (ends_early and not needs_marks(request.model)):
        return None
    return Cause.PREFIX_CHANGED if request.prefix != parent.prefix else Cause.HISTORY_REWRITTEN


def _likely_cause(trace: Trace, index: int, request: Request) -> Cause:
    if request.role is Role.COMPACTION:
        return Cause.COMPACTION
    promises_no_lifetime = not cache_rules(request.model).breakpoints
    if promises_no_lifetime and (gap_before(trace, index) or 0) > _SHORTEST_LIFETIME:
        return Cause.EXPIRED
    return Cause.UNKNOWN


def _excess(lost: int, usage: Usage, rates: Rates) -> int:
    """The lost tokens lie right after the read ones, so they pay the longest TTL's rate first."""
    excess = 0
    for tokens, rate in (
        (usage.cache_write_12h, rates.cache_write_12h),
        (usage.cache_write_1h, rates.cache_write_1h),
        (usage.cache_write - usage.cache_write_1h - usage.cache_write_12h, rates.cache_write),
        (usage.uncached_input, rates.uncached_input),
    ):
        paid = min(lost, tokens)
        excess += paid * (rate - rates.cache_read)
        lost -= paid
    return excess
