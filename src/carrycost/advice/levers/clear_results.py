"""Clear old tool results once a prompt passes a size, in place of the client's summary."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from carrycost.advice.levers.compact_at import COMPACTION_ASSUMED, CompactAt, LongPrompts, compact
from carrycost.advice.levers.lever import Flag, FlagKind, Lever, LeverClass
from carrycost.advice.replay.effect import Assumption, Case
from carrycost.agents.controls import Control, controls_of
from carrycost.display.figures import counted
from carrycost.errors import InputError
from carrycost.model.session import Role

if TYPE_CHECKING:
    from carrycost.advice.replay.context import ThreadContext
    from carrycost.advice.replay.loop import Replay, ReplayOutcome
    from carrycost.advice.replay.recording import Recording
    from carrycost.advice.survey import AgentFacts
    from carrycost.attribution.sources import Tally


_REREAD = Assumption(0, 0, 5_000)  # tokens read again after each clearing, beside changed files
_CLEARINGS, _SUMMARIES, _FILES = "clear_results", "summaries instead", "files read again"


class ClearingPoints(LongPrompts):
    points = (*LongPrompts.points, 67_000)  # the earliest that Claude Code can be made to compact


def _checked(size: object) -> object:
    if type(size) is not int or size <= 0:
        raise InputError(f"clear_results is {size!r}; use a whole number of tokens above zero")
    return size


@dataclass(frozen=True)
class ClearResults(Lever):
    clear_results: int

    name = "clear_results"
    lever_class = LeverClass.LOSSY
    risk = "Old tool results become stubs, so the agent may have to read some again."
    flags = (
        Flag(
            "clear_results",
            "Clear old tool results once a prompt passes N tokens.",
            FlagKind.TOKENS,
            check=_checked,
        ),
    )
    observer = ClearingPoints
    setting = CompactAt.name
    follows_others = True

    def touches(self, recording: Recording, case: Case) -> bool:
        has_plugin = self.name in controls_of(recording.session.agent).levers
        return has_plugin and max(recording.layout.end) > self.clear_results

    def new_context(self, replay: Replay) -> ThreadContext | None:
        from carrycost.advice.replay.cleared import ClearedContext

        recording = replay.recording
        if self.name not in controls_of(recording.session.agent).levers:
            return None
        link = recording.links[replay.index]
        return ClearedContext(recording, replay.ends, link, replay.request.model)

    def trim(self, replay: Replay, context: ThreadContext) -> None:
        too_long = context.prompt.tokens * replay.route.ratio > self.clear_results
        if not (too_long or context.rereads):
            return
        from carrycost.advice.replay.cleared import ClearedContext

        request = replay.request
        if not isinstance(context, ClearedContext) or request.parent < 0:
            return
        if context.rereads and replay.pays:
            replay.outcome.count(_FILES, context.rereads)
            replay.outcome.modelled += replay.one_more_request(context)
        if not too_long or request.role in (Role.COMPACTION, Role.SIDE):
            return
        model = replay.route.model if request.role is Role.MAIN else ""  # as the plugin is told
        if not (freed := context.clear(model, replay.index)):
            compact(replay, context, _SUMMARIES)
            return
        replay.outcome.count(_CLEARINGS, replay.pays)
        if again := min(_REREAD[replay.case], freed):
            context.read_again(again, replay.index)
            replay.outcome.modelled += replay.pays * replay.one_more_request(context)

    def changes(self, outcome: ReplayOutcome) -> Iterator[str]:
        yield f"Clear old tool results past {self.clear_results:,} tokens: {_done(outcome)}."

    def assumptions(self, outcome: ReplayOutcome) -> Iterator[str]:
        yield (
            "An agent that changes a file whose text was cleared first reads it again, in one more "
            f"request ({counted(outcome.counts.get(_FILES, 0), 'time')} here). After each clearing "
            f"it also reads {_REREAD} other tokens again."
        )
        if outcome.counts.get(_SUMMARIES):
            yield COMPACTION_ASSUMED

    def warnings(self, outcome: ReplayOutcome, tally: Tally) -> Iterator[str]:
        if not (outcome.counts.get(_CLEARINGS) or outcome.counts.get(_SUMMARIES)):
            yield (
                f"Nothing was cleared: no prompt passed {self.clear_results:,} tokens in an agent "
                "that can take the plugin."
            )

    @classmethod
    def candidates(cls, facts: AgentFacts, floor: int) -> Iterator[Self]:
        return map(cls, sorted(+facts.observed(ClearingPoints).over, reverse=True))

    def arguments(self) -> list[str]:
        return ["--clear-results", str(self.clear_results)]

    def had_work(self, outcome: ReplayOutcome) -> bool:
        return bool(outcome.counts.get(_CLEARINGS))

    def title(self, facts: AgentFacts) -> str:
        return f"Clear old tool results at {self.clear_results:,} tokens"

    def evidence(self, facts: AgentFacts, outcome: ReplayOutcome) -> str:
        longer = facts.observed(ClearingPoints).described(self.clear_results, facts)
        return f"{longer} It would have taken {_done(outcome)}."

    def control(self, facts: AgentFacts) -> Control | None:
        own = facts.controls.levers.get(self.name)
        return own(self.clear_results) if own else None


def _done(outcome: ReplayOutcome) -> str:
    clearings = counted(outcome.counts.get(_CLEARINGS, 0), "clearing")
    if summaries := outcome.counts.get(_SUMMARIES):
        return (
            f"{clearings}, and {counted(summaries, 'more compaction')} where that freed too little"
        )
    return clearings
