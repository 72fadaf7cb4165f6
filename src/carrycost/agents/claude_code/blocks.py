"""The items in a message: an answer's blocks, tool results, and text in the user's name."""

import re

import msgspec

from carrycost.agents.claude_code.records import Block, ImageSource, text_of
from carrycost.agents.items import Items
from carrycost.agents.signature import mcp_server, server_tools
from carrycost.content.mask import base_name, mask
from carrycost.content.patterns import pattern
from carrycost.model.session import Item, Kind

THINKING = ("thinking", "redacted_thinking")
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_THINKING, _ANSWER = Kind.THINKING, Kind.ANSWER

# A signature is the encrypted thinking in base64, after a header.
_SIGNATURE_HEADER_CHARS = 300
_SIGNATURE_CHARS_PER_TOKEN = 5
# Stand-ins for what the log names but does not hold. They only bound a share of the bill.
_DEFERRED_DEFINITION_TOKENS = 500
_DOCUMENT_TOKENS = 50_000

# The client writes much in the user's name. How each such text starts, and what it is.
_OPENINGS = {
    "<command-name>": (Kind.USER, "", "slash command"),
    "<command-message>": (Kind.USER, "", "slash command"),
    "<local-command-stdout>": (Kind.USER, "", "slash command output"),
    "<bash-input>": (Kind.USER, "", "! shell command"),
    "<bash-stdout>": (Kind.USER, "", "! shell command"),
    "<task-notification>": (Kind.TOOL_RESULT, "background task", ""),
    "<ide_opened_file>": (Kind.REMINDER, "", "editor state"),
    "<ide_selection>": (Kind.REMINDER, "", "editor state"),
    "<system-reminder>": (Kind.REMINDER, "", ""),
    "<local-command-caveat>": (Kind.REMINDER, "", ""),
    "Caveat: The messages below": (Kind.REMINDER, "", ""),
}
_OPENING = pattern("|".join(map(re.escape, _OPENINGS)))
_COMMAND = pattern(r"<command-name>/?([\w.:-]{1,200})( \(MCP\))?")
_SKILL = pattern(r"Base directory for this skill: ([^\n]+)")


def answer_item(items: Items, block: Block, line: int) -> int:
    if block.type in _CALLS:
        arguments = block.input if type(block.input) is dict else {}
        return items.call(block.id, block.name, arguments, line)
    if block.type in THINKING:
        return items.output(_THINKING, block.thinking, line, sealed_tokens(block))
    return items.output(_ANSWER, block.text, line)


def sealed_tokens(block: Block) -> int:
    chars = len(block.signature or block.data) - _SIGNATURE_HEADER_CHARS
    return max(0, chars // _SIGNATURE_CHARS_PER_TOKEN)


def result_items(items: Items, block: Block, line: int) -> list[int]:
    content, call_id = block.content, block.tool_use_id
    if isinstance(content, str):
        return [items.result(call_id, content, line)]
    if not isinstance(content, list):
        return [items.result(call_id, msgspec.json.encode(content or "").decode(), line)]
    added = [items.result(call_id, text_of(content), line)]
    for part in content:
        if part.type == "tool_reference":
            size = _DEFERRED_DEFINITION_TOKENS
            loaded = Item(Kind.TOOL_DEFINITION, size, size, line, part.tool_name, "on demand")
            added.append(items.add(loaded, ""))
        elif part.type in ("image", "document"):
            added.append(media_item(items, part, line, call_id))
    return added


def media_item(items: Items, block: Block, line: int, call_id: str = "") -> int:
    source = block.source if isinstance(block.source, ImageSource) else ImageSource()
    if block.type == "image":
        return items.image(source.data, line, call_id)
    if source.type == "text":
        return items.text(Kind.USER, source.data, line, signature="document")
    document = Item(Kind.IMAGE, _DOCUMENT_TOKENS, _DOCUMENT_TOKENS // 10, line, "", "document")
    return items.add(document, "")


def _note_command(items: Items, name: str, line: int, *, is_prompt: bool) -> None:
    """A typed command is a server's prompt, or else it may be a skill."""
    if server := mcp_server(name) or (is_prompt and name.rpartition(":")[0]):
        items.note_use(server_tools(server), line)
    else:
        items.note_use("Skill", line, mask(name))


def user_item(items: Items, text: str, line: int, *, by_client: bool = False) -> int:
    if opening := _OPENING.match(text):
        kind, tool, signature = _OPENINGS[opening[0]]
        if signature == "slash command" and (command := _COMMAND.search(text)):
            _note_command(items, command[1], line, is_prompt=bool(command[2]))
        return items.text(kind, text, line, tool, signature)
    if not by_client:
        return items.text(Kind.USER, text, line)
    if skill := _SKILL.match(text):
        return items.text(Kind.REMINDER, text, line, "Skill", base_name(skill[1].strip()))
    return items.text(Kind.REMINDER, text, line, signature="command or skill prompt")
