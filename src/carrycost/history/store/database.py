"""The store's SQLite file, and what happens when it is damaged, old or out of reach.

It keeps a rollback journal, not a write-ahead log, so that it can be read in a read-only home and
shared over a network disk. Runs take turns at it, since one may rename it, and each turn is short.
"""

import os
import sqlite3
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from typing import TypeVar

from carrycost.errors import CarrycostError, InputError
from carrycost.files.atomic import write_file
from carrycost.files.locks import turn
from carrycost.history import cache
from carrycost.history.store import rescue, tables
from carrycost.history.store.rows import (
    VERSION,
    WITH_ARGUMENTS,
    DamageError,
    Row,
    RowChange,
    apply,
    exists,
    fill,
    is_damage,
    row_of,
    still_applies,
    verified,
)
from carrycost.history.store.tombstones import Tombstones
from carrycost.settings.home import home, private_folder

T = TypeVar("T")

FILE_NAME = "store.sqlite"
_LOCK_NAME = "store.lock"
_WAIT_SECONDS = 60  # for another run's turn
_ATTEMPTS = 8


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
        self._folder = home()
        self.path = os.path.join(self._folder, FILE_NAME)
        self.losses: list[tuple[str, str]] = []  # a damaged copy, and what it has cost the history
        self._rescued: dict[str, str] = {}  # by the damaged copy: what this run did about it
        self._write_fault = ""
        # Holds the migrated or rescued store for this run, where the disk does not take it.
        self._in_memory: sqlite3.Connection | None = None

    @property
    def warnings(self) -> list[str]:
        warnings = list(self._rescued.values())
        if self._write_fault:
            warnings.append(
                f"{self.path} was not updated ({self._write_fault}); that costs this report "
                "nothing, but the next run will do the same work again"
            )
        return warnings

    def damaged_copies(self) -> list[str]:
        return sorted(rescue.damaged_copies(self._folder))

    def version(self) -> int | None:
        with self._reading() as db:
            return None if db is None else tables.version(db)

    def rows(self) -> list[Row]:
        """Return every row. Their entries are not yet filled."""
        with self._reading() as db:
            return list(map(row_of, map(verified, db.execute("SELECT * FROM logs")))) if db else []

    def temporary_paths(self) -> list[str]:
        """Return the paths that are only kept while their files exist."""
        with self._reading() as db:
            query = "SELECT path FROM logs WHERE NOT lasting"
            return [path for (path,) in db.execute(query)] if db else []

    def tombstones(self) -> Tombstones:
        with self._reading() as db:
            return dict(db.execute("SELECT request, session FROM forgotten")) if db else {}

    def fill(self, rows: Iterable[Row]) -> None:
        """Load the packed logs of these rows."""
        if empty := [row for row in rows if not row.entry.packed]:
            with self._reading() as db:
                for row in empty:
                    if db is None or not exists(db, row):
                        raise OutdatedError(f"{self.path} keeps changing; try again")
                    fill(db, row)

    def save(self, changes: list[RowChange]) -> None:
        """Make the changes if the disk allows. A run's figures never depend on it."""
        if not changes or self._write_fault:
            return
        try:
            private_folder()
            with self._opened() as db:
                db.execute("PRAGMA secure_delete = OFF")
                with transaction(db):
                    for change in changes:
                        if still_applies(db, change):
                            apply(db, change)
        except (OSError, sqlite3.Error) as error:
            self._write_fault = _reason(error)

    def erase(self, changes: list[RowChange], tombstones: Tombstones | None) -> None:
        """Make all the changes or none, and leave no trace of the old rows in the home.

        The tombstones are added to those that are there. With None, none are kept.
        """
        try:
            with self._opened() as db:
                if self._in_memory:
                    raise OSError(self._write_fault)
                cache.clear()
                still_missed = dict(self.losses) if tombstones is not None else {}
                for path in self.damaged_copies():
                    if path in still_missed:
                        os.truncate(path, 0)  # totals stay a lower bound while the file is there
                    else:
                        os.unlink(path)
                with erasing_transaction(db):
                    for change in changes:
                        if not still_applies(db, change):
                            raise OutdatedError(f"{self.path} keeps changing; try again")
                        apply(db, change)
                    if tombstones is None:
                        db.execute("DELETE FROM forgotten")
                    added = (tombstones or {}).items()
                    db.executemany("INSERT OR REPLACE INTO forgotten VALUES (?, ?)", added)
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"{self.path}: cannot erase from the store ({_reason(error)}), "
                "so it still holds all its requests"
            ) from None

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection | None]:
        """Yield one consistent view of the store, or None if there is none yet."""
        try:
            if not (os.path.exists(self.path) or self.damaged_copies()):
                yield None
                return
            with self._opened() as db, db:
                db.execute("BEGIN")
                yield db
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"{self.path}: cannot read the store ({_reason(error)}); "
                "--no-store reports on the logs that still exist"
            ) from None

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """Yield the store in the present format, with every rescue done."""
        with turn(os.path.join(self._folder, _LOCK_NAME), _WAIT_SECONDS):
            try:
                with ExitStack() as stack:
                    yield self._in_memory or self._connect(stack)
            except Exception as error:
                if not is_damage(error):
                    raise
                self._set_aside(error)
                raise OutdatedError(f"{self.path} keeps getting damaged; check the disk") from None

    def _connect(self, stack: ExitStack) -> sqlite3.Connection:
        try:
            if not os.path.exists(self.path):
                with suppress(FileNotFoundError):
                    os.unlink(f"{self.path}-journal")  # it belongs to a store that is gone
                _clean_beside_the_store()  # the hook and the status line need no store
                write_file(self.path, tables.empty_file(), private=True)
        except OSError as error:
            return self._go_on_in_memory(None, error)
        db = sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level=None)
        stack.enter_context(closing(db))
        self._check_version(db)
        try:
            self._bring_up_to_date(db, erasing_transaction)
        except (OSError, sqlite3.Error) as error:
            if is_damage(error):
                raise
            return self._go_on_in_memory(db, error)
        self._clear_old_copies(db)
        return db

    def _go_on_in_memory(
        self, disk: sqlite3.Connection | None, error: Exception
    ) -> sqlite3.Connection:
        db = tables.new_database()
        weakref.finalize(self, db.close)
        if disk:
            self._check_version(disk)  # fails if it is locked, where `backup` would wait for ever
            disk.backup(db)
        self._bring_up_to_date(db, transaction)
        self._in_memory, self._write_fault = db, _reason(error)
        return db

    def _check_version(self, db: sqlite3.Connection) -> None:
        if (version := tables.version(db)) < 1:  # a store has its tables before it has its name
            raise DamageError("it is empty")
        if version > VERSION:
            raise InputError(
                f"{self.path}: a newer carrycost wrote this store (format {version}; this one "
                f"knows {VERSION}), so it is left untouched; upgrade carrycost, or pass --no-store"
            )

    def _bring_up_to_date(
        self,
        db: sqlite3.Connection,
        migration: Callable[[sqlite3.Connection], AbstractContextManager[None]],
    ) -> None:
        if (version := tables.version(db)) < VERSION:
            if version == WITH_ARGUMENTS:
                _clean_beside_the_store()
            with migration(db):
                tables.migrate(db)
        self.losses = []
        for path in rescue.damaged_copies(self._folder):
            missing, _ = rescue.recorded(db, path) or self._rescue(db, path)
            if missing:
                loss = f"damage to the store has cost {missing}, so totals are a lower bound"
                self.losses.append((path, f"{loss}; delete this file to stop this warning"))

    def _rescue(self, db: sqlite3.Connection, path: str) -> tuple[str, bool]:
        saved = rescue.salvage(path)
        if saved.is_old:
            _clean_beside_the_store()
        with transaction(db):
            rescue.take_over(db, path, saved)
        fate = "" if saved.is_old else f" and is set aside as {path}"
        self._rescued[path] = (
            f"the store was damaged{fate}; {len(saved.rows):,} intact logs were taken over, "
            "and those that exist are read again"
        )
        return saved.missing, saved.is_old

    def _clear_old_copies(self, db: sqlite3.Connection) -> None:
        """They may hold arguments. An empty file stays to stand for what could not be rescued."""
        for path in rescue.damaged_copies(self._folder):
            missing, is_old = rescue.recorded(db, path) or ("", False)
            with suppress(OSError):  # the next run tries again
                if is_old and missing:
                    os.truncate(path, 0)
                elif is_old:
                    os.unlink(path)

    def _set_aside(self, error: Exception) -> None:
        self._in_memory = None
        try:
            rescue.set_aside(self.path)
        except OSError as fault:
            raise InputError(
                f"{self.path} is damaged ({error}) and cannot be set aside ({fault.strerror}); "
                "--no-store reports on the logs that still exist"
            ) from None


def _clean_beside_the_store() -> None:
    """Version 1 also left signatures in the cached results and in the hook's records."""
    from carrycost.history.store import hook_records

    cache.clear()
    hook_records.migrate()


def _reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


@contextmanager
def erasing_transaction(db: sqlite3.Connection) -> Iterator[None]:
    """The old bytes go with the commit itself, so a kill just after it leaves none.

    The first VACUUM clears the pages that earlier runs freed. Then every table is written anew,
    with its pages zeroed, since SQLite leaves stray copies in a page when it moves rows.
    """
    db.execute("PRAGMA secure_delete = ON")
    db.execute("VACUUM")
    with transaction(db):
        yield
        for table in ("logs", "bodies"):
            db.execute(f"CREATE TEMP TABLE kept AS SELECT * FROM {table}")
            db.execute(f"DELETE FROM {table}")
            db.execute(f"INSERT INTO {table} SELECT * FROM kept")
            db.execute("DROP TABLE kept")
    with suppress(sqlite3.OperationalError):  # this one only gives the room back
        db.execute("VACUUM")
