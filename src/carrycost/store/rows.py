"""The rows of the store. Each has a checksum, since SQLite notices no changed byte in a value."""

import sqlite3
from contextlib import closing, suppress
from zlib import crc32

import msgspec
from msgspec import Struct, structs

from carrycost.store.entry import Entry, digest_of

_Columns = tuple[int, str, str, str, str, int, int, int, bytes]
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


class Change(Struct):
    """Rows to put in the place of others, unless another run got there first."""

    old: list[Row]
    new: list[Row]


class DamageError(Exception):
    pass


def _checksum(facts: tuple[object, ...], head: bytes) -> int:
    return crc32(head, crc32(ascii(facts).encode()))


def verified(columns: _Columns) -> _Columns:
    if not isinstance(head := columns[8], bytes) or columns[7] != _checksum(columns[1:7], head):
        raise DamageError(f"row {columns[0]} fails its checksum")
    return columns


def row_of(columns: _Columns) -> Row:
    number, path, agent, stamp, reading, lasting, retired, _, head = columns
    return Row(path, agent, stamp, reading, lasting == 1, retired == 1, _decode_head(head), number)


def fill(db: sqlite3.Connection, row: Row) -> Row:
    (packed,) = db.execute("SELECT packed FROM bodies WHERE id = ?", (row.id,)).fetchone() or [None]
    if not isinstance(packed, bytes) or digest_of(packed) != row.entry.digest:
        raise DamageError(f"row {row.id} fails its checksum")
    row.entry.packed = packed
    return row


def exists(db: sqlite3.Connection, row: Row) -> bool:
    query = "SELECT 1 FROM logs WHERE id = ? AND path = ? AND stamp = ?"
    return bool(db.execute(query, (row.id, row.path, row.stamp)).fetchone())


def still_applies(db: sqlite3.Connection, change: Change) -> bool:
    freed = {row.path for row in change.old if not row.retired}
    wanted = {row.path for row in change.new if not row.retired} - freed
    query = "SELECT 1 FROM logs WHERE path = ? AND NOT retired"
    is_taken = any(db.execute(query, (path,)).fetchone() for path in wanted)
    return not is_taken and all(exists(db, row) for row in change.old)


def apply(db: sqlite3.Connection, change: Change) -> None:
    for row in change.old:
        db.execute("DELETE FROM logs WHERE id = ?", (row.id,))
        db.execute("DELETE FROM bodies WHERE id = ?", (row.id,))
    for row in change.new:
        facts = row.path, row.agent, row.stamp, row.reading, int(row.lasting), int(row.retired)
        head = msgspec.msgpack.encode(structs.replace(row.entry, packed=b"", gone=False))
        values = *facts, _checksum(facts, head), head
        added = db.execute("INSERT INTO logs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", values)
        row.id = added.lastrowid or 0
        db.execute("INSERT INTO bodies VALUES (?, ?)", (row.id, row.entry.packed))


def rescue(path: str) -> list[Row]:
    """Return the lasting rows of a damaged store that still pass their checksums."""
    faults = sqlite3.Error, DamageError, msgspec.DecodeError, UnicodeError, TypeError
    rows = []
    with suppress(*faults), closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA query_only = ON")
        db.execute("PRAGMA writable_schema = ON")  # lets SQLite read a file that was cut short
        numbers: set[int] = set()
        for query in ("SELECT id FROM logs", "SELECT id FROM bodies"):
            for order in ("ASC", "DESC"):  # a scan stops at the first bad page
                with suppress(*faults):
                    numbers.update(
                        number for (number,) in db.execute(f"{query} ORDER BY id {order}")
                    )
        for number in sorted(numbers):
            with suppress(*faults):
                found = db.execute("SELECT * FROM logs WHERE id = ? AND lasting", (number,))
                rows.append(fill(db, row_of(verified(found.fetchone()))))
    return rows
