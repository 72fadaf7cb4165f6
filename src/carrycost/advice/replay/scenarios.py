"""Replay a history under several sets of levers, and measure the replay against the bill."""

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from functools import partial
from statistics import median
from typing import NamedTuple, Self

from carrycost.advice.replay.batch import BASELINE, Scenario, SessionCost, replays_of
from carrycost.advice.replay.effect import Effect
from carrycost.advice.replay.kept import KeptReplays, KeptTable
from carrycost.advice.replay.loop import ReplayOutcome
from carrycost.advice.replay.route import model_under
from carrycost.advice.replay.shared_prefix import PrefixUses
from carrycost.history.bill import Bill
from carrycost.history.history import History
from carrycost.history.store.results import look_up


class _BatchOutcomes(NamedTuple):
    outcomes: list[ReplayOutcome]
    by_person: list[Counter[str]]  # each scenario's cost, where the sessions come from exports
    sessions: list[SessionCost]


class Replays:
    """Replays a history under each scenario once, however often it is asked for.

    Use it in a `with` statement, at whose end the replays are stored for the next run.
    """

    def __init__(self, history: History, uses: PrefixUses) -> None:
        self._history, self._uses = history, uses
        self._models = {key.model for key in uses}
        self._stored = KeptTable(history.kept, uses) if history.kept else None
        self._begin(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._stored and not error:
            self._stored.save()

    def since(self, start: int) -> Self:
        """Return replays in which only the requests from `start` (Unix milliseconds) on pay."""
        recent = copy(self)
        recent._begin(start)
        return recent

    def _begin(self, start: int) -> None:
        self._start, self._kept = start, self._stored and KeptReplays(self._stored, start)
        self.outcomes: dict[Scenario, ReplayOutcome] = {}
        self.by_person: dict[Scenario, Counter[str]] = {}  # costs
        self.bills_by_person: Counter[str] = Counter()
        self._sessions: dict[str, tuple[int, int]] = {}  # billed and replayed, under BASELINE

    def run(self, scenarios: Iterable[Scenario]) -> None:
        new = [one for one in dict.fromkeys([BASELINE, *scenarios]) if one not in self.outcomes]
        if not new:
            return
        models = (model_under(one.effects, model) for one in new for model in self._models)
        look_up(self._history.prices, models, keep=bool(self._history.store))
        costs = [Counter[str]() for _ in new]
        if self._kept:
            outcomes = self._kept.outcomes(new)
            self._add_sessions(self._kept.sessions() if BASELINE in new else ())
        else:
            outcomes = [ReplayOutcome() for _ in new]
            run = partial(_replay_bills, scenarios=new, uses=self._uses, start=self._start)
            for part in self._history.map(run):
                for whole, outcome in zip(outcomes, part.outcomes, strict=True):
                    whole.merge(outcome)
                for by_person, own in zip(costs, part.by_person, strict=True):
                    by_person.update(own)
                self._add_sessions(part.sessions)
        self.outcomes.update(zip(new, outcomes, strict=True))
        self.by_person.update(zip(new, costs, strict=True))

    def _add_sessions(self, sessions: Iterable[SessionCost]) -> None:
        for session, person, billed, replayed in sessions:
            known = self._sessions.get(session, (0, 0))
            self._sessions[session] = known[0] + billed, known[1] + replayed
            if person:
                self.bills_by_person[person] += billed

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


def _replay_bills(
    bills: Iterable[Bill], scenarios: Sequence[Scenario], uses: PrefixUses, start: int
) -> _BatchOutcomes:
    batch = _BatchOutcomes([ReplayOutcome() for _ in scenarios], [Counter() for _ in scenarios], [])
    agents = {one.agent for one in scenarios}
    wanted = (bill for bill in bills if not agents.isdisjoint(("", bill.session.agent)))
    for session in replays_of(wanted, uses, start):
        for at, scenario in enumerate(scenarios):
            if narrowed := session.narrowed(scenario):
                batch.outcomes[at].merge(outcome := session.outcome(narrowed))
                if person := session.recording.session.person:
                    batch.by_person[at][person] += outcome.cost
        if BASELINE in scenarios:
            batch.sessions.append(session.cost())
    return batch
