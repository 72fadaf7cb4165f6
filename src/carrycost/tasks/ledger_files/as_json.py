"""A ledger as one JSON document, or as JSON Lines with a record on each line."""

import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Raw, UnsetType

from carrycost.agents.lines import MAX_LINE_BYTES
from carrycost.model.task import Attempt, Task, TaskKind
from carrycost.tasks.ledger_files.fields import field_of
from carrycost.tasks.ledger_files.file import LedgerFile
from carrycost.tasks.ledger_files.records import Records

MAX_DOCUMENT_BYTES = 2**30  # about ten million attempts; JSON Lines has no limit
_APPENDED = '{"version":1,'  # how every line that `Ledger` writes begins
_DOCUMENT = re.compile(rb'\[|\{[ \t]*+[\r\n]\s*+"')
_UNDECODED = (msgspec.DecodeError, UnicodeError, RecursionError)


class _Line(Attempt, kw_only=True, gc=False):
    task: str
    version: Literal[1] = 1
    kind: TaskKind | None = None
    accepted: bool | UnsetType | None = UNSET
    label: str | None = None
    case: str = ""


class _Verdict(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    task: str
    accepted: bool | None
    version: Literal[1] = 1
    label: str | None = None
    time: datetime | None = None
    note: str = ""
    if_pending: bool = False


_decode_line = msgspec.json.Decoder(_Line).decode
_decode_verdict = msgspec.json.Decoder(_Verdict).decode
_decode_task = msgspec.json.Decoder(Task).decode


def _exactly(number: str) -> Decimal:
    try:
        return Decimal(number)
    except InvalidOperation:
        raise ValueError("the exponent is too long") from None


_decode_loosely = partial(json.loads, parse_float=_exactly)  # takes NaN, so that it gets a place


def read_json(file: LedgerFile) -> Iterator[Task]:
    if holds_lines(file.path):
        yield from _lines(file)
    elif not _head(file.path):
        file.fault("", "the file is empty")
    elif os.path.getsize(file.path) > MAX_DOCUMENT_BYTES:
        file.fault("", f"a JSON ledger has at most {MAX_DOCUMENT_BYTES:,} bytes; use JSON Lines")
    else:
        yield from _document(file)


def holds_lines(path: str) -> bool:
    """Say whether a file is JSON Lines: by its name, unless its content shows otherwise."""
    head, is_named_so = _head(path), path.lower().endswith((".jsonl", ".ndjson"))
    return (is_named_so and not _DOCUMENT.match(head)) or _opens_with_a_record(head)


def _head(path: str) -> bytes:
    with open(path, "rb") as stream:
        return stream.read(2**16).removeprefix(BOM_UTF8).lstrip()


def _opens_with_a_record(head: bytes) -> bool:
    try:
        record = _decode_loosely(head.splitlines()[0] if head else b"")
    except (ValueError, RecursionError):
        return head.startswith(f'{_APPENDED}"task":'.encode())
    return isinstance(record, dict) and "tasks" not in map(field_of, record)


def _document(file: LedgerFile) -> Iterator[Task]:
    with open(file.path, "rb") as stream:
        data = stream.read().removeprefix(BOM_UTF8)
    try:
        document = _outline(data)
    except json.JSONDecodeError as error:
        return file.fault(f"line {error.lineno}, column {error.colno}", _not_json(error))
    except UnicodeError:
        raise
    except (ValueError, RecursionError) as error:
        return file.fault("", _not_json(error))
    records = Records(file)
    is_list = isinstance(document, list)
    fields = {"tasks": document} if is_list else records.fields(document, "")
    if not records.is_readable(fields.get("version"), ""):
        return None
    if fields.get("tasks") is None:
        return file.fault("", 'it has no "tasks", so it is neither a ledger nor a known log')
    records.heading(fields)
    file.unit = "[]" if is_list else "tasks[]"
    yield from _tasks(records.listed(fields, "tasks", ""), records, file)


def _outline(data: bytes) -> Any:
    """Parse all but the tasks, which stay slices of the text until their turn comes."""
    try:
        if data[:100].lstrip().startswith(b"["):
            return msgspec.json.decode(data, type=list[Raw])
        return {
            key: msgspec.json.decode(raw, type=list[Raw])
            if key == "tasks"
            else _decode_loosely(bytes(raw))
            for key, raw in msgspec.json.decode(data, type=dict[str, Raw]).items()
        }
    except _UNDECODED:
        return _decode_loosely(data.decode())


def _tasks(entries: list[Any], records: Records, file: LedgerFile) -> Iterator[Task]:
    for file.index, entry in enumerate(entries):
        entries[file.index] = None
        task, is_row = None, False
        if type(entry) is Raw and not records.defaults:
            try:
                task = file.checked(_decode_task(entry))
            except _UNDECODED:
                task = None
        if task is None:
            try:
                record = _decode_loosely(bytes(entry)) if type(entry) is Raw else entry
            except (ValueError, RecursionError) as error:
                file.fault(file.place(), _not_json(error))
                continue
            fields = records.fields(record, file.place())
            if "prices" in fields and not fields.keys() & {"task", "id"}:
                records.heading(fields, file.place())
                continue
            is_row = "task" in fields and "attempts" not in fields
            if type(record) is not dict or (task := records.task(fields, file.place())) is None:
                continue
        yield task if is_row else file.whole(task)


def _lines(file: LedgerFile) -> Iterator[Task]:
    records, file.unit = Records(file), "line"
    unfinished: tuple[str, str] | None = None  # torn, unless more lines follow
    # A line that was torn inside a character must not stop the lines below it from being read.
    with open(file.path, encoding="utf-8-sig", errors="surrogateescape") as stream:
        for file.index, line in enumerate(iter(partial(stream.readline, MAX_LINE_BYTES), ""), 1):
            if unfinished and not line.isspace():
                file.fault(*unfinished)
                unfinished = None
            if not records.defaults and (task := _clean_record(line, file)):
                yield task
                continue
            if len(line) == MAX_LINE_BYTES:
                return file.fault(file.place(), f"a line has at most {MAX_LINE_BYTES:,} bytes")
            if not (line := line.removeprefix("\ufeff").strip()):
                continue
            try:
                record = _decode_loosely(line.encode())  # which refuses what was not UTF-8
            except (ValueError, RecursionError) as error:
                if not _is_cut_short(line):
                    file.fault(file.place(), _not_json(error))
                elif line.startswith(_APPENDED[: len(line)]):
                    _torn(file, file.place())  # other writers went on after this one was killed
                else:
                    unfinished = file.place(), _not_json(error)
                continue
            if isinstance(record, dict) and not records.is_readable(
                record.get("version"), file.place()
            ):
                return None
            yield from _record(record, records, file)
    if unfinished:
        _torn(file, unfinished[0])


def _clean_record(line: str, file: LedgerFile) -> Task | None:
    try:
        if '"output"' not in line:
            verdict = _decode_verdict(line)
            task = Task(verdict.task, [], None, verdict.accepted, verdict.label)
            task.if_pending = verdict.if_pending
            return file.checked(task)
        if '"attempts"' in line:
            return file.whole(file.checked(_decode_task(line)))
        row = _decode_line(line)
    except _UNDECODED:
        return None
    return file.checked(Task(row.task, [row], row.kind, row.accepted, row.label, row.case))


def _record(record: object, records: Records, file: LedgerFile) -> Iterator[Task]:
    fields = records.fields(record, file.place())
    if fields.keys() & {"prices", "tasks", "deposits"} and "task" not in fields:
        line = file.index
        records.heading(fields, file.place())
        file.unit = f"line {line}, tasks[]"
        yield from _tasks(records.listed(fields, "tasks", f"line {line}"), records, file)
        file.unit = "line"
    elif isinstance(record, dict) and (task := records.task(fields, file.place())):
        yield file.whole(task) if "attempts" in fields else task


def _is_cut_short(line: str) -> bool:
    """Say whether the line is the beginning of a record; a power cut may pad it with NULs."""
    try:
        msgspec.json.decode(line.rstrip("\0.eE+-").encode(errors="replace"), type=Raw)
    except _UNDECODED as error:
        return line.startswith(("{", "\0")) and "truncated" in str(error)
    return False


def _torn(file: LedgerFile, place: str) -> None:
    file.torn = True
    file.warn(place, "this line is torn, so its record is left out; the rest is kept")


def _not_json(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deeply for a ledger"
    if not isinstance(error, json.JSONDecodeError):
        return "it is not UTF-8 text" if isinstance(error, UnicodeError) else "a number is too long"
    before, after = error.doc[: error.pos].rstrip()[-1:], error.doc[error.pos : error.pos + 2]
    if after.startswith(("/", "`", "#")):
        return "not valid JSON: remove the comment or the code fence"
    # From 3.13 on, Python names a trailing comma itself, and points at it.
    if "trailing comma" in error.msg or (before == "," and after.startswith(("}", "]"))):
        return "not valid JSON: remove the comma after the last item"
    return f"not valid JSON: {error.msg.removesuffix(' at').lower()}"
