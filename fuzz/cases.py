"""A case is a few files by name. A database in it is two: its schema, and its rows as JSON."""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

_LARGEST_SEED = 40_000
_SQLITE = b"SQLite format 3"


def load(folder: Path) -> dict[str, bytes]:
    """Return a folder as a case, without what carrycost keeps for itself."""
    files = {}
    for path in sorted(folder.rglob("*")):
        name = str(path.relative_to(folder))
        is_state = name.startswith(".carrycost/") and not name.startswith(".carrycost/apps/")
        if is_state or not path.is_file() or path.stat().st_size > 5 * _LARGEST_SEED:
            continue
        if (data := path.read_bytes()).startswith(_SQLITE):
            with suppress(sqlite3.Error, TypeError, UnicodeError):
                files |= _dumped(name, path)
        elif len(data) < _LARGEST_SEED and name.isascii() and not name.endswith(("-wal", "-shm")):
            files[name] = data
    return files


def save(files: dict[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if schema := files.get(f"{name}.schema"):
            _restore(path, schema, data)
        elif not name.endswith(".schema"):
            path.write_bytes(data)


def _dumped(name, path):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        tables = dict(database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
        rows = [[table, *row] for table in tables for row in database.execute(_all_of(table))]
    lines = "".join(json.dumps(row, default=bytes.decode) + "\n" for row in rows)
    return {name: lines.encode(), f"{name}.schema": json.dumps(tables).encode()}


def _all_of(table):
    return f'SELECT * FROM "{table}"'


def _restore(path, schema, lines):
    tables = json.loads(schema)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(";".join(["PRAGMA synchronous = OFF", *tables.values()]))
        for line in lines.splitlines():
            with suppress(sqlite3.Error, ValueError, TypeError, OverflowError, RecursionError):
                table, *row = json.loads(line)
                if table in tables:
                    marks = ",".join("?" * len(row))
                    database.execute(f'INSERT INTO "{table}" VALUES ({marks})', row)
