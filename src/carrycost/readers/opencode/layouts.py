"""The three places where the same records are kept."""

from pathlib import Path

from msgspec.json import Decoder

from carrycost.model.session import Log, Session
from carrycost.readers.database import column_text, snapshot
from carrycost.readers.lines import Skips, document, each, record_of
from carrycost.readers.opencode import NAME, side_files
from carrycost.readers.opencode.conversation import Conversation
from carrycost.readers.opencode.records import Document, Exported, Info, Message, Part, Placed, Time
from carrycost.readers.places import SQLITE
from carrycost.readers.reader import ReadOptions

_document = Decoder(Document).decode
_exported = Decoder(Exported).decode
_message = Decoder(Message).decode
_part = Decoder(Part).decode

_SESSIONS = "SELECT id, parent_id, directory, CAST(time_created AS INT) FROM session ORDER BY 4, 1"
_MESSAGES = """SELECT rowid, id, CAST(data AS BLOB) FROM message
    WHERE session_id = ? ORDER BY time_created, id"""
_PARTS = "SELECT message_id, rowid FROM part WHERE session_id = ? ORDER BY id"
_PART = "SELECT CAST(data AS BLOB) FROM part WHERE rowid = ?"


def read_any(path: Path, options: ReadOptions) -> Log:
    skips, sides = Skips(), side_files(path)
    with path.open("rb") as file:
        is_database = file.read(len(SQLITE)) == SQLITE
    sessions = []
    if is_database:
        sessions, sides = _database(path, options, skips), []
    elif whole := document(path, _document, skips):
        conversation = Conversation(whole.info or whole, options)
        for line, one in each(whole.messages, _exported, skips):
            conversation.add(one.info, [Placed(part, line) for part in one.parts], line)
        _storage(sides, conversation, skips)
        sessions = conversation.thread.sessions()
    return Log([str(path), *map(str, sides)], NAME, sessions, skips.all())


def _database(path: Path, options: ReadOptions, skips: Skips) -> list[Session]:
    """An item's line is its row's rowid."""
    sessions: list[Session] = []
    roots: dict[str, str] = {}  # by subagent's session: the one that the user began
    with snapshot(path, skips) as database:
        for raw_id, parent_id, directory, created in database.execute(_SESSIONS).fetchall():
            id, parent = column_text(raw_id), column_text(parent_id)
            if parent:
                roots[id] = roots.get(parent, parent)
            info = Info(id, roots.get(id), column_text(directory), Time(created))
            conversation = Conversation(info, options)
            part_rows: dict[bytes, list[int]] = {}
            for message_id, row in database.execute(_PARTS, (id,)):
                part_rows.setdefault(message_id, []).append(row)
            for line, message_id, data in database.execute(_MESSAGES, (id,)):
                parts = []
                for row in part_rows.get(message_id, ()):
                    (part_data,) = database.execute(_PART, (row,)).fetchone()
                    if part := record_of(part_data or b"", _part, skips, row):
                        parts.append(Placed(part, row))
                if message := record_of(data or b"", _message, skips, line):
                    message.id = column_text(message_id)
                    conversation.add(message, parts, line)
            sessions += conversation.thread.sessions()
    return sessions


def _storage(files: list[Path], conversation: Conversation, skips: Skips) -> None:
    starts = [at for at, file in enumerate(files) if file.parent.parent.name == "message"]
    for start, end in zip(starts, [*starts[1:], len(files)], strict=False):
        read = ((at + 1, document(files[at], _part, skips, at + 1)) for at in range(start + 1, end))
        parts = [Placed(part, 1, file) for file, part in read if part]
        if message := document(files[start], _message, skips, start + 1):
            conversation.add(message, parts, 1, start + 1)
