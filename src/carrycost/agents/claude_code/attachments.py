"""`attachment` records: rule files, listings, hook output and reminders that the client adds.

Newer versions log the text as sent, in `rendered`. Older ones log only its ingredients.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from carrycost.agents.claude_code.blocks import user_item
from carrycost.agents.claude_code.records import Rendered, text_of
from carrycost.agents.items import Items
from carrycost.agents.signature import mcp_server, server_tools
from carrycost.content.estimate import estimate_tokens
from carrycost.content.mask import base_name, mask
from carrycost.content.patterns import pattern
from carrycost.content.weight import FRAMING, weigh
from carrycost.model.session import Item, Kind

_FOR_THE_SCREEN_OR_THE_CLIENT = frozenset(
    (
        "command_permissions",
        "deferred_tools_record",
        "goal_status",
        "hook_cancelled",
        "hook_error_during_execution",
        "hook_non_blocking_error",
        "hook_permission_decision",
        "hook_system_message",
        "structured_output",
    )
)
_EVENTS_WHOSE_OUTPUT_IS_SENT = ("SessionStart", "UserPromptSubmit")
# type: (kind, signature, the field with the text)
_KNOWN = {
    "skill_listing": (Kind.LISTING, "skills", "content"),
    "agent_listing_delta": (Kind.LISTING, "subagents", "addedLines"),
    "deferred_tools_delta": (Kind.LISTING, "deferred tools", "addedLines"),
    "mcp_instructions_delta": (Kind.LISTING, "MCP instructions", "addedBlocks"),
    "instructions": (Kind.RULES, "", "files"),
    "nested_memory": (Kind.RULES, "", "content"),
    "environment": (Kind.SYSTEM, "environment", "snapshot"),
    "model": (Kind.SYSTEM, "environment", "text"),
    "date": (Kind.SYSTEM, "environment", "date"),
    "session_context": (Kind.SYSTEM, "environment", "context"),
    "file": (Kind.USER, "@file", "content"),
    "directory": (Kind.USER, "@directory", "content"),
    "edited_text_file": (Kind.REMINDER, "file changed on disk", "snippet"),
    "task_reminder": (Kind.REMINDER, "task list", "content"),
    "todo_reminder": (Kind.REMINDER, "task list", "content"),
}
# The wording around a reminder's ingredients, which older versions do not log.
_WORDING_TOKENS = 60
_TOOL_NAME = pattern(r"[\w.-]+", re.ASCII)
_NAMES_FIELD = {"skill_listing": "names", "agent_listing_delta": "addedTypes"}
_ENTRY = pattern(r"^- ([\w.-]{1,80}(?::[\w.-]{1,80}){0,3})(?:(: )|$)", re.MULTILINE)
_MAX_SERVERS = 200


def attachment_items(
    items: Items, attachment: dict[str, Any], rendered: list[Rendered] | None, line: int
) -> list[int]:
    """Add what the model saw of an attachment, if it saw anything."""
    name = str(attachment.get("type", ""))
    _note_uses(items, name, attachment, line)
    kind, signature, field = _KNOWN.get(name) or (Kind.REMINDER, mask(name.replace("_", " ")), "")
    tool = ""
    if name.startswith("hook_"):
        tool, signature = "hook", mask(str(attachment.get("hookName", "")))
        field = "content" if "content" in attachment else ""
    if rendered:
        text = "\n".join([text_of(part.content) for part in rendered])
    elif _was_sent(name, attachment):
        text = "\n".join(_texts(attachment.get(field, attachment)))
    else:
        return []
    if name == "queued_command":
        return [user_item(items, "\n".join(_texts(attachment.get("prompt"))) or text, line)]
    files = attachment.get("files") if kind is Kind.RULES else None
    paths = [_path(file) for file in (files if isinstance(files, list) else [attachment])]
    if kind is Kind.RULES:
        signature = ", ".join(sorted({base_name(path) for path in paths})[:3])
    text, by_server = _split_by_server(name, attachment, text)
    text, entries = _split_by_entry(name, attachment, text)
    index = items.text(kind, text, line, tool, signature, paths[-1] if paths else "")
    if not rendered:
        items.all[index].estimate += _WORDING_TOKENS
        items.all[index].weight += _WORDING_TOKENS
    servers = [items.text(kind, own, line, server_tools(s), signature) for s, own in by_server]
    return [index, *servers, *(_entry(items, *entry, line, signature) for entry in entries)]


def _note_uses(items: Items, name: str, attachment: dict[str, Any], line: int) -> None:
    files = attachment.get("files")
    origins = (
        [one.get("type") for one in files if isinstance(one, dict)]
        if isinstance(files, list)
        else []
    )
    if name == "relevant_memories" or "AutoMem" in origins or "TeamMem" in origins:
        items.note_use("", line, "MEMORY.md")
    elif name == "agent_mention":
        items.note_use("Agent", line, mask(str(attachment.get("agentType"))))
    elif name == "mcp_resource":
        items.note_use(server_tools(str(attachment.get("server"))), line)


def _entry(items: Items, name: str, text: str, line: int, listing: str) -> int:
    """An entry is part of its listing's block, so it has no framing of its own."""
    weight = weigh(text) - FRAMING
    item = Item(Kind.LISTING, estimate_tokens(text), weight, line, "", listing, chars=len(text))
    item.call_id = name
    return items.add(item, text)


