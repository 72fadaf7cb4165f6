"""Rank what a history paid to carry."""

from collections.abc import Sequence
from functools import partial

from carrycost.attribution.ranking import Profile, Sort, parts, ranked_groups, source_of
from carrycost.attribution.sources import Tally, facets_of, tally
from carrycost.content.since_until import moment
from carrycost.history.history import History
from carrycost.model.grouping import By
from carrycost.model.money import dollars


def tally_of(history: History, *by: By) -> Tally:
    whole = Tally()
    whole.meter = history.meter()
    for part in history.map(partial(tally, facets=facets_of(by)), cache=True):
        whole.merge(part)
    return whole


def profile_of(
    history: History,
    whole: Tally,
    *,
    by: Sequence[By] = ("source",),
    sort: Sort = "cost",
    bulk: bool = False,
    top: int | None = None,
) -> Profile:
    groups = ranked_groups(whole, by, sort, bulk=bulk)
    omitted = [] if top is None else groups[top:]
    return Profile(
        totals=whole.meter.totals(),
        parts=parts(whole),
        sources=[source_of(group, by, whole) for group in groups[:top]],
        by=",".join(by),
        sort=sort,
        omitted=len(omitted),
        omitted_cost=dollars(sum(group.units for group in omitted)),
        sessions=len(set().union(*(amount.sessions for amount in whole.amounts.values()))),
        first=moment(whole.meter.first, history.zone),
        last=moment(whole.meter.last, history.zone),
        warnings=[*history.warnings(), *whole.meter.warnings()],
    )
