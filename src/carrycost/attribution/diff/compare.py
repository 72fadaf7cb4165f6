"""Compare two periods of one history, or two histories."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from typing import NamedTuple, get_args

from msgspec import structs

from carrycost.attribution.diff.causes import measures, per_day, split_change
from carrycost.attribution.diff.days import Days, DayTally, tally_days, total
from carrycost.attribution.diff.onset import find_onset, first_uses, names_in, prefix_growth
from carrycost.attribution.diff.periods import DayRange, PeriodChoice, covered, day_at, parse_days
from carrycost.attribution.diff.result import (
    ChangeCause,
    Diff,
    Event,
    EventKind,
    GroupChange,
    Side,
    SourceChange,
)
from carrycost.attribution.diff.summary import summary
from carrycost.attribution.labels import label
from carrycost.attribution.sources import source_id
from carrycost.content.since_until import day_finder
from carrycost.display.figures import counted
from carrycost.errors import InputError
from carrycost.history.history import History
from carrycost.history.totals import Meter
from carrycost.model.grouping import Origin, groupings, row_name
from carrycost.model.money import dollars

When = str | date | None


class SideTally(NamedTuple):
    name: str
    tally: DayTally
    warnings: list[str]
    period: DayRange | None = None
    covered_days: int | None = None


def diff_of(
    history: History,
    *,
    split: When = None,
    before: When = None,
    after: When = None,
    by: Origin | Sequence[Origin] = (),
    changes: Sequence[Event] = (),
    today: date | None = None,
) -> Diff:
    """Compare two periods of an open history. Its own dates, if it has any, are the later one.

    With no dates at all, that is the 30 days before `today`. `changes` are those that were applied.
    Raises InputError if a period holds no request that has a price.
    """
    zone, (start, end) = history.zone, history.selection[:2]
    choice = PeriodChoice(
        parse_days(split, "--split", zone).first if split else None,
        parse_days(before, "--before", zone) if before else None,
        parse_days(after, "--after", zone) if after else None,
        day_at(start, "--since", zone) if start else None,
        day_at(end, "--until", zone) - timedelta(1) if end else None,
    ).checked()
    history, facets = history.undated(), groupings(by, get_args(Origin))
    tallies, today = _tallies(history, facets), today or datetime.now(zone).date()
    days = {day: tally for day, tally in tallies.items() if day}
    first, last = map(day_finder(zone), history.span())
    if not (days and first and last):
        raise InputError("no request with a date matches, so there are no periods to compare")
    logged = DayRange(first, last)
    periods = choice.periods(logged, today)
    reached = covered(periods[0], logged, days, today), covered(periods[1], logged, days, today)
    compared = {day: days[day] for day in days if periods[0].holds(day) or periods[1].holds(day)}
    sides = [
        _side(history, period.name, (days[day] for day in days if period.holds(day)))._replace(
            period=period, covered_days=part.days
        )
        for period, part in zip(periods, reached, strict=True)
    ]
    span = DayRange(min(days), max(days)).name
    remedy = f"; the requests span {span}, so choose periods with --until, --split or --after"
    result = _compare(sides[0], sides[1], facets, remedy)
    if undated := tallies.get(None):
        count = undated.meter.requests + undated.meter.without_usage
        result.warnings.append(f"{counted(count, 'request')} without a date are in neither period")
    steps, creep = prefix_growth(compared)
    events = _in_order([*changes, *first_uses(days), *steps], result)
    main = max(result.causes, key=lambda cause: cause.per_day or 0)
    has_risen = (result.after.per_day or 0) > (result.before.per_day or 0)
    return structs.replace(
        result,
        onset=find_onset(days, reached, main.name, events) if has_risen else None,
        new=[event for event in events if periods[1].holds(event.day)],
        creep=creep,
    )


def whole_side(history: History, name: str, by: tuple[str, ...]) -> SideTally:
    """Add up all that a history holds, to compare it with another."""
    return _side(history, name, _tallies(history, by).values())


def diff_of_sides(before: SideTally, after: SideTally, by: tuple[str, ...]) -> Diff:
    result, new = _compare(before, after, by), names_in(after.tally) - names_in(before.tally)
    events = [Event(day=None, kind=kind, name=name) for kind, name in new]
    return structs.replace(result, new=_in_order(events, result))


def _side(history: History, name: str, days: Iterable[DayTally]) -> SideTally:
    tally = total(days)
    tally.meter.has_gaps = history.has_gaps
    return SideTally(name, tally, history.warnings())


def _tallies(history: History, by: tuple[str, ...]) -> Days:
    days = Days()
    for part in history.map(partial(tally_days, by=by, zone=history.zone), cache=True):
        days.merge(part)
    return days


def _compare(before: SideTally, after: SideTally, by: tuple[str, ...], remedy: str = "") -> Diff:
    whole = Meter()
    for side in (after, before):
        meter = side.tally.meter
        if not (meter.requests or meter.without_usage):
            raise InputError(f"nothing to compare: {side.name} holds no request{remedy}")
        if not meter.priced:
            raise InputError(f"the cost of {side.name} is unknown", *meter.warnings())
        whole.merge(meter)
    old, new = before.tally, after.tally
    days = before.covered_days or 1, after.covered_days or 1
    parts, daily = split_change(old, new), split_change(old, new, days)
    causes = [
        ChangeCause(
            name=name,
            cost=dollars(units),
            per_day=dollars(daily[name]) if after.period else None,
            measures=measures(name, old, new, -1 if units < 0 else 1),
        )
        for name, units in parts.items()
    ]
    was, now = old.meter.cost * days[1], new.meter.cost * days[0]
    sides = _totals(before), _totals(after)
    return Diff(
        summary=summary(*sides, causes),
        before=sides[0],
        after=sides[1],
        change=dollars(new.meter.cost - old.meter.cost),
        percent=round(100 * (now - was) / was, 4) if was else None,
        causes=causes,
        sources=sorted(_sources(old, new), key=lambda row: (-row.change, row.id)),
        by=",".join(by) or None,
        groups=sorted(_groups(old, new, by), key=lambda row: (-row.change, row.name)),
        onset=None,
        new=[],
        creep=[],
        warnings=list(dict.fromkeys([*before.warnings, *after.warnings, *whole.warnings()])),
    )


def _totals(side: SideTally) -> Side:
    name, tally, _, period, days = side
    totals = tally.meter.totals()
    return Side(
        **structs.asdict(totals),
        name=name,
        first=period.first if period else None,
        last=period.last if period else None,
        days=period.days if period else None,
        covered_days=days,
        per_day=dollars(per_day(tally, days)) if days else None,
        sessions=len(tally.sessions),
        unpriced_requests=totals.requests + totals.requests_without_usage - tally.requests,
    )


def _sources(before: DayTally, after: DayTally) -> Iterator[SourceChange]:
    for key in before.sources.keys() | after.sources.keys():
        was, now = before.sources[key], after.sources[key]
        yield SourceChange(
            name=label(key),
            before=dollars(was),
            after=dollars(now),
            change=dollars(now - was),
            id=source_id(*key),
            kind=key.kind.value,
            bulk=key.shape,
            tool=key.tool or None,
            signature=key.signature or None,
        )


def _groups(before: DayTally, after: DayTally, by: tuple[str, ...]) -> Iterator[GroupChange]:
    for key in before.groups.keys() | after.groups.keys() if by else ():
        was, now = before.groups[key], after.groups[key]
        name = row_name(by, key)
        yield GroupChange(
            name=name, before=dollars(was), after=dollars(now), change=dollars(now - was)
        )


def _in_order(events: list[Event], result: Diff) -> list[Event]:
    """Sort by kind and day. A new source is left out unless it is a tenth of what all grew."""
    grown = [row for row in result.sources if row.change > 0]
    least = sum(row.change for row in grown) / 10
    large = {row.name for row in grown if row.change >= least}
    kept = [event for event in events if event.kind != "source" or event.name in large]
    return sorted(
        kept, key=lambda e: (get_args(EventKind).index(e.kind), e.day or date.min, e.name)
    )
