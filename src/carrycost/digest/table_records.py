"""Records from tables: delimited, boxed, aligned and Markdown."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse, islice, pairwise

from carrycost.content import drawn_tables as drawn
from carrycost.content.delimited import Grid, split_rows
from carrycost.content.numbers import readings
from carrycost.content.patterns import pattern
from carrycost.content.printable import one_line
from carrycost.content.total_labels import is_average, is_total, mentions_total
from carrycost.digest.header import field_names, is_like, is_names, is_units_row, table_start
from carrycost.digest.input_text import InputText
from carrycost.digest.records import FOOTER_ROWS, TOTALS_LEFT_OUT, InputRecords, Record

_TOP_ROWS = 30
_SPAN_ROWS = 400
_LABEL_CHARS = 60
_FIGURE = pattern(r"\D{0,4}\d[\d\s.,'’]*\D{0,4}|\W*|[A-Z]{3}")
_TRUNCATED = pattern(r"\W*(?:\d+ \w+ truncated|truncated \d+|output truncated)", re.IGNORECASE)
_NO_RECORD = pattern(r"#|```|\(\d+ rows?\)|\d+ rows? in set")
_LINK = pattern(r"\[([^\[\]]*+)\]\(([^\s)]*+)\)")
_HEADING = pattern(r"#{1,6} +(.*)")


def _row_record(
    table: InputRecords,
    names: list[str],
    cells: list[str],
    above: list[str],
    irregular: Counter[str],
) -> Record:
    """A ragged row puts the table's figures in doubt, unless it only omits text at its end."""
    if (is_long := any(cells[len(names) :])) or len(cells) < len(names):
        irregular["rows with more or fewer cells than the header"] += 1
        lacks_number = any(map(readings, above[len(cells) :]))
        if is_long or lacks_number or not cells[-1] or "\n" in "".join(cells):
            table.warning = f"the cells of {one_line(' | '.join(cells), 60)!r} may have shifted"
    if len(cells) > len(names):
        names = [*names, *(f"column{n + 1}" for n in range(len(names), len(cells)))]
    return {name: cell for name, cell in zip(names, cells, strict=False) if cell}


class TableRecords(InputRecords):
    """The rows of a table, without those that are labelled as totals."""

    drops_last = False  # the input is cut off inside a row
    added = ""  # a field that is not in the table's own rows

    def rows(self, irregular: Counter[str]) -> Iterator[Record]:
        """Yield every row, and an empty one wherever a table ends before the input does."""
        raise NotImplementedError

    def read(self, irregular: Counter[str]) -> Iterator[Record]:
        above: Record = {}
        count, last_label = 0, ""
        for row, below in pairwise(chain(self.rows(irregular), [{}])):
            if not row:
                continue
            is_ordinary = below and len(above) <= len(row) >= len(self.header)
            if not is_ordinary and self._is_labelled_total(row, above, below):
                irregular[TOTALS_LEFT_OUT] += 1
                self.remarks = [f"the last of these: {one_line(' '.join(row.values()), 120)}"]
                label = next(filter(is_total, row.values()), "")
                closes_footer = last_label and label not in ("", last_label)  # Subtotal, Tax, Total
                if not (closes_footer and count - self.above_last_total <= FOOTER_ROWS):
                    self.above_last_total = count
                last_label = label
            elif self.drops_last and not below:
                self.remarks = ["the last row may be cut and is not counted"]
            else:
                count += 1
                yield (above := row)

    def _is_labelled_total(self, row: Record, above: Record, below: Record) -> bool:
        """North Total is one if it has gaps, which Total Energies has not."""
        first = next(iter(row.values()), "")
        if not below and (is_total(first) or (is_average(first) and first not in above.values())):
            return True
        cells = (cell for name, cell in row.items() if name != self.added)
        labels = list(islice(filterfalse(_FIGURE.fullmatch, cells), 3))
        if (above and above.keys() <= row.keys()) or len(labels) > 2:
            return False
        if len(labels) == 1 and len(labels[0]) <= _LABEL_CHARS and above:
            return mentions_total(labels[0]) or is_average(labels[0])
        return any(map(is_total, labels))


class _RowRecords(TableRecords):
    """Rows of cells below one header. Titles and comments are not records."""

    def __init__(self, data: InputText, partial: bool) -> None:
        super().__init__()
        self._data, self._first = data, 0
        self.drops_last = partial and not data.head.endswith("\n")

    def _rows(self) -> Iterator[list[str]]:
        raise NotImplementedError

    def _below_header(self) -> Iterator[str]:
        lines = self._data.lines()
        deque(islice(filter(str.strip, lines), self._first), maxlen=0)
        return lines

    def rows(self, irregular: Counter[str]) -> Iterator[Record]:
        names, width = self.header, len(self.header)
        above: list[str] = []
        after_blank = is_spaced = False  # some files have an empty line above every row
        for cells in self._rows():
            if after_blank and not is_spaced and self._starts_table(cells, above):
                return
            if len(cells) == width > 1 and "" not in cells and cells != names:
                yield dict(zip(names, cells, strict=False))
            elif not any(cells):
                after_blank = True
                continue
            elif not any(islice(cells, 1, None)) and self._is_aside(cells, after_blank):
                irregular["lines of comment, skipped"] += 1
                continue
            elif cells == names:
                irregular["repeats of the header, skipped"] += 1
                continue
            else:
                yield _row_record(self, names, cells, above, irregular)
            above, is_spaced, after_blank = cells, after_blank, False

    def _starts_table(self, cells: list[str], above: list[str]) -> bool:
        if sum(map(bool, cells)) < 2 or cells == self.header or is_like(cells, above):
            return False
        if not is_names(cells):
            self.warning = "the rows below an empty line are unlike those above it"
            return False
        lines = islice(enumerate(self._data.lines(), 1), self._first, None)
        number, line = next(((n, t) for n, t in lines if all(c in t for c in cells)), (0, ""))
        note = f"Another table, not counted (--at {number} reads it): {one_line(line, 200)}"
        self.context += [note] * (note not in self.context)
        return True

    def _is_aside(self, cells: list[str], after_blank: bool) -> bool:
        if _TRUNCATED.match(cells[0]):
            self.cut_off = True
            return True
        is_words = " " in cells[0] or (len(self.header) > 2 and is_names(cells))
        is_apart = after_blank or len(cells) == 1 < len(self.header) - 1
        return bool(_NO_RECORD.match(cells[0])) or (is_words and is_apart)

    def _note_title(self, lines: Iterable[str]) -> None:
        if title := one_line(" ".join(lines), 200):
            self.context.append(f"Above the data: {title}")


