"""Billed usage, grouped by time, session, project, branch or model."""

from collections.abc import Iterable
from datetime import tzinfo
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import asdict

from carrycost.analysis.bill import Bill
from carrycost.analysis.calendar import moment
from carrycost.analysis.sources import facet_value
from carrycost.analysis.totals import Meter, Totals
from carrycost.model.grouping import UsageBy

PERIOD_FORMATS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
_QUARTER_HOUR_MS = 900_000  # every time zone's days begin on one


class UsageRow(Totals, frozen=True):
    """The totals of one day, week, month, session, project, branch or model."""

    name: str


class UsageReport(Struct, frozen=True):
    """Rows in order of time, or else of cost. They sum to the totals."""

    totals: Totals
    by: str
    rows: list[UsageRow]
    warnings: list[str]


def meter_by(bills: Iterable[Bill], by: UsageBy, zone: tzinfo | None) -> dict[str, Meter]:
    @lru_cache(maxsize=4096)
    def period(quarter_hour: int) -> str:
        start = moment(quarter_hour * _QUARTER_HOUR_MS, zone)
        return start.strftime(PERIOD_FORMATS[by]) if start else ""

    meters: dict[str, Meter] = {}
    for bill in bills:
        for charge in bill.charges():
            if by in PERIOD_FORMATS:
                name = period(charge.request.time // _QUARTER_HOUR_MS)
            else:
                name = facet_value(by, bill, charge.request, charge.model)
            if name not in meters:
                meters[name] = Meter()
            meters[name].add(bill, charge)
    return meters


def usage_rows(meters: dict[str, Meter], by: UsageBy) -> list[UsageRow]:
    names = sorted(
        meters, key=lambda name: (0 if by in PERIOD_FORMATS else -meters[name].cost, name)
    )
    return [UsageRow(**asdict(meters[name].totals()), name=name or f"(no {by})") for name in names]
