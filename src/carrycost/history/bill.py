"""A session's requests with the rates that they paid."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from carrycost.model.session import Item, Request, Session
from carrycost.model.usage import Usage
from carrycost.pricing.book import PriceBook
from carrycost.pricing.rates import Rates


class Charge(Struct, gc=False):
    """One usage at one model's rates: a request, or a server-side pass inside it."""

    request: Request
    model: str
    usage: Usage | None  # None: the log has none
    cost: int | None  # money units; None: no usage, or no rate
    lacks: str = (
        ""  # a tier, host or medium without a rate, so that `cost` is a lower bound or None
    )


class Bill(Struct):
    """One session after deduplicating and filtering. All its requests size; only some pay."""

    paths: list[str]  # `part` on an item or a request is an index into these
    session: Session
    paying: list[int]  # indexes of the requests that this session owns and the filter keeps
    copies: frozenset[int]  # indexes of the requests that another session owns
    rates: list[Rates | None]  # by request; None if it does not pay or cannot be priced
    prices: PriceBook

    def charges(self) -> Iterator[Charge]:
        """Yield everything that the paying requests were billed, in the log's order."""
        requests = self.session.requests
        for index in self.paying:
            request = requests[index]
            yield self._charge(request, request.model, request.usage, self.rates[index])
            for one in request.passes:
                rates = self.prices.rates(one.model, request.time, one.usage, request.terms)
                yield self._charge(request, one.model, one.usage, rates)

    def _charge(
        self, request: Request, model: str, usage: Usage | None, rates: Rates | None
    ) -> Charge:
        if rates and usage:
            return Charge(request, model, usage, rates.cost(usage), rates.lacks)
        lacks = self.prices.lacks(model, request.time, request.terms) if usage else ""
        return Charge(request, model, usage, None, lacks)


def make_bill(
    paths: list[str],
    session: Session,
    paying: Sequence[int],
    copies: frozenset[int],
    prices: PriceBook,
) -> Bill:
    rates: list[Rates | None] = [None] * len(session.requests)
    for index in paying:
        request = session.requests[index]
        if request.usage:
            rates[index] = prices.rates(request.model, request.time, request.usage, request.terms)
    return Bill(paths, session, list(paying), copies, rates, prices)


def has_placeholder_output(request: Request, items: Sequence[Item]) -> bool:
    """Many clients log the output count from the start of the stream and never the final one."""
    if request.partial or request.usage is None:
        return request.partial
    visible = 0
    for item in request.outputs:
        visible += items[item].estimate
    return 2 * request.usage.output < visible
