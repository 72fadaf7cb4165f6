"""Replay some sessions under many scenarios, sharing the work wherever two come out alike."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from carrycost.advice.replay.effect import Case, Effect
from carrycost.advice.replay.loop import Replay, ReplayOutcome
from carrycost.advice.replay.recording import Recording
from carrycost.advice.replay.shared_prefix import PrefixUses
from carrycost.history.bill import Bill, make_bill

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


class SessionCost(NamedTuple):
    """In money units."""

    id: str
    person: str
    billed: int
    replayed: int  # under BASELINE


class SessionReplays:
    """Most levers leave most sessions as they are, so many scenarios share one replay."""

    def __init__(self, bill: Bill, uses: PrefixUses) -> None:
        self._bill, self._uses, self.recording = bill, uses, Recording(bill)
        self._done: dict[Scenario, ReplayOutcome] = {}

    def narrowed(self, scenario: Scenario) -> Scenario | None:
        """Return the least scenario with the same outcome, or None for another agent's."""
        if scenario.agent not in ("", self._bill.session.agent):
            return None
        return Scenario(*narrowed(self.recording, scenario.effects, scenario.case))

    def outcome(self, narrowed: Scenario) -> ReplayOutcome:
        if (outcome := self._done.get(narrowed)) is None:
            replay = Replay(self.recording, narrowed.effects, narrowed.case, self._uses)
            outcome = self._done[narrowed] = replay.run()
        return outcome

    def cost(self) -> SessionCost:
        session, billed = self._bill.session, sum(one.cost or 0 for one in self._bill.charges())
        return SessionCost(session.id, session.person, billed, self.outcome(BASELINE).cost)


def replays_of(bills: Iterable[Bill], uses: PrefixUses, start: int) -> Iterator[SessionReplays]:
    """With `start` (Unix milliseconds), only the requests from then on pay."""
    for bill in _paying_from(start, bills) if start else bills:
        yield SessionReplays(bill, uses)


def narrowed(recording: Recording, effects: Effects, case: Case) -> tuple[Effects, Case]:
    """Leave out the effects that cannot touch this session. The outcome stays the same."""
    kept = [effect for effect in effects if recording.is_touched(effect, case)]
    if len(kept) < len(effects) and any(effect.affects_others(case) for effect in kept):
        kept = [effect for effect in effects if effect.follows_others or effect in kept]
    if case is not Case.EXPECTED and all(effect.is_certain for effect in kept):
        case = Case.EXPECTED
    return tuple(kept), case


def _paying_from(start: int, bills: Iterable[Bill]) -> Iterator[Bill]:
    for bill in bills:
        if paying := [index for index in bill.paying if bill.session.requests[index].time >= start]:
            yield make_bill(bill.paths, bill.session, paying, bill.copies, bill.prices)
