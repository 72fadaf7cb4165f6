"""The figures page leaves out no command, and hides no target that is not met."""

import click

from benchmarks.__main__ import PAGE, page_of, section, sections_of
from benchmarks.commands import COMMANDS
from benchmarks.measure import at_most, row
from tests.contract.surface import commands


def test_every_command_is_timed():
    names = {" ".join(path) for path, one, _ in commands() if not isinstance(one, click.Group)}
    assert {name.partition(" --")[0] for name in COMMANDS} == {"", *names}


def test_the_page_opens_with_the_targets_that_are_not_met():
    times = {"first": "2 s", "repeat": "1 s"}
    figures = [
        at_most("Small enough", 1, 2),
        at_most("Too slow", 3, 2),
        row("`usage`", times, at_most("memory", 90, 500, " MB")),
        row("`advise`", times, at_most("growth", 9, 12), at_most("memory", 600, 500, " MB")),
    ]
    opening, _, tables = page_of({"live": section("live", "How.", figures)}).partition("## live")
    assert opening.endswith(
        "These targets are not met:\n\n"
        "- [live](#live): Too slow: 3.00×, at most 2×\n"
        "- [live](#live): `advise`: memory 600 MB, at most 500 MB\n\n"
    )
    assert "\n\n| what | first | repeat | target |\n| --- | --- | --- | --- |\n" in tables
    assert "| `usage` | 2 s | 1 s | met |\n" in tables


def test_the_opening_of_the_figures_page_agrees_with_its_sections():
    page = PAGE.read_text("utf-8")
    assert page == page_of(sections_of(page))
