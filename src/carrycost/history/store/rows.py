"""The rows of the store. Each has a checksum, since SQLite notices no changed byte in a value."""

import os
import sqlite3
from zlib import crc32

import msgspec
from msgspec import Struct, structs

from carrycost.files.sqlite_damage import shows_damage
from carrycost.history.entry import Entry, digest_of

VERSION = 3  # of the store's format
WITH_ARGUMENTS = 1  # the format whose signatures could hold a call's arguments

Columns = tuple[int, str, str, str, str, int, int, int, bytes]
_decode_head = msgspec.msgpack.Decoder(Entry).decode


class Row(Struct, gc=False):
    """One version of one log. A row never changes: another takes its place."""

    path: str
    agent: str
    stamp: str  # of its files, taken before they were read
    reading: str  # the code and the options that read them
    lasting: bool  # in an agent's usual place, so it is kept when the agent deletes it
    retired: bool  # what an earlier version of the file held and the present one does not
    entry: Entry
    id: int = 0
    checksum: int = 0

    def is_on_disk(self) -> bool:
        return not self.retired and os.path.exists(self.path)


class RowChange(Struct):
    """Rows to put in the place of others, unless another run got there first."""

    old: list[Row]
    new: list[Row]


class DamageError(Exception):
    pass


def is_damage(error: Exception) -> bool:
    if isinstance(error, sqlite3.Error):
        return shows_damage(error)
    return isinstance(error, DamageError | msgspec.DecodeError | UnicodeError)


def _checksum(facts: tuple[object, ...], head: bytes, version: int) -> int:
    """It depends on the format's version, so a row tells its version when nothing else can."""
    return crc32(head, crc32(ascii(facts).encode(), version - 1))


def version_of(columns: Columns) -> int:
    if isinstance(head := columns[8], bytes):
        for version in range(VERSION, 0, -1):
            if columns[7] == _checksum(columns[1:7], head, version):
                return version
    raise DamageError(f"row {columns[0]} fails its checksum")


def verified(columns: Columns) -> Columns:
    if version_of(columns) != VERSION:
        raise DamageError(f"row {columns[0]} is of an older format")
    return columns


def row_of(columns: Columns) -> Row:
    number, path, agent, stamp, reading, lasting, retired, checksum, head = columns
    entry = _decode_head(head)
    return Row(path, agent, stamp, reading, lasting == 1, retired == 1, entry, number, checksum)


def columns_of(db: sqlite3.Connection, number: int) -> Columns:
    found: Columns | None = db.execute("SELECT * FROM logs WHERE id = ?", (number,)).fetchone()
    if found is None:
        raise DamageError(f"row {number} is missing")
    return found


def body_of(db: sqlite3.Connection, number: int) -> bytes:
    (packed,) = db.execute("SELECT packed FROM bodies WHERE id = ?", (number,)).fetchone() or [None]
    if not isinstance(packed, bytes):
        raise DamageError(f"row {number} is missing")
    return packed


def fill(db: sqlite3.Connection, row: Row) -> Row:
    if digest_of(packed := body_of(db, row.id)) != row.entry.digest:
        raise DamageError(f"row {row.id} fails its checksum")
    row.entry.packed = packed
    return row


def exists(db: sqlite3.Connection, row: Row) -> bool:
    query = "SELECT 1 FROM logs WHERE id = ? AND checksum = ?"
    return bool(db.execute(query, (row.id, row.checksum)).fetchone())


def current_row(db: sqlite3.Connection, path: str) -> Row | None:
    found = db.execute("SELECT * FROM logs WHERE path = ? AND NOT retired", (path,)).fetchone()
    return row_of(verified(found)) if found else None


def still_applies(db: sqlite3.Connection, change: RowChange) -> bool:
    freed = {row.path for row in change.old if not row.retired}
    wanted = {row.path for row in change.new if not row.retired} - freed
    is_taken = any(current_row(db, path) for path in wanted)
    return not is_taken and all(exists(db, row) for row in change.old)


def apply(db: sqlite3.Connection, change: RowChange) -> None:
    for row in change.old:
        db.execute("DELETE FROM logs WHERE id = ?", (row.id,))
        db.execute("DELETE FROM bodies WHERE id = ?", (row.id,))
    for row in change.new:
        facts = row.path, row.agent, row.stamp, row.reading, int(row.lasting), int(row.retired)
        head = msgspec.msgpack.encode(structs.replace(row.entry, packed=b"", gone=False))
        row.checksum = _checksum(facts, head, VERSION)
        values = *facts, row.checksum, head
        added = db.execute("INSERT INTO logs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", values)
        row.id = added.lastrowid or 0
        db.execute("INSERT INTO bodies VALUES (?, ?)", (row.id, row.entry.packed))
