"""A thread's context as bands over its requests: the area of a band is its carry."""

import heapq
import pickle
from collections.abc import Iterable
from datetime import datetime, tzinfo
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from msgspec import Struct, structs

from carrycost.attribution.carry import carry
from carrycost.attribution.layout import EMPTY, Layout
from carrycost.attribution.misses.causes import Cause, losses
from carrycost.attribution.sources import SourceKey, priced_part, source_key
from carrycost.attribution.trace import Trace, trace_of
from carrycost.content.since_until import moment
from carrycost.history.bill import Bill
from carrycost.history.history import History
from carrycost.history.projects import project_of
from carrycost.history.totals import Meter, Totals
from carrycost.model.money import dollars

_THREADS_SHOWN = 12
_MAX_BANDS = 1500  # smaller ones are under a pixel, and show as the outline behind the rest
_MAX_STEPS = 1000
_MAX_MARKS = 200


class Band(NamedTuple):
    """An item, from one request up to another, between two positions in the prompt."""

    first: int
    end: int
    low: int
    high: int
    source: int  # index into ThreadChart.sources
    cost: Decimal | None  # of carrying it there; None if none of those requests has a price
    complete: bool
    estimated: bool


class Mark(NamedTuple):
    request: int
    compaction: bool
    cause: Cause | None = None  # of a miss
    excess_cost: Decimal | None = None


class ThreadChart(Struct):
    """The main thread of one log, over the requests that paid."""

    session: str
    project: str
    began: datetime | None
    totals: Totals
    requests: int
    outline: list[tuple[int, int]]  # (request, prompt size), thinned out
    bands: list[Band]
    sources: list[SourceKey]
    marks: list[Mark]


_Weight = tuple[int, int, str]  # cost, requests and session


class _Costliest:
    """Every batch offers its best threads, packed, so that only those shown are ever unpacked."""

    def __init__(self, bills: Iterable[Bill] = (), zone: tzinfo | None = None) -> None:
        best = heapq.nlargest(_THREADS_SHOWN, bills, key=_weight)
        self.threads = [(_weight(bill), pickle.dumps(_thread(bill, zone))) for bill in best]

    def merge(self, other: "_Costliest") -> None:
        self.threads = heapq.nlargest(_THREADS_SHOWN, [*self.threads, *other.threads])


def costliest_threads(history: History) -> list[ThreadChart]:
    whole = _Costliest()
    for part in history.map(partial(_Costliest, zone=history.zone), cache=True):
        whole.merge(part)
    return [pickle.loads(packed) for _, packed in whole.threads]


def _main_thread(bill: Bill) -> Bill:
    requests = bill.session.requests
    role = requests[bill.paying[0]].role
    return structs.replace(bill, paying=[at for at in bill.paying if requests[at].role is role])


def _weight(bill: Bill) -> _Weight:
    main = _main_thread(bill)
    return sum(charge.cost or 0 for charge in main.charges()), len(main.paying), bill.session.id


def _thread(bill: Bill, zone: tzinfo | None) -> ThreadChart:
    trace, main, session, meter = trace_of(bill), _main_thread(bill), bill.session, Meter()
    meter.add_bill(main)
    sizes = [trace.layout.end[trace.layout.top[index]] for index in main.paying]
    step = -(-len(sizes) // _MAX_STEPS)
    return ThreadChart(
        session.id,
        project_of(session),
        moment(session.requests[main.paying[0]].time, zone),
        meter.totals(),
        len(sizes),
        [(x, max(sizes[x : x + step])) for x in range(0, len(sizes), step)],
        *_bands(trace, main.paying),
        _marks(trace, main.paying),
    )


def _bands(trace: Trace, shown: list[int]) -> tuple[list[Band], list[SourceKey]]:
    bill, requests = trace.bill, trace.bill.session.requests
    runs, firsts = _runs(trace.layout, shown)
    charged = carry(runs, requests, shown, bill.rates)
    priced = priced_part(bill, runs, shown, charged).requests
    lacks_a_rate = any((rates := bill.rates[index]) and rates.lacks for index in shown)
    sources: dict[SourceKey, int] = {}
    bands = []
    for run in heapq.nlargest(_MAX_BANDS, range(len(firsts)), key=charged.amplified.__getitem__):
        first, length, slot = firsts[run], charged.requests[run], run + 1
        band = Band(
            first=first,
            end=first + length,
            low=runs.end[runs.below[slot]],
            high=runs.end[slot],
            source=sources.setdefault(source_key(runs.items[run]), len(sources)),
            cost=dollars(charged.carried_cost[run]) if priced[run] else None,
            complete=priced[run] == length and not lacks_a_rate,
            estimated=requests[shown[first]].usage is None,
        )
        bands.append(band)
    return bands, list(sources)


def _marks(trace: Trace, shown: list[int]) -> list[Mark]:
    requests, place = trace.bill.session.requests, {index: x for x, index in enumerate(shown)}
    compactions = [index for index in shown if requests[index].after >= 0]
    marks = {index: Mark(place[index], True) for index in compactions[:_MAX_MARKS]}
    missed = (loss for loss in losses(trace) if loss.request in place)
    for loss in heapq.nlargest(_MAX_MARKS, missed, key=lambda loss: loss.tokens):
        excess = None if loss.excess is None else dollars(loss.excess)
        marks[loss.request] = Mark(place[loss.request], loss.request in marks, loss.cause, excess)
    return [marks[index] for index in sorted(marks)]


def _runs(layout: Layout, shown: list[int]) -> tuple[Layout, list[int]]:
    """Lay the prompts out again, with one item for each unbroken run of a slot through them.

    `carry` then prices each band by itself. The list has each run's first place in `shown`.
    """
    runs, firsts = Layout([]), []
    runs.top, runs.produced = [EMPTY] * len(layout.top), [[] for _ in layout.top]
    carried = {EMPTY: EMPTY}  # the last prompt's slots from the bottom up, each with its new slot
    for x, index in enumerate(shown):
        slot, entering = layout.top[index], []
        while slot not in carried:
            entering.append(slot)
            slot = layout.below[slot]
        while next(reversed(carried)) != slot:
            carried.popitem()
        top = carried[slot]
        for slot in reversed(entering):
            top = carried[slot] = runs.push(top, len(runs.items), layout.tokens(slot))
            runs.items.append(layout.items[layout.item[slot]])
            firsts.append(x)
        runs.top[index] = top
    return runs, firsts
