"""How a wrapped client learns which task its call is made for."""

from contextvars import ContextVar
from typing import Protocol

from carrycost.wire.usage_fields import Billed


class TaskInProgress(Protocol):
    @property
    def id(self) -> str: ...

    def _metered(self, billed: Billed, *, retry: bool = False) -> None:
        """Take one finished or broken call as an attempt of this task."""


# Set inside `with ledger.task(...)`. It follows asyncio tasks, but not threads.
OPEN_TASK: ContextVar[TaskInProgress | None] = ContextVar("carrycost_task", default=None)
