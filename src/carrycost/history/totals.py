"""Billed totals, and what keeps them from being the whole bill."""

from collections import Counter
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from msgspec import Struct, structs

from carrycost.content.family import billed_per_estimate
from carrycost.display.figures import counted, money, some
from carrycost.display.warnings import SEE_DOCTOR
from carrycost.history.bill import Bill, Charge, has_placeholder_output
from carrycost.model.compaction import SUMMARY
from carrycost.model.money import dollars
from carrycost.model.session import Request, Role
from carrycost.model.usage import Usage
from carrycost.pricing.names import model_name

_USAGES_KEPT = 2000  # summing many at once is several times faster than one by one


class Totals(Struct, frozen=True, kw_only=True):
    """The provider's own counts, and their price.

    `cost` is None when nothing could be priced, and a lower bound when `complete` is false.
    `requests` counts those with usage; `cache_write_1h` is a part of `cache_write`.
    """

    requests: int
    uncached_input: int
    cache_write: int
    cache_write_1h: int
    cache_read: int
    output: int
    cost: Decimal | None
    complete: bool
    cache_read_ratio: float | None
    requests_without_usage: int


def no_rates(lacking: Mapping[tuple[str, str], int], *, left_out: bool = False) -> Iterator[str]:
    """Yield one warning for each tier, host or medium, from requests by (model, what lacks)."""
    for lacks in sorted({lacks for _, lacks in lacking if lacks}):
        counts = {model: count for (model, other), count in lacking.items() if other == lacks}
        models = some(sorted(counts))
        outcome = f"of {models} is a lower bound"
        if left_out:
            outcome = (
                f"leaves them out; give your rates for {models} in a file passed with --prices"
            )
        yield (
            f"no known rate for {lacks} ({sum(counts.values()):,} of the requests), so the cost "
            + outcome
        )


