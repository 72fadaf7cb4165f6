"""The store's tables, and the way from an older format to the present one."""

import sqlite3
from contextlib import closing

from msgspec import structs

from carrycost.history.entry import entry_of
from carrycost.history.store.rows import (
    VERSION,
    WITH_ARGUMENTS,
    Row,
    RowChange,
    apply,
    columns_of,
    fill,
    row_of,
    version_of,
)

PAGE_BYTES = 8192
_TABLES = (
    """CREATE TABLE IF NOT EXISTS logs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        path TEXT NOT NULL,
        agent TEXT NOT NULL,
        stamp TEXT NOT NULL,
        reading TEXT NOT NULL,
        lasting INTEGER NOT NULL,
        retired INTEGER NOT NULL,
        checksum INTEGER NOT NULL,
        head BLOB NOT NULL)""",
    "CREATE UNIQUE INDEX IF NOT EXISTS current_logs ON logs (path) WHERE NOT retired",
    "CREATE TABLE IF NOT EXISTS bodies (id INTEGER PRIMARY KEY, packed BLOB NOT NULL)",
    # Since version 2. See tombstones.py and rescue.py.
    "CREATE TABLE IF NOT EXISTS forgotten (request INTEGER PRIMARY KEY, session INTEGER NOT NULL)",
    """CREATE TABLE IF NOT EXISTS rescues (
        name TEXT PRIMARY KEY, missing TEXT NOT NULL, is_old INTEGER NOT NULL)""",
)


def version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def new_database() -> sqlite3.Connection:
    """Return an empty store in memory."""
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
    migrate(db)
    return db


def empty_file(*, vacuumed: bool = False) -> bytes:
    with closing(new_database()) as db:
        if vacuumed:
            db.execute("VACUUM")
        return db.serialize()


def migrate(db: sqlite3.Connection) -> None:
    for statement in _TABLES:
        db.execute(statement)
    for (number,) in db.execute("SELECT id FROM logs").fetchall():
        columns = columns_of(db, number)
        written_as, row = version_of(columns), row_of(columns)
        # A row that does not last only saves time, and new code reads its log again anyway.
        apply(db, RowChange([row], [migrated(fill(db, row), written_as)] if row.lasting else []))
    db.execute(f"PRAGMA user_version = {VERSION}")


def migrated(row: Row, written_as: int) -> Row:
    if written_as == VERSION:
        return row
    log = row.entry.log()
    if written_as == WITH_ARGUMENTS:
        from carrycost.history.redaction import clean_items

        clean_items(item for session in log.sessions for item in session.items)
    return structs.replace(row, entry=entry_of(log))
