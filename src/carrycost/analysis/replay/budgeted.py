"""A thread's context as the budget library would have kept it."""

from typing import Self

from carrycost.analysis.layout import Layout
from carrycost.analysis.replay.context import Context, copied
from carrycost.analysis.trace import Link, slots_between
from carrycost.budget.allocator import allocate
from carrycost.budget.cache import Breakpoint
from carrycost.budget.cache_rules import binds_thinking
from carrycost.budget.policy import Policy
from carrycost.budget.trimming import Step, Trimmer
from carrycost.content.family import keeps_thinking
from carrycost.model.session import Kind

_STUB_TOKENS = 70  # what the budget leaves of an old tool result
_MIN_STUBBED_TOKENS = 200


class BudgetedContext(Context):
    """Keeps history under the policy's limit with the budget's own rule. A block is a step.

    `ratio` is the model's tokens for each logged one.
    """

    def __init__(
        self, layout: Layout, ends: list[int], first: Link, policy: Policy, model: str, ratio: float
    ) -> None:
        self._policy, self._ratio = policy, ratio
        self._blank = Trimmer(
            binds_thinking=binds_thinking(model), sheds_thinking=not keeps_thinking(model)
        )
        self._trimmer = copied(self._blank)
        self._names: list[object] = []  # by step
        self._memory = self._stubs_end = 0
        super().__init__(layout, ends, first)
        self._allocate()

    def advance(self, link: Link, parent: Link, *, steady: bool) -> None:
        """The budget decides what history keeps, so the client's own edits of it do not count."""
        self.prompt.truncate(len(self.prompt) - bool(self._memory))
        if self._ends[link.common] < self._ends[parent.fixed] and not steady:
            self.fixed = self._ends[link.fixed]
            self.prompt.truncate(0)
            self.prompt.add(link.fixed, self.fixed)
            self._allocate()
            self._rebuild()
        self.carried = self.prompt.tokens
        self._grow(link.base, link.top)

    def trim(self, *, expired: bool, reread: int) -> bool:
        trimmer, before = self._trimmer, self._trimmer.tokens
        trimmed = trimmer.trim(self._limit, expired=expired)
        if trimmed and (again := min(reread, before - trimmer.tokens)) > 0:
            self._add(("again", len(self._names)), Step(again, min(again, _STUB_TOKENS)))
        if trimmed or self.prompt.tokens != self.fixed + trimmer.tokens:
            self._rebuild()
        if self._memory:  # it changes with each turn, so it goes last and is not cached
            self.prompt.add("memory", self._memory)
        return trimmed

    def restart(self, tokens: int, name: object) -> None:
        self._trimmer, self._names, self._memory = copied(self._blank), [], 0
        self._add(("summary", name), Step(tokens, tokens, opens_turn=True))
        self._rebuild()
        self.carried = self.fixed

    def breakpoints(self, ttl: int) -> list[Breakpoint]:
        marked = {1, max(1, self._stubs_end), len(self.prompt) - bool(self._memory)}
        return [Breakpoint(blocks, ttl) for blocks in marked]

    def fork(self) -> Self:
        twin = super().fork()
        twin._trimmer, twin._names = copied(self._trimmer), self._names[:]
        return twin

    def _allocate(self) -> None:
        policy, fixed = self._policy, round(self.fixed * self._ratio)
        tools = min(fixed, policy.maximum("tools"))
        given = allocate(policy, system=fixed - tools, tools=tools, memory=0, history=policy.window)
        self.is_refused = fixed > given.system + given.tools
        self._limit = round(given.history / self._ratio)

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
                is_result = item.kind is Kind.TOOL_RESULT or (item.kind is Kind.IMAGE and item.tool)
                answer.tokens += tokens
                stubbed = is_result and tokens >= _MIN_STUBBED_TOKENS
                answer.lean += _STUB_TOKENS if stubbed else tokens
        self._memory = memory or self._memory
        if answer.tokens or answer.thinking:
            self._add((top, "answer"), answer)
        if user or not self._names:
            self._add((top, "user"), Step(user, user, opens_turn=True))

    def _add(self, name: object, step: Step) -> None:
        self._trimmer.add(step)
        self._names.append(name)
        size = step.tokens + step.thinking
        self.prompt.add((name, size), size)

    def _rebuild(self) -> None:
        trimmer, prompt = self._trimmer, self.prompt
        prompt.truncate(1)
        self._stubs_end = 0
        for index in trimmer.kept():
            size = trimmer.size(index)
            prompt.add((self._names[index], size), size)
            if trimmer.is_stubbed(index):
                self._stubs_end = len(prompt)
        self.carried = min(self.carried, prompt.tokens)
