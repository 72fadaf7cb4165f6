"""Deduplicate any number of exports in DuckDB, and hand their sessions out a file at a time.

The rule is that of `history/ownership.py`, and a test holds the two together.
"""

import copy
import os
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from carrycost.errors import InputError
from carrycost.history.cache import file_stamp
from carrycost.history.discovery import EXPORT_KEY
from carrycost.history.entry import Owned
from carrycost.history.exports.checksum import is_intact
from carrycost.history.exports.engine import Engine, engine, exactly
from carrycost.history.exports.records import HEAD, REQUEST, ROW, TOTALS_ROW, ExportBatch
from carrycost.history.exports.schema import MAX_ROWS, SELECTIONS, USAGE, VERSION
from carrycost.history.exports.writing import ExportWriter

_FILES = "<the rows of the files>"  # in a query, stands for what `Exports._rows` returns
_BUCKETS = tuple(USAGE)[:4]
_TOKENS = f"""coalesce({" + ".join(_BUCKETS)} + CASE WHEN len(passes) = 0 THEN 0
    ELSE list_sum([{" + ".join(f"p.{name}" for name in _BUCKETS)} FOR p IN passes]) END, -1)"""
_IS_SOUND = f"""coalesce(least({", ".join(USAGE)}), 0) >= 0
    AND position BETWEEN 0 AND {MAX_ROWS} AND request_id IS NOT NULL"""
_VERSIONS = f"""
    SELECT file_name, value::VARCHAR FROM parquet_kv_metadata($files) WHERE key = '{EXPORT_KEY}'
"""
_TOO_LARGE = f"SELECT file_name FROM parquet_file_metadata($files) WHERE num_rows > {MAX_ROWS}"
_SESSIONS = f"""
    CREATE TABLE sessions AS
    SELECT row_number() OVER (ORDER BY began NULLS FIRST, id, rows DESC, person, file, number)
        AS rank, *
    FROM (
        SELECT file_index AS file, session_number AS number, min(began) AS began,
            min(session) AS id, min(person) AS person, min(agent) AS agent, count(*) AS rows,
            count_if(billed) AS billed, bool_and({_IS_SOUND}) AS is_sound,
            epoch_ms(min(time)) AS first, epoch_ms(max(time)) AS last,
            bool_or(time IS NULL) AS is_timeless
        FROM {_FILES} GROUP BY ALL)
    WHERE agent = coalesce($agent, agent)
"""
# A claim orders the copies of a request, the owner first. One number keeps the grouping small.
_CLAIMS = f"""
    CREATE TABLE claims AS
    SELECT request_id, {_TOKENS}::BIGINT AS tokens,
        (secondhand::BIGINT << 62) + (sessions.rank << 20) + position AS claim
    FROM {_FILES} AS export
    JOIN sessions ON sessions.file = export.file_index AND sessions.number = session_number
    WHERE export.billed
"""
_PLACE = f"(claim >> 20) & {2**42 - 1} AS rank, claim & {2**20 - 1} AS position"
_VERDICTS = f"""
    CREATE TABLE contested AS
    SELECT request_id, min(claim) AS owner, max(tokens) AS tokens, min(tokens) AS least
    FROM claims GROUP BY request_id HAVING count(*) > 1;

    CREATE TABLE copies AS
    SELECT file, number, position
    FROM (SELECT {_PLACE} FROM claims JOIN contested USING (request_id) WHERE claim <> owner)
    JOIN sessions USING (rank) ORDER BY file;

    CREATE TABLE outgrown AS
    SELECT owner, min(claim) AS claim
    FROM claims JOIN (FROM contested WHERE least < tokens) USING (request_id, tokens)
    GROUP BY owner HAVING min(claim) <> owner;

    DROP TABLE claims;
    DROP TABLE contested;
"""
_LARGEST_COPIES = f"""
    CREATE TABLE largest AS
    SELECT sessions.file, sessions.number, place.position, request
    FROM (
        SELECT owner AS claim, {REQUEST} AS request
        FROM {_FILES} AS export
        JOIN (
            SELECT owner, file AS file_index, number AS session_number, position
            FROM (SELECT owner, {_PLACE} FROM outgrown) JOIN sessions USING (rank)
        ) USING (file_index, session_number, position)
    ), LATERAL (SELECT {_PLACE}) AS place
    JOIN sessions USING (rank) ORDER BY file
"""
_PAYING = """
    SELECT file, list(number) FROM sessions
    LEFT JOIN (SELECT file, number, count(*) AS copies FROM copies GROUP BY ALL)
        USING (file, number)
    WHERE billed > coalesce(copies, 0)
        AND ($start IS NULL OR last >= $start) AND ($end IS NULL OR first < $end)
    GROUP BY file ORDER BY file
"""
_PERIODS = """
    SELECT file, if(bool_or(is_timeless), 0, min(first)), coalesce(max(last), 0)
    FROM sessions GROUP BY file
"""
_VERDICTS_BY_FILE = """
    SELECT file, bit_xor(md5_number(verdict))
    FROM (
        SELECT file, concat_ws(':', number, position) AS verdict FROM copies
        UNION ALL SELECT file, concat_ws(':', number, position, request) FROM largest
    ) GROUP BY file
"""
_MODELS = f"""
    SELECT model FROM {_FILES} UNION SELECT unnest([p.model FOR p IN passes]) FROM {_FILES}
"""


