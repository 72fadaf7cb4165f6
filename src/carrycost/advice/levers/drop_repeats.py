"""Read no file again while its same text is still in the context."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from carrycost.advice.levers.digest import FETCHING_ASSUMED
from carrycost.advice.levers.drop import NOTICE_TOKENS
from carrycost.advice.levers.lever import (
    Flag,
    Lever,
    LeverClass,
    Observer,
)
from carrycost.advice.replay.effect import (
    FETCHED_AGAIN,
    Case,
    NewSize,
)
from carrycost.agents.controls import Control
from carrycost.agents.registry import agent_of
from carrycost.display.figures import counted, some
from carrycost.model.session import Kind

if TYPE_CHECKING:
    from carrycost.advice.replay.loop import Replay, ReplayOutcome
    from carrycost.advice.replay.recording import Recording
    from carrycost.advice.survey import AgentFacts
    from carrycost.attribution.layout import Layout
    from carrycost.attribution.trace import Trace


_MIN_REPEAT_TOKENS = 200
_RULE = "Do not read a file again unless it has changed since you last read it."


class RepeatedReads(Observer):
    def __init__(self) -> None:
        self.by_file: Counter[str] = Counter()

    def add(self, trace: Trace) -> None:
        layout = trace.layout
        paid = (item for item in _repeats(layout) if trace.bill.rates[layout.entry[item]])
        self.by_file.update(layout.items[item].file for item in paid)

    def merge(self, other: Self) -> None:
        self.by_file.update(other.by_file)


class DropRepeats(Lever):
    name = "drop_repeats"
    lever_class = LeverClass.LOSSY
    risk = "A model may ignore the rule, or edit from a stale memory of the file."
    flags = (Flag("drop_repeats", "Read no unchanged file a second time."),)
    observer = RepeatedReads

    def touches(self, recording: Recording, case: Case) -> bool:
        return bool(recording.once(_repeated_items))

    def resize(self, replay: Replay) -> None:
        """A result that is also digested has the digest's size."""
        for index in replay.recording.once(_repeated_items):
            size = replay.recording.layout.size[index]
            left = NOTICE_TOKENS + size * FETCHED_AGAIN[replay.case] // 100
            replay.shortened.setdefault(index, NewSize(left, size))

    def changes(self, outcome: ReplayOutcome) -> Iterator[str]:
        yield "Read no file again while its same text is in the context."

    def assumptions(self, outcome: ReplayOutcome) -> Iterator[str]:
        yield FETCHING_ASSUMED

    @classmethod
    def candidates(cls, facts: AgentFacts, floor: int) -> Iterator[Self]:
        if facts.observed(RepeatedReads).by_file:
            yield cls()

    def title(self, facts: AgentFacts) -> str:
        return "Stop reading unchanged files again"

    def evidence(self, facts: AgentFacts, outcome: ReplayOutcome) -> str:
        by_file = facts.observed(RepeatedReads).by_file
        most = sorted(by_file, key=lambda file: (-by_file[file], file))[:3]
        reads = counted(by_file.total(), "read")
        return f"{reads} returned text that was still in the context, most often {some(most)}."

    def control(self, facts: AgentFacts) -> Control:
        where = agent_of(facts.agent).rule_files[0] if facts.is_client else "the system prompt"
        return Control(f"Add this line to {where}:", _RULE)


def _repeated_items(recording: Recording) -> list[int]:
    return list(_repeats(recording.layout))


def _repeats(layout: Layout) -> Iterator[int]:
    """Yield each read of a file whose very same text was still in the context."""
    last_slot: dict[tuple[str, int, int], int] = {}
    seen: set[int] = set()
    items, end = layout.items, layout.end
    for slot, index in enumerate(layout.item):
        if not slot or (item := items[index]).kind is not Kind.TOOL_RESULT or not item.file:
            continue
        if layout.tokens(slot) != layout.size[index] or layout.size[index] < _MIN_REPEAT_TOKENS:
            continue
        key = item.file, item.chars, item.checksum
        earlier = last_slot.get(key, 0)
        if 0 < end[earlier] < end[slot] and layout.slot_at(slot, end[earlier]) == earlier:
            if index not in seen and item.checksum:
                yield index
        else:
            last_slot[key] = slot
        seen.add(index)