class DelimitedRecords(_RowRecords):
    def __init__(self, data: InputText, grid: Grid, partial: bool) -> None:
        super().__init__(data, partial)
        self.delimiter = grid.delimiter
        top = list(islice(self._rows(), _TOP_ROWS))
        start, has_header = table_start(top, grid.columns)
        self.header = field_names(top[start] if has_header else [""] * grid.columns)
        self._first = start + has_header
        if has_header and is_units_row(top[self._first :]):
            self._first += 1
            self.context.append(f"Below the header: {one_line(' '.join(top[start + 1]), 200)}")
        self._note_title(cell for cells in top[:start] for cell in cells)

    def _rows(self) -> Iterator[list[str]]:
        rows = islice(split_rows(self._data.lines(), self.delimiter), self._first, None)
        return ([*map(str.strip, cells)] for cells in rows)


class BoxedRecords(_RowRecords):
    def __init__(self, data: InputText, header_line: int, partial: bool) -> None:
        super().__init__(data, partial)
        top = list(islice(filter(str.strip, data.lines()), header_line + 1))
        self._first, self._places = len(top), drawn.bar_places(top[-1])
        cells = drawn.boxed_cells(top[-1], self._places)
        self._inner = slice(1, -1) if not cells[0] and not cells[-1] else slice(None)
        self.header = field_names(cells[self._inner])
        self._note_title(line for line in top[:-1] if not drawn.is_box_rule(line))

    def _rows(self) -> Iterator[list[str]]:
        held: list[str] = []
        for line in self._below_header():
            if line.isspace():
                yield []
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
    def __init__(self, data: InputText, header_line: int, partial: bool) -> None:
        super().__init__(data, partial)
        top = list(islice(filter(str.strip, data.lines()), header_line + _SPAN_ROWS))
        self._first = header_line + 1
        below = [line for line in top[self._first :] if not drawn.is_box_rule(line)]
        self._spans = drawn.aligned_spans(top[header_line], below)
        self.header = field_names(drawn.aligned_cells(top[header_line], self._spans))
        self._note_title(top[:header_line])

    def _rows(self) -> Iterator[list[str]]:
        for line in self._below_header():
            if _NO_RECORD.match(line) or _TRUNCATED.match(line):
                yield [line.strip()]
            elif not drawn.is_box_rule(line):
                yield drawn.aligned_cells(line, self._spans)


class UprightRecords(InputRecords):
    """A field to a line, as psql's expanded display and mysql's \\G print them."""

    def __init__(self, data: InputText) -> None:
        super().__init__()
        self._data = data

    def read(self, irregular: Counter[str]) -> Iterator[Record]:
        record: Record | None = None
        name = mark = ""
        for line in self._data.lines():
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


class MarkdownRecords(TableRecords):
    """The rows of every table. Among several tables, `section` is the heading above a row's."""

    def __init__(self, data: InputText) -> None:
        super().__init__()
        self._data = data
        self._several = sum(map(drawn.is_markdown_rule, data.head.splitlines())) > 1

    def rows(self, irregular: Counter[str]) -> Iterator[Record]:
        names: list[str] = []
        above: list[str] = []
        section = ""
        for line, below in pairwise(chain(self._data.lines(), [""])):
            if "|" not in line:
                yield {}
                names = []
                if self._several and (heading := _HEADING.match(line)):
                    section = heading[1].strip()
                elif line.strip():
                    irregular["lines outside the tables, skipped"] += 1
            elif drawn.is_markdown_rule(below):
                names = field_names(map(_plain, drawn.markdown_cells(line)))
                self.header = self.header or names
                self.added = "heading" if "section" in names else "section"
            elif not names:
                irregular["lines outside the tables, skipped"] += 1
            elif not drawn.is_markdown_rule(line) and any(cells := drawn.markdown_cells(line)):
                record = _row_record(self, names, cells, above, irregular)
                for name, cell in list(record.items()):
                    if link := _LINK.fullmatch(cell):
                        cell, record[f"{name}.url"] = link[1] or link[2], link[2]
                    record[name] = _plain(cell)
                yield record | {self.added: section} if section else record
                above = cells


def _plain(cell: str) -> str:
    for mark in ("`", "**"):
        if cell.startswith(mark) and cell.endswith(mark) and cell.count(mark) == 2:
            cell = cell[len(mark) : -len(mark)] or cell
    return cell
