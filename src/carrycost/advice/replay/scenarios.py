"""Replay a history under several sets of levers, and measure the replay against the bill."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

from msgspec import Struct

from carrycost.advice.replay.effect import Case, Effect
from carrycost.advice.replay.loop import Replay, ReplayOutcome
from carrycost.advice.replay.recording import Recording
from carrycost.advice.replay.shared_prefix import PrefixUses, uses_between
from carrycost.history.bill import Bill, make_bill
from carrycost.history.history import History
from carrycost.history.kept import CacheKey

Effects = tuple[Effect, ...]


class Scenario(NamedTuple):
    """Any number of changes, made together. With none, the replay repeats the log."""

    effects: Effects = ()
    case: Case = Case.EXPECTED
    agent: str = ""  # only this agent's sessions

    def plus(self, effect: Effect) -> "Scenario":
        kept = (other for other in self.effects if not effect.replaces(other))
        return self._replace(effects=(*kept, effect))

    def minus(self, effect: Effect) -> "Scenario":
        return self._replace(effects=tuple(other for other in self.effects if other != effect))


BASELINE = Scenario()


class BatchOutcomes(Struct, array_like=True):
    """What a batch of sessions came to. It is stored, so scenarios are known by their places."""

    outcomes: list[ReplayOutcome]
    by_person: list[Counter[str]]  # each scenario's cost, where the sessions come from exports
    sessions: list[tuple[str, str, int, int]] = []  # id, person, billed and replayed under BASELINE


class Replays:
    """Replays a history under each scenario once, however often it is asked for.

    With `start` (Unix milliseconds), only the requests from then on pay.
    """

    def __init__(self, history: History, uses: PrefixUses, start: int = 0) -> None:
        self._history, self.uses, self._start = history, uses, start
        self.outcomes: dict[Scenario, ReplayOutcome] = {}
        self.by_person: dict[Scenario, Counter[str]] = {}  # costs
        self.bills_by_person: Counter[str] = Counter()
        self._sessions: dict[str, tuple[int, int]] = {}  # billed and replayed, under BASELINE

    def run(self, scenarios: Iterable[Scenario]) -> None:
        """A batch is replayed again only if it, the scenarios or its shared prefixes changed."""
        new = [one for one in dict.fromkeys([BASELINE, *scenarios]) if one not in self.outcomes]
        if not new:
            return
        outcomes, costs = [ReplayOutcome() for _ in new], [Counter[str]() for _ in new]
        run = partial(_replay_bills, scenarios=new, uses=self.uses, start=self._start)
        question = [(one.agent, one.case, [e.cache_key() for e in one.effects]) for one in new]
        key = CacheKey(repr((question, bool(self._start))), self._for_batch)
        for part in self._history.map(run, cache=key):
            for whole, outcome in zip(outcomes, part.outcomes, strict=True):
                whole.merge(outcome)
            for by_person, own in zip(costs, part.by_person, strict=False):
                by_person.update(own)
            for session, person, billed, replayed in part.sessions:
                known = self._sessions.get(session, (0, 0))
                self._sessions[session] = known[0] + billed, known[1] + replayed
                self.bills_by_person.update({person: billed} if person else {})
        self.outcomes.update(zip(new, outcomes, strict=True))
        self.by_person.update(zip(new, costs, strict=True))

    def _for_batch(self, first: int, last: int) -> object:
        return min(max(self._start, first), last + 1), uses_between(self.uses, first, last)

    @property
    def billed(self) -> int:
        return sum(billed for billed, _ in self._sessions.values())

    @property
    def error(self) -> float | None:
        """Replayed over billed, less one."""
        billed = self.billed
        return round(self.outcomes[BASELINE].cost / billed - 1, 6) if billed else None

    @property
    def model_error(self) -> float | None:
        """The same for the model alone, before any logged miss is copied in."""
        billed = self.billed
        return round(self.outcomes[BASELINE].modelled / billed - 1, 6) if billed else None

    @property
    def median_error(self) -> float | None:
        errors = [abs(new / billed - 1) for billed, new in self._sessions.values() if billed]
        return round(median(errors), 6) if errors else None

    def saving(self, start: Scenario, effect: Effect) -> int:
        return self.outcomes[start].cost - self.outcomes[start.plus(effect)].cost

    def saving_range(self, savings: Sequence[int]) -> tuple[int, int]:
        """Widen by the sessions' errors, added up without letting them cancel."""
        billed = self.billed or 1
        off = sum(abs(new - billed) for billed, new in self._sessions.values())
        low, high = min(savings), max(savings)
        return low - abs(low) * off // billed, high + abs(high) * off // billed


def narrowed(recording: Recording, effects: Effects, case: Case) -> tuple[Effects, Case]:
    """Leave out the effects that cannot touch this session. The outcome stays the same.

    Most levers leave most sessions as they are, so many scenarios then share one replay.
    """
    kept = [effect for effect in effects if effect.touches(recording, case)]
    if len(kept) < len(effects) and any(effect.affects_others(case) for effect in kept):
        kept = [effect for effect in effects if effect.follows_others or effect in kept]
    if case is not Case.EXPECTED and all(effect.is_certain for effect in kept):
        case = Case.EXPECTED
    return tuple(kept), case


def _replay_bills(
    bills: Iterable[Bill], scenarios: Sequence[Scenario], uses: PrefixUses, start: int
) -> BatchOutcomes:
    batch = BatchOutcomes([ReplayOutcome() for _ in scenarios], [])
    for bill in _paying_from(start, bills) if start else bills:
        session = bill.session
        own = [(at, one) for at, one in enumerate(scenarios) if one.agent in ("", session.agent)]
        if not own:
            continue
        if session.person and not batch.by_person:
            batch.by_person = [Counter() for _ in scenarios]
        recording = Recording(bill)
        done: dict[tuple[Effects, Case], ReplayOutcome] = {}
        for at, scenario in own:
            key = narrowed(recording, scenario.effects, scenario.case)
            if (outcome := done.get(key)) is None:
                outcome = done[key] = Replay(recording, *key, uses).run()
            batch.outcomes[at].merge(outcome)
            if session.person:
                batch.by_person[at][session.person] += outcome.cost
            if scenario == BASELINE:
                billed = sum(charge.cost or 0 for charge in bill.charges())
                batch.sessions.append((session.id, session.person, billed, outcome.cost))
    return batch


def _paying_from(start: int, bills: Iterable[Bill]) -> Iterator[Bill]:
    for bill in bills:
        if paying := [index for index in bill.paying if bill.session.requests[index].time >= start]:
            yield make_bill(bill.paths, bill.session, paying, bill.copies, bill.prices)
