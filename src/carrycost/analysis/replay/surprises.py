"""Logged misses that sizes, times, models and TTLs do not explain.

They would have happened under any policy, so a replay carries them over, in a row of their own.
"""

from typing import NamedTuple

from carrycost.analysis.bill import Bill
from carrycost.analysis.misses import MIN_LOST_TOKENS, Cause, cause_of, certain_cause
from carrycost.analysis.replay.script import Script
from carrycost.analysis.trace import Trace


class Surprise(NamedTuple):
    cause: Cause
    read: int  # as billed
    cached: int  # what a hit would have read
    fixed: int  # the logged size of the fixed prefix

    def still_read(self, carried: int, fixed: int) -> int:
        """Return the read of a prompt of other sizes, if the miss reaches as far into it."""
        if self.read <= self.fixed:
            return fixed * self.read // max(1, self.fixed)
        return fixed + (carried - fixed) * (self.read - self.fixed) // (self.cached - self.fixed)


def surprises_of(bill: Bill, script: Script) -> dict[int, Surprise]:
    """Return them by request. One counts only as far as it reaches below the modelled read."""
    most = script.habit.cached_up_to
    trace, end, found = Trace(bill, script.layout, script.links), script.layout.end, {}
    for index in bill.paying:
        link, usage = script.links[index], bill.session.requests[index].usage
        if usage is None or link.billed_before < 0:
            continue
        read, cached = (
            usage.cache_read,
            end[link.base] if most is None else min(most, end[link.base]),
        )
        if cached - read >= MIN_LOST_TOKENS and not certain_cause(trace, index):
            found[index] = Surprise(cause_of(trace, index), read, cached, end[link.fixed])
    return found
