"""Read a provider's bill, a CSV or a saved API reply, by the form that its columns fit.

Rows are read in batches, a column at a time. Cells as programs write them are converted all at
once, and any others one by one, as those of a ledger are.
"""

import csv
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from itertools import compress, repeat
from operator import add, sub
from typing import Any

import msgspec

from carrycost.content import cells
from carrycost.content.dates import EPOCH
from carrycost.content.encoding import encoding_of
from carrycost.content.numbers import is_missing, read_plain
from carrycost.content.printable import one_line
from carrycost.content.total_labels import is_average, is_total
from carrycost.errors import InputError
from carrycost.files.sheet import Sheet, Spelling, Start, possible_starts
from carrycost.model.task import MAX_DOLLARS, Count
from carrycost.wire.bill_form import AMOUNTS, COUNTS, BillForm

MAX_REPLY_BYTES = 32 * 2**20  # a month of hourly buckets for a hundred keys is smaller
_MAX_CELL_CHARS = 2**22  # LiteLLM may keep a whole conversation in one
_DAYS = range(10_957, 47_482)  # since 1970: the years 2000 to 2099
_LONG_ZERO = re.compile(r"0(?:\.0*)?E-\d+")  # OpenAI writes 0E-6176
_OF_A_BUCKET = ("start", "end", "object", "result")  # how the columns of an empty period begin
_PARTS_OF_TOTAL = ("uncached_input", "cache_write", "cache_read", "output")
_BAD = object()
_decode_counts = msgspec.json.Decoder(list[Count]).decode

# By field. A `time` is a timedelta since 1970 in UTC, an amount is dollars or None, and `row`
# has the rows' numbers.
Columns = dict[str, Sequence[Any]]


def plain_name(column: str) -> str:
    return re.sub(r"[\W_]", "", cells.word(column[:200]))


