"""Replay many sessions under several sets of levers, and measure the replay against the bill."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from statistics import median
from typing import NamedTuple

from msgspec import structs

from carrycost.analysis.bill import Bill
from carrycost.analysis.replay.levers import EXPECTED, LONG_PAUSE, UNCHANGED, Levers, Outlook
from carrycost.analysis.replay.outcome import Outcome
from carrycost.analysis.replay.script import Script, script_of
from carrycost.analysis.replay.session import Surroundings, replay
from carrycost.analysis.replay.sizes import repeats
from carrycost.analysis.replay.surprises import surprises_of
from carrycost.analysis.sources import SourceKey, source_key


class Trial(NamedTuple):
    levers: Levers
    outlook: Outlook = EXPECTED
    agent: str = ""  # only this agent's sessions

    def plus(self, levers: Levers) -> "Trial":
        return self._replace(levers=self.levers | levers)


BASELINE = Trial(UNCHANGED)


class Results:
    """The outcome of each trial. Results from different processes merge."""

    def __init__(self) -> None:
        self.outcomes: defaultdict[Trial, Outcome] = defaultdict(Outcome)
        self._sessions: dict[str, tuple[int, int]] = {}  # billed and replayed, under BASELINE

    def merge(self, other: "Results") -> None:
        for trial, outcome in other.outcomes.items():
            self.outcomes[trial].merge(outcome)
        for session, (billed, replayed) in other._sessions.items():
            self.note(session, billed, replayed)

    def note(self, session: str, billed: int, replayed: int) -> None:
        known = self._sessions.get(session, (0, 0))
        self._sessions[session] = known[0] + billed, known[1] + replayed

    @property
    def error(self) -> float | None:
        """Replayed over billed, less one."""
        billed = sum(billed for billed, _ in self._sessions.values())
        return round(self.outcomes[BASELINE].cost / billed - 1, 6) if billed else None

    @property
    def median_error(self) -> float | None:
        errors = [abs(new / billed - 1) for billed, new in self._sessions.values() if billed]
        return round(median(errors), 6) if errors else None

    def saving(self, start: Trial, levers: Levers) -> int:
        return self.outcomes[start].cost - self.outcomes[start.plus(levers)].cost

    def saving_range(self, savings: Sequence[int]) -> tuple[int, int]:
        """Widen by the sessions' errors, added up without letting them cancel."""
        billed = sum(billed for billed, _ in self._sessions.values()) or 1
        off = sum(abs(new - billed) for billed, new in self._sessions.values())
        low, high = min(savings), max(savings)
        return low - abs(low) * off // billed, high + abs(high) * off // billed


def run_trials(
    bills: Iterable[Bill], trials: Sequence[Trial], surroundings: Surroundings
) -> Results:
    results = Results()
    for bill in bills:
        own = [trial for trial in trials if trial.agent in ("", bill.session.agent)]
        if not own:
            continue
        script = script_of(bill)
        surprises, reach = surprises_of(bill, script), _Reach(script)
        done: dict[tuple[Levers, Outlook], Outcome] = {}
        for trial in own:
            levers = reach.narrow(trial.levers, trial.outlook)
            key = levers, trial.outlook if levers != UNCHANGED else EXPECTED
            if key not in done:
                done[key] = replay(script, surprises, *key, surroundings)
            results.outcomes[trial].merge(done[key])
            if trial == BASELINE:
                billed = sum(charge.cost or 0 for charge in bill.charges())
                results.note(bill.session.id, billed, done[key].cost)
    return results


class _Reach:
    """Most levers leave most sessions as they are, and those replays need not be repeated."""

    def __init__(self, script: Script) -> None:
        self._script = script

    def narrow(self, levers: Levers, outlook: Outlook) -> Levers:
        """Return the levers without those that cannot touch this session."""
        may_grow = levers.model or outlook.asks_again or levers.policy or levers.steady_prefix
        compacts = levers.compact_at and (may_grow or self._longest > levers.compact_at)
        return structs.replace(
            levers,
            digest=levers.digest and levers.digest & self._sources,
            drop=levers.drop and levers.drop & self._sources,
            drop_repeats=levers.drop_repeats and self._has_repeats,
            compact_at=levers.compact_at if compacts else None,
            compact_before_pause=levers.compact_before_pause
            and (outlook.compacts_in_vain or self._has_long_pause),
        )

    @cached_property
    def _sources(self) -> frozenset[SourceKey]:
        return frozenset(map(source_key, self._script.layout.items))

    @cached_property
    def _longest(self) -> int:
        return max(self._script.layout.end)

    @cached_property
    def _has_repeats(self) -> bool:
        return any(True for _ in repeats(self._script.layout))

    @cached_property
    def _has_long_pause(self) -> bool:
        links, requests = self._script.links, self._script.session.requests
        return any(
            request.parent >= 0 and link.time - links[request.parent].time > LONG_PAUSE
            for link, request in zip(links, requests, strict=True)
        )