class Fingerprint(NamedTuple):
    """Changes whenever the bills of one file's batch would."""

    file: str
    sessions: list[int]
    verdicts: int  # a hash of its requests that are copies, or that have a larger one
    first: int  # Unix milliseconds; 0 if a request has no time
    last: int


class Exports:
    def __init__(
        self, engine: Engine, files: list[str], local: list[str], *, totals_only: bool
    ) -> None:
        self.files, self._row = files, TOTALS_ROW if totals_only else ROW
        self.models: list[str] = []
        self._engine, self._all = engine, [*local, *files]
        self._local = len(local)
        self._versions = dict.fromkeys(local, VERSION)
        self._paying: list[tuple[int, list[int]]] = []

    @property
    def count(self) -> int:
        """How many batches there are."""
        return len(self._paying)

    @property
    def without_checksum(self) -> list[str]:
        return [os.path.basename(path) for path in self.files if self._versions[path] == 1]

    def settle(self, agent: str | None, start: int | None, end: int | None) -> None:
        everything = self._all
        self._check_files()
        for (path,) in self._run(_TOO_LARGE, files=list(map(exactly, everything))):
            raise InputError(f"{path}: an export may have at most {MAX_ROWS:,} rows")
        self._run(_SESSIONS, everything, agent=agent)
        for (file,) in self._run("SELECT file FROM sessions WHERE NOT is_sound LIMIT 1"):
            raise InputError(
                f"{everything[file]}: this export is damaged (a count is negative, or a request "
                "has no id); export it again"
            )
        self._run(_CLAIMS, everything)
        self._run(_VERDICTS)
        self._run(_LARGEST_COPIES, everything)
        self._paying = self._run(_PAYING, start=start, end=end)
        self.models = [model for (model,) in self._run(_MODELS, everything) if model is not None]

    def undated(self) -> "Exports":
        """Return the same exports, with the sessions of every date."""
        whole = copy.copy(self)
        whole._paying = self._run(_PAYING, start=None, end=None)
        return whole

    def times(self) -> list[int]:
        """Return the times of the first and the last request, if any has one."""
        ((first, last),) = self._run("SELECT min(first), max(last) FROM sessions")
        return [first, last] if first else []

    def people(self) -> list[str]:
        return [name for (name,) in self._run("SELECT DISTINCT person FROM sessions") if name]

    def fingerprints(self) -> dict[int, Fingerprint]:
        """Return each batch's, by its file's number. A local file is named by its content."""
        periods = {file: times for file, *times in self._run(_PERIODS)}
        verdicts = dict(self._run(_VERDICTS_BY_FILE))
        found = {}
        for file, numbers in self._paying:
            path = self._all[file]
            stamp = "" if file < self._local else file_stamp(os.stat(path))
            name = f"{os.path.basename(path)} {stamp}"
            found[file] = Fingerprint(name, sorted(numbers), verdicts.get(file, 0), *periods[file])
        return found

    def batches(self, only: Container[int] | None = None) -> Iterator[ExportBatch]:
        """Yield every file's batch, or those of the files with these numbers."""
        for file, numbers in self._paying:
            if only is not None and file not in only:
                continue
            path = self._all[file]
            rows = f"FROM {_FILES} WHERE session_number IN ({', '.join(map(str, numbers))})"
            verdicts = f"WHERE file = {file} GROUP BY number"
            yield ExportBatch(
                path,
                self._versions[path],
                file < self._local,
                self._lines(f"SELECT encode({HEAD}) {rows} AND position = 0", path),
                self._lines(f"SELECT encode({self._row}) {rows}", path),
                dict(self._run(f"SELECT number, list(position) FROM copies {verdicts}")),
                dict(
                    self._run(f"SELECT number, list((position, request)) FROM largest {verdicts}")
                ),
            )

    def _lines(self, query: str, path: str) -> bytes:
        return b"\n".join([line for (line,) in self._run(query, [path])])

    def _check_files(self) -> None:
        """Note each file's version. Only version 1 may be without a checksum."""
        intact = {path: is_intact(path) for path in self.files}
        damaged = [path for path in self.files if intact[path] is False]
        if not damaged:
            found = self._run(_VERSIONS, files=list(map(exactly, self.files)))
            stated = {os.path.normpath(path): version for path, version in found}
            for path in self.files:
                version = stated.get(os.path.normpath(path), "")
                if version.isdecimal() and int(version) > VERSION:
                    raise InputError(
                        f"{path}: export version {version} is newer than {VERSION}; "
                        "upgrade carrycost"
                    )
                if version == "1" or (version in map(str, SELECTIONS) and intact[path]):
                    self._versions[path] = int(version)
                else:
                    damaged.append(path)
        if damaged:
            fault = "this export is damaged (it fails its checksum); copy or export it again"
            raise InputError(*(f"{path}: {fault}" for path in damaged))

    def _rows(self, paths: list[str]) -> tuple[str, dict[str, object]]:
        """Return a subquery of these files' rows in the present columns, and its parameters.

        `file_index` is a file's place in `paths`.
        """
        selects, values = [], dict[str, object]()
        for version, columns in SELECTIONS.items():
            if places := [at for at, path in enumerate(paths) if self._versions[path] == version]:
                values[f"files{version}"] = [exactly(paths[at]) for at in places]
                index = (
                    "file_index"
                    if len(places) == len(paths)
                    else f"{places}[file_index::BIGINT + 1]"
                )
                selects.append(
                    f"SELECT {index} AS file_index, {columns} "
                    f"FROM read_parquet($files{version}, hive_partitioning = false)"
                )
        return f"({' UNION ALL BY NAME '.join(selects)})", values

    def _run(self, query: str, paths: list[str] | None = None, **values: object) -> list[Any]:
        if paths is not None:
            rows, files = self._rows(paths)
            query, values = query.replace(_FILES, rows), values | files
        try:
            return self._engine.db.execute(query, values or None).fetchall()
        except (self._engine.error, UnicodeError) as error:
            where = paths[0] if paths and len(paths) == 1 else self._culprit() or "the exports"
            reason = str(error).partition("\n")[0][:200]
            raise InputError(f"{where}: cannot be read: {reason}") from None

    def _culprit(self) -> str | None:
        for path in self._all:
            try:
                if path in self._versions:
                    rows, files = self._rows([path])
                    query = f"SELECT max(length({ROW})), max(length({HEAD})) FROM {rows}"
                    self._engine.db.execute(query, files)
                else:
                    self._engine.db.execute(_VERSIONS, {"files": [exactly(path)]})
            except (self._engine.error, UnicodeError):
                return path
        return None


@contextmanager
def open_exports(
    files: list[str],
    logs: Iterable[Owned],
    agent: str | None,
    start: int | None,
    end: int | None,
    *,
    totals_only: bool = False,
) -> Iterator[Exports]:
    """Yield these exports, deduplicated among themselves and against the sessions of `logs`."""
    with engine("Reading exports") as duck:
        writer = ExportWriter(duck, duck.scratch)
        for owned in logs:
            writer.add(owned)
        local = [written.path for written in writer.finish()]
        exports = Exports(duck, files, local, totals_only=totals_only)
        exports.settle(agent, start, end)
        yield exports