class BillFile:
    """Raises InputError for a file in none of the forms. A bad row goes to `on_fault`."""

    def __init__(
        self, path: str, forms: Sequence[BillForm], on_fault: Callable[[int, str], None]
    ) -> None:
        self.path, self._on_fault = path, on_fault
        self.has_more = False  # the last page of a saved reply is not the last of its period
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARS))
        with self._reading():
            reply = self._reply()
            starts = [Start(path, ",", 0, reply[0])] if reply else list(possible_starts(path))
        self.form, start, self._places = _recognise(path, starts, forms)
        figures = [at for f in (*COUNTS, *AMOUNTS) for at, inner in self._at(f) if not inner]
        self._sheet = Sheet(start, figures, [at for at, _ in self._at("time")])
        self._spelling = Spelling("") if reply else self._sheet
        self._replied = reply[1] if reply else None
        self._has_points = start.separator == ","
        self._time = lru_cache(maxsize=4096)(self._written_time)

    @property
    def fields(self) -> list[str]:
        return list(self._places)

    def batches(self) -> Iterator[Columns]:
        first = self._sheet.header_row + 1
        with self._reading(lambda: f", row {first}"):
            for rows in self._sheet.batches() if self._replied is None else [self._replied]:
                numbers = range(first, first + len(rows))
                first += len(rows)
                if columns := self._columns(rows, numbers):
                    yield columns

    def _at(self, field: str) -> list[tuple[int, list[str]]]:
        return self._places.get(field, [])

    @contextmanager
    def _reading(self, place: Callable[[], str] = str) -> Iterator[None]:
        try:
            yield
        except csv.Error as error:
            raise InputError(f"{self.path}{place()}: not valid CSV: {error}") from None
        except UnicodeError:
            fault = "it is not UTF-8 text; save it as UTF-8 (in Excel: CSV UTF-8)"
            raise InputError(f"{self.path}: {fault}") from None

    def _reply(self) -> tuple[list[str], list[list[str]]] | None:
        """Return a JSON file as a header and rows. It may hold several pages."""
        with open(self.path, encoding=encoding_of(self.path)) as file:
            if file.buffer.peek(4).startswith(b"PK\x03\x04"):  # type: ignore[attr-defined]
                raise InputError(f"{self.path}: this is a workbook; save the sheet as CSV")
            if not re.match(r"\s*(?:\{|\[\s*[]{])", text := file.read(4096)):
                return None
            if os.path.getsize(self.path) > MAX_REPLY_BYTES:
                limit = f"a saved reply has at most {MAX_REPLY_BYTES >> 20} MiB"
                raise InputError(f"{self.path}: {limit}; save each page in a file of its own")
            text += file.read()
        records, at, decode = [], 0, json.JSONDecoder(parse_float=str).raw_decode
        try:
            while found := re.compile(r"\S").search(text, at):
                page, at = decode(text, found.start())
                records += self._records(page, {})
            header = list({name: None for record in records for name in record})
            if len(header) > 1000:
                raise ValueError("it has more than 1,000 fields")
            return header, [[_cell(one.get(name)) for name in header] for one in records]
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.path}: not a whole JSON reply: {error}") from None

    def _records(self, value: object, outer: dict[str, object]) -> list[dict[str, object]]:
        """A page holds `data`, and a stretch of time in it holds `results`."""
        if isinstance(value, list):
            return [record for one in value for record in self._records(one, outer)]
        if not isinstance(value, dict):
            raise ValueError("a row must be an object")
        if isinstance(value.get("data"), list):
            self.has_more = value.get("has_more") is True
            return self._records(value["data"], {})
        if isinstance(results := value.get("results", value.get("result")), list):
            bucket = {name: one for name, one in value.items() if one is not results}
            return self._records(results, bucket) or [bucket]
        return [outer | value]

    def _columns(self, rows: list[list[str]], numbers: Sequence[int]) -> Columns:
        table = list(zip(*rows, strict=False))
        is_even = set(map(len, rows)) == {len(self._sheet.header)}
        if not (is_even and (times := _iso_times(table[self._at("time")[0][0]]))):
            times, kept = None, list(map(self._is_data, rows, numbers))
            numbers, table = list(compress(numbers, kept)), list(zip(*compress(rows, kept)))  # noqa: B905
            if not numbers:
                return {}
        columns: Columns = {"row": numbers}
        documents: dict[int, list[object]] = {}
        bad: set[int] = set()
        for field, places in self._places.items():
            texts = _texts(table, places, documents)
            if (values := times if field == "time" else self._at_once(field, texts)) is None:
                values = self._one_by_one(field, texts, numbers, bad)
            columns[field] = values
        columns = _without(columns, bad)
        if "total" in columns:
            columns = _without(columns, self._off_their_total(columns))
        return columns if columns["row"] else {}

    def _is_data(self, row: list[str], number: int) -> bool:
        """Notes, totals and repeated headers are no data. A short row is filled up."""
        header, filled = self._sheet.header, [cell.strip() for cell in row if cell.strip()]
        time, model = (
            "".join(row[at] for at, _ in self._at(field)[:1] if at < len(row)).strip()
            for field in ("time", "model")
        )
        if time[:1].isdigit() and len(header) <= len(row) and not "".join(row[len(header) :]):
            return True
        if not (time or model) or any(
            is_total(one) or is_average(one) for one in (filled[0], time)
        ):
            return False
        if row[1:] == header[1:] or (len(filled) == 1 and not time[:1].isdigit()):
            return False
        if len(row) <= max(self._sheet.figures, default=0) or "".join(row[len(header) :]).strip():
            self._on_fault(number, f"it has {len(row)} cells for {len(header)} columns")
            return False
        row += [""] * (len(header) - len(row))
        return True

    def _at_once(self, field: str, texts: Sequence[str]) -> Sequence[Any] | None:
        if field in COUNTS:
            return _plain_counts(texts)
        if field not in AMOUNTS:
            return texts
        plain = read_plain(set(texts), "point" if self._has_points else None)
        if plain and max(map(abs, plain.values())) <= MAX_DOLLARS and not self.form.in_cents:
            return list(map(plain.__getitem__, texts))
        return None

    def _one_by_one(
        self, field: str, texts: Sequence[str], numbers: Sequence[int], bad: set[int]
    ) -> list[Any]:
        read = self._time if field == "time" else self._count if field in COUNTS else self._amount
        meanings, rules = dict[str, object](), dict[str, Exception]()
        for text in set(texts):
            try:
                meanings[text] = read(text.strip())
            except cells.Unsettled:
                fault = "day or month first? Write the year first, or use the file as downloaded"
                raise InputError(f"{self.path}: {text!r} reads in two ways: {fault}") from None
            except (ValueError, OverflowError) as error:
                meanings[text], rules[text] = _BAD, error
        column = one_line(self._sheet.header[self._at(field)[0][0]])
        for number, text in zip(numbers, texts, strict=True) if rules else ():
            if text in rules and number not in bad:
                bad.add(number)
                self._on_fault(number, f"{column} is {text[:40]!r}; {rules[text]}")
        return list(map(meanings.__getitem__, texts))

    def _written_time(self, text: str) -> timedelta:
        time = cells.moment(text, self._spelling.date_order)
        since = time - (EPOCH.replace(tzinfo=UTC) if time.tzinfo else EPOCH)
        if since.days not in _DAYS:
            raise ValueError("a bill's date is between 2000 and 2099")
        return since

    def _count(self, text: str) -> int:
        return 0 if is_missing(text) else cells.count(text, self._spelling.mark_in_count)

    def _amount(self, text: str) -> Decimal | None:
        if is_missing(text) or text.lower() in self.form.no_cost:
            return None
        point = (lambda _: "point") if self._has_points and "." in text else None
        text = "0" if _LONG_ZERO.fullmatch(text) else text
        amount = cells.money(text, point or self._spelling.mark_in_money, signed=True)
        return amount / 100 if self.form.in_cents else amount

    def _off_their_total(self, columns: Columns) -> set[int]:
        """The total is a checksum: it shows a count that a spreadsheet has rounded or moved."""
        sums: Any = repeat(0)
        for part in _PARTS_OF_TOTAL:
            sums = map(add, sums, columns[part])
        if (sums := list(sums)) == columns["total"]:
            return set()
        rows = zip(columns["row"], sums, columns["total"], strict=True)
        off = [number for number, parts, total in rows if total not in (0, parts)]
        for number in off:
            self._on_fault(number, "its counts do not add up to its total")
        return set(off)


