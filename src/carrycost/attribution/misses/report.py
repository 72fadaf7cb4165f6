"""Where did the cache miss, why, and what did that cost?"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, tzinfo
from decimal import Decimal
from functools import partial
from typing import Unpack

from msgspec import Struct

from carrycost.attribution.misses.causes import Cause, gap_before, losses
from carrycost.attribution.trace import Trace, trace_of
from carrycost.content.since_until import moment
from carrycost.history.bill import Bill
from carrycost.history.history import History, LogOptions, Paths, open_history
from carrycost.history.totals import Meter, Totals
from carrycost.model.money import dollars
from carrycost.model.usage import MINUTE, TTLS

_GAP_ENDS = (MINUTE, *TTLS.values())
GAPS = ("up to 1 min", "1 to 5 min", "5 to 30 min", "30 to 60 min", "1 to 12 h", "over 12 h")


class Miss(Struct, frozen=True, kw_only=True):
    """A request that paid again for `tokens` that its thread had cached.

    `excess_cost` is what they cost over the read rate. `diagnosis` is the provider's own word,
    where it decided the cause. `request` counts from 0 in the log at `path`.
    """

    session: str
    agent: str
    path: str
    line: int
    request: int
    time: datetime | None
    model: str
    cause: Cause
    diagnosis: str | None
    gap_seconds: int | None
    ttl_seconds: int
    tokens: int
    excess_cost: Decimal | None


class CauseRow(Struct, frozen=True, kw_only=True):
    cause: Cause
    misses: int
    tokens: int
    excess_cost: Decimal
    share: float | None  # of the total cost


class GapRow(Struct, frozen=True, kw_only=True):
    """The requests that followed their thread's previous one after a gap of this length."""

    gap: str
    requests: int
    misses: int
    cache_read_ratio: float | None
    excess_cost: Decimal


class MissReport(Struct, frozen=True, kw_only=True):
    """Misses and causes, costliest first. The read ratio in `totals` is weighted by tokens."""

    totals: Totals
    excess_cost: Decimal
    excess_share: float | None
    causes: list[CauseRow]
    gaps: list[GapRow]
    misses: list[Miss]
    warnings: list[str]


class MissTally:
    """Collects misses. Tallies from different processes merge."""

    def __init__(self, zone: tzinfo | None = None) -> None:
        self.meter = Meter()
        self.misses: list[Miss] = []
        self._zone = zone
        self._by_cause: Counter[tuple[Cause, str]] = Counter()
        self._by_gap: Counter[tuple[int, str]] = Counter()

    def add(self, trace: Trace) -> None:
        bill, by_gap = trace.bill, self._by_gap
        requests = bill.session.requests
        self.meter.add_bill(bill)
        for index in bill.paying:
            if (usage := requests[index].usage) and (gap := gap_before(trace, index)) is not None:
                bucket = bisect_left(_GAP_ENDS, gap)
                by_gap[bucket, "requests"] += 1
                by_gap[bucket, "read"] += usage.cache_read
                by_gap[bucket, "prompt"] += usage.prompt
        for loss in losses(trace):
            request, gap = requests[loss.request], gap_before(trace, loss.request)
            counts = {"misses": 1, "tokens": loss.tokens, "excess": loss.excess or 0}
            for name, count in counts.items():
                self._by_cause[loss.cause, name] += count
                if gap is not None:
                    by_gap[bisect_left(_GAP_ENDS, gap), name] += count
            self.misses.append(
                Miss(
                    session=bill.session.id,
                    agent=bill.session.agent,
                    path=bill.paths[request.part],
                    line=request.line,
                    request=loss.request,
                    time=moment(request.time, self._zone),
                    model=request.model,
                    cause=loss.cause,
                    diagnosis=request.miss if loss.diagnosed else None,
                    gap_seconds=None if gap is None else gap // 1000,
                    ttl_seconds=trace.links[max(request.parent, request.after)].ttl // 1000,
                    tokens=loss.tokens,
                    excess_cost=None if loss.excess is None else dollars(loss.excess),
                )
            )

    def merge(self, other: "MissTally") -> None:
        self.meter.merge(other.meter)
        self.misses += other.misses
        self._by_cause.update(other._by_cause)
        self._by_gap.update(other._by_gap)

    def report(self, warnings: list[str]) -> MissReport:
        by_cause = self._by_cause
        excess = sum(by_cause[cause, "excess"] for cause in Cause)
        causes = [
            CauseRow(
                cause=cause,
                misses=by_cause[cause, "misses"],
                tokens=by_cause[cause, "tokens"],
                excess_cost=dollars(by_cause[cause, "excess"]),
                share=self._share(by_cause[cause, "excess"]),
            )
            for cause in Cause
            if by_cause[cause, "misses"]
        ]
        return MissReport(
            totals=self.meter.totals(),
            excess_cost=dollars(excess),
            excess_share=self._share(excess),
            causes=sorted(causes, key=lambda row: (-row.excess_cost, -row.tokens)),
            gaps=[self._gap_row(bucket) for bucket in range(len(GAPS))],
            misses=sorted(
                self.misses, key=lambda m: (-(m.excess_cost or 0), -m.tokens, m.path, m.line)
            ),
            warnings=[*warnings, *self.meter.warnings()],
        )

    def _gap_row(self, bucket: int) -> GapRow:
        requests, misses, read, prompt, excess = (
            self._by_gap[bucket, name]
            for name in ("requests", "misses", "read", "prompt", "excess")
        )
        ratio = read / prompt if prompt else None
        return GapRow(
            gap=GAPS[bucket],
            requests=requests,
            misses=misses,
            cache_read_ratio=ratio,
            excess_cost=dollars(excess),
        )

    def _share(self, cost: int) -> float | None:
        return round(cost / self.meter.cost, 6) if self.meter.cost else None


def tally_misses(bills: Iterable[Bill], zone: tzinfo | None) -> MissTally:
    tally = MissTally(zone)
    for bill in bills:
        tally.add(trace_of(bill))
    return tally


def misses(paths: Paths = None, **options: Unpack[LogOptions]) -> MissReport:
    """Return each cache miss with its cause and excess cost, and the gaps between requests."""
    with open_history(paths, **options) as history:
        return misses_of(history)


def misses_of(history: History, *, listed: bool = True) -> MissReport:
    """Unless they are `listed`, the report has the sums of the misses and not each one."""
    whole = MissTally()
    whole.meter = history.meter()
    for part in history.map(partial(_tally, zone=history.zone, listed=listed), cache=True):
        whole.merge(part)
    return whole.report(history.warnings())


def _tally(bills: Iterable[Bill], zone: tzinfo | None, listed: bool) -> MissTally:
    tally = tally_misses(bills, zone)
    if not listed:
        tally.misses.clear()
    return tally