def _split_by_entry(
    name: str, attachment: dict[str, Any], text: str
) -> tuple[str, list[tuple[str, str]]]:
    """Take out what a setting can remove: a skill's description, or all of a subagent's line."""
    if name not in _NAMES_FIELD:
        return text, []
    known = set(_texts(attachment.get(_NAMES_FIELD[name])))  # older versions do not log them
    body, closing, after = text.partition("\n</system-reminder>")
    starts = [one for one in _ENTRY.finditer(body) if not known or one[1] in known]
    rest, entries, done = [], [], 0
    for found, end in zip(starts, [*(one.start() for one in starts[1:]), len(body)], strict=False):
        if found[2]:
            begin = found.end(1) if name == "skill_listing" else found.start()
            rest.append(body[done:begin])
            done = end if end < len(body) else _last_entry_end(body, begin)
            entries.append((found[1], body[begin:done]))
    return "".join([*rest, body[done:], closing, after]), entries


def _last_entry_end(body: str, begin: int) -> int:
    """The client's own closing words follow an empty line."""
    return end if (end := body.find("\n\n", begin)) >= 0 else len(body)


def _split_by_server(
    name: str, attachment: dict[str, Any], text: str
) -> tuple[str, list[tuple[str, str]]]:
    """Take each MCP server's part out of a listing: it is all that an unused server costs."""
    if name == "deferred_tools_delta":
        lines: dict[str, list[str]] = {"": []}
        for one in text.split("\n"):
            server = mcp_server(one) if _TOOL_NAME.fullmatch(one) else ""
            lines.setdefault(server, []).append(one)
        rest = lines.pop("")
        return "\n".join(rest), [(server, "\n".join(own)) for server, own in lines.items()]
    parts = []
    if name == "mcp_instructions_delta":
        names, blocks = (_texts(attachment.get(key)) for key in ("addedNames", "addedBlocks"))
        for server, block in islice(zip(names, blocks, strict=False), _MAX_SERVERS):
            if block in text:
                text = text.replace(block, "", 1)
                parts.append((server, block))
    return text, parts


def _was_sent(name: str, attachment: dict[str, Any]) -> bool:
    if name == "hook_success":
        event = attachment.get("hookEvent")
        return event in _EVENTS_WHOSE_OUTPUT_IS_SENT and bool(attachment.get("content"))
    return name not in _FOR_THE_SCREEN_OR_THE_CLIENT


def _path(record: object) -> str:
    path = (record.get("filename") or record.get("path")) if isinstance(record, dict) else ""
    return path if isinstance(path, str) else ""


def _texts(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            pending += reversed(value)
        elif isinstance(value, dict) and value.get("type") != "image":
            pending += (value[key] for key in sorted(value, reverse=True) if key != "type")
