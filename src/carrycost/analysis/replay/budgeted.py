"""A thread's context as the budget library would have kept it."""

from typing import Self

from carrycost.analysis.layout import Layout
from carrycost.analysis.replay.context import Context, Edit, copied
from carrycost.analysis.trace import Link, slots_between
from carrycost.budget.allocator import allocate
from carrycost.budget.cache import Breakpoint
from carrycost.budget.cache_rules import binds_thinking
from carrycost.budget.history import NOTE_TOKENS
from carrycost.budget.policy import Policy
from carrycost.budget.stubs import stub_tokens
from carrycost.budget.trimming import Step, Trimmer
from carrycost.content.family import keeps_thinking
from carrycost.model.session import Item, Kind


class BudgetedContext(Context):
    """Keeps history under the policy's limit with the budget's own rule. A block is a step.

    Memory follows the user's latest message. `ratio` is the model's tokens for each logged one.
    """

    def __init__(
        self, layout: Layout, ends: list[int], first: Link, policy: Policy, model: str, ratio: float
    ) -> None:
        self._policy, self._ratio = policy, ratio
        self._blank = Trimmer(
            note=NOTE_TOKENS,
            binds_thinking=binds_thinking(model),
            sheds_thinking=not keeps_thinking(model),
        )
        self._trimmer = copied(self._blank)
        self._names: list[object] = []  # by step
        self._memory = self._turn = 0  # its tokens, and the step that it follows
        self._marks: set[int] = set()  # the blocks that end the stubs, and come before memory
        self._stale = self._has_memory = False
        super().__init__(layout, ends, first)
        self._allocate()

    def advance(self, link: Link, parent: Link, edit: Edit | None = None) -> None:
        """The budget decides what history keeps, so the client's own edits of it do not count."""
        if edit and self._ends[link.common] < self._ends[parent.fixed]:
            self.fixed, self._stale = self._ends[link.fixed], True
            self.prompt.truncate(0)
            self.prompt.add(link.fixed, self.fixed)
            self._allocate()
        self.carried = self.fixed + self._trimmer.tokens
        self._grow(link.base, link.top)

    def trim(self, *, expired: bool, reread: int) -> bool:
        trimmer, before = self._trimmer, self._trimmer.tokens
        if self._memory and not self._has_memory:
            self._has_memory = True
            self._allocate()
        self._memory = min(self._memory, self._allowance)
        trimmed = trimmer.trim(self._limit, expired=expired)
        if trimmed and (again := min(reread, before - trimmer.tokens)) > 0:
            self._add(("again", len(self._names)), Step(again, stub_tokens(again)))
        expected = self.fixed + trimmer.tokens + self._memory
        if trimmed or self._stale or self.prompt.tokens != expected:
            self._rebuild()
        return trimmed

    def restart(self, tokens: int, name: object) -> None:
        self._trimmer, self._names, self._turn = copied(self._blank), [], 0
        self._add(("summary", name), Step(tokens, tokens, opens_turn=True))
        self._rebuild()
        self.carried = self.fixed

    def breakpoints(self, ttl: int) -> list[Breakpoint]:
        ends_in_memory = bool(self._memory) and self._turn == len(self._names) - 1
        marked = {1, *self._marks, len(self.prompt) - ends_in_memory}
        return [Breakpoint(blocks, ttl) for blocks in marked]

    def fork(self) -> Self:
        twin = super().fork()
        twin._trimmer, twin._names = copied(self._trimmer), self._names[:]
        return twin

    def _allocate(self) -> None:
        policy, fixed = self._policy, round(self.fixed * self._ratio)
        tools = min(fixed, policy.maximum("tools"))
        memory = policy.memory * self._has_memory
        given = allocate(
            policy, system=fixed - tools, tools=tools, memory=memory, history=policy.window
        )
        self.is_refused = fixed > given.system + given.tools
        self._limit = round(given.history / self._ratio)
        self._allowance = round(policy.maximum("memory") / self._ratio)

    def _grow(self, base: int, top: int) -> None:
        layout, ends = self._layout, self._ends
        answer, user, memory = Step(0, 0), 0, 0
        for slot in slots_between(layout, base, top):
            item, tokens = layout.items[layout.item[slot]], ends[slot] - ends[layout.below[slot]]
            if item.kind is Kind.MEMORY:
                memory += tokens
            elif item.kind is Kind.THINKING:
                answer.thinking += tokens
            elif user or item.kind is Kind.USER or not self._names:
                user += tokens
            else:
                answer.tokens += tokens
                answer.lean += _lean(item, tokens, layout.tokens(slot))
        if answer.tokens or answer.thinking:
            self._add((top, "answer"), answer)
        opens_turn = user or not self._names
        if opens_turn:
            self._turn = len(self._names)
            self._add((top, "user"), Step(user, user, opens_turn=True))
        if opens_turn or memory:
            self._stale |= bool(memory or self._memory)
            self._memory = memory

    def _add(self, name: object, step: Step) -> None:
        self._trimmer.add(step)
        self._names.append(name)
        size = step.tokens + step.thinking
        self.prompt.add((name, size), size)

    def _rebuild(self) -> None:
        trimmer, prompt = self._trimmer, self.prompt
        prompt.truncate(1)
        stubs_end = memory_start = 1
        for index in trimmer.kept():
            size = trimmer.size(index)
            prompt.add((self._names[index], size), size)
            if index == 0 and trimmer.has_dropped:
                prompt.add(("note", trimmer.cut.dropped), NOTE_TOKENS)
            if trimmer.is_stubbed(index):
                stubs_end = len(prompt)
            if index == self._turn and self._memory:
                memory_start = len(prompt)
                prompt.add(("memory", index), self._memory)
        self._marks, self._stale = {stubs_end, memory_start}, False
        self.carried = min(self.carried, prompt.tokens)


def _lean(item: Item, tokens: int, logged: int) -> int:
    """Return an item's tokens once old results are stubs, whose rule is on the scale of weights."""
    if not (item.kind is Kind.TOOL_RESULT or (item.kind is Kind.IMAGE and item.tool)):
        return tokens
    weight = max(1, item.weight * tokens // logged)
    return tokens * stub_tokens(weight) // weight
