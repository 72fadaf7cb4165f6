"""Compact a long conversation before a pause that the cache will not outlast."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from carrycost.advice.levers.compact_at import COMPACTION_ASSUMED, compact
from carrycost.advice.levers.lever import (
    LONG_PAUSE,
    Flag,
    Lever,
    LeverClass,
    pause_evidence,
)
from carrycost.advice.replay.effect import (
    Case,
)
from carrycost.agents.controls import Control
from carrycost.display.figures import counted
from carrycost.model.session import Role

if TYPE_CHECKING:
    from carrycost.advice.replay.context import ThreadContext
    from carrycost.advice.replay.loop import Replay, ReplayOutcome
    from carrycost.advice.replay.recording import Recording
    from carrycost.advice.survey import AgentFacts


# A summary costs less than the rewrite after a pause only for a long conversation.
_LEAST_TOKENS = 35_000


class CompactBeforePause(Lever):
    name = "compact_before_pause"
    lever_class = LeverClass.LOSSY
    risk = "A summary loses detail, and is wasted if you do not come back."
    flags = (Flag("compact_before_pause", "Compact before each pause of over an hour."),)
    reduces_misses = True

    def touches(self, recording: Recording, case: Case) -> bool:
        return case is Case.WORST or recording.once(_has_long_pause)

    def before_pause(self, replay: Replay, context: ThreadContext, pause: int | None) -> None:
        """In the worst case, the user also compacts a conversation that never goes on."""
        if replay.case is Case.WORST if pause is None else pause > LONG_PAUSE:
            is_long = context.prompt.tokens - context.fixed > _LEAST_TOKENS
            if is_long and replay.request.role is Role.MAIN:
                compact(replay, context, self.name)

    def changes(self, outcome: ReplayOutcome) -> Iterator[str]:
        compactions = counted(outcome.counts.get(self.name, 0), "compaction")
        yield f"Compact before a pause of over an hour: {compactions}."

    def assumptions(self, outcome: ReplayOutcome) -> Iterator[str]:
        yield COMPACTION_ASSUMED
        yield (
            f"You compact a conversation of over {_LEAST_TOKENS:,} tokens when you leave and will "
            "come back (at worst, also when you will not)."
        )

    @classmethod
    def candidates(cls, facts: AgentFacts, floor: int) -> Iterator[Self]:
        if facts.pauses[True]:
            yield cls()

    def title(self, facts: AgentFacts) -> str:
        return "Compact before a long pause"

    def evidence(self, facts: AgentFacts, outcome: ReplayOutcome) -> str:
        return pause_evidence(facts, long=True)

    def control(self, facts: AgentFacts) -> Control | None:
        if command := facts.controls.compact_command:
            return Control("Before you leave a long conversation for an hour, type:", command)
        return None


def _has_long_pause(recording: Recording) -> bool:
    links, requests = recording.links, recording.session.requests
    return any(
        request.parent >= 0 and link.time - links[request.parent].time > LONG_PAUSE
        for link, request in zip(links, requests, strict=True)
    )
