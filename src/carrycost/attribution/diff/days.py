"""Add a history up day by day. No period is chosen yet, so one cached result serves them all."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, tzinfo
from typing import NamedTuple

from carrycost.attribution.carry import carry
from carrycost.attribution.labels import part_of
from carrycost.attribution.misses.causes import fresh_stretches, losses
from carrycost.attribution.sources import SourceKey, extras, facet_value, source_key
from carrycost.attribution.trace import Trace, trace_of
from carrycost.content.since_until import day_finder
from carrycost.history.bill import Bill
from carrycost.history.totals import Meter
from carrycost.model.session import Role
from carrycost.model.usage import SUMMED, Terms, Usage
from carrycost.pricing.rates import MEDIA_RATES, STATED, Rates


class Tariff(NamedTuple):
    """All that decides a request's rates, but for its date."""

    model: str
    terms: Terms
    step: int  # which of the model's long-context tiers


class Line(NamedTuple):
    """One line of a bill. `use` is new, carried, missed, output, fees or surcharge."""

    use: str
    bucket: str
    tariff: Tariff


class DayTally:
    """What one day was billed for, or several days together. Costs are money units."""

    def __init__(self) -> None:
        self.meter = Meter()
        self.requests = 0  # priced ones
        self.answer_tokens = 0  # those of the prompts' tokens that the model itself wrote
        self.counts: Counter[Line] = Counter()
        self.costs: Counter[Line] = Counter()
        self.sources: Counter[SourceKey] = Counter()
        self.groups: Counter[tuple[str, ...]] = Counter()
        self.sessions: set[str] = set()
        self.models: set[str] = set()
        self.clients: set[str] = set()
        # By agent and project: the tokens of the fixed prefix that each conversation began with.
        self.prefixes: defaultdict[tuple[str, str], list[int]] = defaultdict(list)

    def add(self, line: Line, count: int, cost: int) -> None:
        if count:
            self.counts[line] += count
            self.costs[line] += cost

    def merge(self, other: "DayTally") -> None:
        self.meter.merge(other.meter)
        self.requests += other.requests
        self.answer_tokens += other.answer_tokens
        self.counts.update(other.counts)
        self.costs.update(other.costs)
        self.sources.update(other.sources)
        self.groups.update(other.groups)
        self.sessions |= other.sessions
        self.models |= other.models
        self.clients |= other.clients
        for key, sizes in other.prefixes.items():
            self.prefixes[key] += sizes


class Days(dict[date | None, DayTally]):
    """The requests that have no time are under None."""

    def merge(self, other: "Days") -> None:
        for day, tally in other.items():
            if (known := self.setdefault(day, tally)) is not tally:
                known.merge(tally)


def total(days: Iterable[DayTally]) -> DayTally:
    whole = DayTally()
    for day in days:
        whole.merge(day)
    return whole


def tally_days(bills: Iterable[Bill], by: tuple[str, ...], zone: tzinfo | None) -> Days:
    days: defaultdict[date | None, DayTally] = defaultdict(DayTally)
    day_of = day_finder(zone)
    for bill in bills:
        trace, requests = trace_of(bill), bill.session.requests
        lost = {id(requests[miss.request]): miss.tokens for miss in losses(trace)}
        for charge in bill.charges():
            day, request, usage = days[day_of(charge.request.time)], charge.request, charge.usage
            day.meter.add(bill, charge)
            day.models.add(facet_value("model", bill, request, charge.model))
            if request.client:
                day.clients.add(f"{bill.session.agent} {request.client}")
            rates = usage and bill.prices.rates(charge.model, request.time, usage, request.terms)
            if usage and rates:
                is_own = usage is request.usage  # and not that of a server-side pass
                day.requests += is_own * usage.calls
                step = (
                    0 if usage.is_summed else bill.prices.context_tier(charge.model, usage.prompt)
                )
                tariff = Tariff(charge.model, request.terms, step)
                _add_lines(day, tariff, usage, rates, lost.get(id(request), 0) * is_own)
                group = tuple([facet_value(one, bill, request, charge.model) for one in by])
                day.groups[group] += charge.cost or 0
        paying = defaultdict(list)
        for index in bill.paying:
            paying[day_of(requests[index].time)].append(index)
        for when, indexes in paying.items():
            _add_context(days[when], trace, indexes)
        for extra in extras(bill):
            days[day_of(extra.request.time)].sources[extra.key] += extra.cost or 0
    return Days(days)


def _add_lines(day: DayTally, tariff: Tariff, usage: Usage, rates: Rates, lost: int) -> None:
    """A missed token is on two lines: carried, as if it were read, and missed, at the excess."""
    carried = usage.cache_read
    for bucket, tokens, rate in fresh_stretches(usage, rates):
        if tokens:
            missed = min(lost, tokens)
            lost, carried = lost - missed, carried + missed
            day.add(Line("new", bucket, tariff), tokens - missed, (tokens - missed) * rate)
            day.add(Line("missed", bucket, tariff), missed, missed * (rate - rates.cache_read))
    day.add(Line("carried", "cache_read", tariff), carried, carried * rates.cache_read)
    day.add(Line("output", "output", tariff), usage.output, usage.output * rates.output)
    if searches := usage.web_searches:
        day.add(Line("fees", "web_search", tariff), searches, searches * rates.web_search)
    for (name, count), (_, cost) in zip(usage.itemized, rates.itemized_costs(usage), strict=True):
        if name == STATED:  # what a host charged beyond the known rates grows with the prompt
            day.add(Line("surcharge", name, tariff), usage.prompt or 1, cost)
        elif name != SUMMED:
            use = "fees" if MEDIA_RATES.get(name, "output") == "output" else "surcharge"
            day.add(Line(use, name, tariff), count, cost)


def _add_context(day: DayTally, trace: Trace, paying: list[int]) -> None:
    bill, layout = trace.bill, trace.layout
    session = bill.session
    day.sessions.add(session.id)
    charged = carry(layout, session.requests, [i for i in paying if bill.rates[i]], bill.rates)
    for item, tokens, carried, written in zip(
        layout.items, charged.amplified, charged.carried_cost, charged.output_cost, strict=True
    ):
        if carried or written:
            day.sources[key := source_key(item)] += carried + written
            day.answer_tokens += tokens * (part_of(key) == "answers")
    for index in paying:
        request = session.requests[index]
        is_first = request.parent < 0 and request.after < 0 and request.role is Role.MAIN
        if is_first and request.usage and (tokens := layout.end[trace.links[index].fixed]):
            day.prefixes[session.agent, facet_value("project", bill, request, "")].append(tokens)
