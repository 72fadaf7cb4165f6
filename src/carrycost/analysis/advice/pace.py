"""How a history's figures become a month's."""

from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from carrycost.analysis.advice.survey import Facts
from carrycost.analysis.totals import Meter
from carrycost.model.money import UNITS_PER_DOLLAR, dollars
from carrycost.pricing.rates import DAY_MS

_DAYS_A_MONTH = 30
_MONTHLY_STEP = UNITS_PER_DOLLAR // 10**6  # a projection has no exact value, so it is rounded


class Pace(NamedTuple):
    days: int  # from the first request to the last
    active_days: int  # those with a request; 0 where the logs have no times

    def monthly(self, units: int) -> Decimal:
        return dollars(units * _DAYS_A_MONTH // self.days // _MONTHLY_STEP * _MONTHLY_STEP)


def pace_of(meter: Meter, agents: Iterable[Facts]) -> Pace:
    """A history without times counts as a month's."""
    if not meter.first:
        return Pace(_DAYS_A_MONTH, 0)
    days = (meter.last - meter.first) // DAY_MS + 1
    return Pace(days, min(days, len({day for facts in agents for day in facts.days if day})))
