"""Printing for a person: 80 columns unless the terminal has more, and sound without colour."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from textwrap import TextWrapper
from typing import Any

import click
from rich.cells import cell_len, chop_cells, set_cell_size

from carrycost.content.printable import one_line, printable
from carrycost.display.table import Column, Table

_MIN_TEXT_WIDTH = 8
_STYLES: dict[str, dict[str, Any]] = {
    "bold": {"bold": True},
    "dim": {"dim": True},
    "cyan": {"fg": "cyan"},
    "yellow": {"fg": "yellow"},
}
_WORD = re.compile(r"\s*\S+\s*")


class Terminal:
    """Writes to stdout. No text that passes through is read as markup or as an escape code.

    rich only measures the text. Its console takes three Python starts to import, and its tables
    a millisecond for each row.
    """

    def __init__(self) -> None:
        self.width = shutil.get_terminal_size((80, 24)).columns
        is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        self._has_styles = not is_plain and bool(
            os.environ.get("FORCE_COLOR") or sys.stdout.isatty()
        )

    def say(self, text: str = "", style: str = "", indent: int = 0) -> None:
        """Print a paragraph, wrapped at the terminal's width."""
        lines = _wrapped(printable(text).expandtabs(), self.width - indent)
        self._print(" " * indent + self._styled(line, style) for line in lines)

    def verbatim(self, text: str, style: str = "") -> None:
        """Print unwrapped, for what a person will copy: a command, a path, a diff."""
        self._print(self._styled(line, style) for line in printable(text).expandtabs().split("\n"))

    def hanging(self, label: str, text: str, style: str = "") -> None:
        """Print a paragraph beside its label, with no break inside a flag such as --drop-tools."""
        wrapper = TextWrapper(self.width, label, " " * len(label), break_on_hyphens=False)
        self.verbatim(wrapper.fill(text), style)

    def bullets(self, lines: Iterable[str], style: str = "") -> None:
        for line in lines:
            self.hanging("  - ", line, style)

    def suggest(self, command: str | None) -> None:
        """End a report with what to run next, if anything."""
        if command:
            self.verbatim(f"\nNext: {command}")

    def table(self, table: Table, *, wrap: bool = False) -> None:
        """Print a table. Text too wide for its column is cut, or with `wrap` continued below."""
        rows = [[one_line(cell) for cell in row] for row in table.rows]
        widths = self._widths(table, rows)

        def lines(row: list[str]) -> Iterator[str]:
            cells = zip(row, table.columns, widths, strict=True)
            parts = [_cell_lines(text, column, width, wrap) for text, column, width in cells]
            for line in zip_longest(*parts, fillvalue=""):
                yield " ".join(map(_aligned, line, table.columns, widths)).rstrip()

        titles = [column.title for column in table.columns]
        is_unicode = (sys.stdout.encoding or "utf-8").lower().startswith("utf")
        self._print(self._styled(line, "bold") for line in lines(titles))
        self._print([("─" if is_unicode else "-") * (sum(widths) + len(widths) - 1)])
        self._print(line for row in rows for line in lines(row))

    def _styled(self, line: str, style: str) -> str:
        return click.style(line, **_STYLES[style]) if line and style and self._has_styles else line

    def _print(self, lines: Iterable[str]) -> None:
        click.echo("".join(f"{line}\n" for line in lines), nl=False, color=self._has_styles)

    def _widths(self, table: Table, rows: list[list[str]]) -> list[int]:
        """Give each column what it needs, then narrow the widest text column until all fit."""
        titles = [column.title for column in table.columns]
        widths = [
            min(self.width, max(map(cell_len, cells))) for cells in zip(titles, *rows, strict=True)
        ]
        texts = [index for index, column in enumerate(table.columns) if not column.number]
        while texts and sum(widths) + len(widths) - 1 > self.width:
            widest = max(texts, key=widths.__getitem__)
            if widths[widest] <= _MIN_TEXT_WIDTH:
                break
            widths[widest] -= 1
        return widths


def _wrapped(text: str, width: int) -> Iterator[str]:
    """Break between words, and inside one that is wider than a line. textwrap knows no widths."""
    for paragraph in text.split("\n"):
        line = ""
        for word in _WORD.findall(paragraph):
            if line and cell_len(line + word.rstrip()) > width:
                yield line.rstrip()
                line = ""
            if cell_len(word.rstrip()) > width:
                *full, last = chop_cells(word.rstrip(), max(1, width))
                yield from full
                word = last + word[len(word.rstrip()) :]
            line += word
        yield line.rstrip()


def _cell_lines(text: str, column: Column, width: int, wrap: bool) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    if wrap:
        return list(_wrapped(text, width))
    return [_ending(text, width) if column.path else set_cell_size(text, width - 1) + "…"]


def _aligned(text: str, column: Column, width: int) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if column.number else text + padding


def _ending(text: str, width: int) -> str:
    text = text[-width:]
    while text and cell_len(text) >= width:
        text = text[1:]
    return f"…{text}"
