"""The embedded store: one SQLite file, which the processes of one machine can share."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from carrycost.errors import InputError
from carrycost.memory.store import (
    READ_SECONDS,
    VERSION,
    Changes,
    Snapshot,
    new_revision,
    patiently,
    require_version,
)
from carrycost.settings.home import private_folder

_APPLICATION_ID = int.from_bytes(b"ccme")
_BUSY_SECONDS = 0.05  # for one try; between tries, the other threads get their turn
_SCHEMA = (
    "CREATE TABLE users (user TEXT PRIMARY KEY, revision TEXT NOT NULL) WITHOUT ROWID",
    # Clustered by user, so that a recall from a cold file reads a few neighbouring pages.
    "CREATE TABLE entries (user TEXT NOT NULL, section TEXT NOT NULL, key TEXT NOT NULL,"
    " value TEXT NOT NULL, PRIMARY KEY (user, section, key)) WITHOUT ROWID",
    "CREATE INDEX waiting ON entries (user) WHERE section = 'pending'",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


class SQLiteStore:
    """Memory in the file at `path`, by default `memory.db` in carrycost's home.

    A new file is readable only by its owner. What is removed is overwritten in the file.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = os.fspath(path) if path else os.path.join(private_folder(), "memory.db")
        self._lock = threading.Lock()
        self._connections: dict[int, sqlite3.Connection] = {}  # one must not cross a fork
        # Not at exit, when another thread may still be writing.
        weakref.finalize(self, _close, self._connections).atexit = False
        try:
            if self.path != ":memory:":
                self.path = os.path.abspath(os.path.expanduser(self.path))
                Path(self.path).parent.mkdir(parents=True, exist_ok=True)
                if not os.path.exists(self.path):
                    Path(self.path).touch(0o600)
            # A file that is locked now is checked at its first use instead.
            with suppress(TimeoutError), self._transaction():
                pass
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{self.path}: cannot open it as a memory: {error}") from None

    def read(self, user: str, sections: Sequence[str]) -> Snapshot:
        return patiently(lambda: self._read(user, sections), READ_SECONDS)

    def write(self, user: str, revision: str, changes: Changes) -> bool:
        return patiently(lambda: self._write(user, revision, changes))

    def forget(self, user: str) -> None:
        patiently(lambda: self._forget(user))

    def waiting(self) -> list[str]:
        return patiently(self._waiting)

    def close(self) -> None:
        """Release the file. A later call opens it again."""
        with self._lock:
            _close(self._connections)

    def _read(self, user: str, sections: Sequence[str]) -> Snapshot:
        query = "SELECT key, value FROM entries WHERE user = ? AND section = ?"
        with self._transaction() as db:
            found = {section: dict(db.execute(query, (user, section))) for section in sections}
            return Snapshot(_revision(db, user), found)

    def _write(self, user: str, revision: str, changes: Changes) -> bool:
        with self._transaction("IMMEDIATE") as db:
            if _revision(db, user) != revision:
                return False
            db.execute("REPLACE INTO users VALUES (?, ?)", (user, new_revision()))
            db.executemany(
                "DELETE FROM entries WHERE user = ? AND section = ? AND key = ?",
                [(user, *place) for place in changes],
            )
            db.executemany(
                "INSERT INTO entries VALUES (?, ?, ?, ?)",
                [(user, *place, value) for place, value in changes.items() if value is not None],
            )
            return True

    def _forget(self, user: str) -> None:
        with self._transaction("IMMEDIATE") as db:
            db.execute("DELETE FROM entries WHERE user = ?", (user,))
            db.execute("DELETE FROM users WHERE user = ?", (user,))

    def _waiting(self) -> list[str]:
        with self._transaction() as db:
            rows = db.execute("SELECT DISTINCT user FROM entries WHERE section = 'pending'")
            return [user for (user,) in rows]

    def _prepare(self, db: sqlite3.Connection) -> None:
        db.execute("PRAGMA secure_delete = ON")  # and no write-ahead log, which would keep copies
        with db:
            db.execute("BEGIN")
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _SCHEMA:
                    db.execute(statement)
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise InputError(f"{self.path}: another program's database; name a new file")
            require_version(db.execute("PRAGMA user_version").fetchone()[0], self.path)

    def _connection(self) -> sqlite3.Connection:
        if (db := self._connections.get(os.getpid())) is None:
            db = sqlite3.connect(
                self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(db)
            except BaseException:
                db.close()
                raise
            self._connections[os.getpid()] = db
        return db

    @contextmanager
    def _transaction(self, kind: str = "") -> Iterator[sqlite3.Connection]:
        """Raises TimeoutError, having changed nothing, if the file or this connection is busy."""
        if not self._lock.acquire(timeout=_BUSY_SECONDS):
            raise TimeoutError(f"{self.path} is locked")
        try:
            with self._connection() as db:
                db.execute(f"BEGIN {kind}")
                yield db
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise TimeoutError(f"{self.path} is locked") from None
            raise
        finally:
            self._lock.release()


def _close(connections: dict[int, sqlite3.Connection]) -> None:
    if db := connections.pop(os.getpid(), None):
        db.close()


def _revision(db: sqlite3.Connection, user: str) -> str:
    row = db.execute("SELECT revision FROM users WHERE user = ?", (user,)).fetchone()
    return str(row[0]) if row else ""
