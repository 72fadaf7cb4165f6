"""Read another program's SQLite database, which that program may be writing."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from carrycost.agents.lines import Skips
from carrycost.files.sqlite_damage import shows_damage

_WAIT_SECONDS = 5
_WAL_MODE = b"\x02\x02"  # the header's two format versions, at byte 18


@contextmanager
def snapshot(path: Path, skips: Skips) -> Iterator[sqlite3.Connection]:
    """Yield one consistent view, with text as bytes. Damage ends the block and becomes a Skip.

    Raises OSError if the database is locked or cannot be opened.
    """
    with path.open("rb") as file:
        in_wal_mode = file.read(20)[18:] == _WAL_MODE
    # Even a read-only connection would create the -wal and -shm files of a closed database.
    closed = in_wal_mode and not Path(f"{path}-wal").exists()
    address = f"{path.absolute().as_uri()}?mode=ro{'&immutable=1' * closed}"
    try:
        with closing(sqlite3.connect(address, timeout=_WAIT_SECONDS, uri=True)) as database:
            database.text_factory = bytes
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        if not shows_damage(error):
            raise OSError(errno.EIO, str(error), str(path)) from error
        skips.add(f"damaged or unknown database ({error})", 0)


def column_text(value: object) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else ""
