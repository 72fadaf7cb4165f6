"""A fault of the hook or the proxy, as `doctor` and `hook status` report it."""

from datetime import datetime

from msgspec import Struct


class HookFault(Struct, frozen=True):
    """Like faults of the last 30 days. `by` is "hook" or "proxy"."""

    by: str
    reason: str
    count: int
    latest: datetime
