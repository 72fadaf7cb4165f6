"""The newer layout: `<id>.messages.json`, as Cline sent it and not as it stored it."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.json import Decoder

from carrycost.agents import blocks
from carrycost.agents.cline import COMPACTION, NAME, side_files
from carrycost.agents.cline.records import ClineMessage, Manifest, Messages, with_hidden_writes
from carrycost.agents.cline.tools import named_call
from carrycost.agents.items import json_text
from carrycost.agents.lines import Skips, document, each
from carrycost.agents.reader import ReadOptions
from carrycost.agents.signature import call_signature
from carrycost.agents.thread import Thread
from carrycost.agents.values import checked, milliseconds, usage_of
from carrycost.content.mask import base_name
from carrycost.model.session import Kind, Log, Role
from carrycost.wire.fields import text

# Cline's defaults. It blanks stale reads only in batches, since each batch breaks the cache.
_MOST_RESULT_CHARS = 8_000
_MOST_FILE_CHARS = 50_000
_STALE_BATCH_CHARS = 65_536
_STALE_READ_TOKENS = 30  # the marker, and the name of the file
_READ_TOOLS = ("read", "read_files")
_LINES = re.compile(r":\d+-(?:EOF|\d+)$")
_LINE_NUMBER = re.compile(r"^ *\d+ \| ?", re.MULTILINE)
_UNLOGGED = "Cline does not log the usage of its compaction calls, so the cost leaves them out"

_messages = Decoder(Messages).decode
_message = Decoder(ClineMessage).decode
_manifest = Decoder(Manifest).decode


def read_session(path: Path, options: ReadOptions) -> Log:
    skips, sides = Skips(), side_files(str(path))
    manifest, compaction, compaction_part = Manifest(), Messages(), 0
    for part, side in enumerate(sides, 1):
        if side.name.endswith(COMPACTION):
            compaction, compaction_part = document(side, _messages, skips, part) or compaction, part
        elif side.stem == path.parent.name:
            manifest = document(side, _manifest, skips, part) or manifest
    whole = document(path, _messages, skips) or Messages()
    conversation = _Conversation(whole, manifest, options)
    for line, message in each(whole.messages, _message, skips):
        if line == compaction.source_message_count + 1:
            kept = each(compaction.messages, _message, skips, compaction_part)
            conversation.compact(list(kept), compaction_part)
        conversation.add(message, line)
    return Log([str(path), *map(str, sides)], NAME, conversation.thread.sessions(), skips.all())


class _Conversation:
    def __init__(self, whole: Messages, manifest: Manifest, options: ReadOptions) -> None:
        thread = self.thread = Thread(NAME, options)
        id = manifest.session_id or whole.session_id
        thread.begin(id, manifest.cwd, milliseconds(manifest.started_at))
        thread.role = Role.MAIN if whole.agent == "lead" else Role.SUBAGENT
        if whole.system_prompt:
            thread.prefix = (thread.items.fixed(Kind.SYSTEM, whole.system_prompt, 1),)
        self._items, self._model = thread.items, manifest.model
        self._reads: dict[str, dict[str, int]] = {}  # by file, then by query: the latest result
        self._stale: list[int] = []

    def add(self, message: ClineMessage, line: int) -> None:
        thread, added = self.thread, self._items_of(message, line)
        if message.role != "assistant":
            thread.context += added
            return
        if sum([self._items.all[item].chars for item in self._stale]) >= _STALE_BATCH_CHARS:
            while self._stale:
                thread.cut(self._stale.pop(), _STALE_READ_TOKENS)
        time, model = checked(message.ts), text(message.model_info, "id") or self._model
        key, counts = f"cline:{time}:{message.id or ''}", message.metrics
        usage = counts and usage_of(
            counts.input_tokens,
            counts.cache_write_tokens,
            counts.cache_read_tokens,
            counts.output_tokens,
            input_holds_cache=True,
        )
        thread.served_by(text(message.model_info, "provider"))
        if counts and usage:
            usage = with_hidden_writes(usage, counts.cost, model, time)
            thread.ask(key, time, model, usage, added, line)
        else:
            thread.unbilled(key, time, model, added, line)

    def compact(self, kept: list[tuple[int, ClineMessage]], part: int) -> None:
        self.thread.session.unlogged = _UNLOGGED
        self._items.part, self._reads, self._stale = part, {}, []
        context = [item for line, message in kept for item in self._items_of(message, line)]
        self._items.part = 0
        self.thread.become(context, compacted=True)

    def _items_of(self, message: ClineMessage, line: int) -> list[int]:
        items, added = self._items, []
        is_summary = text(message.metadata, "kind") == "compaction_summary"
        for block in blocks.blocks_of(message.content):
            if blocks.is_call(block):
                id, name, arguments = blocks.call_of(block)
                added.append(items.call(id, *named_call(name, arguments), line))
            elif message.role == "assistant":
                added.append(blocks.answer_item(items, block, line))
            elif call_id := text(block, "tool_use_id"):
                added += self._results(call_id, block.get("content"), line)
            elif is_summary:
                added.append(items.text(Kind.SUMMARY, blocks.text_of(block), line))
            elif block.get("type") == "file":
                file, sent = (
                    text(block, "path"),
                    blocks.both_ends(text(block, "content"), _MOST_FILE_CHARS),
                )
                added.append(items.text(Kind.USER, sent, line, "", f"@{base_name(file)}", file))
            else:
                added += blocks.entering_items(items, block, line)
        return added

    def _results(self, call_id: str, content: object, line: int) -> list[int]:
        """One call may run several commands or read several files. Each is a result."""
        items, added = self._items, []
        for entry in blocks.blocks_of(content):
            if blocks.is_image(entry):
                added.append(blocks.image_item(items, entry, line, call_id))
            elif "query" in entry:
                added.append(self._operation(call_id, entry, line))
            else:
                sent = own = blocks.both_ends(blocks.text_of(entry), _MOST_RESULT_CHARS)
                if sent.startswith('{"query":'):
                    with suppress(msgspec.DecodeError, RecursionError):
                        own = text(msgspec.json.decode(sent), "result")
                added.append(items.result(call_id, sent, line, own))
        return added

    def _operation(self, call_id: str, entry: blocks.Block, line: int) -> int:
        items, query = self._items, text(entry, "query")
        sent = {
            name: blocks.both_ends(value, _MOST_RESULT_CHARS) if isinstance(value, str) else value
            for name, value in entry.items()
        }
        call = items.call_of(call_id)
        tool, own, about = call.tool if call else "", json_text(sent.get("result") or ""), None
        if tool in _READ_TOOLS:
            own, about = _LINE_NUMBER.sub("", own), call_signature({"path": _LINES.sub("", query)})
        elif tool == "run_commands":
            about = call_signature({"command": query})
        index = items.result(call_id, json_text(sent), line, own, about)
        if tool in _READ_TOOLS and about and entry.get("success") is not False:
            earlier = self._reads.setdefault(about[1], {})
            outdated = list(earlier) if query == about[1] else [query] * (query in earlier)
            self._stale += map(earlier.pop, outdated)
            earlier[query] = index
        return index
