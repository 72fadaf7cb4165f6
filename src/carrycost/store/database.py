"""The store's SQLite file: its format, and what happens when it is damaged or out of reach.

It keeps a rollback journal, not a write-ahead log, so that it can be read in a read-only home and
shared over a network disk. Every transaction is short.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

import msgspec

from carrycost.errors import CarrycostError, InputError
from carrycost.settings.home import home, private_folder
from carrycost.store.rows import (
    Change,
    DamageError,
    Row,
    apply,
    exists,
    fill,
    rescue,
    row_of,
    still_applies,
    verified,
)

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
            stored = map(verified, db.execute("SELECT * FROM logs")) if db else ()
            return [row_of(columns) for columns in stored if wanted(columns[1])]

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
                    if db is None or not exists(db, row):
                        raise OutdatedError(f"{self.path} keeps changing; try again")
                    fill(db, row)

    def save(self, changes: list[Change]) -> None:
        """Make the changes if the disk allows. A run's figures never depend on it."""
        if changes and self._writable:
            try:
                self._write(changes)
            except (OSError, sqlite3.Error) as error:
                self._writable = False
                reason = getattr(error, "strerror", None) or error
                self.warnings.append(
                    f"{self.path} was not updated ({reason}); these figures are whole, "
                    "but the next run will read the same logs again"
                )

    def erase(self, changes: list[Change]) -> None:
        """Make all the changes or none, and leave no trace of the old rows in the file."""
        try:
            self._write(changes, erase=True)
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: cannot erase from the store ({error})") from None

    def _write(self, changes: list[Change], *, erase: bool = False) -> None:
        private_folder()
        if not os.path.exists(self.path):
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        with self._connected() as db:
            db.execute(f"PRAGMA secure_delete = {'ON' if erase else 'OFF'}")
            db.execute("PRAGMA page_size = 8192")
            db.execute("BEGIN IMMEDIATE")
            self._migrate(db)
            for change in changes:
                if still_applies(db, change):
                    apply(db, change)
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
                    self._write([])
                db.execute("BEGIN")
                self._refuse_newer(db)
                yield db if _version(db) else None
        except FileNotFoundError:  # another run has just set it aside
            raise OutdatedError(f"{self.path} keeps changing; try again") from None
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
        except (sqlite3.Error, DamageError, msgspec.DecodeError, UnicodeError) as error:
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
        rescued = rescue(aside)
        self.warnings.append(
            f"the store was damaged ({error}) and is set aside as {aside}; "
            f"{len(rescued):,} intact logs were taken over, and those that exist are read again"
        )
        self.save([Change([], [row]) for row in rescued])


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
