"""Deduplicate any number of exports in DuckDB, and hand their sessions out a file at a time.

The rule is that of `analysis/ownership.py`, and a test holds the two together.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from carrycost.errors import InputError
from carrycost.readers.discovery import EXPORT_KEY
from carrycost.store.entry import Owned
from carrycost.store.exports.engine import Engine, engine, exactly
from carrycost.store.exports.records import HEAD, REQUEST, ROW, Batch
from carrycost.store.exports.schema import MAX_ROWS, USAGE, VERSION
from carrycost.store.exports.writing import Writer

_FILES = "read_parquet($files, hive_partitioning = false)"
_BUCKETS = tuple(USAGE)[:4]
_TOKENS = f"""coalesce({" + ".join(_BUCKETS)} + CASE WHEN len(passes) = 0 THEN 0
    ELSE list_sum([{" + ".join(f"p.{name}" for name in _BUCKETS)} FOR p IN passes]) END, -1)"""
_IS_SOUND = f"""coalesce(least({", ".join(USAGE)}), 0) >= 0
    AND position BETWEEN 0 AND {MAX_ROWS} AND request_id IS NOT NULL"""
_OTHER_VERSIONS = f"""
    SELECT file_name, value::VARCHAR AS version FROM parquet_kv_metadata($files)
    WHERE key = '{EXPORT_KEY}' AND version <> '{VERSION}'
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
            epoch_ms(min(time)) AS first, epoch_ms(max(time)) AS last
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
_FULLER = f"""
    CREATE TABLE fuller AS
    SELECT sessions.file, sessions.number, place.position, request
    FROM (
        SELECT owner AS claim, {REQUEST} AS request
        FROM (SELECT file_index, * FROM {_FILES}) AS export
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
_MODELS = f"""
    SELECT model FROM {_FILES} UNION SELECT unnest([p.model FOR p IN passes]) FROM {_FILES}
"""


class Exports:
    def __init__(self, engine: Engine, files: list[str], local: list[str]) -> None:
        self.files = files
        self.models: list[str] = []
        self._engine, self._all = engine, [*local, *files]
        self._local = len(local)
        self._paying: list[tuple[int, list[int]]] = []

    @property
    def count(self) -> int:
        """How many batches there are."""
        return len(self._paying)

    def settle(self, agent: str | None, start: int | None, end: int | None) -> None:
        everything = self._all
        for path, version in self._run(_OTHER_VERSIONS, everything):
            raise InputError(
                f"{path}: export version {version} is not {VERSION}; upgrade carrycost"
            )
        for (path,) in self._run(_TOO_LARGE, everything):
            raise InputError(f"{path}: an export may have at most {MAX_ROWS:,} rows")
        self._run(_SESSIONS, everything, agent=agent)
        for (file,) in self._run("SELECT file FROM sessions WHERE NOT is_sound LIMIT 1"):
            raise InputError(
                f"{everything[file]}: this export is damaged (a count is negative, or a request "
                "has no id); export it again"
            )
        self._run(_CLAIMS, everything)
        self._run(_VERDICTS)
        self._run(_FULLER, everything)
        self._paying = self._run(_PAYING, start=start, end=end)
        self.models = [model for (model,) in self._run(_MODELS, everything) if model is not None]

    def batches(self) -> Iterator[Batch]:
        for file, numbers in self._paying:
            path = self._all[file]
            rows = f"FROM {_FILES} WHERE session_number IN ({', '.join(map(str, numbers))})"
            verdicts = f"WHERE file = {file} GROUP BY number"
            yield Batch(
                path,
                file < self._local,
                self._lines(f"SELECT encode({HEAD}) {rows} AND position = 0", path),
                self._lines(f"SELECT encode({ROW}) {rows}", path),
                dict(self._run(f"SELECT number, list(position) FROM copies {verdicts}")),
                dict(self._run(f"SELECT number, list((position, request)) FROM fuller {verdicts}")),
            )

    def _lines(self, query: str, path: str) -> bytes:
        return b"\n".join([line for (line,) in self._run(query, [path])])

    def _run(self, query: str, files: list[str] | None = None, **values: object) -> list[Any]:
        if files is not None:
            values["files"] = list(map(exactly, files))
        try:
            return self._engine.db.execute(query, values or None).fetchall()
        except (self._engine.error, UnicodeError) as error:
            where = files[0] if files and len(files) == 1 else self._culprit() or "the exports"
            reason = str(error).partition("\n")[0][:200]
            raise InputError(f"{where}: cannot be read: {reason}") from None

    def _culprit(self) -> str | None:
        for path in self._all:
            try:
                query = f"SELECT max(length({ROW})), max(length({HEAD})) FROM {_FILES}"
                self._engine.db.execute(query, {"files": [exactly(path)]})
            except (self._engine.error, UnicodeError):
                return path
        return None


@contextmanager
def open_exports(
    files: list[str], logs: Iterable[Owned], agent: str | None, start: int | None, end: int | None
) -> Iterator[Exports]:
    """Yield these exports, deduplicated among themselves and against the sessions of `logs`."""
    with engine("Reading exports") as duck:
        writer = Writer(duck, duck.scratch)
        for owned in logs:
            writer.add(owned)
        exports = Exports(duck, files, [written.path for written in writer.finish()])
        exports.settle(agent, start, end)
        yield exports
