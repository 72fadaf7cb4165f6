"""Let the model think less."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from carrycost.advice.levers.lever import Flag, Lever, LeverClass, carried
from carrycost.advice.replay.effect import Assumption, Case, NewSize
from carrycost.display.figures import tokens
from carrycost.model.session import Kind

if TYPE_CHECKING:
    from carrycost.advice.replay.context import ThreadContext
    from carrycost.advice.replay.loop import Replay, ReplayOutcome
    from carrycost.advice.replay.recording import Recording
    from carrycost.advice.survey import AgentFacts
    from carrycost.agents.controls import Control
    from carrycost.attribution.sources import Tally

_LEVEL = "low"  # few logs say which level was in force, and no other is surely lower
# Percent of the thinking. In Anthropic's trial of Opus 5.5, a whole task cost half as much at low
# effort as at medium.
_THINKING_SAVED = Assumption(50, 75, 25)


class Effort(Lever):
    name = "effort"
    lever_class = LeverClass.LOSSY
    risk = "With less thought, hard tasks fail more often."
    flags = (Flag("low_effort", "Think less, as at low effort."),)
    changes_answers = True

    def touches(self, recording: Recording, case: Case) -> bool:
        return any(key.kind is Kind.THINKING for key in recording.sources)

    def resize(self, replay: Replay) -> None:
        for index, item in enumerate(replay.recording.layout.items):
            if item.kind is Kind.THINKING:
                replay.shortened[index] = NewSize(100 - _THINKING_SAVED[replay.case], 100)

    def before_request(self, replay: Replay, context: ThreadContext) -> None:
        layout, request, size = replay.recording.layout, replay.request, context.prompt.tokens
        produced = layout.produced[replay.index]
        thought = sum(count for item, count in produced if layout.items[item].kind is Kind.THINKING)
        if replay.pays and (saved := thought * _THINKING_SAVED[replay.case] // 100):
            with_it, without = (replay.route.cost(request, size, 0, 0, n, 0) for n in (saved, 0))
            replay.outcome.modelled -= with_it - without

    def changes(self, outcome: ReplayOutcome) -> Iterator[str]:
        yield f"Think at {_LEVEL} effort."

    def assumptions(self, outcome: ReplayOutcome) -> Iterator[str]:
        yield f"Thinking shrinks by {_THINKING_SAVED} percent, and the steps stay the same."

    def warnings(self, outcome: ReplayOutcome, tally: Tally) -> Iterator[str]:
        if not any(key[0] is Kind.THINKING for key in tally.amounts):
            yield "these logs hold no thinking"

    @classmethod
    def candidates(cls, facts: AgentFacts, floor: int) -> Iterator[Self]:
        if facts.costliest(Kind.THINKING):
            yield cls()

    def title(self, facts: AgentFacts) -> str:
        return f"Think at {_LEVEL} effort"

    def evidence(self, facts: AgentFacts, outcome: ReplayOutcome) -> str:
        amount = facts.amount(key for key, _ in facts.costliest(Kind.THINKING))
        return (
            f"Writing and carrying {tokens(amount.tokens)} tokens of thinking {carried(amount)}. "
            f"The figure assumes {_THINKING_SAVED.expected}% less."
        )

    def control(self, facts: AgentFacts) -> Control | None:
        own = facts.controls.levers.get(self.name)
        return own(_LEVEL, sorted(facts.models)) if own else None
