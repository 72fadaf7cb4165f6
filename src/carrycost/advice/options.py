"""The changes that a history suggests, and the best set of them."""

from collections.abc import Callable
from functools import cached_property, partial

from carrycost.advice.levers import LEVERS
from carrycost.advice.levers.lever import Candidate, Lever
from carrycost.advice.replay.scenarios import Replays
from carrycost.advice.search import Chosen, choose
from carrycost.advice.survey import HistoryFacts, add_uses
from carrycost.agents.controls import Control
from carrycost.attribution.ranking import MIN_SHARE
from carrycost.history.history import History

# A control is worked out only when asked for, since a digest's control reads logs again.
Keep = Callable[[Lever, Callable[[], Control]], bool]


def is_safe_setting(lever: Lever, control: Callable[[], Control]) -> bool:
    """Say whether `apply` makes this change without being asked for it by name."""
    return lever.is_safe and bool(control().settings)


class ChangeOptions:
    """With `any_saving`, a change need not reach the usual share of the bill.

    Filters bound a saving, but a use in any session counts, and so does one `elsewhere`.
    Search inside `with options.replays`, so that the replays are stored.
    """

    def __init__(
        self,
        history: History,
        whole: HistoryFacts,
        *,
        any_saving: bool = False,
        elsewhere: History | None = None,
    ) -> None:
        self.meter = history.meter()
        for other in (history.unfiltered(), elsewhere):
            if other and other is not history:
                add_uses(whole, other)
        self.agents, self.replays = whole.agents, Replays(history, whole.prefixes.uses())
        for facts in self.agents.values():
            self.meter.merge(facts.tally.meter)
        self.floor = 1 if any_saving else max(1, int(self.meter.cost * MIN_SHARE))
        self._controls: dict[Candidate, Control] = {}
        billed = [facts for facts in self.agents.values() if facts.tally.meter.cost]
        found = [c for lever in LEVERS for c in lever.candidates_in(history, billed, self.floor)]
        self._in_effect = [
            one
            for one in found
            if self.is_setting(one) and self.agents[one.agent].is_in_effect(self.control(one))
        ]
        self._new = [one for one in found if one not in self._in_effect]

    def control(self, candidate: Candidate) -> Control:
        if candidate not in self._controls:
            control = candidate.lever.control(self.agents[candidate.agent])
            assert control
            self._controls[candidate] = control
        return self._controls[candidate]

    def is_setting(self, candidate: Candidate) -> bool:
        has_own = candidate.lever.name in self.agents[candidate.agent].controls.levers
        return has_own and bool(self.control(candidate).settings)

    def allowed(self, keep: Keep | None = None) -> list[Candidate]:
        return [one for one in self._new if not keep or keep(one.lever, partial(self.control, one))]

    @cached_property
    def best(self) -> Chosen:
        return choose(self._new, self._in_effect, self.replays, self.floor, self.floor)

    def best_of(self, candidates: list[Candidate]) -> Chosen:
        """If the whole advice has a safe change, a part keeps it, however small that part is."""
        is_kept = self.floor == 1 or any(one.is_safe for one in self.best.choices)
        joint_floor = 0 if is_kept else self.floor
        return choose(candidates, self._in_effect, self.replays, self.floor, joint_floor)

    def safe_saving(self, candidates: list[Candidate]) -> int:
        safe = [one for one in candidates if one.lever.is_safe and self.is_setting(one)]
        return self.best_of(safe).saving
