"""Replay one session's journal and gather it into requests."""

from itertools import chain
from pathlib import Path

from carrycost.agents.gemini_cli import NAME, side_files
from carrycost.agents.gemini_cli.parts import call_item, response_text, result_item, user_item
from carrycost.agents.gemini_cli.records import (
    Change,
    Function,
    GeminiMessage,
    GeminiPart,
    GeminiTokens,
    journal_records,
    parts_of,
)
from carrycost.agents.lines import Skips
from carrycost.agents.reader import ReadOptions
from carrycost.agents.thread import Thread
from carrycost.agents.values import milliseconds, usage_of
from carrycost.content.estimate import estimate_tokens
from carrycost.model.session import Kind, Log, Request, Role
from carrycost.model.usage import Usage

_UNLOGGED = "Gemini CLI does not log its routing and compaction calls, so the cost leaves them out"
_LONGEST_PATH = 2**15
_AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"


def _project(marker: Path) -> str:
    with marker.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_LONGEST_PATH).strip()


def read(path: Path, options: ReadOptions) -> Log:
    skips, sides = Skips(), side_files(str(path))
    project = _project(sides[0]) if sides else ""
    journal = _Journal(options)
    thread = journal.thread
    thread.session.unlogged = _UNLOGGED
    for line, record in journal_records(path, skips):
        if record.id:
            journal.message(record, line)
        elif change := record.set or record.patch:
            thread.session.logs_cuts = True  # the older document does not
            journal.change(change, line)
        elif record.rewind_to:
            journal.rewind(record.rewind_to)
        elif not record.session_id:
            skips.add("unknown record type", line, damaged=False)
        elif not thread.session.id:
            id = record.session_id
            if record.kind == "subagent":
                thread.role = Role.SUBAGENT
                id = path.parent.name if path.parent.parent.name == "chats" else id
            project = project or next(iter(record.directories), record.project_hash[:12])
            thread.begin(id, project, milliseconds(record.start_time))
    thread.session.id = thread.session.id or path.stem
    return Log([str(path), *map(str, sides)], NAME, thread.sessions(), skips.all())


