"""The store's SQLite file: its format, and what happens when it is damaged or out of reach.

It keeps a rollback journal, not a write-ahead log, so that it can be read in a read-only home and
shared over a network disk. Every transaction is short.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TypeVar
from zlib import crc32

import msgspec
from msgspec import Struct, structs

from carrycost.errors import CarrycostError, InputError
from carrycost.settings.home import home, private_folder
from carrycost.store.entry import Entry, digest_of

T = TypeVar("T")

FILE_NAME = "store.sqlite"
SET_ASIDE = "store-damaged-"
_WAIT_SECONDS = 60  # for another run's transaction
_ATTEMPTS = 8
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
# Each step leads from one format version to the next; the version is the number of steps taken.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        """CREATE TABLE logs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            path TEXT NOT NULL,
            agent TEXT NOT NULL,
            stamp TEXT NOT NULL,
            reading TEXT NOT NULL,
            lasting INTEGER NOT NULL,
            retired INTEGER NOT NULL,
            checksum INTEGER NOT NULL,
            head BLOB NOT NULL)""",
        "CREATE UNIQUE INDEX current_logs ON logs (path) WHERE NOT retired",
        "CREATE TABLE bodies (id INTEGER PRIMARY KEY, packed BLOB NOT NULL)",
    ),
]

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


class OutdatedError(CarrycostError):
    """What was read from the store no longer holds, and has to be read again."""


def retried(attempt: Callable[[], T], renew: Callable[[], object] = object) -> T:
    """Return the result of the first attempt under which the store held still."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return attempt()
        except OutdatedError:
            renew()
    return attempt()


class _DamageError(Exception):
    pass


class Store:
    def __init__(self) -> None:
        self.path = os.path.join(home(), FILE_NAME)
        self.warnings: list[str] = []
        self._writable = True

    def version(self) -> int | None:
        with self._reading() as db:
            return None if db is None else _version(db)

    def recognised(self) -> list[tuple[str, str, str, str]]:
        """Return the path, agent, stamp and reading of each file that was read."""
        with self._reading() as db:
            query = "SELECT path, agent, stamp, reading FROM logs WHERE NOT retired"
            return db.execute(query).fetchall() if db else []

    def rows(self, wanted: Callable[[str], bool] = bool) -> list[Row]:
        """Return the rows of the wanted paths. Their entries are not yet filled."""
        with self._reading() as db:
            if db is None:
                return []
            db.create_function("wanted", 1, wanted)
            return list(map(_row, db.execute("SELECT * FROM logs WHERE wanted(path)").fetchall()))

    def passing(self) -> list[str]:
        """Return the paths that are only kept while their files exist."""
        with self._reading() as db:
            query = "SELECT path FROM logs WHERE NOT lasting"
            return [path for (path,) in db.execute(query)] if db else []

    def fill(self, rows: Iterable[Row]) -> None:
        """Load the packed logs of these rows."""
        if empty := [row for row in rows if not row.entry.packed]:
            with self._reading() as db:
                for row in empty:
                    if db is None or not _exists(db, row):
                        raise OutdatedError(f"{self.path} keeps changing; try again")
                    _fill(db, row)

    def save(self, changes: list[Change]) -> None:
        """Make the changes if the disk allows. A run's figures never depend on it."""
        if changes and self._writable:
            try:
                self.apply(changes)
            except (OSError, sqlite3.Error) as error:
                self._writable = False
                reason = getattr(error, "strerror", None) or error
                self.warnings.append(
                    f"{self.path} was not updated ({reason}); these figures are whole, "
                    "but the next run will read the same logs again"
                )

    def apply(self, changes: list[Change], *, erase: bool = False) -> None:
        """Make all the changes or none. With `erase`, leave no trace of old rows in the file."""
        private_folder()
        if not os.path.exists(self.path):
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        with self._connected() as db:
            db.execute(f"PRAGMA secure_delete = {'ON' if erase else 'OFF'}")
            db.execute("PRAGMA page_size = 8192")
            db.execute("BEGIN IMMEDIATE")
            self._migrate(db)
            for change in changes:
                if _still_applies(db, change):
                    _apply(db, change)
                elif erase:
                    raise OutdatedError(f"{self.path} keeps changing; try again")
            db.execute("COMMIT")
            if erase:
                db.execute("VACUUM")

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection | None]:
        """Yield one consistent view of the store, or None if there is none yet."""
        if not os.path.exists(self.path):
            yield None
            return
        try:
            with self._connected() as db:
                if 0 < _version(db) < len(MIGRATIONS):
                    self.apply([])
                db.execute("BEGIN")
                self._refuse_newer(db)
                yield db if _version(db) else None
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"{self.path}: cannot read the store ({error}); "
                "--no-store reports on the logs that still exist"
            ) from None

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        opened = os.stat(self.path)
        try:
            with closing(sqlite3.connect(self.path, _WAIT_SECONDS, isolation_level=None)) as db:
                yield db
        except (sqlite3.Error, _DamageError, msgspec.DecodeError, UnicodeError) as error:
            if getattr(error, "sqlite_errorcode", _DAMAGE[0]) & 0xFF not in _DAMAGE:
                raise
            self._set_aside(opened, error)
            raise OutdatedError(f"{self.path} keeps getting damaged; check the disk") from None

    def _refuse_newer(self, db: sqlite3.Connection) -> None:
        if (version := _version(db)) > len(MIGRATIONS):
            raise InputError(
                f"{self.path}: a newer carrycost wrote this store (format {version}; this one "
                f"knows {len(MIGRATIONS)}), so it is left untouched; "
                "upgrade carrycost, or pass --no-store"
            )

    def _migrate(self, db: sqlite3.Connection) -> None:
        self._refuse_newer(db)
        for version in range(_version(db), len(MIGRATIONS)):
            for statement in MIGRATIONS[version]:
                db.execute(statement)
            db.execute(f"PRAGMA user_version = {version + 1}")

    def _set_aside(self, opened: os.stat_result, error: Exception) -> None:
        name = f"{SET_ASIDE}{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.sqlite"
        aside = os.path.join(os.path.dirname(self.path), name)
        try:
            if not os.path.samestat(opened, os.stat(self.path)):
                return  # another run has just done it
            os.rename(self.path, aside)
        except FileNotFoundError:
            return
        except OSError as fault:
            raise InputError(
                f"{self.path} is damaged ({error}) and cannot be set aside ({fault.strerror}); "
                "--no-store reports on the logs that still exist"
            ) from None
        rescued = _rescue(aside)
        self.warnings.append(
            f"the store was damaged ({error}) and is set aside as {aside}; "
            f"{len(rescued):,} intact logs were taken over, and those that exist are read again"
        )
        self.save([Change([], [row]) for row in rescued])


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _checksum(facts: tuple[object, ...], head: bytes) -> int:
    return crc32(head, crc32(ascii(facts).encode()))


