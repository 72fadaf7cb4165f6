"""Tokens and cost over time, by where they came from, or by both at once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import tzinfo
from functools import cache, partial
from typing import Unpack, get_args

from msgspec import Struct
from msgspec.structs import asdict

from carrycost.attribution.sources import facet_value
from carrycost.attribution.windows import WindowStarts, five_hour_starts, start_of
from carrycost.content.since_until import moment
from carrycost.history.bill import Bill, Charge
from carrycost.history.history import History, LogOptions, Paths, open_history
from carrycost.history.totals import Meter, Totals
from carrycost.model.grouping import UsageBy, group_names, groupings, row_name
from carrycost.model.usage import MINUTE

PERIOD_FORMATS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
_LAYOUTS = {"hour": "%Y-%m-%d %H:00", **PERIOD_FORMATS}
_IN_ORDER_OF_TIME = ("window", *_LAYOUTS)
_QUARTER_HOUR = 15 * MINUTE  # every time zone's hours begin on one


class UsageRow(Totals, frozen=True, kw_only=True):
    """The totals of one group. `groups` has its name in each grouping, and `name` joins those."""

    name: str
    groups: dict[str, str]


class UsageReport(Struct, frozen=True, kw_only=True):
    """Rows in order of time, or else of cost. They sum to the totals.

    With several groupings, `by` joins them with commas, and the first one leads the order.
    """

    totals: Totals
    by: str
    rows: list[UsageRow]
    warnings: list[str]


Meters = dict[tuple[str, ...], Meter]


def meter_by(
    bills: Iterable[Bill], by: Sequence[UsageBy], zone: tzinfo | None, starts: WindowStarts
) -> Meters:
    namers = [_namer(one, zone, starts) for one in by]
    meters: Meters = defaultdict(Meter)
    for bill in bills:
        charges = list(bill.charges())
        keys = zip(*[map(partial(name, bill), charges) for name in namers], strict=True)
        for key, charge in zip(keys, charges, strict=True):
            meters[key].add(bill, charge)
    return meters


def _namer(
    grouping: UsageBy, zone: tzinfo | None, starts: WindowStarts
) -> Callable[[Bill, Charge], str]:
    """Return the function that names a charge's group."""

    @cache
    def clock(time: int, layout: str) -> str:
        return when.strftime(layout) if (when := moment(time, zone)) else ""

    def window(bill: Bill, charge: Charge) -> str:
        start, is_logged = start_of(starts, bill.session, charge.request.time)
        return clock(start, "%Y-%m-%d %H:%M" + " inferred" * (not is_logged))

    if layout := _LAYOUTS.get(grouping):
        return lambda _, one: clock(one.request.time // _QUARTER_HOUR * _QUARTER_HOUR, layout)
    if grouping == "window":
        return window
    return lambda bill, charge: facet_value(grouping, bill, charge.request, charge.model)


def usage_rows(meters: Meters, by: Sequence[UsageBy]) -> list[UsageRow]:
    costs: Counter[tuple[str, ...]] = Counter()  # by each beginning of a key
    for key, meter in meters.items():
        costs.update(
            {key[: at + 1]: meter.cost for at, one in enumerate(by) if one not in _IN_ORDER_OF_TIME}
        )
    keys = sorted(
        meters, key=lambda key: [(-costs[key[: at + 1]], name) for at, name in enumerate(key)]
    )
    return [
        UsageRow(
            **asdict(meters[key].totals()), name=row_name(by, key), groups=group_names(by, key)
        )
        for key in keys
    ]


def usage(
    paths: Paths = None, *, by: UsageBy | Sequence[UsageBy] = "day", **options: Unpack[LogOptions]
) -> UsageReport:
    """Return the billed tokens, cost and cache read ratio of each group. Weeks are ISO weeks.

    A `window` is one of a plan's 5-hour windows, named by its start.

    Several groupings, as in `by=["month", "person"]`, give a row for each combination.
    """
    chosen = groupings(by or "day", get_args(UsageBy))
    with open_history(paths, totals_only=True, **options) as history:
        return usage_of(history, *chosen)


def usage_of(history: History, *by: UsageBy) -> UsageReport:
    whole = history.meter()
    meters: Meters = defaultdict(Meter)
    starts = five_hour_starts(history) if "window" in by else {}
    for part in history.map(partial(meter_by, by=by, zone=history.zone, starts=starts), cache=True):
        for key, meter in part.items():
            meters[key].merge(meter)
            whole.merge(meter)
    warnings = [*history.warnings(), *whole.warnings()]
    rows = usage_rows(meters, by)
    return UsageReport(totals=whole.totals(), by=",".join(by), rows=rows, warnings=warnings)
