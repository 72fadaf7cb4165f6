"""The fields of pi's entries that carrycost needs. Decoding skips all others."""

from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType, field, structs

from carrycost.model.usage import Usage
from carrycost.readers.counts import Count, usage_of


class RawUsage(Struct, rename="camel", gc=False):
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count = field(default=0, name="cacheWrite1h")
    reasoning: Count = 0
    total_tokens: Count = 0

    def usage(self) -> Usage | None:
        holds_cache = self.total_tokens == (self.input or 0) + (self.output or 0)
        counts = self.input, self.cache_write, self.cache_read, self.output, self.reasoning
        usage = usage_of(*counts, input_holds_cache=holds_cache)
        if usage and self.cache_write_1h:
            return structs.replace(
                usage, cache_write_1h=min(self.cache_write_1h, usage.cache_write)
            )
        return usage


class Message(Struct, rename="camel", gc=False):
    role: str = ""
    content: Any = None
    timestamp: float | None = None
    api: str = ""
    model: str = ""
    usage: RawUsage | None = None
    stop_reason: str | None = None
    tool_call_id: str = ""
    command: str = ""
    output: str = ""
    exclude_from_context: bool | None = False


class Entry(Struct, rename="camel", gc=False):
    type: str = ""
    id: str = ""
    parent_id: str | UnsetType | None = UNSET
    timestamp: str | None = None
    cwd: str = ""
    message: Message | None = None
    summary: str = ""
    usage: RawUsage | None = None  # of the call that wrote the summary
    first_kept_entry_id: str = ""
    first_kept_entry_index: int = -1
    custom_type: str = ""
    content: Any = None


decode = msgspec.json.Decoder(Entry).decode
