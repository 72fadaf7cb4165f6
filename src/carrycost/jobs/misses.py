"""Where did the cache miss, why, and what did that cost?"""

from functools import partial
from typing import Unpack

from carrycost.analysis.miss_report import MissReport, MissTally, tally_misses
from carrycost.jobs.history import History, LogOptions, Paths, open_history


def misses(paths: Paths = None, **options: Unpack[LogOptions]) -> MissReport:
    """Return each cache miss with its cause and excess cost, and the gaps between requests."""
    with open_history(paths, **options) as history:
        return misses_of(history)


def misses_of(history: History) -> MissReport:
    whole = MissTally()
    for part in history.map(partial(tally_misses, zone=history.zone), cache=True):
        whole.merge(part)
    return whole.report(history.warnings())
