"""A thread's context in a client that clears old tool results when it would compact."""

from typing import Self

from carrycost.advice.replay.context import Edit, ThreadContext
from carrycost.advice.replay.recording import Recording
from carrycost.agents.controls import controls_of
from carrycost.attribution.trace import Link, slots_between
from carrycost.budget.clearing import STUB_WEIGHT, cleared_weight, drops_thinking, steps_to_clear
from carrycost.budget.trimming import Step
from carrycost.content.family import billed_per_estimate
from carrycost.model.session import Item, Kind

_Files = dict[str, tuple[str, int]]  # by file: the tool that read it, and the tokens
# Looking up a member of an enum is slow.
_THINKING, _USER, _TOOL_RESULT = Kind.THINKING, Kind.USER, Kind.TOOL_RESULT
_NOT_PLAIN = Kind.IMAGE, Kind.TOOL_DEFINITION


class ClearedContext(ThreadContext):
    """It grows as the logged one did. Its steps are worked out only when it is cleared."""

    def __init__(self, recording: Recording, ends: list[int], first: Link, model: str) -> None:
        super().__init__(recording, ends, first)
        self._spared = controls_of(recording.session.agent).never_cleared
        self._stub = round(STUB_WEIGHT * billed_per_estimate(model))
        self._opening = self.prompt.tokens - self.fixed  # what comes before the first answer
        self._steps: list[tuple[Step, _Files]] = []
        self._grown: list[Link] = []  # since those steps
        self._gone: _Files = {}  # files whose text was cleared, and has not been read since

    def advance(self, link: Link, parent: Link, edit: Edit | None = None) -> None:
        """An agent that changes a file whose text was cleared is taken to read it again first."""
        super().advance(link, parent, edit)
        self._grown.append(link)
        self.rereads = 0
        for slot in slots_between(self._layout, link.base, link.top) if self._gone else ():
            item = self._layout.items[self._layout.item[slot]]
            if item.file in self._gone and item.kind is Kind.TOOL_CALL:
                tool, tokens = self._gone.pop(item.file)
                if tool != item.tool:
                    self.rereads += 1
                    self.read_again(tokens, (slot, item.file), {item.file: (tool, tokens)})

    def read_again(self, tokens: int, name: object, files: _Files | None = None) -> None:
        self._settle()
        self._steps.append((Step(tokens, min(tokens, self._stub)), files or {}))
        self.prompt.add(("again", name), tokens)

    def clear(self, model: str, name: object) -> int:
        """Clear old results by the plugin's rule, and return the tokens that this freed."""
        self._settle()
        if not (count := steps_to_clear([step for step, _ in self._steps], model)):
            return 0
        whole, keeps_thinking = self._steps_tokens(), not drops_thinking(model)
        for at, (step, files) in enumerate(self._steps):
            tokens = step.lean if at < count else step.tokens
            kept = Step(tokens, step.lean, step.thinking * keeps_thinking, step.opens_turn)
            self._steps[at] = kept, {} if at < count else files
            if at < count:
                self._gone |= files
            else:
                for file in files:
                    self._gone.pop(file, None)
        # Where the client made edits of its own, the steps are smaller in proportion.
        before = self.prompt.tokens - self.fixed
        after = before * (self._opening + self._steps_tokens()) // (self._opening + whole)
        super().restart(after, ("cleared", name))
        self.carried = self.prompt.tokens
        return before - after

    def restart(self, tokens: int, name: object) -> None:
        """What is read again after a summary is taken to stay, like the summary itself."""
        super().restart(tokens, name)
        self._opening, self._steps, self._grown, self._gone = tokens, [], [], {}

    def fork(self) -> Self:
        twin = super().fork()
        twin._steps, twin._grown, twin._gone = self._steps[:], self._grown[:], self._gone.copy()
        return twin

    def _steps_tokens(self) -> int:
        return sum(step.tokens + step.thinking for step, _ in self._steps)

    def _settle(self) -> None:
        for link in self._grown:
            self._add_steps(link)
        self._grown = []

    def _add_steps(self, link: Link) -> None:
        layout, ends = self._layout, self._ends
        items, below, end = layout.items, layout.below, layout.end
        answer, user, is_plain = Step(0, 0), 0, True
        files: _Files = {}
        for slot in slots_between(layout, link.base, link.top):
            item, tokens = items[layout.item[slot]], ends[slot] - ends[below[slot]]
            if (kind := item.kind) is _THINKING:
                answer.thinking += tokens
            elif kind is _USER:
                user += tokens
            else:
                left = tokens
                if kind is _TOOL_RESULT:
                    left = self._left(item, tokens, end[slot] - end[below[slot]])
                elif kind in _NOT_PLAIN:
                    is_plain = False
                answer.tokens += tokens
                answer.lean += left
                if item.file and left < tokens:
                    files[item.file] = item.tool, tokens
        if user or not is_plain:  # the plugin cannot rebuild such a message
            answer.lean, files = answer.tokens, {}
        self._steps.append((answer, files))
        if user:
            self._steps.append((Step(user, user, opens_turn=True), {}))

    def _left(self, item: Item, tokens: int, logged: int) -> int:
        if not item.call_id or item.tool in self._spared:
            return tokens
        weight = item.weight * tokens // max(1, logged)
        return min(tokens, self._stub) if cleared_weight(weight) < weight else tokens
