"""Take over what is intact in a damaged store.

A damaged store is first renamed. Its rows then enter the new store in the same transaction as its
name enters the table `rescues`, so every run can tell an unfinished rescue, and does it again.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import structs

from carrycost.history.entry import digest_of, entry_of
from carrycost.history.store import rows, tables
from carrycost.history.store.deleted_requests import lost_sessions
from carrycost.history.store.rows import VERSION, WITH_ARGUMENTS, DamageError, Row, RowChange
from carrycost.model.session import Log

_PREFIX, _SUFFIX = "store-damaged-", ".sqlite"
_VERSION_BYTES = slice(60, 64)  # of an SQLite file's header
_PAGE_COUNT_BYTES = slice(28, 32)


class Salvage(NamedTuple):
    rows: list[Row]
    tombstones: list[tuple[int, int]]
    missing: str  # in words; empty if the logs on disk make up for all that was spoiled
    is_old: bool  # of a format that could hold a call's arguments


def set_aside(path: str) -> None:
    name = f"{_PREFIX}{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}{_SUFFIX}"
    os.rename(path, os.path.join(os.path.dirname(path), name))


def damaged_copies(folder: str) -> list[str]:
    """Return the paths of the stores that were set aside, the newest first."""
    try:
        names = sorted(os.listdir(folder), reverse=True)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [os.path.join(folder, n) for n in names if n.startswith(_PREFIX) and n.endswith(_SUFFIX)]


def recorded(db: sqlite3.Connection, path: str) -> tuple[str, bool] | None:
    """Return what a finished rescue missed and whether the copy is old, or None if unfinished."""
    query = "SELECT missing, is_old FROM rescues WHERE name = ?"
    found = db.execute(query, (os.path.basename(path),)).fetchone()
    return (found[0], bool(found[1])) if found else None


def take_over(db: sqlite3.Connection, path: str, saved: Salvage) -> None:
    for row in saved.rows:
        if current := rows.current_row(db, row.path):
            if not lost_sessions(row.entry, current.entry):
                continue
            row = structs.replace(row, stamp="", retired=True)
        rows.apply(db, RowChange([], [row]))
    db.executemany("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", saved.tombstones)
    record = os.path.basename(path), saved.missing, saved.is_old
    db.execute("INSERT INTO rescues VALUES (?, ?, ?)", record)


def salvage(path: str) -> Salvage:
    """Read the lasting rows that still pass their checksums."""
    with open(path, "rb") as file:
        is_old = int.from_bytes(file.read(100)[_VERSION_BYTES]) == WITH_ARGUMENTS
    saved = _read(path, is_old)
    if saved.missing and not saved.rows and os.path.getsize(path) > tables.PAGE_BYTES:
        for repaired in _with_a_new_first_page(path):
            if (again := _read(repaired, is_old)).rows:
                saved = again
    return saved


def _with_a_new_first_page(path: str) -> Iterator[str]:
    """The first page only says where the tables begin, which is the same in every store."""
    import shutil

    from carrycost.files.scratch import scratch_folder

    with scratch_folder() as folder:
        copy = shutil.copyfile(path, os.path.join(folder, "copy"))
        for vacuumed in (False, True):
            page = bytearray(tables.empty_file(vacuumed=vacuumed)[: tables.PAGE_BYTES])
            page[_PAGE_COUNT_BYTES] = bytes(4)  # has SQLite go by the file's size
            with open(copy, "r+b") as file:
                file.write(page)
            yield copy


def _read(path: str, is_old: bool) -> Salvage:
    intact, tombstones = [], []
    with closing(sqlite3.connect(f"{Path(path).as_uri()}?immutable=1", uri=True)) as db:
        with _passing_over_damage():
            db.execute("PRAGMA writable_schema = ON")  # lets SQLite read a file that was cut short
        numbers, are_all = _row_numbers(db)
        lost = set(numbers)
        for number in sorted(numbers):
            with _passing_over_damage():
                columns = rows.columns_of(db, number)
                _, log, _, _, _, lasting, retired, _, _ = columns
                if lasting == 0 or (retired == 0 and os.path.isfile(log)):
                    lost.discard(number)
                row, version = _row(db, columns)
                is_old |= version == WITH_ARGUMENTS
                intact += [tables.migrated(row, version)] if row.lasting else []
                lost.discard(number)
        with _passing_over_damage():
            query = "SELECT request, session FROM forgotten WHERE typeof(session) = 'integer'"
            tombstones = db.execute(query).fetchall()
    counted = f"the history of {len(lost):,} deleted log{'s' * (len(lost) > 1)}" if lost else ""
    missing = counted if are_all else "the history of an unknown number of deleted logs"
    return Salvage(intact, tombstones, missing, is_old)


def _row_numbers(db: sqlite3.Connection) -> tuple[set[int], bool]:
    """Return the ids that can be found, and whether they are all."""
    numbers: set[int] = set()
    are_all = False
    for table in ("logs", "bodies"):
        for order in ("ASC", "DESC"):  # a scan stops at the first bad page
            with _passing_over_damage():
                found = db.execute(f"SELECT id FROM {table} ORDER BY id {order}")
                numbers.update(number for (number,) in found)
                are_all = True
    return numbers, are_all


def _row(db: sqlite3.Connection, columns: rows.Columns) -> tuple[Row, int]:
    """Return a filled row and its version. All else in it can be made anew from a sound body."""
    with suppress(DamageError):
        version, row = rows.version_of(columns), rows.row_of(columns)
        return rows.fill(db, row) if row.lasting else row, version
    if digest_of(packed := rows.body_of(db, columns[0])) not in columns[8]:
        raise DamageError
    entry = entry_of(msgspec.msgpack.decode(packed, type=Log))
    row = Row(entry.paths[0], entry.agent, "", "", columns[5] != 0, True, entry)
    # Its version is unknown, and cleaning does no harm.
    return tables.migrated(row, WITH_ARGUMENTS), VERSION


@contextmanager
def _passing_over_damage() -> Iterator[None]:
    """Any other fault may be gone by the next run, so it must not end the rescue for good."""
    try:
        yield
    except (sqlite3.Error, DamageError, ValueError, TypeError, msgspec.DecodeError) as error:
        is_bad_block = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_IOERR
        if isinstance(error, sqlite3.OperationalError) and not (
            is_bad_block or rows.is_damage(error)
        ):
            raise
