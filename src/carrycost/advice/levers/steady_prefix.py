"""Keep the system prompt and the tools as a thread began."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from carrycost.advice.levers.lever import (
    Flag,
    Lever,
    LeverClass,
    as_money,
)
from carrycost.advice.replay.effect import (
    Case,
)
from carrycost.agents.controls import Control
from carrycost.display.figures import counted

if TYPE_CHECKING:
    from carrycost.advice.replay.loop import ReplayOutcome
    from carrycost.advice.replay.recording import Recording
    from carrycost.advice.survey import AgentFacts


_CAUSE = "prefix_changed"


class SteadyPrefix(Lever):
    name = "steady_prefix"
    lever_class = LeverClass.LOSSLESS
    risk = "None to the answers, but a client may change its own prefix unasked."
    flags = (Flag("steady_prefix", "Never change the system prompt or tools in a thread."),)
    reduces_misses = is_certain = True
    prevents = (_CAUSE,)

    def touches(self, recording: Recording, case: Case) -> bool:
        return recording.once(_changes_prefix)

    def affects_others(self, case: Case) -> bool:
        return True

    def changes(self, outcome: ReplayOutcome) -> Iterator[str]:
        yield "Keep the system prompt and the tools as a thread began."

    @classmethod
    def candidates(cls, facts: AgentFacts, floor: int) -> Iterator[Self]:
        if facts.misses[_CAUSE]:
            yield cls()

    def title(self, facts: AgentFacts) -> str:
        return "Keep the tools and the system prompt fixed within a session"

    def evidence(self, facts: AgentFacts, outcome: ReplayOutcome) -> str:
        return (
            f"After {counted(facts.misses[_CAUSE], 'change')} in mid-session, "
            f"rewriting the cache cost {as_money(facts.miss_cost[_CAUSE])}."
        )

    def control(self, facts: AgentFacts) -> Control:
        habit = (
            "Connect servers and edit rule files between sessions."
            if facts.is_client
            else "Move what varies to the end of the prompt."
        )
        return Control(
            f"{habit} To find the changes, run:", "carrycost usage --misses --format csv"
        )


def _changes_prefix(recording: Recording) -> bool:
    causes = {miss.cause for miss in recording.unexplained_misses.values()}
    return _CAUSE in causes or len({request.prefix for request in recording.session.requests}) > 1
