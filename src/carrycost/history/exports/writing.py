"""Write sessions as Parquet files that are named by their content."""

import os
import re
import time
from collections.abc import Iterator
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from carrycost.errors import InputError
from carrycost.files.atomic import write_file
from carrycost.history.discovery import EXPORT_KEY
from carrycost.history.entry import Owned
from carrycost.history.exports import checksum
from carrycost.history.exports.engine import Engine, exactly, quoted
from carrycost.history.exports.schema import COLUMNS, MAX_ROWS, VERSION
from carrycost.model.session import Request
from carrycost.model.usage import Usage

_FILE_ROWS = 20_000  # a file is the unit of work when exports are read
_ROWS_AT_ONCE = 8192  # in memory, here and in DuckDB, however long a session is
_HASHED_KEY = re.compile(r"#[0-9a-f-]{36}")
_TIMES = ("began", "time")
_encode_lines = msgspec.json.Encoder().encode_lines


class _Part:
    """The rows of one future file, as JSON Lines in the scratch folder."""

    def __init__(self, spool: str) -> None:
        self.spool, self.digest = spool, blake2b(b"%d" % VERSION, digest_size=6)
        self.rows = self.sessions = 0


class ExportFile(NamedTuple):
    path: str
    is_new: bool


class ExportWriter:
    """Each month has files of its own, so that a later export leaves past months as they are."""

    def __init__(self, engine: Engine, folder: str) -> None:
        self._engine, self._folder = engine, folder
        self._parts: dict[tuple[str, str], _Part] = {}
        self._spools = 0
        self._written: list[ExportFile] = []

    def add(self, owned: Owned) -> None:
        session = owned.session
        if len(session.requests) > MAX_ROWS - _FILE_ROWS:
            raise InputError(
                f"{owned.paths[0]}: a session of more than {MAX_ROWS - _FILE_ROWS:,} requests "
                "cannot be exported"
            )
        name = session.person, time.strftime("%Y-%m", time.gmtime(max(0, session.began) // 1000))
        if (part := self._parts.get(name)) is None:
            self._spools += 1
            part = self._parts[name] = _Part(os.path.join(self._engine.scratch, str(self._spools)))
        rows = _rows(owned, part.sessions)
        with open(part.spool, "ab") as spool:
            while lines := _encode_lines(islice(rows, _ROWS_AT_ONCE)):
                spool.write(lines)
                part.digest.update(lines)
        part.rows += len(session.requests)
        part.sessions += 1
        if part.rows >= _FILE_ROWS:
            self._write(*name)

    def finish(self) -> list[ExportFile]:
        for name in list(self._parts):
            self._write(*name)
        return sorted(self._written)

    def _write(self, person: str, month: str) -> None:
        part = self._parts.pop((person, month))
        stem = re.sub(r"[^\w-]+", "_", person)[:40]
        path = os.path.join(self._folder, f"{stem}-{month}-{part.digest.hexdigest()}.parquet")
        is_new = not (os.path.exists(path) and checksum.is_intact(path))
        if is_new:
            self._convert(part.spool, path)
        os.unlink(part.spool)
        self._written.append(ExportFile(path, is_new))

    def _convert(self, spool: str, path: str) -> None:
        """The file takes its name only when whole, since others may be reading the folder."""
        unfinished = Path(f"{spool}.unfinished")
        metadata = {EXPORT_KEY: str(VERSION), checksum.KEY: checksum.BLANK}
        types = COLUMNS | dict.fromkeys(_TIMES, "BIGINT")
        times = ", ".join(f"epoch_ms(nullif({name}, 0)) AS {name}" for name in _TIMES)
        try:
            self._engine.db.execute(f"""
                COPY (
                    SELECT * REPLACE ({times})
                    FROM read_json({quoted(exactly(spool))}, columns = {types},
                        format = 'newline_delimited', hive_partitioning = false)
                ) TO {quoted(str(unfinished))}
                (FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE {_ROWS_AT_ONCE},
                    KV_METADATA {metadata})
            """)
        except self._engine.error as error:
            raise InputError(f"{path}: cannot write the export: {error}") from None
        is_kept = self._folder != self._engine.scratch
        write_file(path, checksum.sealed(unfinished.read_bytes()), sync=is_kept)
        unfinished.unlink()


def _rows(owned: Owned, number: int) -> Iterator[dict[str, Any]]:
    """A row holds the items that no earlier row needed, so the rows' lists join to the whole."""
    session, taken = owned.session, 0
    shared = asdict(session) | {"session": session.id, "session_number": number}
    del shared["requests"], shared["reported"]
    for position, request in enumerate(session.requests):
        cut = [item for item, _ in request.shrunk]
        needed = max(taken - 1, *request.prefix, *request.inputs, *request.outputs, *cut, -1) + 1
        needed = needed if position + 1 < len(session.requests) else len(session.items)
        row = shared | asdict(request) | asdict(request.terms)
        row |= _counts(request.usage) if request.usage else {}
        row |= {
            "request_id": _request_id(request),
            "billed": position not in owned.copies,
            "position": position,
            "items": list(map(asdict, session.items[taken:needed])),
            "passes": [asdict(one) | _counts(one.usage) for one in request.passes],
        }
        if not position:
            row["log_files"] = owned.paths
            row["reported"] = [
                {"model": m} | _counts(usage) for m, usage in session.reported.items()
            ]
        taken = needed
        yield row


def _counts(usage: Usage) -> dict[str, Any]:
    return asdict(usage) | {"itemized": [{"name": name, "count": n} for name, n in usage.itemized]}


def _request_id(request: Request) -> str:
    """Always a hash, so that a redacted export and a plain one agree on it."""
    if _HASHED_KEY.fullmatch(request.key):
        return request.key[1:].replace("-", "")
    return blake2b(request.key.encode(), digest_size=16).hexdigest()
