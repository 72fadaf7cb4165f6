"""Send the requests to another model. `advise` tries only a successor of the same line."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from carrycost.advice.levers.lever import (
    Flag,
    FlagKind,
    Lever,
    LeverClass,
)
from carrycost.advice.replay.effect import (
    TOKEN_SKEW,
    Case,
)
from carrycost.display.figures import counted
from carrycost.errors import InputError
from carrycost.model.usage import Usage

if TYPE_CHECKING:
    from carrycost.advice.replay.loop import ReplayOutcome
    from carrycost.advice.replay.recording import Recording
    from carrycost.attribution.sources import Tally
    from carrycost.history.history import History


@dataclass(frozen=True)
class OtherModel(Lever):
    model: str
    replaced: str = ""  # part of the name of the logged models that it stands in for

    name = "model"
    lever_class = LeverClass.LOSSY
    risk = "Another model gives other answers."
    follows_others = True  # it may move what another lever has moved
    flags = (
        Flag(
            "model",
            "Use this model; with OLD, only for the models that have OLD in their name.",
            FlagKind.TEXT,
            "[OLD=]NAME",
        ),
    )

    @classmethod
    def requested(cls, values: Mapping[str, Any], history: History, tally: Tally) -> Self:
        from carrycost.history.store.results import look_up

        replaced, _, model = (part.strip() for part in values["model"].rpartition("="))
        look_up(history.prices, [model], keep=bool(history.store))
        if not history.prices.rates(model, 0, Usage(1, output=1)):
            raise InputError(
                f"no price for the model {model!r}; check its name, or give its rates under "
                f'[models."{model}"] in a file passed with --prices'
            )
        return cls(model, replaced.lower())

    def touches(self, recording: Recording, case: Case) -> bool:
        return any(self.model_for(logged) != logged for logged in recording.models)

    def affects_others(self, case: Case) -> bool:
        return True

    def model_for(self, logged: str) -> str:
        return self.model if self.replaced in logged.lower() else logged

    def changes(self, outcome: ReplayOutcome) -> Iterator[str]:
        yield f"Send {counted(outcome.other_model, 'request')} to {self.model}."

    def assumptions(self, outcome: ReplayOutcome) -> Iterator[str]:
        yield (
            "The other model gives the same answers, at its rates on each request's date. Where "
            f"its tokenizer differs, counts scale by the usual ratio (±{TOKEN_SKEW.worst}%)."
        )
        if outcome.other_cache:
            yield (
                "An automatic cache (Gemini, GPT up to 5.5) often misses for no reason. Leaving "
                "one ends those misses (at worst, they go on), and moving to one adds none."
            )

    def warnings(self, outcome: ReplayOutcome, tally: Tally) -> Iterator[str]:
        if not outcome.other_model:
            yield "no priced request's model changed"
        if outcome.over_window:
            yield (
                f"{outcome.over_window:,} of the requests would not fit in the window of "
                f"{self.model}; add --compact-at"
            )
