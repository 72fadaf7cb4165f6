"""The fields of Codex's records that carrycost needs. Decoding skips all others."""

import glob
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

import msgspec
from msgspec import Struct

from carrycost.agents.lines import Skips, records
from carrycost.agents.places import ZSTANDARD
from carrycost.agents.values import Count


class CodexUsage(Struct, frozen=True, gc=False):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0
    reasoning_output_tokens: Count = 0


class TokenInfo(Struct, gc=False):
    total_token_usage: CodexUsage | None = None
    last_token_usage: CodexUsage | None = None


class ContentPart(Struct, gc=False):
    type: str = ""
    text: str = ""
    image_url: str = ""
    encrypted_content: str = ""


class Git(Struct, gc=False):
    branch: str | None = None
    repository_url: str | None = None


class Instructions(Struct, gc=False):
    text: str = ""


class Settings(Struct, gc=False):
    service_tier: str | None = None


class Finished(Struct, gc=False):
    """The screen's copy of a command that a script ran."""

    command: str | list[str] | None = None


class Base(Struct, gc=False):
    """Where an earlier rollout holds the beginning of this one's history."""

    thread_id: str
    end_ordinal_exclusive: int


class Payload(Struct, gc=False):
    """Every type's fields in one. The oldest layout has them at the top of the line."""

    type: str = ""
    id: Any = None
    timestamp: str | None = None
    # session_meta and turn_context
    session_id: Any = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    model_provider: str | None = None
    subagent_history_start_ordinal: int | None = None
    history_base: Base | None = None
    cli_version: Any = None
    source: Any = None
    cwd: str | None = None
    git: Git | None = None
    base_instructions: Instructions | None = None
    turn_id: str | None = None
    model: str | None = None
    service_tier: str | None = None
    # response_item
    role: str = ""
    content: str | list[ContentPart] | None = None
    summary: str | list[ContentPart] | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: str | list[ContentPart] | dict[str, Any] | None = None
    tools: list[Any] | None = None
    # usage and other events
    info: TokenInfo | None = None
    usage: CodexUsage | None = None
    thread_settings: Settings | None = None
    item: Finished | None = None
    num_turns: int = 0
    rate_limits: Any = None  # a fault in these must not cost the usage beside them
    # compacted
    message: Any = None
    replacement_history: "list[Payload] | None" = None


class RolloutLine(Payload, gc=False):
    payload: Payload | None = None
    ordinal: int = 0
    record_type: str = ""


_decode = msgspec.json.Decoder(RolloutLine).decode


def rollout_records(path: Path, skips: Skips, part: int) -> Iterator[tuple[int, RolloutLine]]:
    with path.open("rb") as file:
        compressed = file.read(len(ZSTANDARD)) == ZSTANDARD
    if not compressed:
        yield from records(path, _decode, skips, part)
        return
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    line = 0
    try:
        opened = cast(Callable[[Path], BinaryIO], zstd.open)
        for line, record in records(path, _decode, skips, part, opened=opened):
            yield line, record
    except (zstd.ZstdError, EOFError):
        skips.add("the compressed data breaks off", line + 1, part)


def base_file(path: Path, base: Base) -> Path | None:
    """Find an earlier rollout in the same home. What is read of it never changes."""
    homes = [one.parent for one in path.parents if one.name in ("sessions", "archived_sessions")]
    name = f"rollout-*{glob.escape(Path(base.thread_id).name)}.jsonl*"
    searches = [path.parent.glob(name)]
    for home in homes[:1]:
        searches += [home.glob(f"sessions/*/*/*/{name}"), home.glob(f"archived_sessions/{name}")]
    return next((file for search in searches for file in search if file != path), None)
