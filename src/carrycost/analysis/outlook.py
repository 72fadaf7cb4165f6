"""What a session has cost so far, and what carrying its context into one more request will."""

from datetime import UTC, datetime
from decimal import Decimal

from carrycost.analysis.bill import Bill
from carrycost.analysis.labels import label
from carrycost.analysis.sources import SourceKey, source_id, tally
from carrycost.analysis.status import Status
from carrycost.model.money import dollars
from carrycost.model.session import Kind, Request, Role, Session
from carrycost.model.usage import Usage
from carrycost.pricing.book import PriceBook

_TTL_MS = {False: 300_000, True: 3_600_000}  # by whether Claude Code asked for the hour


def outlook(bills: list[Bill], main: Session | None, prices: PriceBook) -> Status:
    """Return the status of a session whose cache is still warm."""
    whole = tally(bills)
    totals = whole.meter.totals()
    status = Status(totals.cost, totals.complete, totals.requests)
    if whole.amounts:
        key, amount = max(whole.amounts.items(), key=lambda pair: (pair[1].cost, pair[1].amplified))
        source = SourceKey(*key[:4])
        share = round(amount.cost / whole.meter.cost, 6) if amount.cost else None
        status = status._replace(
            source=label(source), source_id=source_id(*source), source_share=share
        )
    thread = [r for r in main.requests if r.role is Role.MAIN and r.usage] if main else []
    if main is None or not thread or _is_compacted(main, thread[-1]):
        return status
    last = thread[-1]
    assert last.usage
    context, cached = (
        last.usage.prompt + last.usage.output,
        last.usage.cache_read + last.usage.cache_write,
    )
    writes = (r.usage for r in reversed(thread) if r.usage and r.usage.cache_write)
    for_an_hour = next((2 * usage.cache_write_1h > usage.cache_write for usage in writes), False)

    def cost(read: int) -> Decimal | None:
        new = context - read
        usage = Usage(0, new, read, 0, new * for_an_hour) if cached else Usage(context)
        units = prices.cost(last.model, 0, usage, last.terms)
        return None if units is None else dollars(units)

    expires = last.time + _TTL_MS[for_an_hour] if cached and last.time else 0
    return status._replace(
        context_tokens=context,
        next_cost=cost(cached),
        next_cost_expired=cost(0),
        cache_expires=datetime.fromtimestamp(expires // 1000, UTC) if expires else None,
    )


def _is_compacted(session: Session, last: Request) -> bool:
    return any(
        item.kind is Kind.SUMMARY and item.line > last.line and not item.part
        for item in session.items
    )
