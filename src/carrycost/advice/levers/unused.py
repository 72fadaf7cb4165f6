"""What the levers share that take out of every prompt what the history never needed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from carrycost.advice.levers.lever import Flag, FlagKind, Lever, LeverClass, Observer, listed
from carrycost.advice.replay.effect import Case, LogFacts, NewSize
from carrycost.agents.controls import Control, controls_of
from carrycost.display.figures import counted, some, tokens
from carrycost.errors import InputError
from carrycost.model.session import Kind, Session

if TYPE_CHECKING:
    from carrycost.advice.replay.loop import Replay, ReplayOutcome
    from carrycost.advice.replay.recording import Recording
    from carrycost.advice.survey import AgentFacts
    from carrycost.attribution.layout import Layout
    from carrycost.attribution.sources import Tally
    from carrycost.attribution.trace import Trace
    from carrycost.history.bill import Bill
    from carrycost.history.history import History

ALL_UNUSED = "unused"
_SIGNS_OF_USE = (Kind.TOOL_CALL, Kind.REMINDER, Kind.RULES)
is_pseudonym = re.compile(r"[a-z]+-[0-9a-f]{12}").fullmatch  # a name in a redacted export


class Offer(NamedTuple):
    """So many tokens of an item are there to offer the model a tool, a skill or the like."""

    name: str
    item: int
    tokens: int


class Offers(Observer):
    """Which sessions offered each name, and which names were used. Each lever has a subclass."""

    def __init__(self) -> None:
        self.sessions: defaultdict[str, set[str]] = defaultdict(set)
        self.tokens: dict[str, int] = {}  # the most that it took of a prompt
        self.used: set[str] = set()

    @staticmethod
    def offered(session: Session, layout: Layout) -> Iterable[Offer]:
        raise NotImplementedError

    @staticmethod
    def uses(session: Session) -> Iterable[str]:
        raise NotImplementedError

    @classmethod
    def in_recording(cls, recording: Recording) -> list[Offer]:
        return list(cls.offered(recording.session, recording.layout))

    def is_used(self, name: str) -> bool:
        return name in self.used

    def add(self, trace: Trace) -> None:
        session, layout = trace.bill.session, trace.layout
        sizes: defaultdict[tuple[str, int], int] = defaultdict(int)  # by name and request
        for offer in self.offered(session, layout):
            self.sessions[offer.name].add(session.id)
            sizes[offer.name, layout.entry[offer.item]] += offer.tokens
        self._note_sizes((name, size) for (name, _), size in sizes.items())
        self.used.update(self.uses(session))

    def merge(self, other: Self) -> None:
        for name, sessions in other.sessions.items():
            self.sessions[name] |= sessions
        self._note_sizes(other.tokens.items())
        self.used |= other.used

    def unused(self, least_sessions: int) -> list[str]:
        often = (name for name, where in self.sessions.items() if len(where) >= least_sessions)
        return sorted(name for name in often if not self.is_used(name))

    def _note_sizes(self, sizes: Iterable[tuple[str, int]]) -> None:
        for name, size in sizes:
            self.tokens[name] = max(size, self.tokens.get(name, 0))


def signs_of_use(session: Session) -> set[tuple[str, str, str]]:
    """Return the tool, signature and file of each call, and of whatever else shows a use."""
    from carrycost.agents.registry import agent_of

    signs = {(i.tool, i.signature, i.file) for i in session.items if i.kind in _SIGNS_OF_USE}
    started = {request.subagent for request in session.requests} - {""}  # also by a forked skill
    starters = agent_of(session.agent).tools.agent.split()[:1]
    return signs | {(tool, name, "") for tool in starters for name in started}


def offers_in(history: History, kind: type[Offers]) -> Mapping[str, Offers]:
    """Return what each agent offered in the selected sessions, and what it used in any."""
    whole = defaultdict[str, Offers](kind)
    for part in history.map(partial(_offers, kind=kind), cache=True):
        for agent, offers in part.items():
            whole[agent].merge(offers)
    for agent, _, name in uses_in(history.unfiltered(), [kind]):
        whole[agent].used.add(name)
    return whole


def _offers(bills: Iterable[Bill], kind: type[Offers]) -> Mapping[str, Offers]:
    from carrycost.attribution.trace import trace_of

    found = defaultdict[str, Offers](kind)
    for bill in bills:
        found[bill.session.agent].add(trace_of(bill))
    return found


def uses_in(history: History, kinds: Sequence[type[Offers]]) -> set[Use]:
    return {use for part in history.map(partial(_uses, kinds=kinds), cache=True) for use in part}


def _uses(bills: Iterable[Bill], kinds: Sequence[type[Offers]]) -> set[Use]:
    return {
        (bill.session.agent, kind, name)
        for bill in bills
        for kind in kinds
        for name in kind.uses(bill.session)
    }


Use = tuple[str, type[Offers], str]  # an agent, the kind of thing that it used, and its name


def names_flag(name: str, help: str) -> Flag:
    def words(wanted: bool | str | Sequence[str]) -> list[str]:
        if isinstance(wanted, int):
            if wanted is not True:
                raise InputError(f"{name} is {wanted!r}; use names, or True for all unused")
            return [ALL_UNUSED]
        return [word.strip() for word in listed(wanted)]

    help += "; with no name, all that were never used."
    return Flag(name, help, FlagKind.LIST, "[NAMES]", bare=ALL_UNUSED, check=words)


@dataclass(frozen=True)
class UnusedLever(Lever):
    names: tuple[str, ...]

    observer: ClassVar[type[Offers]]
    noun: ClassVar[str]
    verb: ClassVar[str] = "Switch off"
    is_listed: ClassVar[bool] = False  # what it takes out are entries of a listing

    lever_class = LeverClass.UNUSED
    risk = "Work outside this history may need one of them."
    is_certain = True

    @classmethod
    def requested(cls, values: Mapping[str, Any], history: History, tally: Tally) -> Self:
        words, offered, picked = values[cls.name], set[str](), set[str]()
        for agent, offers in offers_in(history, cls.observer).items():
            offered.update(offers.sessions)
            if ALL_UNUSED in words and (control := controls_of(agent).levers.get(cls.name)):
                picked.update(name for name in offers.unused(1) if control([name]))
        if unknown := sorted(set(words) - offered - {ALL_UNUSED}):
            known = f"; they have {some(sorted(offered))}" if offered else ""
            raise InputError(f"no {cls.noun} {unknown[0]!r} is on offer in these logs{known}")
        return cls(tuple(sorted(picked | offered.intersection(words))))

    def touches(self, recording: Recording, case: Case) -> bool:
        return bool(self._offers_in(recording))

    def key_in(self, logs: LogFacts, case: Case) -> str | None:
        if not self.is_listed:
            return None
        held = list(filter(logs.may_hold, self.names))
        return f"{self.name} {held}" if held else ""

    def resize(self, replay: Replay) -> None:
        """Several offers, also of other levers, can come off one item."""
        for _, item, size in self._offers_in(replay.recording):
            whole = replay.recording.layout.size[item]
            left = replay.dropped[item].left if item in replay.dropped else whole
            replay.dropped[item] = NewSize(max(0, left - size), whole)

    def changes(self, outcome: ReplayOutcome) -> Iterator[str]:
        if self.names:
            yield f"{self.verb} {counted(len(self.names), self.noun)}: {some(self.names)}."

    def assumptions(self, outcome: ReplayOutcome) -> Iterator[str]:
        if self.names:
            yield "The agent does the same work without what is dropped."

    def warnings(self, outcome: ReplayOutcome, tally: Tally) -> Iterator[str]:
        if not self.names:
            yield f"these logs offer no unused {self.noun} that a setting can take out"

    @classmethod
    def candidates(cls, facts: AgentFacts, floor: int) -> Iterator[Self]:
        unused = [
            name
            for name in facts.observed(cls.observer).unused(least_sessions())
            if name not in facts.relied_on and not facts.is_switched_on(cls((name,)).control(facts))
        ]
        for names in by_effect(unused, facts, lambda name: cls((name,)).control(facts)):
            yield cls(tuple(names))

    def arguments(self) -> list[str]:
        return [f"{self.flags[0].option}={','.join(self.names)}"]

    def title(self, facts: AgentFacts) -> str:
        return f"{self.verb} {counted(len(self.names), f'unused {self.noun}')}"

    def evidence(self, facts: AgentFacts, outcome: ReplayOutcome) -> str:
        offers = facts.observed(self.observer)
        largest = sorted(self.names, key=lambda name: -offers.tokens[name])
        sessions = counted(min(len(offers.sessions[name]) for name in self.names), "session")
        size = tokens(sum(offers.tokens[name] for name in self.names))
        return f"Offered in {sessions} or more and never used: {some(largest)}; {size} tokens."

    def control(self, facts: AgentFacts) -> Control | None:
        own = facts.controls.levers.get(self.name)
        return own(list(self.names)) if own else None

    def _offers_in(self, recording: Recording) -> list[Offer]:
        names = set(self.names)
        return [
            offer for offer in recording.once(self.observer.in_recording) if offer.name in names
        ]


def least_sessions() -> int:
    from carrycost.settings.sections import advice_settings

    return advice_settings().unused_after_sessions


def by_effect(
    names: Iterable[str], facts: AgentFacts, control_of: Callable[[str], Control | None]
) -> Collection[list[str]]:
    """Part the names that the settings already take out from those that they still could."""
    groups: defaultdict[bool, list[str]] = defaultdict(list)
    for name in names:
        if control := control_of(name):
            groups[facts.is_in_effect(control)].append(name)
    return groups.values()


def listed_entries(layout: Layout, listing: str) -> Iterator[Offer]:
    for index, (item, size) in enumerate(zip(layout.items, layout.size, strict=True)):
        if item.kind is Kind.LISTING and item.signature == listing and item.call_id and size > 0:
            yield Offer(item.call_id, index, size)


def may_be_named(name: str, signatures: Collection[str]) -> bool:
    """Say whether a call with one of these signatures may have been to this skill or subagent.

    A signature masks some names, and a redacted export hides them all. Doubt counts as a use.
    """
    from carrycost.agents.signature import call_signature

    short = name.rpartition(":")[2]  # without its plugin
    spellings = {short, *(call_signature({"skill": one})[0] for one in (name, short))}
    return not spellings.isdisjoint(signatures) or any(map(is_pseudonym, signatures))