class Meter:
    """Adds up charges. Meters from different processes merge."""

    def __init__(self, *, has_gaps: bool = False) -> None:
        self.has_gaps = has_gaps  # some logs are missing from the charges; see `History.meter`
        self.requests = self.without_usage = self.placeholders = self.priced = self.cost = 0
        self.unpriced: Counter[str] = Counter()  # charges, by model
        self.lacking: Counter[tuple[str, str]] = Counter()  # by model and what has no rate
        self.left_out: Counter[tuple[str, str]] = Counter()  # the same, among the unpriced
        self.first, self.last = 0, 0  # Unix milliseconds
        self.unlogged: set[str] = set()  # what the agents are known to leave out of their logs
        self.missing = 0  # a rough guess, in money units, at what priced requests left unlogged
        self._usages: list[Usage] = []

    def add_bill(self, bill: Bill) -> None:
        for charge in bill.charges():
            self.add(bill, charge)
        if len(self._usages) > _USAGES_KEPT:
            self._usages = [self.usage]

    def add(self, bill: Bill, charge: Charge) -> None:
        request, usage = charge.request, charge.usage
        if bill.session.unlogged:
            self.unlogged.add(bill.session.unlogged)
        if request.time > self.last:
            self.last = request.time
        if request.time and not 0 < self.first < request.time:
            self.first = request.time
        if usage is None:
            self.without_usage += 1
            return
        self._usages.append(usage)
        if usage is request.usage:
            self.requests += usage.calls
            if has_placeholder_output(request, bill.session.items):
                self.placeholders += 1
                self.missing += _unlogged_output(bill, request, usage)
            if request.after >= 0 and bill.session.unlogged:
                self.missing += _unlogged_compaction(bill, request)
        if charge.cost is None:
            self.unpriced[model_name(charge.model)] += 1
            self.left_out[model_name(charge.model), charge.lacks] += 1
        else:
            self.cost += charge.cost
            self.priced += 1
            if charge.lacks:
                self.lacking[model_name(charge.model), charge.lacks] += 1

    def merge(self, other: "Meter") -> None:
        self.has_gaps |= other.has_gaps
        self.requests += other.requests
        self.without_usage += other.without_usage
        self.placeholders += other.placeholders
        self.priced += other.priced
        self.missing += other.missing
        self.cost += other.cost
        self.unpriced += other.unpriced
        self.lacking += other.lacking
        self.left_out += other.left_out
        self.unlogged |= other.unlogged
        self.first = min(filter(None, (self.first, other.first)), default=0)
        self.last = max(self.last, other.last)
        self._usages.append(other.usage)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_usages": [self.usage]}

    @property
    def usage(self) -> Usage:
        """The counts of all charges. What they itemize is in these counts already."""
        columns = list(zip(*map(structs.astuple, self._usages), strict=True))
        sums: list[Any] = list(map(sum, columns[:-1]))
        return Usage(*sums)

    def totals(self) -> Totals:
        usage, unknown = self.usage, bool(self.without_usage or self.unpriced or self.has_gaps)
        return Totals(
            requests=self.requests,
            uncached_input=usage.uncached_input,
            cache_write=usage.cache_write,
            cache_write_1h=usage.cache_write_1h,
            cache_read=usage.cache_read,
            output=usage.output,
            cost=None if unknown and not self.priced else dollars(self.cost),
            complete=not (unknown or self.placeholders or self.lacking),
            cache_read_ratio=usage.cache_read / usage.prompt if usage.prompt else None,
            requests_without_usage=self.without_usage,
        )

    def warnings(self, *, in_full: bool = False) -> list[str]:
        """Say why the cost is a lower bound, if it is. Unless `in_full`, the last sums that up."""
        warnings = [
            f"no price for {model} ({count:,} of the requests), so the cost leaves it out; "
            f'give its rates under [models."{model}"] in a file passed with --prices'
            for (model, lacks), count in sorted(self.left_out.items())
            if not lacks
        ]
        warnings += no_rates(self.left_out, left_out=True)
        warnings += no_rates(self.lacking)
        if self.without_usage:
            warnings.append(
                f"no usage was logged for {self.without_usage:,} of the requests; "
                "their tokens are estimated and are in no billed total"
            )
        if self.placeholders:
            warnings.append(
                f"the final output count of {self.placeholders:,} of the requests was never "
                "logged, so the cost of output is a lower bound"
            )
        warnings += sorted(self.unlogged)
        if not in_full and (self.missing or len(warnings) > 1):
            warnings.append(f"the total leaves out {', '.join(self._left_out())}; {SEE_DOCTOR}")
        return warnings

    def _left_out(self) -> list[str]:
        parts = []
        if self.missing:
            amount = dollars(self.missing)
            parts.append(f"about ${amount:,.0f}" if amount >= 1 else f"about {money(amount, 1)}")
        if count := self.unpriced.total():
            parts.append(f"{counted(count, 'request')} to {some(sorted(self.unpriced))} (no price)")
        if self.without_usage:
            parts.append(f"{counted(self.without_usage, 'request')} without usage")
        return parts or ["some charges"]


def _unlogged_output(bill: Bill, request: Request, usage: Usage) -> int:
    """Price the answer's estimated size, as far as it exceeds the logged count."""
    weight = sum([bill.session.items[item].weight for item in request.outputs])
    tokens = max(0, round(weight * billed_per_estimate(request.model)) - usage.output)
    return bill.prices.cost(request.model, request.time, Usage(output=tokens), request.terms) or 0


def _unlogged_compaction(bill: Bill, request: Request) -> int:
    """Price a call that reads the old context from the cache and writes a usual summary."""
    before = bill.session.requests[request.after]
    if before.role is Role.COMPACTION or not before.usage:
        return 0
    usage = Usage(cache_read=before.usage.prompt, output=SUMMARY)
    return bill.prices.cost(before.model, request.time, usage, before.terms) or 0
