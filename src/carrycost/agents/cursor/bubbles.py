"""The editor's database. An item's line is its row's rowid."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from sqlite3 import Connection
from typing import Any
from urllib.parse import unquote

from msgspec import Struct
from msgspec.json import Decoder

from carrycost.agents.cursor import NAME, is_export
from carrycost.agents.cursor.tools import named_call, result_text
from carrycost.agents.cursor.transcript import Keys, read_transcript
from carrycost.agents.cursor.usage_export import read_export
from carrycost.agents.database import column_text, snapshot
from carrycost.agents.items import arguments_of
from carrycost.agents.lines import Skips, record_of
from carrycost.agents.places import SQLITE
from carrycost.agents.reader import ReadOptions
from carrycost.agents.thread import Thread
from carrycost.agents.unchanged import UnchangedSessions
from carrycost.agents.values import checked, milliseconds
from carrycost.model.session import Kind, Log, Role, Session
from carrycost.wire.fields import entries, field, text

_USER = 1
_CONVERSATIONS = """SELECT rowid, key, CAST(value AS BLOB) FROM cursorDiskKV
    WHERE key > 'composerData:' AND key < 'composerData;' AND value IS NOT NULL ORDER BY key"""
_BUBBLES = "SELECT rowid, key, value FROM cursorDiskKV WHERE key >= ? AND key < ?"
_BUBBLE = "SELECT rowid, CAST(value AS BLOB) FROM cursorDiskKV WHERE key = ? AND value IS NOT NULL"


class _Tool(Struct, rename="camel", gc=False):
    name: str | None = None
    tool_call_id: str | None = None
    model_call_id: str | None = None
    raw_args: Any = None
    params: Any = None
    result: Any = None


class _Bubble(Struct, rename="camel", gc=False):
    type: int = 0
    bubble_id: str = ""
    server_bubble_id: str | None = None
    created_at: str | float | None = None
    text: str | None = None
    thinking: Any = None
    model_info: Any = None
    tool_former_data: _Tool | None = None
    attached_code_chunks: Any = None
    workspace_uris: list[str] | None = None
    conversation_summary: Any = None


class _Composer(Struct, rename="camel", gc=False):
    created_at: float | None = None
    model_config: Any = None
    workspace_identifier: Any = None
    subagent_info: Any = None
    latest_conversation_summary: Any = None
    full_conversation_headers_only: list[_Bubble] = []
    conversation: list[_Bubble] = []  # early versions keep the bubbles here


_composer = Decoder(_Composer).decode
_bubble = Decoder(_Bubble).decode


def read(path: Path, options: ReadOptions) -> Log:
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(SQLITE):
        return read_database(path, options)
    return read_export(path) if is_export(head) else read_transcript(path, options)


def read_database(path: Path, options: ReadOptions) -> Log:
    skips = Skips()
    sessions: list[Session] = []
    unchanged = UnchangedSessions(options, skips)
    with snapshot(path, skips) as database:
        for line, key, data in database.execute(_CONVERSATIONS):
            if composer := record_of(data, _composer, skips, line):
                id = column_text(key).partition(":")[2]
                conversation = _Conversation(id, composer, options)
                session = conversation.thread.session.id
                if not options.sessions or session in options.sessions:
                    rows = chain([(line, key, data)], _bubble_rows(database, id))
                    read = partial(_read_bubbles, conversation, database, id, composer, line, skips)
                    sessions += unchanged.or_read(session, rows, read)
    _tell_apart(sessions)
    return Log([str(path)], NAME, sessions, skips.all())


def _bubble_rows(database: Connection, id: str) -> Iterator[object]:
    yield from database.execute(_BUBBLES, (f"bubbleId:{id}:", f"bubbleId:{id};"))


def _read_bubbles(
    conversation: "_Conversation",
    database: Connection,
    id: str,
    composer: _Composer,
    line: int,
    skips: Skips,
) -> list[Session]:
    for bubble in composer.conversation:
        conversation.add(bubble, line)
    for header in composer.full_conversation_headers_only:
        for row, value in database.execute(_BUBBLE, (f"bubbleId:{id}:{header.bubble_id}",)):
            if stored := record_of(value, _bubble, skips, row):
                conversation.add(stored, row)
    conversation.close()
    return conversation.thread.sessions()


def _tell_apart(sessions: list[Session]) -> None:
    """Two conversations may run alike by chance. Only a duplicated one also has the same times."""
    times: dict[str, int] = {}
    for session in sorted(sessions, key=lambda one: (one.began, one.id)):
        for request in session.requests:
            if times.setdefault(request.key, request.time) != request.time:
                request.key += f"@{request.time}"
                session.checksum = 0


class _Conversation:
    def __init__(self, id: str, composer: _Composer, options: ReadOptions) -> None:
        self.thread = Thread(NAME, options)
        if parent := text(composer.subagent_info, "parentComposerId"):
            self.thread.role = Role.SUBAGENT
        project = text(composer.workspace_identifier, "uri", "fsPath")
        self.thread.begin(parent or id, project, checked(composer.created_at))
        self._items = self.thread.items
        self._keys = Keys()
        self._model = text(composer.model_config, "modelName")
        self._latest = composer.latest_conversation_summary
        self._outputs: list[int] = []
        self._results: list[int] = []
        self._said = self._model_call = ""
        self._time = self.thread.session.began
        self._ends: dict[str | None, int] = {}  # by bubble: how many items there were after it
        self._summarised = 0  # how many items a summary stands for

    def add(self, bubble: _Bubble, line: int) -> None:
        items, tool = self._items, bubble.tool_former_data
        tool = tool if tool and tool.name else None
        same_request = tool and tool.model_call_id and tool.model_call_id == self._model_call
        if bubble.type == _USER or (self._results and not same_request):
            self.close()
        self._model = text(bubble.model_info, "modelName") or self._model
        if not self._outputs:
            at = bubble.created_at
            self._time = (milliseconds(at) if isinstance(at, str) else checked(at)) or self._time
            self._compact(bubble.conversation_summary, line)
        if bubble.type == _USER:
            self._prompt(bubble, line)
        else:
            if thinking := text(bubble.thinking, "text"):
                self._outputs.append(items.output(Kind.THINKING, thinking, line))
            if bubble.text:
                self._said += bubble.text
                self._outputs.append(items.output(Kind.ANSWER, bubble.text, line))
            if tool:
                self._call(tool, line)
        self._ends[bubble.bubble_id] = self._ends[bubble.server_bubble_id] = len(items.all)
        if bubble.bubble_id and bubble.bubble_id == text(self._latest, "lastBubbleId"):
            self.close()
            self._compact(field(self._latest, "summary"), line)

    def close(self) -> None:
        if self._outputs:
            line = self._items.all[self._outputs[0]].line
            key = self._keys.next(self._said)
            self.thread.ask(key, self._time, self._model, None, self._outputs, line)
            self.thread.context += self._results
        self._outputs, self._results, self._said = [], [], ""

    def _prompt(self, bubble: _Bubble, line: int) -> None:
        thread, items = self.thread, self._items
        if bubble.workspace_uris and not items.project:
            folder = unquote(bubble.workspace_uris[0].removeprefix("file://"))
            thread.begin(thread.session.id, folder, thread.session.began)
        self._keys.prompt(bubble.text or "")
        thread.context.append(items.text(Kind.USER, bubble.text or "", line))
        for chunk in entries(bubble.attached_code_chunks):
            if code := "\n".join(map(str, entries(chunk, "lines"))):
                file = text(chunk, "relativeWorkspacePath")
                thread.context.append(items.text(Kind.USER, code, line, "", "@file", file))

    def _call(self, tool: _Tool, line: int) -> None:
        id, self._model_call = tool.tool_call_id or "", tool.model_call_id or ""
        name, arguments = named_call(tool.name or "", arguments_of(tool.raw_args or tool.params))
        self._outputs.append(self._items.call(id, name, arguments, line))
        whole, own = result_text(tool.result)
        self._results.append(self._items.result(id, whole, line, own))

    def _compact(self, summary: object, line: int) -> None:
        summary = arguments_of(summary)  # an object, or its JSON
        end = self._ends.get(text(summary, "truncationLastBubbleIdInclusive") or "?", 0)
        if end > self._summarised:
            thread, items, self._summarised = self.thread, self._items, end
            kept = [i for i in thread.context if i >= end and items.all[i].kind is not Kind.SUMMARY]
            thread.become(
                [items.text(Kind.SUMMARY, text(summary, "summary"), line), *kept], compacted=True
            )
