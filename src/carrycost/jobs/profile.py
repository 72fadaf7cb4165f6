"""What am I paying to carry?"""

from decimal import Decimal
from functools import partial
from typing import Unpack, cast, get_args

from carrycost.analysis.calendar import moment
from carrycost.analysis.ranking import By, Profile, Sort, parts, rank
from carrycost.analysis.sources import Facet, Tally, tally
from carrycost.errors import InputError, require_one_of
from carrycost.jobs.history import History, LogOptions, Paths, open_history


def profile(
    paths: Paths = None,
    *,
    by: By = "source",
    sort: Sort = "cost",
    bulk: bool = False,
    top: int | None = None,
    **options: Unpack[LogOptions],
) -> Profile:
    """Rank what the agent's context costs, from the logs under `paths` or in the usual places.

    `bulk` keeps only tables and lists, and `top` only the first rows; the totals stay whole.
    Raises InputError for a bad argument or when no log is found.
    """
    require_one_of("by", by, get_args(By))
    require_one_of("sort", sort, get_args(Sort))
    if top is not None and top < 0:
        raise InputError(f"top is {top}; it cannot be negative")
    with open_history(paths, **options) as history:
        return profile_of(history, tally_of(history, by), by=by, sort=sort, bulk=bulk, top=top)


def tally_of(history: History, by: By = "source") -> Tally:
    facet = cast(Facet, by) if by in get_args(Facet) else ""
    whole = Tally()
    for part in history.map(partial(tally, facet=facet)):
        whole.merge(part)
    return whole


def profile_of(
    history: History,
    whole: Tally,
    *,
    by: By = "source",
    sort: Sort = "cost",
    bulk: bool = False,
    top: int | None = None,
) -> Profile:
    sources = rank(whole, by, sort, bulk=bulk)
    omitted = [] if top is None else sources[top:]
    return Profile(
        whole.meter.totals(),
        parts(whole),
        sources[:top],
        by,
        sort,
        len(omitted),
        sum((source.cost or 0 for source in omitted), Decimal(0)),
        len(set().union(*(amount.sessions for amount in whole.amounts.values()))),
        moment(whole.meter.first, history.zone),
        moment(whole.meter.last, history.zone),
        [*history.warnings(), *whole.meter.warnings()],
    )
