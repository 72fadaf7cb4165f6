import subprocess
import sys

import pytest

from carrycost.display.table import Column, Table, numbers
from carrycost.display.terminal import Terminal


@pytest.fixture
def out(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    return Terminal()


def test_a_paragraph_breaks_by_the_width_of_its_characters(out, capsys):
    out.say("one two three four five 日本語の請求書の一覧表です end", indent=2)
    assert capsys.readouterr().out.splitlines() == [
        "  one two three four",
        "  five",
        "  日本語の請求書の一",
        "  覧表です end",
    ]


def test_text_is_cut_at_its_end_and_a_path_at_its_start(out, capsys):
    columns = [Column("name"), Column("path", path=True), *numbers("n")]
    out.table(Table(columns, [["a long long name", "/shop/api/cart.py", "12"], ["b", "c", "3"]]))
    assert capsys.readouterr().out.splitlines() == [
        "name     path      n",
        "─" * 20,
        "a long … …cart.py 12",
        "b        c         3",
    ]


def test_a_wrapped_cell_goes_on_below(out, capsys):
    out.table(
        Table([Column("key"), Column("value")], [["a", "one two three four five"]]), wrap=True
    )
    assert capsys.readouterr().out.splitlines()[2:] == ["a   one two three", "    four five"]


def test_a_number_is_never_cut_to_fit(out, capsys):
    out.table(Table(numbers("a", "b"), [["123,456,789,012", "$9,876.54"]]))
    assert capsys.readouterr().out.splitlines()[2] == "123,456,789,012 $9,876.54"


def test_styles_show_only_where_colour_is_wanted(monkeypatch, capsys):
    Terminal().say("plain", "bold")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    Terminal().say("strong", "bold")
    assert capsys.readouterr().out == "plain\n\x1b[1mstrong\x1b[0m\n"


def test_a_bar_loads_only_once_the_work_is_long():
    program = """
import sys, time
from carrycost.display.progress import progress_bar
sys.stderr.isatty = lambda: True
time.monotonic = lambda: 0
with progress_bar("Reading logs") as advance:
    advance(1, 3)
    print("rich.progress" in sys.modules)
    time.monotonic = lambda: 1
    advance(2, 3)
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert done.stdout == "False\n"
    assert "Reading logs" in done.stderr
