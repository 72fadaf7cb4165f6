"""How full is the plan, and what filled it?"""

import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Unpack

from msgspec import Struct, msgpack, structs

from carrycost.attribution.carry import carry
from carrycost.attribution.labels import label
from carrycost.attribution.sizing import size_session
from carrycost.attribution.sources import SourceKey, source_id, source_key
from carrycost.attribution.window_use import STAND_IN, Filling, Uses, fillings, uses_of
from carrycost.attribution.windows import POINT, LimitWindow, plan_windows
from carrycost.content.apportion import split
from carrycost.content.since_until import moment
from carrycost.errors import NoLogsError
from carrycost.history.bill import Bill
from carrycost.history.entry import digest_of
from carrycost.history.gaps import require_readable
from carrycost.history.history import History, LogOptions, Paths, open_even_if_empty, selection_of
from carrycost.history.kept import CacheKey
from carrycost.history.selection import Selection
from carrycost.model.money import dollars
from carrycost.model.usage import HOUR
from carrycost.pricing.rates import TOKEN_RATES, Rates

_SOURCES_LISTED = 10
_PACE_PART = 5  # the pace is that of the window's last fifth: an hour of five

SessionKey = tuple[str, str]  # its log, and its id
Shares = dict[int, dict[int, int]]  # one session's parts, by window and request


class SessionShare(Struct, frozen=True, kw_only=True):
    """A session's part of a window, with its subagents. `percent` is inferred."""

    session: str
    project: str
    percent: float  # of the whole window
    requests: int
    cost: Decimal | None  # of those requests at API rates; None if one of them has no price


class SourceShare(Struct, frozen=True, kw_only=True):
    """A source's part of a window, inferred. A last one without an id stands for all the rest."""

    id: str | None
    name: str
    percent: float


class PlanWindow(Struct, frozen=True, kw_only=True):
    """One window of a plan. Up to `rise` the figures are logged, and from there on inferred.

    The sessions and `unexplained_percent` sum to `rise`. The sources sum to the sessions.
    """

    agent: str
    minutes: int
    used_percent: float
    resets_at: datetime | None
    seen_at: datetime
    name: str | None  # of a limit beside the plan's main one
    plan: str | None
    is_open: bool  # it has not reset yet
    first_percent: float  # at the first reading; 0 where the reset before it was seen
    rise: float
    percent_per_hour: float | None
    runs_out_at: datetime | None  # at that pace; None if it lasts until the reset
    sessions: list[SessionShare]
    sources: list[SourceShare]
    unexplained_percent: float  # use that no log here explains, such as another device's


class Limits(Struct, frozen=True, kw_only=True):
    """`windows` has the last seen of each limit, and `earlier` those before, the latest first."""

    windows: list[PlanWindow]
    earlier: list[PlanWindow]
    warnings: list[str]


def limits(paths: Paths = None, **options: Unpack[LogOptions]) -> Limits:
    """Return the use of each window of a flat plan, with the sessions and sources that filled it.

    A filter picks windows. Each is still explained by all of its sessions.
    """
    agent, everything = options.get("agent"), options.copy()
    everything.update({"since": None, "until": None, "project": None, "session": None})
    with open_even_if_empty(paths, **everything) as history:
        require_readable(history.found, history.entries)
        selection = selection_of(options, history.zone)
        windows, warnings = plan_windows(history, until=selection.end)
        windows = [window for window in windows if agent in (None, window.agent)]
        if not (windows or history.entries or history.found.exports):
            raise NoLogsError(history.found.why_empty(agent))
        rows = [row for row in _rows(history, windows) if _is_selected(row, selection)]
        latest = {(row.agent, row.name or "", row.minutes): row for row in rows}
        return Limits(
            windows=[latest[key] for key in sorted(latest)],
            earlier=[r for r in rows[::-1] if r is not latest[r.agent, r.name or "", r.minutes]],
            warnings=[*history.warnings(), *warnings],
        )


def _is_selected(row: PlanWindow, selection: Selection) -> bool:
    if selection.start and row.seen_at.timestamp() < selection.start // 1000:
        return False
    return not (selection.session or selection.project) or any(
        one.session.startswith(selection.session) and selection.has_project(one.project)
        for one in row.sessions
    )


def _rows(history: History, windows: list[LimitWindow]) -> Iterator[PlanWindow]:
    if not windows:
        return
    uses = uses_of(history, windows)
    filled = fillings(windows, uses.by_agent)
    sources = _source_shares(history, filled)
    for number, (window, filling) in enumerate(zip(windows, filled, strict=True)):
        last, (pace, runs_out) = window.last, _pace(window)
        seen_at = moment(last.time, history.zone)
        assert seen_at
        yield PlanWindow(
            agent=window.agent,
            minutes=last.minutes,
            used_percent=last.used_percent,
            resets_at=moment(last.resets_at, history.zone),
            seen_at=seen_at,
            name=last.name or None,
            plan=last.plan or None,
            is_open=time.time() * 1000 < (last.resets_at or window.start + window.length),
            first_percent=filling.first / POINT,
            rise=(round(last.used_percent * POINT) - filling.first) / POINT,
            percent_per_hour=pace,
            runs_out_at=moment(runs_out, history.zone),
            sessions=_sessions(filling, uses),
            sources=_sources(sources[number]),
            unexplained_percent=filling.unexplained / POINT,
        )