def _recognise(
    path: str, starts: list[Start], forms: Sequence[BillForm]
) -> tuple[BillForm, Start, dict[str, list[tuple[int, list[str]]]]]:
    """Return the form, its header, and for each field its columns with the paths into them."""
    nearest, hint = 0, ""
    for start in starts:
        names = list(map(plain_name, start.cells))
        for form in forms:
            places = {field: _places(spec, names) for field, spec in form.columns.items()}
            places = {field: found for field, found in places.items() if found}
            missing = [form.columns[f].split("|")[0] for f in form.needs.split() if f not in places]
            if not missing:
                for at in (at for found in places.values() for at, _ in found):
                    if names.count(names[at]) > 1:
                        raise InputError(f"{path}: two columns are {start.cells[at]!r}; keep one")
                return form, start, places
            if len(places) > max(nearest, 2 * len(missing)):
                nearest, hint = len(places), f"as {form.name} it lacks {', '.join(missing)}"
    header = max((start.cells for start in starts), key=lambda row: sum(map(bool, row)), default=[])
    if all(plain_name(name).startswith(_OF_A_BUCKET) for name in header if name.strip()):
        raise InputError(f"{path}: it is empty, or its period has no usage")
    listed = one_line(", ".join(name[:40] for name in header[:40]))
    raise InputError(
        f"{path}: not a bill in a known form; its columns are {listed}",
        *filter(None, [hint]),
        f"the known forms are {', '.join(form.name for form in forms)}",
    )


def _places(spec: str, names: list[str]) -> list[tuple[int, list[str]]]:
    """Of plain columns the first serves. Paths into JSON are all tried, row by row."""
    found = []
    for name in spec.split("|"):
        head, *inner = name.split(".")
        if plain_name(name) in names:
            return [(names.index(plain_name(name)), [])]
        if plain_name(head) in names:
            found.append((names.index(plain_name(head)), inner))
    return found


def _texts(
    table: list[tuple[str, ...]],
    places: list[tuple[int, list[str]]],
    documents: dict[int, list[object]],
) -> Sequence[str]:
    texts: list[str] = []
    for at, inner in places:
        if not inner:
            return table[at]
        if at not in documents:
            documents[at] = list(map(_document, table[at]))
        values = documents[at]
        for name in inner:
            values = [one.get(name) if type(one) is dict else None for one in values]
        found = [str(value) if value else "" for value in values]
        texts = [one or other for one, other in zip(texts, found, strict=True)] if texts else found
    return texts


def _document(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(text)
    return None


def _cell(value: object) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
    return text.encode("utf-8", "replace").decode()


def _plain_counts(texts: Sequence[str]) -> list[int] | None:
    """Bare digits are a JSON array, which is read several times as fast as `int` reads each."""
    joined = ",".join(texts if all(texts) else [text or "0" for text in texts])
    with suppress(ValueError):
        if len(counts := _decode_counts(f"[{joined}]")) == len(texts):
            return counts
    return None


def _iso_times(texts: Sequence[str]) -> list[timedelta] | None:
    if texts[0][4:5] != "-":
        return None
    try:
        times = list(map(datetime.fromisoformat, texts))
        since = list(map(sub, times, repeat(EPOCH.replace(tzinfo=times[0].tzinfo and UTC))))
    except (ValueError, TypeError):
        return None
    return since if min(since).days in _DAYS and max(since).days in _DAYS else None


def _without(columns: Columns, numbers: set[int]) -> Columns:
    if not numbers:
        return columns
    keep = partial(compress, selectors=[number not in numbers for number in columns["row"]])
    return {field: list(keep(values)) for field, values in columns.items()}
