"""Leave a source out. `advise` suggests this only for what a hook prints."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from carrycost.advice.levers.lever import (
    Flag,
    FlagKind,
    LeverClass,
    SourceLever,
    carried,
    listed,
    sources_named,
    typical_size,
)
from carrycost.advice.replay.effect import (
    SETUP_KINDS,
    Case,
    LogFacts,
    NewSize,
)
from carrycost.agents.controls import Control
from carrycost.agents.signature import mcp_server
from carrycost.display.figures import counted, some
from carrycost.model.session import Kind

if TYPE_CHECKING:
    from carrycost.advice.replay.loop import Replay, ReplayOutcome
    from carrycost.advice.survey import AgentFacts
    from carrycost.attribution.sources import SourceKey, Tally
    from carrycost.history.history import History


NOTICE_TOKENS = 30  # a call still needs a result, if only "unchanged since you last read it"
_MOST_HOOKS = 6  # that are tried
_ANSWERS = (Kind.ANSWER, Kind.THINKING, Kind.TOOL_CALL)


class Drop(SourceLever):
    name = "drop_hook"
    lever_class = LeverClass.LOSSY
    risk = "The agent loses what the hook told it. The figure is for removing all of it."
    flags = (
        Flag("drop", "Leave a source out, such as a hook's output.", FlagKind.NAMES, "SOURCE"),
    )
    is_certain = True

    @classmethod
    def requested(cls, values: Mapping[str, Any], history: History, tally: Tally) -> Self:
        return cls(sources_named(listed(values["drop"]), tally))

    def key_in(self, logs: LogFacts, case: Case) -> str | None:
        if any(key.kind not in SETUP_KINDS for key in self.keys):
            return None
        held = sorted(map(repr, filter(logs.may_hold, self.keys)))
        return f"{self.name} {held}" if held else ""

    def resize(self, replay: Replay) -> None:
        layout = replay.recording.layout
        for index in self.items_in(replay.recording):
            size, is_result = layout.size[index], layout.items[index].kind is Kind.TOOL_RESULT
            replay.dropped[index] = NewSize(min(NOTICE_TOKENS, size) * is_result, size)

    def changes(self, outcome: ReplayOutcome) -> Iterator[str]:
        yield f"Leave out {self.labels()}."

    def assumptions(self, outcome: ReplayOutcome) -> Iterator[str]:
        yield "The agent does the same work without what is dropped."
        if any(key.kind in _ANSWERS for key in self.keys):
            yield "What the model wrote is no longer carried, but is still paid as output."

    def warnings(self, outcome: ReplayOutcome, tally: Tally) -> Iterator[str]:
        called = called_tools(tally)
        if needed := [key for key in self.keys if defines_tools(key) and is_called(key, called)]:
            yield f"the agent called {tool_labels(needed)}, which this drops"

    @classmethod
    def candidates(cls, facts: AgentFacts, floor: int) -> Iterator[Self]:
        hooks = [key for key, _ in facts.costliest(Kind.REMINDER) if key.tool == "hook"]
        return (cls(frozenset([key])) for key in hooks[:_MOST_HOOKS])

    def title(self, facts: AgentFacts) -> str:
        return f"Quieten the noisy hook {some(sorted(key.signature for key in self.keys))}"

    def evidence(self, facts: AgentFacts, outcome: ReplayOutcome) -> str:
        amount = facts.amount(self.keys)
        times = counted(amount.count, "time")
        return f"It added about {typical_size(amount)} {times}, which {carried(amount)}."

    def control(self, facts: AgentFacts) -> Control | None:
        if command := facts.controls.hooks_command:
            return Control("Make it print less, or remove it. To see its command, type:", command)
        return None


def defines_tools(key: SourceKey) -> bool:
    """A server whose tools are loaded on demand still has their names in the context."""
    return key.kind is Kind.TOOL_DEFINITION or (
        key.kind is Kind.LISTING and bool(mcp_server(key.tool))
    )


def is_called(key: SourceKey, called: Collection[str]) -> bool:
    if key.kind is Kind.LISTING:
        return mcp_server(key.tool) in map(mcp_server, called)
    return key.tool in called


def called_tools(tally: Tally) -> set[str]:
    return {tool for kind, _, tool, _, _ in tally.amounts if kind is Kind.TOOL_CALL}


def tool_labels(keys: Iterable[SourceKey]) -> str:
    from carrycost.attribution.labels import tool_label

    return some(sorted({tool_label(key.tool) for key in keys}))
