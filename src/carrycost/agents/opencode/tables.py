"""The database, with the tables of either version or of both. An item's line is its row's rowid."""

import re
import sqlite3
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from msgspec.json import Decoder

from carrycost.agents.database import column_text
from carrycost.agents.lines import Skips, record_of
from carrycost.agents.opencode.conversation import MessageThread
from carrycost.agents.opencode.records import (
    Placed,
    SessionInfo,
    SessionTotals,
    StepTokens,
    Time,
    V1Message,
    V1Part,
)
from carrycost.agents.opencode.version2 import Content, V2Message, add_entry
from carrycost.agents.reader import ReadOptions
from carrycost.agents.unchanged import UnchangedSessions
from carrycost.agents.unknown_layout import holds_usage
from carrycost.model.session import Session

_message = Decoder(V1Message).decode
_part = Decoder(V1Part).decode
_entry = Decoder(V2Message).decode
_content = Decoder(Content).decode

_READ = ("session", "message", "part", "session_v2", "session_message", "session_part")
_SAMPLE_ROWS = 100
_COLUMNS = """SELECT owner.name || '.' || one.name FROM sqlite_master AS owner,
    pragma_table_info(owner.name) AS one WHERE owner.type = 'table' AND owner.rootpage"""
_SESSIONS = """SELECT id, parent_id, directory, CAST(time_created AS INT), CAST({} AS INT), {}
    FROM {}"""
_MESSAGES = """SELECT rowid, id, time_created, CAST(data AS BLOB) FROM message
    WHERE rowid IN ({}) ORDER BY time_created, id"""
_ALL_MESSAGES = "SELECT CAST(data AS BLOB) FROM message"
_PARTS = "SELECT message_id, rowid FROM part WHERE rowid IN ({}) ORDER BY id"
_PART = "SELECT CAST(data AS BLOB) FROM part WHERE rowid = ?"
_ENTRIES = """SELECT rowid, id, type, time_created, CAST(data AS BLOB) FROM session_message
    WHERE rowid IN ({}) ORDER BY seq"""
_CONTENTS = """SELECT rowid, CAST(data AS BLOB) FROM session_part
    WHERE message_id = ? ORDER BY ordinal"""
_ALL_CONTENTS = """SELECT rowid, * FROM session_part
    WHERE message_id IN (SELECT id FROM session_message WHERE rowid IN ({}))"""


