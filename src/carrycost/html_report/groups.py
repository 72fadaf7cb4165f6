"""Totals by period and by origin, all from one pass over the history."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import tzinfo
from functools import partial

from carrycost.attribution.usage import Meters, UsageRow, meter_by, usage_rows
from carrycost.history.bill import Bill
from carrycost.history.history import History
from carrycost.history.totals import Meter
from carrycost.model.grouping import UsageBy

PERIODS: tuple[UsageBy, ...] = ("day", "week", "month")
ORIGINS: tuple[UsageBy, ...] = ("person", "project", "model", "agent")

Groups = dict[UsageBy, list[UsageRow]]


class _MetersByGrouping:
    def __init__(self, bills: Iterable[Bill] = (), zone: tzinfo | None = None) -> None:
        self.each: dict[UsageBy, Meters] = {by: defaultdict(Meter) for by in (*PERIODS, *ORIGINS)}
        for key, meter in meter_by(bills, list(self.each), zone, {}).items():
            for meters, name in zip(self.each.values(), key, strict=True):
                meters[name,].merge(meter)

    def merge(self, other: "_MetersByGrouping") -> None:
        for by, meters in other.each.items():
            for key, meter in meters.items():
                self.each[by][key].merge(meter)


def groups_of(history: History) -> Groups:
    """Return the rows of `usage` for each of the groupings."""
    whole = _MetersByGrouping()
    for part in history.map(partial(_MetersByGrouping, zone=history.zone), cache=True):
        whole.merge(part)
    return {by: usage_rows(meters, [by]) for by, meters in whole.each.items()}
