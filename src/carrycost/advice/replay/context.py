"""A thread's context during a replay, as the log had it but for the levers."""

from bisect import bisect_right
from copy import copy
from enum import Enum, auto
from typing import Self, TypeVar

from carrycost.advice.replay.effect import NewSize
from carrycost.advice.replay.recording import Recording
from carrycost.attribution.layout import Layout
from carrycost.attribution.trace import Link
from carrycost.budget.cache.simulation import BlockPrompt, Breakpoint
from carrycost.model.session import Kind

T = TypeVar("T")

_MEMORY = Kind.MEMORY  # looking up a member of an enum is slow


def resized_ends(layout: Layout, sizes: dict[int, NewSize]) -> list[int]:
    """Return `Layout.end` with these sizes."""
    if not sizes:
        return layout.end
    ends, end = [0], layout.end
    for slot in range(1, len(end)):
        below = layout.below[slot]
        tokens = end[slot] - end[below]
        if size := sizes.get(layout.item[slot]):
            tokens = tokens * size.left // size.whole
        ends.append(ends[below] + tokens)
    return ends


class Edit(Enum):
    """Whether the log says what the client changed in a prompt."""

    LOCATED = auto()
    UNLOCATED = auto()  # only its size shows it, so it is taken to cut the end and spoil nothing


class ThreadContext:
    """The prompt's first block is the fixed prefix; then there is one for each request.

    `ends` is like `Layout.end`, with the sizes that the levers give.
    """

    rereads = 0  # the files that had to be read again before this request

    def __init__(self, recording: Recording, ends: list[int], first: Link) -> None:
        self._layout, self._ends = recording.layout, ends
        self._past_memory_until = recording.caches_past_memory_until
        self._marked_up_to: int | None = None  # blocks, while memory keeps the mark from the end
        self.fixed = ends[first.fixed]
        self.prompt = BlockPrompt()
        self.prompt.add(first.fixed, self.fixed)
        self.carried = 0  # the tokens that came from the request before, edited or not
        self.unchanged = 0  # the blocks that the last edit left as they were
        self._grow(first.fixed, first.top)

    def advance(self, link: Link, parent: Link, edit: Edit | None = None) -> None:
        """Go from the parent's prompt to this one."""
        self.unchanged = 0
        if edit:
            self._edit(link, parent)
            self._marked_up_to = None
            if edit is Edit.UNLOCATED:
                self.unchanged = len(self.prompt)
        self.carried = self.prompt.ends[-1]
        self._grow(link.base, link.top)

    def restart(self, tokens: int, name: object) -> None:
        """Replace the conversation by a summary and what is read again."""
        self.prompt.truncate(1)
        self.prompt.add(("summary", name), tokens)
        self.carried, self.unchanged, self._marked_up_to = self.fixed, 1, None

    def breakpoints(self, ttl: int) -> list[Breakpoint]:
        """How far a client marks its prefix varies, so `SharedPrefixes` answers for that one."""
        return [Breakpoint(self._marked_up_to or len(self.prompt.ends) - 1, ttl)]

    def fork(self) -> Self:
        twin = copy(self)
        twin.prompt = copied(self.prompt)
        return twin

    def _grow(self, base: int, top: int) -> None:
        """Memory changes with each turn, so at a prompt's end it is left out of the cache."""
        layout, ends = self._layout, self._ends
        ends_in_memory = top > base and layout.items[layout.item[top]].kind is _MEMORY
        marked = layout.below[top] if ends_in_memory else top
        if tokens := ends[marked] - ends[base]:
            self.prompt.add(marked, tokens)
        if top <= self._past_memory_until:
            self._marked_up_to = None
        if ends_in_memory:
            self._marked_up_to = len(self.prompt)
            self.prompt.add(top, ends[top] - ends[marked])

    def _edit(self, link: Link, parent: Link) -> None:
        """Repeat the client's edit. After a compaction of ours it applies in proportion."""
        ends, prompt = self._ends, self.prompt
        logged, common, fixed = ends[parent.top], ends[link.common], ends[link.fixed]
        share = (prompt.tokens - self.fixed) / max(1, logged - self.fixed)
        carried = fixed + round(max(0, ends[link.base] - fixed) * share)
        if common < self.fixed:
            self.fixed = fixed
            prompt.truncate(0)
            prompt.add(link.fixed, fixed)
        else:
            same = max(self.fixed, min(carried, prompt.tokens - (logged - common)))
            self.unchanged = bisect_right(prompt.ends, same) - 1
            prompt.truncate(self.unchanged)
        prompt.add(("edited", link.base), max(0, carried - prompt.tokens))


def copied(original: T) -> T:
    """Return a copy that shares its steps and keys with the original, but none of its lists."""
    twin = copy(original)
    vars(twin).update({name: copy(value) for name, value in vars(original).items()})
    return twin
