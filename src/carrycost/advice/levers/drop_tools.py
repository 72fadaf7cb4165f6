"""Stop offering tools and MCP servers that are never called."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, Self

from carrycost.advice.levers.drop import Drop, defines_tools, is_called, tool_labels
from carrycost.advice.levers.lever import (
    Flag,
    FlagKind,
    LeverClass,
    carried,
    listed,
)
from carrycost.advice.levers.unused import (
    Offer,
    Offers,
    by_effect,
    is_pseudonym,
    least_sessions,
    signs_of_use,
    uses_in,
)
from carrycost.advice.replay.effect import (
    Case,
    LogFacts,
    NewSize,
)
from carrycost.agents.controls import Control
from carrycost.agents.signature import mcp_server, reads_resource
from carrycost.display.figures import counted, some
from carrycost.errors import InputError
from carrycost.model.session import Kind, Session

if TYPE_CHECKING:
    from carrycost.advice.replay.loop import Replay, ReplayOutcome
    from carrycost.advice.replay.recording import Recording
    from carrycost.advice.survey import AgentFacts
    from carrycost.attribution.layout import Layout
    from carrycost.attribution.sources import SourceKey, Tally
    from carrycost.history.history import History


_UNUSED = "unused"
_NAMES_SHOWN = 12
_ANY_SERVER = "mcp__*__*"


class UsedTools(Offers):
    """The tools that were used. A server's prompt or resource counts as `mcp__SERVER__*`."""

    @staticmethod
    def offered(session: Session, layout: Layout) -> Iterable[Offer]:
        return ()  # the tally has them

    @staticmethod
    def uses(session: Session) -> Iterator[str]:
        """Where a server may have been used and its name was not kept, it may have been any."""
        signs = signs_of_use(session)
        tools = {tool for tool, _, _ in signs}
        yield from tools
        if any(mcp_server(tool) and tool.endswith("__*") for tool in tools):
            return
        is_prompted = "Skill" not in tools and ("", "command or skill prompt", "") in signs
        is_typed = is_prompted and any(item.signature == "slash command" for item in session.items)
        if is_typed or any(map(reads_resource, tools)):
            yield _ANY_SERVER


def _may_be_used(server: str, used: set[str]) -> bool:
    """Codex spells `my-db` as `my_db` in its tools' names, but not in a resource's."""
    return "*" in used or any(one.replace("-", "_") == server.replace("-", "_") for one in used)


def _words(wanted: bool | int | str | Sequence[str]) -> list[str]:
    """True stands for all unused tools, and a number for tokens of unlogged definitions."""
    if wanted is True:
        return [_UNUSED]
    if isinstance(wanted, int):
        if wanted < 0:
            raise InputError(f"drop_tools is {wanted}; a token count cannot be negative")
        return [str(wanted)]
    return [word.strip() for word in listed(wanted)]