class Tables:
    def __init__(self, database: sqlite3.Connection, skips: Skips) -> None:
        self._database, self._skips = database, skips
        self._columns = {column_text(name) for (name,) in database.execute(_COLUMNS)}
        self._row_ids: dict[str, dict[str, list[int]]] = {}  # by table and session

    def sessions(self, options: ReadOptions) -> Iterator[Session]:
        has_old = {"session.id", "message.data"} <= self._columns
        has_new = {"session_v2.id", "session_message.data"} <= self._columns
        if self._columns and not (has_new or (has_old and "session_v2.id" not in self._columns)):
            self._skips.add("a database whose tables this release does not know", 0)
        elif table := next(filter(self._holds_unread_usage, self._tables()), None):
            self._skips.add(f"the table {table[:40]}, which this release does not know", 0)
        unchanged = UnchangedSessions(options, self._skips)
        tables = ("message", "part") * has_old + ("session_message",) * has_new

        def read(info: SessionInfo) -> list[Session]:
            conversation = MessageThread(info, options)
            migrated = self._add_old(info.id, conversation) if has_old else set()
            if has_new:
                self._add_new(info.id, conversation, migrated)
            return conversation.sessions()

        for info in self._infos().values():
            id = info.parent_id or info.id
            if not options.sessions or id in options.sessions:
                yield from unchanged.or_read(id, self._all_of(info, tables), partial(read, info))

    def _all_of(self, info: SessionInfo, tables: tuple[str, ...]) -> Iterator[object]:
        yield info
        for table in tables:
            rows = self._rows(table, info.id)
            yield from self._database.execute(
                f"SELECT rowid, * FROM {table} WHERE rowid IN ({rows})"
            )
            if table == "session_message" and "session_part.data" in self._columns:
                yield from self._database.execute(_ALL_CONTENTS.format(rows))

    @cached_property
    def _inside(self) -> set[tuple[object, ...]]:
        """The old rows whose output holds reasoning. A fork's copy of one no longer shows that."""
        rows = self._database.execute(_ALL_MESSAGES) if "message.data" in self._columns else ()
        messages = (record_of(data or b"", _message, Skips(), 0) for (data,) in rows)
        return {
            _likeness(one.time, one.tokens)
            for one in messages
            if one and one.tokens and one.tokens.reasoning and one.tokens.holds_reasoning()
        }

    def _tables(self) -> list[str]:
        return sorted({column.rpartition(".")[0] for column in self._columns})

    def _holds_unread_usage(self, table: str) -> bool:
        """An upgrade puts new tables of messages beside the old ones."""
        if table in _READ or not re.fullmatch(r"\w*(?:message|part|session)\w*", table, re.ASCII):
            return False
        rows = self._database.execute(f'SELECT * FROM "{table}" LIMIT {_SAMPLE_ROWS}')
        return any(isinstance(cell, bytes) and holds_usage(cell) for row in rows for cell in row)

    def _infos(self) -> dict[str, SessionInfo]:
        """Return the sessions, oldest first. A subagent's parent is the one that the user began."""
        rows: list[Any] = []
        for table in ("session", "session_v2"):
            if f"{table}.id" in self._columns:
                total = "tokens_output" if f"{table}.tokens_output" in self._columns else "0"
                version = "version" if f"{table}.version" in self._columns else "NULL"
                rows += self._database.execute(_SESSIONS.format(total, version, table))
        infos: dict[str, SessionInfo] = {}
        rows.sort(key=lambda row: (row[3] or 0, column_text(row[0])))
        for raw_id, parent_id, directory, created, output, version in rows:
            id, parent = column_text(raw_id), column_text(parent_id)
            root = (parent in infos and infos[parent].parent_id) or parent or None
            infos[id] = SessionInfo(
                id, root, column_text(directory), Time(created), None, SessionTotals(output)
            )
            infos[id].version = column_text(version)
        return infos

    def _rows(self, table: str, session: str) -> str:
        """List a session's rowids. Without an index, a query by session reads the whole table."""
        if table not in self._row_ids:
            by_session = self._row_ids[table] = {}
            for owner, row in self._database.execute(f"SELECT session_id, rowid FROM {table}"):
                by_session.setdefault(column_text(owner), []).append(row)
        return ",".join(map(str, self._row_ids[table].get(session, ())))

    def _add_old(self, session: str, conversation: MessageThread) -> set[object]:
        """Return the ids and the times of the messages, since a migrated row keeps one or both."""
        database, skips = self._database, self._skips
        part_rows: dict[bytes, list[int]] = {}
        seen: set[object] = set()
        for message_id, row in database.execute(_PARTS.format(self._rows("part", session))):
            part_rows.setdefault(message_id, []).append(row)
        messages = database.execute(_MESSAGES.format(self._rows("message", session)))
        for line, message_id, time, data in messages:
            parts = []
            for row in part_rows.get(message_id, ()):
                (part_data,) = database.execute(_PART, (row,)).fetchone()
                if part := record_of(part_data or b"", _part, skips, row):
                    parts.append(Placed(part, row))
            if message := record_of(data or b"", _message, skips, line):
                message.id = column_text(message_id)
                conversation.add(message, parts, line)
                seen.update((message_id, time))
        return seen

    def _add_new(self, session: str, conversation: MessageThread, migrated: set[object]) -> None:
        entries = self._database.execute(_ENTRIES.format(self._rows("session_message", session)))
        for line, id, type, time, data in entries:
            if id in migrated or time in migrated:
                continue
            if entry := record_of(data or b"", _entry, self._skips, line):
                entry.id, entry.type = column_text(id), column_text(type)
                if entry.type == "assistant" and "session_part.data" in self._columns:
                    entry.content = self._contents(id) or entry.content
                if (counts := entry.tokens) and counts.reasoning:
                    counts.reasoning_inside = _likeness(entry.time, counts) in self._inside
                add_entry(conversation, entry, line, self._skips)

    def _contents(self, message: bytes) -> list[Content]:
        rows = self._database.execute(_CONTENTS, (column_text(message),))
        read = (record_of(data or b"", _content, self._skips, row) for row, data in rows)
        return [content for content in read if content]


def _likeness(time: Time, tokens: StepTokens) -> tuple[object, ...]:
    return time.created, tokens.input, tokens.output, tokens.reasoning
