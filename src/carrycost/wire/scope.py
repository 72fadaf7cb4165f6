"""What an app says about the calls that it makes inside a `with` block."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

MEMORY_TIERS = ("preferences", "summaries", "episodes", "passages")  # first served first


class SplitMemory(Protocol):
    """Memory in two texts, as `carrycost.memory` recalls it."""

    @property
    def stable(self) -> str:
        """The same on every turn. It goes before the history, and is cached."""

    @property
    def relevant(self) -> str:
        """For this turn. It goes after the history."""


MemoryText = str | SplitMemory
MemorySource = MemoryText | Callable[[Any], MemoryText | Awaitable[MemoryText]]


class Scope(NamedTuple):
    conversation: str = ""
    memory: MemorySource | None = None
    label: str = ""
    task: str = ""


# The open blocks, outermost first. Generators close theirs in any order, and in other contexts.
_OPEN: ContextVar[tuple[dict[str, Any], ...]] = ContextVar("carrycost_scope", default=())


def current_scope() -> Scope:
    found = Scope()
    for block in _OPEN.get():
        if found.conversation not in ("", block.get("conversation", found.conversation)):
            found = found._replace(memory=None)
        found = found._replace(**block)
    return found


@contextmanager
def scope(
    *,
    conversation: str | None = None,
    memory: MemorySource | None = None,
    label: str | None = None,
    task: str | None = None,
) -> Iterator[None]:
    """Describe the calls that wrapped clients make in this block. Blocks nest.

    `conversation` names the conversation, and `task` the task, in the log. `memory` takes the
    place of the budget's own. A call with a `label` is a side call, such as one that writes a
    summary: it is recorded under that label and sent as it is. A block that names another
    conversation than the one around it does not take that one's memory.

    A scope follows asyncio tasks, but not threads. It must be open when the request is sent,
    which for a stream may be as late as its first chunk.
    """
    names = {"conversation": conversation, "label": label, "task": task}
    block: dict[str, Any] = {key: str(name) for key, name in names.items() if name is not None}
    if memory is not None:
        block["memory"] = memory
    _OPEN.set((*_OPEN.get(), block))
    try:
        yield
    finally:
        _OPEN.set(tuple(other for other in _OPEN.get() if other is not block))
