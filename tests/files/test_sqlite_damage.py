import sqlite3

import pytest

from carrycost.files.sqlite_damage import shows_damage


@pytest.mark.parametrize(
    ("name", "is_damage"),
    [
        ("CORRUPT_INDEX", True),
        ("NOTADB", True),
        ("IOERR_SHORT_READ", True),
        ("IOERR_WRITE", False),
        ("BUSY", False),
        ("FULL", False),
    ],
)
def test_a_cut_file_is_damage_and_a_failing_disk_is_not(name, is_damage):
    error = sqlite3.OperationalError()
    error.sqlite_errorcode = getattr(sqlite3, f"SQLITE_{name}")
    assert shows_damage(error) is is_damage
