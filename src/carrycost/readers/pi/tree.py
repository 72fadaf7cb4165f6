"""Walk the entries of one session and gather them into requests."""

from pathlib import Path
from typing import NamedTuple

from carrycost.content.mask import mask
from carrycost.model.session import Kind, Log, Role
from carrycost.readers import blocks
from carrycost.readers.lines import Skips, records
from carrycost.readers.pi import NAME
from carrycost.readers.pi.records import Entry, Message, decode
from carrycost.readers.reader import ReadOptions
from carrycost.readers.thread import Thread
from carrycost.readers.times import checked, milliseconds

_BOOKKEEPING = ("model_change", "thinking_level_change", "custom", "label", "session_info")
_BROKEN_OFF = ("aborted", "error")
_UNLOGGED = "pi logged no usage for some calls that wrote a summary, so the cost leaves them out"


class _Node(NamedTuple):
    parent: int
    items: list[int]
    first_kept: int | None  # for a compaction


def read_tree(path: Path, options: ReadOptions) -> Log:
    skips = Skips()
    tree = _Tree(options, skips)
    for line, entry in records(path, decode, skips):
        tree.add(entry, line)
    return Log([str(path)], NAME, tree.thread.sessions(), skips.all())


class _Tree:
    def __init__(self, options: ReadOptions, skips: Skips) -> None:
        self.thread = Thread(NAME, options)
        self._skips = skips
        self._items = self.thread.items
        self._nodes: list[_Node] = []
        self._by_id: dict[str, int] = {}
        self._model = ""

    def add(self, entry: Entry, line: int) -> None:
        thread, nodes = self.thread, self._nodes
        parent = latest = len(nodes) - 1
        if entry.parent_id is None:
            parent = -1
        elif isinstance(entry.parent_id, str):
            parent = self._by_id.get(entry.parent_id, latest)
        if parent != latest:
            thread.become(self._context(parent))
        before, first_kept = len(thread.context), None
        if entry.message:
            self._message(entry.message, milliseconds(entry.timestamp), line)
        elif entry.type == "session":
            thread.begin(entry.id, entry.cwd, milliseconds(entry.timestamp))
        elif entry.type in ("compaction", "branch_summary"):
            self._summary(entry, line)
            if entry.type == "compaction":
                first_kept = self._by_id.get(
                    entry.first_kept_entry_id, entry.first_kept_entry_index
                )
        elif entry.type == "custom_message":
            self._from_extension(entry.content, mask(entry.custom_type), line)
        elif entry.type not in _BOOKKEEPING:
            self._skips.add(f"unknown record type {entry.type[:40]!r}", line, damaged=False)
        self._by_id[entry.id or f"line {line}"] = len(nodes)
        nodes.append(_Node(parent, thread.context[before:], first_kept))
        if first_kept is not None:
            thread.become(self._context(len(nodes) - 1), compacted=True)

    def _context(self, at: int) -> list[int]:
        """The latest summary, then the ancestors from the first entry that it kept."""
        summary: list[int] = []
        later: list[int] = []
        oldest = 0
        while at >= oldest:
            node = self._nodes[at]
            if node.first_kept is None:
                later += reversed(node.items)
            elif not summary:
                summary, oldest = node.items, node.first_kept if node.first_kept >= 0 else at
            at = node.parent
        return [*summary, *reversed(later)]

    def _message(self, message: Message, time: int, line: int) -> None:
        items, context = self._items, self.thread.context
        if message.role == "assistant":
            self._answer(message, checked(message.timestamp) or time, line)
        elif message.role == "toolResult":
            context += blocks.result_items(items, message.tool_call_id, message.content, line)
        elif message.role == "user":
            for block in blocks.blocks_of(message.content):
                context += blocks.entering_items(items, block, line)
        elif message.role != "bashExecution":
            self._from_extension(message.content, "", line)
        elif not message.exclude_from_context:
            # Apart from the command, so that a table in the output is seen as one.
            for text in (message.command, message.output):
                context.append(items.text(Kind.USER, text, line, "", "! shell command"))

    def _answer(self, message: Message, time: int, line: int) -> None:
        thread, self._model = self.thread, message.model
        usage = message.usage.usage() if message.usage else None
        content = blocks.blocks_of(message.content)
        key = f"pi:{time}:{usage.prompt}:{usage.output}" if usage else f"pi:{time}"
        broken_off = message.stop_reason in _BROKEN_OFF
        if broken_off and not usage:
            if content:  # the provider had begun to answer, so it billed something
                thread.aside(key, time, message.model, None, line)
            return
        outputs = [blocks.answer_item(self._items, block, line) for block in content]
        if not usage:
            thread.unbilled(key, time, message.model, outputs, line)
            return
        if message.api.startswith("openai"):  # its thinking is a summary, which may be the longer
            for item in (self._items.all[index] for index in outputs):
                if item.kind is Kind.THINKING:
                    item.estimate = min(item.estimate, usage.output // len(outputs))
        thread.ask(key, time, message.model, usage, outputs, line).partial = broken_off
        if broken_off:
            thread.rewind(len(thread.context) - len(outputs))

    def _summary(self, entry: Entry, line: int) -> None:
        thread, time = self.thread, milliseconds(entry.timestamp)
        if usage := entry.usage and entry.usage.usage():
            key = f"pi:{time}:{usage.prompt}:{usage.output}"
            thread.apart(key, time, self._model, usage, line, Role.COMPACTION)
        else:
            thread.session.unlogged = _UNLOGGED
        thread.context.append(self._items.text(Kind.SUMMARY, entry.summary, line))

    def _from_extension(self, content: object, name: str, line: int) -> None:
        text = "\n".join([blocks.text_of(b) for b in blocks.blocks_of(content) if "text" in b])
        self.thread.context.append(self._items.text(Kind.REMINDER, text, line, "extension", name))