def _row(columns: tuple[int, str, str, str, str, int, int, int, bytes]) -> Row:
    number, path, agent, stamp, reading, lasting, retired, checksum, head = columns
    if not isinstance(head, bytes) or checksum != _checksum(columns[1:7], head):
        raise _DamageError(f"row {number} fails its checksum")
    return Row(path, agent, stamp, reading, lasting == 1, retired == 1, _decode_head(head), number)


def _fill(db: sqlite3.Connection, row: Row) -> Row:
    (packed,) = db.execute("SELECT packed FROM bodies WHERE id = ?", (row.id,)).fetchone() or [None]
    if not isinstance(packed, bytes) or digest_of(packed) != row.entry.digest:
        raise _DamageError(f"row {row.id} fails its checksum")
    row.entry.packed = packed
    return row


def _exists(db: sqlite3.Connection, row: Row) -> bool:
    query = "SELECT 1 FROM logs WHERE id = ? AND path = ? AND stamp = ?"
    return bool(db.execute(query, (row.id, row.path, row.stamp)).fetchone())


def _still_applies(db: sqlite3.Connection, change: Change) -> bool:
    freed = {row.path for row in change.old if not row.retired}
    wanted = {row.path for row in change.new if not row.retired} - freed
    query = "SELECT 1 FROM logs WHERE path = ? AND NOT retired"
    is_taken = any(db.execute(query, (path,)).fetchone() for path in wanted)
    return not is_taken and all(_exists(db, row) for row in change.old)


def _apply(db: sqlite3.Connection, change: Change) -> None:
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


def _rescue(path: str) -> list[Row]:
    """Return the lasting rows of a damaged store that still pass their checksums."""
    faults = sqlite3.Error, _DamageError, msgspec.DecodeError, UnicodeError, TypeError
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
                rows.append(_fill(db, _row(found.fetchone())))
    return rows
