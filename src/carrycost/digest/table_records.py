"""Records from tables: delimited, Markdown, boxed and aligned."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

from carrycost.content import shape_drawn as drawn
from carrycost.content.printable import one_line
from carrycost.content.shape_delimited import Grid, split_rows
from carrycost.digest.header import field_names, is_units_row, table_start
from carrycost.digest.paste import Paste
from carrycost.digest.records import Record, Records

_TOP_ROWS = 30
_SPAN_ROWS = 400
_TOTAL = re.compile(r"(?:grand )?totals?:?|summe?|gesamt|合計|総計", re.IGNORECASE)
_TRUNCATED = re.compile(r"\W*(?:\d+ \w+ truncated|truncated \d+|output truncated)", re.IGNORECASE)
_NO_RECORD = re.compile(r"#|```|\(\d+ rows?\)|\d+ rows? in set")
_LINK = re.compile(r"\[([^\[\]]*+)\]\(([^\s)]*+)\)")
_HEADING = re.compile(r"#{1,6} +(.*)")
_RAGGED = "rows with more or fewer cells than the header"


def _record(names: list[str], cells: list[str]) -> Record:
    record = dict(zip(names, cells, strict=False))
    if len(cells) > len(names):
        record.update((f"column{n}", c) for n, c in enumerate(cells, 1) if n > len(names))
    return {name: cell for name, cell in record.items() if cell} if "" in cells else record


class _RowRecords(Records):
    """Rows of cells below one header. Titles, comments and a row of totals are not records."""

    def __init__(self, paste: Paste, partial: bool) -> None:
        super().__init__()
        self._paste = paste
        self._drops_last = partial and not paste.head.endswith("\n")

    def _rows(self) -> Iterator[list[str]]:
        raise NotImplementedError

    def read(self, odd: Counter[str]) -> Iterator[Record]:
        names, width = self.header, len(self.header)
        held: list[str] = []
        after_blank = False
        for cells in self._rows():
            if not any(cells):
                after_blank = True
                continue
            if not any(islice(cells, 1, None)) and self._is_aside(cells, after_blank):
                odd["lines of comment, skipped"] += 1
            elif cells == names:
                odd["repeats of the header, skipped"] += 1
            else:
                if len(cells) < width or any(cells[width:]):
                    odd[_RAGGED] += 1
                    if any("\n" in cell for cell in cells):
                        odd["of these span lines, perhaps from a quote left open"] += 1
                if held:
                    yield _record(names, held)
                held, after_blank = cells, False
        if held and _TOTAL.fullmatch(next(filter(None, held))):
            self.remarks = [f"a last row of totals is not counted: {one_line(' '.join(held), 120)}"]
        elif held and self._drops_last:
            self.remarks = ["the last row may be cut and is not counted"]
        elif held:
            yield _record(names, held)

    def _is_aside(self, cells: list[str], after_blank: bool) -> bool:
        if _TRUNCATED.match(cells[0]):
            self.cut_off = True
            return True
        return bool(_NO_RECORD.match(cells[0])) or (after_blank and " " in cells[0])

    def _note_title(self, lines: Iterable[str]) -> None:
        if title := one_line(" ".join(lines), 200):
            self.context.append(f"Above the data: {title}")


class DelimitedRecords(_RowRecords):
    def __init__(self, paste: Paste, grid: Grid, partial: bool) -> None:
        super().__init__(paste, partial)
        self._delimiter, self._first = grid.delimiter, 0
        self.may_have_decimal_commas = grid.delimiter == ";"
        top = list(islice(self._rows(), _TOP_ROWS))
        start, has_header = table_start(top, grid.columns)
        self.header = field_names(top[start] if has_header else [""] * grid.columns)
        self._first = start + has_header
        if has_header and is_units_row(top[self._first :]):
            self._first += 1
            self.context.append(f"Below the header: {one_line(' '.join(top[start + 1]), 200)}")
        self._note_title(cell for cells in top[:start] for cell in cells)

    def _rows(self) -> Iterator[list[str]]:
        for cells in islice(split_rows(self._paste.lines(), self._delimiter), self._first, None):
            yield list(map(str.strip, cells))


class BoxedRecords(_RowRecords):
    def __init__(self, paste: Paste, header_line: int, partial: bool) -> None:
        super().__init__(paste, partial)
        top = list(islice(filter(str.strip, paste.lines()), header_line + 1))
        self._first, self._places = len(top), drawn.bar_places(top[-1])
        cells = drawn.boxed_cells(top[-1], self._places)
        self._inner = slice(1, -1) if not cells[0] and not cells[-1] else slice(None)
        self.header = field_names(cells[self._inner])
        self._note_title(line for line in top[:-1] if not drawn.is_box_rule(line))

    def _rows(self) -> Iterator[list[str]]:
        held: list[str] = []
        for line in islice(filter(str.strip, self._paste.lines()), self._first, None):
            if drawn.is_box_rule(line) or not (drawn.has_bar(line) or _TRUNCATED.match(line)):
                continue
            cells = drawn.boxed_cells(line, self._places)
            cells = cells[self._inner] if len(cells) > 1 else cells
            held = _continued(held, cells)
            if "+|" not in line and not line.rstrip().endswith(" +"):  # psql's "continues below"
                yield held
                held = []
        yield held


def _continued(above: list[str], cells: list[str]) -> list[str]:
    if len(above) != len(cells):
        return cells
    return [
        f"{a.removesuffix('+').rstrip()}\n{b}".strip() for a, b in zip(above, cells, strict=True)
    ]


class AlignedRecords(_RowRecords):
    def __init__(self, paste: Paste, header_line: int, partial: bool) -> None:
        super().__init__(paste, partial)
        top = list(islice(filter(str.strip, paste.lines()), header_line + _SPAN_ROWS))
        self._first = header_line + 1
        below = [line for line in top[self._first :] if not drawn.is_box_rule(line)]
        self._spans = drawn.aligned_spans(top[header_line], below)
        self.header = field_names(drawn.aligned_cells(top[header_line], self._spans))
        self._note_title(top[:header_line])

    def _rows(self) -> Iterator[list[str]]:
        for line in islice(filter(str.strip, self._paste.lines()), self._first, None):
            if _NO_RECORD.match(line) or _TRUNCATED.match(line):
                yield [line.strip()]
            elif not drawn.is_box_rule(line):
                yield drawn.aligned_cells(line, self._spans)


class UprightRecords(Records):
    """A field to a line, as psql's expanded display and mysql's \\G print them."""

    def __init__(self, paste: Paste) -> None:
        super().__init__()
        self._paste = paste

    def read(self, odd: Counter[str]) -> Iterator[Record]:
        record: Record | None = None
        name = mark = ""
        for line in self._paste.lines():
            if drawn.RECORD_RULE.match(line):
                if record is not None:
                    yield record
                record, name, mark = {}, "", "|" if line[0] == "-" else ":"
            elif record is not None and line.strip() and not _NO_RECORD.match(line):
                label, found, value = line.partition(mark)
                if found and label.strip():
                    name = label.strip().replace("[]", "")
                    if value.strip():
                        record[name] = value.strip()
                elif name:  # a value goes on below
                    above = record.get(name, "").removesuffix("+").rstrip()
                    record[name] = f"{above}\n{(value if found else label).strip()}".strip()
        if record is not None:
            yield record


class MarkdownRecords(Records):
    """The rows of every table. Among several tables, `section` is the heading above a row's."""

    def __init__(self, paste: Paste) -> None:
        super().__init__()
        self._paste = paste
        self._several = sum(map(drawn.is_markdown_rule, paste.head.splitlines())) > 1

    def read(self, odd: Counter[str]) -> Iterator[Record]:
        names: list[str] = []
        section = ""
        for line, below in pairwise(chain(self._paste.lines(), [""])):
            if "|" not in line:
                names = []
                if self._several and (heading := _HEADING.match(line)):
                    section = heading[1].strip()
                elif line.strip():
                    odd["lines outside the tables, skipped"] += 1
            elif drawn.is_markdown_rule(below):
                names = field_names(map(_plain, drawn.markdown_cells(line)))
                self.header = self.header or names
            elif not names:
                odd["lines outside the tables, skipped"] += 1
            elif not drawn.is_markdown_rule(line) and any(cells := drawn.markdown_cells(line)):
                if len(cells) < len(names) or any(cells[len(names) :]):
                    odd[_RAGGED] += 1
                record = _markdown_record(names, cells, section)
                if _TOTAL.fullmatch(_plain(cells[0])) and "|" not in below:
                    odd["rows of totals, not counted"] += 1
                else:
                    yield record


def _markdown_record(names: list[str], cells: list[str], section: str) -> Record:
    record = _record(names, cells)
    for name, cell in list(record.items()):
        if link := _LINK.fullmatch(cell):
            cell, record[f"{name}.url"] = link[1] or link[2], link[2]
        record[name] = _plain(cell)
    if section:
        record["heading" if "section" in names else "section"] = section
    return record


def _plain(cell: str) -> str:
    for mark in ("`", "**"):
        if cell.startswith(mark) and cell.endswith(mark) and cell.count(mark) == 2:
            cell = cell[len(mark) : -len(mark)] or cell
    return cell
