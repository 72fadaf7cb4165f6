"""Find the usage that older versions keep outside the conversation: in rows, or only in sums."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import msgspec

from carrycost.agents.copilot.records import CopilotUsage, ModelSums
from carrycost.agents.database import column_text, snapshot
from carrycost.agents.lines import Skips
from carrycost.agents.values import milliseconds, usage_of
from carrycost.model.session import Session
from carrycost.model.usage import Usage

_TABLE = "assistant_usage_events"
_COUNTS = {
    field.name: field.encode_name
    for field in msgspec.structs.fields(CopilotUsage)
    if field.name.endswith("_tokens")
}


class BilledCall(NamedTuple):
    key: str
    time: int
    model: str
    usage: Usage


def stored_calls(log: Path, session: str, skips: Skips) -> dict[str, deque[BilledCall]]:
    """Return a session's rows in the database, oldest first, by subagent, less compactions."""
    calls: dict[str, deque[BilledCall]] = defaultdict(deque)
    path = _database_of(log)
    for row in _rows(path, skips, "WHERE session_id = ?", session):
        fields = {field: row.get(column) for column, field in _COUNTS.items()}
        try:
            usage = msgspec.convert(fields, CopilotUsage).usage()
        except msgspec.ValidationError:
            skips.add(f"unexpected value in {path.name}", 0)
            continue
        if usage and row.get("initiator") != b"compaction":
            time = milliseconds(column_text(row.get("created_at")))
            call = BilledCall(
                _row_key(session, time, usage), time, column_text(row.get("model")), usage
            )
            calls[column_text(row.get("agent_id"))].append(call)
    return calls


def lost_calls(
    earlier: list[Session], rows: Mapping[str, Iterable[BilledCall]]
) -> tuple[dict[str, BilledCall], list[BilledCall]]:
    """Return the calls that an earlier reading took from rows which the database has lost.

    Those that an answer followed come first, by the answer's key.
    """
    present = {call.key for calls in rows.values() for call in calls}
    answered, unanswered = {}, []
    for session in earlier:
        for one in session.requests:
            if one.usage and (key := _row_key(session.id, one.time, one.usage)) not in present:
                call = BilledCall(one.key, one.time, one.model, one.usage)
                if one.key == key:
                    unanswered.append(call)
                elif one.inputs or one.outputs:  # a share of a run's sums has neither
                    answered[one.key] = call
    return answered, unanswered


def _row_key(session: str, time: int, usage: Usage) -> str:
    return f"copilot:{session}:{time}:{usage.prompt}"


def row_marks(logs: list[str]) -> dict[str, str]:
    """Return a checksum of the rows of each log's session, whose id is its folder's name.

    The database is no side file: all sessions share it, so each request would have them all
    read again.
    """
    checksums: dict[tuple[Path, str], int] = defaultdict(int)
    places = {log: (_database_of(Path(log)), Path(log).parent.name) for log in logs}
    for path in {path for path, _ in places.values()}:
        with suppress(OSError):  # while it is locked, an unchanged log stays as it was read
            for row in _rows(path, Skips()):
                place = path, column_text(row.get("session_id"))
                checksums[place] = crc32(msgspec.msgpack.encode(row), checksums[place])
    return {log: str(checksums[place]) for log, place in places.items() if place in checksums}


def _database_of(log: Path) -> Path:
    return log.parent.parent.parent / "session-store.db"


def _rows(path: Path, skips: Skips, where: str = "", *values: str) -> Iterator[dict[str, object]]:
    if not path.is_file():
        return
    with snapshot(path, skips) as database:
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [_TABLE]).fetchone():
            rows = database.execute(f"SELECT * FROM {_TABLE} {where}", values)
            names = [column[0] for column in rows.description]
            yield from (dict(zip(names, row, strict=True)) for row in rows)


def shares_of_run(
    sums: dict[str, ModelSums], before: dict[str, ModelSums], answers: int
) -> Iterator[tuple[str, Usage]]:
    """Yield a model and an equal share of its tokens for each request of a run.

    `before` holds the sums at the end of the run before. The number of answers tells whether
    `sums` include them.
    """
    now, then = (sum(one.requests.count for one in side.values()) for side in (sums, before))
    accumulates = abs(now - then - answers) < abs(now - answers)
    for model, total in sums.items():
        figures = _figures(total)
        if accumulates and model in before:
            figures = [max(a - b, 0) for a, b in zip(figures, _figures(before[model]), strict=True)]
        count, input, write, read, output, reasoning = figures
        if usage := usage_of(input, write, read, output, reasoning, input_holds_cache=True):
            yield from ((model, share) for share in shares(usage, min(count, answers)))


def shares(total: Usage, requests: int) -> Iterator[Usage]:
    """Divide a sum equally. Priced as one request, it would pay the rates of a long context."""
    count = max(requests, 1)
    for at in range(count):
        share: list[Any] = [(n + at) // count for n in msgspec.structs.astuple(total)[:-1]]
        yield Usage(*share)


def _figures(sums: ModelSums) -> list[int]:
    return [sums.requests.count, *msgspec.structs.astuple(sums.usage)]
