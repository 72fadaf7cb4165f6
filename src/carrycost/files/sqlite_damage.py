"""Tell a damaged SQLite file from one that is locked, read-only or on a full disk."""

import sqlite3

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def shows_damage(error: sqlite3.Error) -> bool:
    """Newer releases of SQLite call a file that is cut inside a page a short read."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)  # none for undecodable text
    return code & 0xFF in _DAMAGE or code == sqlite3.SQLITE_IOERR_SHORT_READ
