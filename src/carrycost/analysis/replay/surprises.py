"""Logged misses that sizes, times, models and TTLs do not explain.

They would have happened under any policy, so a replay carries them over, in a row of their own.
"""

from typing import NamedTuple

from carrycost.analysis.bill import Bill
from carrycost.analysis.misses import Cause, losses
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
    end, links = script.layout.end, script.links
    return {
        loss.request: Surprise(
            loss.cause, loss.cached - loss.tokens, loss.cached, end[links[loss.request].fixed]
        )
        for loss in losses(Trace(bill, script.layout, links))
        if not loss.foreseeable
    }
