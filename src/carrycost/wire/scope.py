"""What an app says about the calls that it makes inside a `with` block."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol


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


_OUTSIDE = Scope()
SCOPE: ContextVar[Scope] = ContextVar("carrycost_scope", default=_OUTSIDE)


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
    summary: it is recorded under that label and sent as it is. A scope follows asyncio tasks, but
    not threads.
    """
    outer = SCOPE.get()
    inner = Scope(
        outer.conversation if conversation is None else str(conversation),
        outer.memory if memory is None else memory,
        outer.label if label is None else str(label),
        outer.task if task is None else str(task),
    )
    token = SCOPE.set(inner)
    try:
        yield
    finally:
        SCOPE.reset(token)
