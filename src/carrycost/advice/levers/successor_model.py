"""Move to a later model of the same line, at a lower price."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from carrycost.advice.levers.lever import Flag, FlagKind
from carrycost.advice.levers.model import OtherModel
from carrycost.agents.controls import Control
from carrycost.display.figures import counted, some

if TYPE_CHECKING:
    from carrycost.advice.replay.loop import ReplayOutcome
    from carrycost.advice.survey import AgentFacts
    from carrycost.attribution.sources import Tally
    from carrycost.history.history import History

# As of December 2026: the first model of each line at its lowest price, and those before it.
_PREDECESSORS = {
    "claude-fable-5-2": r"claude-fable-5(?:[-.]1)?(?![-.]\d\b)",
    "claude-opus-5-5": r"claude-(?:3-opus|opus-4|opus-5(?![-.]\d\b))",
    "claude-sonnet-5-5": r"claude-(?:3[-.]\d-sonnet|sonnet-4|sonnet-5(?![-.]\d\b))",
    "claude-haiku-5-5": r"claude-(?:3[-.]5-haiku|haiku-4)",
    "gpt-6.2-sol": r"gpt-5(?:\.\d)?(?:-codex|-sol)?(?:-[\d-]{10})?$",
}
_is_makers_id = re.compile(r"(?:claude|gpt)-[\w.-]+(?:\[1m\])?").fullmatch


@cache
def successor_of(model: str) -> str:
    return next((new for new, old in _PREDECESSORS.items() if re.search(old, model.lower())), "")


class SuccessorModel(OtherModel):
    name = "successor_model"
    flags = (
        Flag(
            name,
            "Use this model in place of the earlier ones of its line.",
            FlagKind.TEXT,
            "NAME",
            tuple(_PREDECESSORS),
        ),
    )
    changes_answers = True

    @classmethod
    def requested(cls, values: Mapping[str, Any], history: History, tally: Tally) -> Self:
        return super().requested({"model": values[cls.name]}, history, tally)

    def model_for(self, logged: str) -> str:
        return self.model if successor_of(logged) == self.model else logged

    @classmethod
    def candidates(cls, facts: AgentFacts, floor: int) -> Iterator[Self]:
        return map(cls, sorted(set(map(successor_of, facts.models)) - {""}))

    def arguments(self) -> list[str]:
        return [self.flags[0].option, self.model]

    def title(self, facts: AgentFacts) -> str:
        return f"Move to {self.model}"

    def evidence(self, facts: AgentFacts, outcome: ReplayOutcome) -> str:
        old = [name for name, _ in facts.models.most_common() if successor_of(name) == self.model]
        return f"{counted(outcome.other_model, 'request')} went to the earlier {some(old)}."

    def control(self, facts: AgentFacts) -> Control | None:
        own = facts.controls.levers.get(self.name)
        control = own(self.model) if own else None
        if control and self._has_other_ids(facts, control):
            reason = "your provider has its own ids for models"
            names = "\n".join(".".join(one.keys) for one in control.settings)
            return Control(
                f"Set this to your provider's id for {self.model}:", names, why_by_hand=reason
            )
        return control

    def _has_other_ids(self, facts: AgentFacts, control: Control) -> bool:
        """Bedrock, Vertex and gateways do not know a model by its maker's id."""
        variables = facts.controls.host_variables
        chosen = [os.environ.get(name) for name in variables]
        chosen += [one.value(("env", name)) for one in facts.settings for name in variables]
        ids = [name for name in facts.models if successor_of(name) == self.model]
        ids += [one.value(new.keys) for one in facts.settings for new in control.settings]
        ids += [os.environ.get(new.keys[1], "") for new in control.settings if new.keys[0] == "env"]
        return any(str(one).lower() in ("1", "true") for one in chosen) or not all(
            _is_makers_id(str(one)) for one in ids if one
        )
