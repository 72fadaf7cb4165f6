"""What a response was billed, as a ledger's attempts."""

from datetime import datetime
from decimal import Decimal

from carrycost.model.task import Attempt
from carrycost.model.usage import Usage
from carrycost.wire.usage_fields import Billed


def attempts_of(billed: Billed, time: datetime | None, *, retry: bool) -> list[Attempt]:
    """Return the request, then each server-side pass, which may have another model's rates."""
    request = _attempt(billed, billed.model, billed.usage, time, retry)
    request.cost = Decimal(0) if billed.free else billed.cost
    request.partial = not billed.final and request.cost is None
    request.response_id = billed.id
    passes = [_attempt(billed, one.model, one.usage, time, retry) for one in billed.passes]
    for one in passes:
        one.model, one.requests = one.model or billed.model, 0
        one.cost = None if billed.cost is None else Decimal(0)  # a stated cost covers them
    return [request, *passes]


def _attempt(
    billed: Billed, model: str, usage: Usage | None, time: datetime | None, retry: bool
) -> Attempt:
    counts, terms = usage or Usage(), billed.terms
    return Attempt(
        counts.uncached_input if usage else None,
        counts.cache_write,
        counts.cache_read,
        counts.output if usage else None,
        counts.cache_write_1h,
        counts.cache_write_12h,
        counts.web_searches,
        model,
        terms.tier,
        terms.fast,
        terms.regional,
        time,
        retry,
    )
