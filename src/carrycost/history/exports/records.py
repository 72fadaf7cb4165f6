"""From the rows of an export back to sessions: DuckDB writes JSON, and a worker decodes it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import msgspec

from carrycost.errors import InputError
from carrycost.history.entry import EXPORTED, Owned, take_usage
from carrycost.history.exports.schema import COLUMNS, ITEM, USAGE
from carrycost.history.redaction import clean_items
from carrycost.model.session import Item, Request, Session
from carrycost.model.usage import Usage


def _array(*parts: str) -> str:
    """Join JSON texts. `json_array` would parse each nested one again."""
    return f"concat('[', {', chr(44), '.join(parts)}, ']')"


def _usage(struct: str = "") -> str:
    itemized = f"[json_array(one.name, one.count) FOR one IN {struct}itemized]"
    return f"json_array({', '.join(f'{struct}{name}' for name in USAGE)}, {itemized})"


def _field(name: str) -> str:
    return f'to_json("{name}")' if COLUMNS[name] == "VARCHAR" else f'"{name}"::VARCHAR'


# The model's structs decode from arrays, so these list their fields in order.
_SPELLED_OUT = {
    "key": """concat('"#', request_id, '"')""",
    "time": "coalesce(epoch_ms(time), 0)",
    "usage": f"""CASE WHEN output IS NULL THEN 'null'
        WHEN len(itemized) = 0 THEN {_array(*USAGE)} ELSE {_usage()}::VARCHAR END""",
    "terms": _array("to_json(tier)", "fast", "regional", "to_json(host)"),
    "passes": f"[json_array(p.name, p.model, {_usage('p.')}) FOR p IN passes]::VARCHAR",
}
# For totals, an item has only its size, and a request does not say what its prompt held.
_SIZE = tuple(ITEM)[:4]
_NO_PROMPT = dict.fromkeys(("inputs", "prefix", "shrunk"), "'[]'")


def _request(spelled_out: dict[str, str]) -> str:
    return _array(*(spelled_out.get(name) or _field(name) for name in Request.__struct_fields__))


def _row(request: str, item_fields: Iterable[str]) -> str:
    items = f"[json_array({', '.join(f'i.{name}' for name in item_fields)}) FOR i IN items]"
    return _array("session_number", "position", "billed", request, f"{items}::VARCHAR")


REQUEST = _request(_SPELLED_OUT)
ROW = _row(REQUEST, ITEM)
TOTALS_ROW = _row(_request(_SPELLED_OUT | _NO_PROMPT), _SIZE)
HEAD = f"""json_array(
    session_number, log_files, session, agent, project, coalesce(epoch_ms(began), 0), pull_request,
    person, unlogged, logs_cuts, repository,
    [json_array(r.model, {_usage("r.")}) FOR r IN reported])"""


class _Head(msgspec.Struct, array_like=True):
    number: int
    paths: list[str]
    id: str
    agent: str
    project: str
    began: int
    pull_request: str
    person: str
    unlogged: str
    logs_cuts: bool
    repository: str
    reported: list[tuple[str, Usage]]


_Row = tuple[int, int, bool, Request, list[Item]]
_decode_rows = msgspec.json.Decoder(_Row).decode_lines
_decode_heads = msgspec.json.Decoder(_Head).decode_lines
_decode_request = msgspec.json.Decoder(Request).decode


class ExportBatch(NamedTuple):
    """One file's sessions as JSON Lines, with what deduplication decided about them."""

    path: str
    version: int
    is_local: bool  # made just now from logs on this disk
    heads: bytes
    rows: bytes
    copies: dict[int, list[int]]  # by session number
    largest: dict[int, list[tuple[int, str]]]  # by session number: (position, the larger request)

    def sessions(self) -> Iterator[Owned]:
        try:
            heads = {head.number: head for head in _decode_heads(self.heads)}
            for number, rows in groupby(_decode_rows(self.rows), itemgetter(0)):
                yield self._session(heads.pop(number), list(rows))
        except (msgspec.DecodeError, LookupError) as error:
            reason = "its rows are out of order" if isinstance(error, KeyError) else error
            raise InputError(
                f"{self.path}: this export is damaged ({reason}); export it again"
            ) from None

    def _session(self, head: _Head, rows: list[_Row]) -> Owned:
        requests, items = [row[3] for row in rows], [item for row in rows for item in row[4]]
        if [row[1] for row in rows] != list(range(len(rows))):
            raise LookupError(f"rows of session {head.id} are missing or out of order")
        _check_references(requests, items, len(head.paths))
        if self.version == 1:
            clean_items(items)
        for position, larger in self.largest.get(head.number, ()):
            take_usage(requests[position], _decode_request(larger))
        session = Session(head.id, head.agent, head.project, head.began, requests, items)
        session.pull_request, session.person = head.pull_request, head.person
        session.reported, session.unlogged = dict(head.reported), head.unlogged
        session.logs_cuts, session.repository = head.logs_cuts, head.repository
        copies = frozenset((*self.copies.get(head.number, ()), *(r[1] for r in rows if not r[2])))
        return Owned(head.paths if self.is_local else _exported(head), session, copies)


def _exported(head: _Head) -> list[str]:
    return [f"{EXPORTED}{head.person}:{path}" for path in head.paths]


def _check_references(requests: list[Request], items: list[Item], files: int) -> None:
    used: set[int] = set()
    for position, request in enumerate(requests):
        if not (-1 <= request.parent < position and -1 <= request.after < position):
            raise LookupError(f"request {position} follows a later one")
        if request.usage and not request.usage.is_possible:
            raise LookupError(f"the counts of request {position} contradict each other")
        used.update(request.inputs, request.outputs, request.prefix)
        if request.shrunk:
            used.update(item for item, _ in request.shrunk)
    parts = {item.part for item in items} | {request.part for request in requests}
    if not (used.issubset(range(len(items))) and parts.issubset(range(files))):
        raise LookupError("a request names an item or a file that is not there")
