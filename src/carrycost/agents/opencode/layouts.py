"""The three places where the same records are kept."""

from pathlib import Path

from msgspec.json import Decoder

from carrycost.agents.database import snapshot
from carrycost.agents.lines import Skips, document, each
from carrycost.agents.opencode import NAME, side_files
from carrycost.agents.opencode.conversation import MessageThread
from carrycost.agents.opencode.records import Document, Exported, Placed, V1Message, V1Part
from carrycost.agents.opencode.tables import Tables
from carrycost.agents.opencode.version2 import V2Message, add_entry
from carrycost.agents.places import SQLITE
from carrycost.agents.reader import ReadOptions
from carrycost.model.session import Log, Session

_document = Decoder(Document).decode
_exported = Decoder(Exported).decode
_entry = Decoder(V2Message).decode
_message = Decoder(V1Message).decode
_part = Decoder(V1Part).decode


def read(path: Path, options: ReadOptions) -> Log:
    skips, sides = Skips(), side_files(str(path))
    with path.open("rb") as file:
        is_database = file.read(len(SQLITE)) == SQLITE
    sessions: list[Session] = []
    if is_database:
        sides = []
        with snapshot(path, skips) as database:
            sessions.extend(Tables(database, skips).sessions(options))
    elif whole := document(path, _document, skips):
        conversation = MessageThread(whole.info or whole, options)
        if whole.info and whole.info.location:
            for line, entry in each(whole.messages, _entry, skips):
                add_entry(conversation, entry, line, skips)
        else:
            for line, one in each(whole.messages, _exported, skips):
                conversation.add(one.info, [Placed(part, line) for part in one.parts], line)
        _storage(sides, conversation, skips)
        sessions = conversation.sessions()
    return Log([str(path), *map(str, sides)], NAME, sessions, skips.all())


def _storage(files: list[Path], conversation: MessageThread, skips: Skips) -> None:
    starts = [at for at, file in enumerate(files) if file.parent.parent.name == "message"]
    for start, end in zip(starts, [*starts[1:], len(files)], strict=False):
        read = ((at + 1, document(files[at], _part, skips, at + 1)) for at in range(start + 1, end))
        parts = [Placed(part, 1, file) for file, part in read if part]
        if message := document(files[start], _message, skips, start + 1):
            conversation.add(message, parts, 1, start + 1)
