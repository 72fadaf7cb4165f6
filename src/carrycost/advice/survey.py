"""One pass over a history that finds which levers are worth a replay, and the evidence."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from typing import TypeVar, cast

from carrycost.advice.client_settings import ClientSettings, is_in_effect, project_root, settings_of
from carrycost.advice.levers import LEVERS
from carrycost.advice.levers.lever import LONG_PAUSE, SHORT_PAUSE, Observer
from carrycost.advice.levers.unused import Offers, uses_in
from carrycost.advice.replay.shared_prefix import PrefixTally
from carrycost.agents.controls import Control, Controls, controls_of
from carrycost.agents.registry import agent_of
from carrycost.attribution.misses.causes import gap_before, losses
from carrycost.attribution.sources import Amount, SourceKey, Tally
from carrycost.attribution.trace import Trace, trace_of, ttl_name
from carrycost.history.bill import Bill
from carrycost.history.history import History
from carrycost.model.session import Kind, Role
from carrycost.pricing.rates import DAY_MS

ObserverT = TypeVar("ObserverT", bound=Observer)


class AgentFacts:
    """One agent's part of a history."""

    def __init__(self, agent: str, observers: Iterable[type[Observer]] = ()) -> None:
        self.agent, self.tally = agent, Tally()
        self._observers = {kind: kind() for kind in observers}
        self.projects: Counter[str] = Counter()  # sessions
        self.people: Counter[str] = Counter()  # sessions, by the label of their export
        self.models: Counter[str] = Counter()  # requests
        self.days: Counter[int] = Counter()  # requests, by UTC day
        self.ttls: Counter[tuple[bool, str]] = Counter()  # requests, by (subagent, TTL or "")
        self.pauses: Counter[bool] = Counter()  # by whether over an hour
        self.pause_cost: Counter[bool] = Counter()  # the excess of the misses after them
        self.misses: Counter[str] = Counter()  # by cause
        self.miss_cost: Counter[str] = Counter()  # by cause

    @property
    def controls(self) -> Controls:
        return controls_of(self.agent)

    @property
    def is_client(self) -> bool:
        """A client has settings and rule files. Any other agent is the user's own code."""
        return bool(agent_of(self.agent).rule_files)

    def is_in_effect(self, control: Control) -> bool:
        """This machine's settings say nothing about a team."""
        is_one_user = len(self.people) <= 1
        return is_one_user and is_in_effect(self.agent, control, self.projects, self._settings_of)

    @cached_property
    def _settings_of(self) -> Callable[[str, str], ClientSettings]:
        return cache(settings_of)

    @cached_property
    def settings(self) -> list[ClientSettings]:
        """The user's own, and those in each of the projects that is on this machine."""
        if not self.controls.headless:  # only such clients have levers that are settings
            return []
        roots = {
            project_root(folder)
            for folder in self.projects
            if os.path.isabs(folder) and os.path.isdir(folder)
        }
        return [self._settings_of(self.agent, root) for root in ("", *sorted(roots))]

    @cached_property
    def relied_on(self) -> set[str]:
        documents = [layer.document for one in self.settings for layer in one.layers]
        return set(self.controls.relied_on(documents))

    def is_switched_on(self, control: Control | None) -> bool:
        """Say whether the user has expressly asked for what a control would switch off."""
        keys = [one.keys for one in control.settings if one.value is False] if control else []
        return any(one.value(path) is True for one in self.settings for path in keys)

    def observed(self, kind: type[ObserverT]) -> ObserverT:
        return cast(ObserverT, self._observers[kind])

    def costliest(self, *kinds: Kind) -> list[tuple[SourceKey, int]]:
        """Return the sources of these kinds with their cost, the highest first."""
        amounts = self.tally.amounts
        costs = [(SourceKey(*key[:4]), amounts[key].cost) for key in amounts if key[0] in kinds]
        return sorted(costs, key=lambda pair: (-pair[1], repr(pair[0])))

    def amount(self, keys: Iterable[SourceKey]) -> Amount:
        whole = Amount()
        for key in keys:
            whole.merge(self.tally.amounts[*key, ""])
        return whole

    def add(self, bill: Bill) -> None:
        self.tally.add(bill)
        self.tally.bulk.clear()
        self.projects[bill.session.project] += 1
        self.people[bill.session.person] += 1
        trace = trace_of(bill)
        self._add_requests(trace)
        for loss in losses(trace):
            self.misses[loss.cause] += 1
            self.miss_cost[loss.cause] += loss.excess or 0
            if (gap := gap_before(trace, loss.request) or 0) > SHORT_PAUSE:
                self.pause_cost[gap > LONG_PAUSE] += loss.excess or 0
        for observer in self._observers.values():
            observer.add(trace)

    def merge(self, other: "AgentFacts") -> None:
        self.tally.merge(other.tally)
        for kind, observer in self._observers.items():
            observer.merge(other._observers[kind])
        for name, counter in vars(self).items():
            if isinstance(counter, Counter):
                counter.update(getattr(other, name))

    def _add_requests(self, trace: Trace) -> None:
        bill, kinds = trace.bill, Counter[tuple[str, Role, int]]()
        for index in bill.paying:
            request, rates = bill.session.requests[index], bill.rates[index]
            if not (rates and (usage := request.usage)):
                continue
            cached = usage.cache_read or usage.cache_write
            kinds[request.model, request.role, trace.links[index].ttl if cached else 0] += 1
            self.days[request.time // DAY_MS] += 1
            if (gap := gap_before(trace, index) or 0) > SHORT_PAUSE:
                self.pauses[gap > LONG_PAUSE] += 1
        for (model, role, ttl), count in kinds.items():
            self.models[model] += count
            self.ttls[role is Role.SUBAGENT, ttl_name(model, ttl)] += count


class HistoryFacts:
    """The facts of each agent, and when each prefix was sent. Parts of a history merge."""

    def __init__(self) -> None:
        self.prefixes = PrefixTally()
        self.agents: dict[str, AgentFacts] = {}

    def merge(self, other: "HistoryFacts") -> None:
        self.prefixes.merge(other.prefixes)
        for agent, facts in other.agents.items():
            if agent in self.agents:
                self.agents[agent].merge(facts)
            else:
                self.agents[agent] = facts

    def tally(self, history: History) -> Tally:
        """Return what `tally_of` would, but for its list of bulk items, with no further pass."""
        whole = Tally()
        whole.meter = history.meter()
        for facts in self.agents.values():
            whole.meter.merge(facts.tally.meter)
            for key, amount in facts.tally.amounts.items():
                whole.amounts.setdefault(key, Amount()).merge(amount)
        return whole


def facts_of(history: History) -> HistoryFacts:
    whole, observers = HistoryFacts(), [lever.observer for lever in LEVERS if lever.observer]
    for part in history.map(partial(survey, observers=observers), cache=True):
        whole.merge(part)
    whole.agents = dict(sorted(whole.agents.items()))
    return whole


def add_uses(whole: HistoryFacts, history: History) -> None:
    """Count as used whatever is used in this other history."""
    observers = (lever.observer for lever in LEVERS)
    kinds = [kind for kind in observers if kind and issubclass(kind, Offers)]
    for agent, kind, name in uses_in(history, kinds):
        if agent in whole.agents:
            whole.agents[agent].observed(kind).used.add(name)


def survey(bills: Iterable[Bill], observers: Sequence[type[Observer]]) -> HistoryFacts:
    result = HistoryFacts()
    for bill in bills:
        result.prefixes.add(bill)
        if (agent := bill.session.agent) not in result.agents:
            result.agents[agent] = AgentFacts(agent, observers)
        result.agents[agent].add(bill)
    return result