class _Journal:
    def __init__(self, options: ReadOptions) -> None:
        self.thread = Thread(NAME, options)
        self._items = self.thread.items
        self._history: dict[str, list[int]] = {}  # by message, in the order of the context
        self._known: dict[str, list[int]] = {}  # also those that left it
        self._requests: dict[str, Request] = {}
        self._called: set[tuple[str, str]] = set()  # (message, call)
        self._results: dict[str, int] = {}  # by call
        self._chars: dict[int, int] = {}  # by result: its length after the latest cut
        # Results seen only beside their calls. A `user` message may yet bring the sent copy.
        self._waiting: dict[str, tuple[str, list[GeminiPart], int]] = {}
        self._summarised = False

    def message(self, message: GeminiMessage, line: int) -> None:
        if message.type not in ("user", "gemini"):
            return
        if message.id not in self._known:
            for part in parts_of(message.content):
                if part.function_response:
                    self._waiting.pop(part.function_response.id, None)
            self._take_waiting()
            self._history[message.id] = self._known[message.id] = []
            if message.type == "user":
                self._extend(message.id, self._entering(parts_of(message.content), line))
            else:
                self._extend(message.id, self._written(message, line))
        else:
            self._mask(message)
        if message.type == "gemini":
            self._calls(message, line)
            self._bill(message, line)

    def change(self, change: Change, line: int) -> None:
        for update in change.updates:
            self._mask(update)
        if change.messages is not None:
            for message in change.messages:
                self.message(message, line)
            self._take_waiting()
            self._keep([message.id for message in change.messages])
        elif change.remove_ids:
            gone = set(change.remove_ids)
            self._merge(change.updates, change.remove_ids)
            self._keep([id for id in self._history if id not in gone])

    def rewind(self, to: str) -> None:
        ids = list(self._history)
        self._waiting.clear()
        self._keep(ids[: ids.index(to)] if to in self._history else ids)

    def _merge(self, updates: list[GeminiMessage], removed: list[str]) -> None:
        """The client joins neighbouring user messages: one goes, and its text is in the other."""
        items = self._items.all
        holder = {len(part.text): one.id for one in updates for part in parts_of(one.content)}
        for id in removed:
            for item in self._history.get(id, [])[:]:
                into = holder.get(items[item].chars, id)
                if items[item].kind is Kind.USER and into != id and into in self._history:
                    self._history[into].append(item)

    def _keep(self, ids: list[str]) -> None:
        self._history = {id: self._known[id] for id in ids if id in self._known}
        context = chain.from_iterable(self._history.values())
        self.thread.become(context, compacted=self._summarised)
        self._summarised = False
        items = self._items.all
        self._results = {
            items[item].call_id: item
            for item in self.thread.context
            if items[item].kind is Kind.TOOL_RESULT
        }

    def _extend(self, id: str, added: list[int]) -> None:
        self._known[id] += added
        if id in self._history:
            self.thread.context += added

    def _entering(self, parts: list[GeminiPart], line: int) -> list[int]:
        items, added, call_id, before = self._items, [], "", ""
        for part in parts:
            if response := part.function_response:
                call_id = response.id
                added.append(result_item(items, response, line))
                self._results[call_id] = added[-1]
            elif part.inline_data:
                added.append(items.image(part.inline_data.data, line, call_id))
            elif part.text:
                added.append(user_item(items, part.text, before, line))
            before = part.text
        return added

    def _written(self, message: GeminiMessage, line: int) -> list[int]:
        items, added = self._items, []
        if message.thoughts:
            thoughts = "\n".join([thought.description for thought in message.thoughts])
            added.append(items.output(Kind.THINKING, thoughts, line))
        for part in parts_of(message.content):
            if part.function_call and not message.tool_calls:
                self._called.add((message.id, part.function_call.id))
                added.append(call_item(items, part.function_call, line))
            elif part.text and not part.thought:
                if part.text == _AFTER_A_SUMMARY and not message.tokens and self.thread.context:
                    items.all[self.thread.context[-1]].kind = Kind.SUMMARY
                    self._summarised = True
                added.append(items.output(Kind.ANSWER, part.text, line))
        return added

    def _calls(self, message: GeminiMessage, line: int) -> None:
        for call in message.tool_calls or ():
            if (message.id, call.id) not in self._called:
                self._called.add((message.id, call.id))
                self._results.pop(call.id, None)
                added = [call_item(self._items, call, line)]
                self._extend(message.id, added)
                if request := self._requests.get(message.id):
                    request.outputs += added
            if call.result and call.id not in self._results and message.id in self._history:
                parts = parts_of(call.result)
                if not any(part.function_response for part in parts):
                    text = "".join([part.text for part in parts])
                    parts = [GeminiPart(function_response=Function(call.id, response=text))]
                self._waiting[call.id] = message.id, parts, line

    def _take_waiting(self) -> None:
        for id, parts, line in self._waiting.values():
            self._extend(id, self._entering(parts, line))
        self._waiting.clear()

    def _mask(self, message: GeminiMessage) -> None:
        """A message that comes again may hold shorter results than before."""
        beside = (parts_of(call.result) for call in message.tool_calls or ())
        for part in chain(parts_of(message.content), *beside):
            if (response := part.function_response) and response.id in self._results:
                item, text = self._results[response.id], response_text(response)
                if len(text) < self._chars.get(item, self._items.all[item].chars):
                    self._chars[item] = len(text)
                    self.thread.cut(item, estimate_tokens(text))

    def _bill(self, message: GeminiMessage, line: int) -> None:
        if message.tokens is None:
            return
        usage = _usage(message.tokens) or Usage()
        if request := self._requests.get(message.id):
            request.usage = usage if usage.prompt else request.usage
            return
        thread, written = self.thread, self._known[message.id]
        key, time = f"gemini:{message.id}", milliseconds(message.timestamp)
        start = len(thread.context) - len(written)
        if usage.prompt and thread.context[start:] == written:
            thread.rewind(start)
            request = thread.ask(key, time, message.model or "", usage, written[:], line)
        else:
            request = thread.aside(key, time, message.model or "", usage, line)
        self._requests[message.id] = request


def _usage(tokens: GeminiTokens) -> Usage | None:
    prompt = (tokens.input or 0) + (tokens.tool or 0)
    output = (tokens.output or 0) + (tokens.thoughts or 0)
    return usage_of(prompt, 0, tokens.cached, output, tokens.thoughts, input_holds_cache=True)
