"""Tasks as a ledger states them. These field names are the ledger's stored format."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal, cast

from msgspec import UNSET, Meta, Struct, UnsetType

from carrycost.model.usage import Tier

LEDGER_VERSION = 1
MAX_COUNT = 10**15  # tokens or requests in one record; more than any provider serves in a year
MAX_DOLLARS = Decimal(10**12)
COST_PLACES = 15  # beyond these a stated cost holds only a float's noise
NO_TASK = "(no task)"  # the id of a call that was made while tasks were open, in none of them

TaskKind = Literal["work", "healthcheck"]
Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]


def is_money(dollars: Decimal) -> bool:
    """Say whether an amount from a file is one that can be added up and shown."""
    return dollars.is_finite() and -MAX_DOLLARS <= dollars <= MAX_DOLLARS


class Attempt(Struct, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    """One billed request, or the totals of several. The counts are those of `Usage`."""

    uncached_input: Count | None = None  # None: not known
    cache_write: Count = 0
    cache_read: Count = 0
    output: Count | None = None
    cache_write_1h: Count = 0
    cache_write_12h: Count = 0
    web_searches: Count = 0
    model: str = ""
    tier: Tier = "standard"
    fast: bool = False
    regional: bool = False
    time: datetime | None = None
    retry: bool = False
    cost: Decimal | None = None  # dollars, where they are stated; no rate is applied then
    requests: Count | None = 1  # 0 for a server-side pass; None for totals of an unknown number
    partial: bool = False  # the final counts never arrived
    id: str = ""  # unique within its task
    response_id: str = ""  # to find it on the provider's bill; gateways repeat these
    host: str = ""  # who served it, where that is not the model's maker
    itemized: dict[str, Count] | None = None  # as in `Usage`
    background: bool = False  # rows with its `response_id` are one request, begun and retrieved

    def __post_init__(self) -> None:
        if self.cache_write_1h + self.cache_write_12h > self.cache_write:
            raise ValueError(
                f"cache_write is {self.cache_write:,}, less than its parts cache_write_1h and "
                "cache_write_12h; it counts all writes"
            )
        if (cost := self.cost) is not None and not (is_money(cost) and cost >= 0):
            raise ValueError(f"cost is {cost}; it must be from 0 to {MAX_DOLLARS:,} dollars")


class Task(Struct, gc=False, forbid_unknown_fields=True):
    """What one record says of a task. Later records of the same task add to it."""

    id: str
    attempts: list[Attempt] = []
    kind: TaskKind | None = None
    accepted: bool | UnsetType | None = UNSET  # None: pending; UNSET: this record does not say
    label: str | None = None  # None: the latest task of this id, whatever its label
    case: str = ""  # the problem worked on, where several tasks repeat it; by default the id
    if_pending: bool = False  # the verdict holds only where the task has none

    def verdict_after(self, earlier: bool | None) -> bool | None:
        is_silent = self.accepted is UNSET or (self.if_pending and earlier is not None)
        return earlier if is_silent else cast(bool | None, self.accepted)


class Expense(Struct, frozen=True):
    """Money that is not a model's bill: another cost, or a deposit."""

    name: str
    cost: Decimal
    task: str | None = None
    label: str | None = None
    time: datetime | None = None