@dataclass(frozen=True)
class DropTools(Drop):
    unlogged: int = 0  # tokens of a fixed prefix that the log does not spell out
    found_none_unused: bool = False

    name = "drop_tools"
    lever_class = LeverClass.UNUSED
    observer = UsedTools
    risk = "Work outside this history may need what you remove."
    flags = (
        Flag(
            "drop_tools",
            "Drop the definitions of these servers or tools; with no name, of all that were never "
            "called. Where the log holds none, give their tokens.",
            FlagKind.LIST,
            "[NAMES]",
            bare=_UNUSED,
            check=_words,
        ),
    )

    @classmethod
    def requested(cls, values: Mapping[str, Any], history: History, tally: Tally) -> Self:
        words = values["drop_tools"]
        used = {name for _, _, name in uses_in(history.unfiltered(), [UsedTools])}
        keys = _pick_tools([word for word in words if not word.isdecimal()], tally, used)
        unlogged = sum(int(word) for word in words if word.isdecimal())
        return cls(keys, unlogged, _UNUSED in words and not keys)

    def touches(self, recording: Recording, case: Case) -> bool:
        return bool(self.unlogged) or super().touches(recording, case)

    def key_in(self, logs: LogFacts, case: Case) -> str | None:
        return None if self.unlogged else super().key_in(logs, case)

    def resize(self, replay: Replay) -> None:
        super().resize(replay)
        layout = replay.recording.layout
        for index, item in enumerate(layout.items) if self.unlogged else ():
            if item.kind is Kind.PREFIX and (size := layout.size[index]) > self.unlogged:
                replay.shortened[index] = NewSize(size - self.unlogged, size)

    def changes(self, outcome: ReplayOutcome) -> Iterator[str]:
        if self.keys:
            yield f"Drop the tools {tool_labels(self.keys)}."
        if self.unlogged:
            yield f"Drop {self.unlogged:,} tokens of unlogged definitions."

    def assumptions(self, outcome: ReplayOutcome) -> Iterator[str]:
        if self.keys or self.unlogged:
            yield from super().assumptions(outcome)

    def warnings(self, outcome: ReplayOutcome, tally: Tally) -> Iterator[str]:
        if self.found_none_unused:
            yield (
                "no logged tool went unused; where a log holds no definitions, measure them with "
                "`carrycost tools audit` and pass that number of tokens to --drop-tools"
            )
        yield from super().warnings(outcome, tally)
        if self.unlogged and not outcome.resized:
            yield (
                "no item got smaller: a number of tokens comes only off a larger prefix that the "
                "log does not spell out"
            )

    @classmethod
    def candidates(cls, facts: AgentFacts, floor: int) -> Iterator[Self]:
        """A client's user can remove a whole server, and an app's author any tool."""

        def unit(tool: str) -> str:
            return tool if facts.controls.has_budget else mcp_server(tool)

        used = {"", *map(unit, facts.observed(UsedTools).used | facts.relied_on)}
        keys = defaultdict[str, set["SourceKey"]](set)
        for key in _always_sent(facts.tally):
            keys[unit(key.tool)].add(key)
        least, has_hidden_calls = least_sessions(), any(map(is_pseudonym, used))
        unused = (
            name
            for name in sorted(keys.keys() - used)
            if len(facts.amount(keys[name]).sessions) >= least
            if not _may_be_used(name, used)
            if is_pseudonym(name) or not has_hidden_calls
        )
        for names in by_effect(
            unused, facts, lambda name: cls(frozenset(keys[name])).control(facts)
        ):
            yield cls(frozenset(key for name in names for key in keys[name]))

    @property
    def source(self) -> None:
        return None

    @property
    def servers(self) -> list[str]:
        """The servers whose tools it drops, and the dropped tools that have no server."""
        return sorted({mcp_server(key.tool) or key.tool for key in self.keys})

    def arguments(self) -> list[str]:
        return [f"--drop-tools={','.join(self.servers)}"]

    def title(self, facts: AgentFacts) -> str:
        noun = "tool" if facts.controls.has_budget else "MCP server"
        return f"Remove the unused {noun}{'s' * (len(self.servers) > 1)} {some(self.servers)}"

    def evidence(self, facts: AgentFacts, outcome: ReplayOutcome) -> str:
        requests = counted(facts.models.total(), "request")
        return (
            f"No call in {requests}, while offering the tools {carried(facts.amount(self.keys))}."
        )

    def control(self, facts: AgentFacts) -> Control | None:
        if any(map(is_pseudonym, self.servers)):
            action = "The export hides their names. On the machines that have them, run:"
            return Control(action, "carrycost advise")
        if own := facts.controls.levers.get(self.name):
            return own(self.servers)
        return Control("Leave these out of the tools that you send:", "\n".join(self.servers))


def _definitions(tally: Tally) -> set[SourceKey]:
    from carrycost.attribution.sources import SourceKey

    return {key for fields in tally.amounts if defines_tools(key := SourceKey(*fields[:4]))}


def _always_sent(tally: Tally) -> set[SourceKey]:
    from carrycost.tools.use import ON_DEMAND

    return {key for key in _definitions(tally) if key.signature != ON_DEMAND}


def _pick_tools(words: Iterable[str], tally: Tally, called: set[str]) -> frozenset[SourceKey]:
    """A word is a server, a tool, a pattern of either, or `unused` for all that nobody called."""
    servers = {mcp_server(tool) for tool in called if tool.endswith("__*")}
    logged, picked = _definitions(tally), set["SourceKey"]()
    for word in words:
        if word.lower() == _UNUSED:
            picked |= {
                key
                for key in _always_sent(tally)
                if not is_called(key, called)
                if not (mcp_server(key.tool) and _may_be_used(mcp_server(key.tool), servers))
            }
        elif named := {key for key in logged if _is_named(key.tool, word)}:
            picked |= named
        else:
            raise InputError(_not_found(word, logged))
    return frozenset(picked)


def _is_named(tool: str, word: str) -> bool:
    from carrycost.attribution.labels import tool_label
    from carrycost.tools.use import own_name

    server = mcp_server(tool)
    names = tool, tool_label(tool), own_name(tool), server, server and f"mcp__{server}"
    return any(fnmatchcase(name.lower(), word.lower()) for name in names if name)


def _not_found(word: str, logged: set[SourceKey]) -> str:
    if not logged:
        return (
            f"these logs hold no tool definitions, so the size of {word!r} is unknown; measure it "
            "with `carrycost tools audit` and pass that number of tokens to --drop-tools"
        )
    names = sorted({(not mcp_server(k.tool), mcp_server(k.tool) or k.tool) for k in logged})
    shown = ", ".join(name for _, name in names[:_NAMES_SHOWN]) + ", …" * (
        len(names) > _NAMES_SHOWN
    )
    return f"no tool or server {word!r} is defined in these logs; they have {shown}"