def _source_shares(history: History, filled: list[Filling]) -> dict[int, Counter[SourceKey]]:
    """Return, by window, the parts of it that each source took."""
    shares: dict[SessionKey, Shares] = {}
    times: dict[SessionKey, int] = {}  # of one of its requests
    for number, filling in enumerate(filled):
        for use, parts in filling.shares:
            times[key := (use.log, use.session)] = use.time
            by_request = shares.setdefault(key, {}).setdefault(number, {})
            by_request[use.number] = by_request.get(use.number, 0) + parts
    # Every batch is sent all of them, and unpacks only its own.
    packed = {key: msgpack.encode(own) for key, own in shares.items()}
    marks = sorted((times[key], digest_of(ascii(key).encode() + packed[key])) for key in packed)

    def for_period(first: int, last: int) -> object:
        return marks[bisect_left(marks, (first,)) : bisect_left(marks, (last + 1,))]

    sources: defaultdict[int, Counter[SourceKey]] = defaultdict(Counter)
    question = CacheKey(_source_parts, for_period)
    for part in history.map(partial(_source_parts, packed=packed), cache=question):
        for number, found in part:
            sources[number].update(found)
    return sources


def _source_parts(
    bills: Iterable[Bill], packed: dict[SessionKey, bytes]
) -> list[tuple[int, Counter[SourceKey]]]:
    """Price each session again, at rates that make a request cost its share of the window."""
    found = []
    for bill in bills:
        if not (own := packed.get((bill.paths[0], bill.session.id))):
            continue
        layout, requests = size_session(bill.session), bill.session.requests
        for number, by_request in msgpack.decode(own, type=Shares).items():
            rates: list[Rates | None] = [None] * len(requests)
            for index, parts in by_request.items():
                rates[index] = _scaled(bill, index, parts)
            charged = carry(layout, requests, by_request, rates)
            weights: Counter[SourceKey] = Counter()
            for item, *costs in zip(
                layout.items, charged.carried_cost, charged.output_cost, strict=True
            ):
                if any(costs):
                    weights[source_key(item)] += sum(costs)
            split_up = split(sum(by_request.values()), list(weights.values())) if weights else []
            found.append((number, Counter(dict(zip(weights, split_up, strict=True)))))
    return found


def _scaled(bill: Bill, index: int, parts: int) -> Rates:
    rates, usage = bill.rates[index] or STAND_IN, bill.session.requests[index].usage
    assert usage
    cost = rates.cost(usage)
    scaled = {n: getattr(rates, n) * parts * 10**12 // cost if cost else parts for n in TOKEN_RATES}
    return structs.replace(rates, **scaled)


def _sessions(filling: Filling, uses: Uses) -> list[SessionShare]:
    parts: Counter[str] = Counter()
    requests = defaultdict(set)
    for use, share in filling.shares:
        parts[use.session] += share
        requests[use.session].add(use)
    return [
        SessionShare(
            session=session,
            project=uses.projects[session],
            percent=share / POINT,
            requests=len(own := requests[session]),
            cost=None
            if any((use.log, use.number) in uses.unpriced for use in own)
            else dollars(sum(use.weight for use in own)),
        )
        for session, share in sorted(parts.items(), key=lambda pair: (-pair[1], pair[0]))
    ]


def _sources(parts: Counter[SourceKey]) -> list[SourceShare]:
    ranked = sorted(+parts, key=lambda key: (-parts[key], source_id(*key)))
    rows = [
        SourceShare(id=source_id(*key), name=label(key), percent=parts[key] / POINT)
        for key in ranked[:_SOURCES_LISTED]
    ]
    if rest := sum(parts[key] for key in ranked[_SOURCES_LISTED:]):
        rows.append(SourceShare(id=None, name="other sources", percent=rest / POINT))
    return rows


def _pace(window: LimitWindow) -> tuple[float | None, int]:
    """Return percent per hour, and when the window is full at that pace, or 0 if it lasts."""
    last, levels = window.last, window.levels()
    if last.resets_at:
        levels.insert(0, (window.start, 0))
    recent = last.time - window.length // _PACE_PART
    since, level = next((one for one in reversed(levels) if one[0] <= recent), levels[0])
    if last.time - since < window.length // 100:  # too short to tell a pace from rounding
        return None, last.time * (last.used_percent >= 100)
    pace = (last.used_percent - level / POINT) / (last.time - since)
    if last.used_percent >= 100 or not pace:
        return round(pace * HOUR, 4), last.time * (last.used_percent >= 100)
    full = last.time + round((100 - last.used_percent) / pace)
    return round(pace * HOUR, 4), full if full < window.start + window.length else 0
