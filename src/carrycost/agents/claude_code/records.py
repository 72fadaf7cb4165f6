"""The fields of Claude Code's records that carrycost needs. Decoding skips all others."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct, field

from carrycost.agents.lines import Decoder, Skips
from carrycost.agents.values import Total
from carrycost.model.usage import Usage
from carrycost.wire.anthropic import AnthropicUsage


class ImageSource(Struct, gc=False):
    type: str = ""
    data: str = ""


class Refusal(Struct, gc=False):
    category: str | None = None


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    signature: str | None = ""
    data: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    tool_name: str = ""
    content: "str | list[Block] | dict[str, Any] | None" = None
    source: ImageSource | str | None = None
    trigger: Refusal | str | None = None  # of a `fallback` block: why a model declined


class MissReason(Struct, gc=False):
    type: str = ""


class Diagnostics(Struct, gc=False):
    cache_miss_reason: MissReason | None = None


class ClaudeMessage(Struct, gc=False):
    id: str | None = ""
    model: str | None = ""
    content: str | list[Block] | None = None
    usage: AnthropicUsage | None = None
    stop_reason: str | None = None
    stop_details: Refusal | None = None
    diagnostics: Diagnostics | None = None


class ProgressData(Struct, gc=False, rename="camel"):
    message: "ClaudeRecord | str | None" = None
    agent_id: str = ""


class Rendered(Struct, gc=False):
    content: str | list[Block] = ""


class Shape(Struct, gc=False):
    system: str | list[Block] = ""
    tools: list[dict[str, Any]] = []


class Preserved(Struct, gc=False):
    uuids: list[str] = []


class Compaction(Struct, gc=False, rename="camel"):
    preserved_messages: Preserved | None = None
    compacted_tool_ids: list[str] = []


class ModelTotals(Struct, gc=False, rename="camel"):
    input_tokens: Total = 0
    cache_creation_input_tokens: Total = 0
    cache_read_input_tokens: Total = 0
    output_tokens: Total = 0

    def usage(self) -> Usage:
        return Usage(*msgspec.structs.astuple(self))


class ClaudeRecord(Struct, gc=False, rename="camel"):
    """The commonest fields come in the client's order, in which the decoder finds them soonest."""

    parent_uuid: str | None = ""  # absent: follows the line before; null: a new root
    is_sidechain: bool = False
    cwd: str = ""
    session_id: str = ""
    version: Any = ""
    git_branch: str | None = ""
    agent_id: str = ""
    message: ClaudeMessage | None = None
    request_id: str | None = ""
    type: str = ""
    uuid: str = ""
    timestamp: str | None = ""
    request_ref: str = ""
    is_meta: bool | None = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    data: ProgressData | None = None
    attachment: dict[str, Any] | None = None
    rendered: list[Rendered] | None = None
    subtype: str = ""
    logical_parent_uuid: str | None = None
    copy_of: str = ""  # a row that a plugin kept at a compaction
    compact_metadata: Compaction | None = None
    microcompact_metadata: Compaction | None = None
    id: str = ""
    shape_hash: str = ""
    shape: Shape | None = None
    model_usage: dict[str, ModelTotals] | None = None
    pr_number: int | None = None
    pr_repository: str = ""
    agent_setting: str = ""  # the subagent that runs the main thread, as with --agent
    tools: Any = None
    # What `claude -p` prints, and the desktop app's audit log
    stream_session: str | None = field(default=None, name="session_id")
    parent_call: str | None = field(default=None, name="parent_tool_use_id")
    audit_time: str | None = field(default=None, name="_audit_timestamp")
    usage: AnthropicUsage | None = None
    run_usage: dict[str, ModelTotals] | None = field(
        default=None, name="model_usage_since_last_result"
    )


# For totals, the fields that only size a prompt go under a name that no log has. Decoding then
# passes over them, and that is most of a log's bytes.
class _BareBlock(Block):
    content: None = field(default=None, name="-content")
    source: None = field(default=None, name="-source")


class _BareMessage(ClaudeMessage):
    content: str | list[_BareBlock] | None = None  # type: ignore[assignment]


class _BareProgress(ProgressData):
    message: "_BareRecord | str | None" = None


class _BareRecord(ClaudeRecord):
    message: _BareMessage | None = None
    data: _BareProgress | None = None
    rendered: None = field(default=None, name="-rendered")
    shape: None = field(default=None, name="-shape")


class _Link(Struct, rename="camel"):
    type: str = ""
    uuid: str = ""
    parent_uuid: str | None = ""


decode_whole: Decoder[ClaudeRecord] = msgspec.json.Decoder(ClaudeRecord).decode
decode_bare: Decoder[ClaudeRecord] = msgspec.json.Decoder(_BareRecord).decode
_decode_link = msgspec.json.Decoder(_Link).decode
_NEEDED_WHOLE = ("assistant", "user", "attachment", "progress")


def decode_leniently(
    decode: Decoder[ClaudeRecord], skips: Skips, part: int, line: bytes, number: int
) -> ClaudeRecord:
    """Content of an unknown form costs a line only that content, and never its usage."""
    with suppress(msgspec.ValidationError, RecursionError):
        return decode(line)
    try:
        record = decode_bare(line)
    except msgspec.ValidationError:
        # A kind of record that we do not use may give a familiar name another type.
        link = _decode_link(line)
        if link.type in _NEEDED_WHOLE:
            raise
        return ClaudeRecord(link.parent_uuid, type=link.type, uuid=link.uuid)
    skips.add("content of an unknown form, sized as unlogged growth", number, part, damaged=False)
    return record


def text_of(content: str | list[Block] | dict[str, Any] | None) -> str:
    if isinstance(content, list):
        return "\n".join([block.text for block in content if block.text])
    return content if isinstance(content, str) else ""
