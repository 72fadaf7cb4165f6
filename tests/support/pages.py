"""The manual's pages and their code blocks, and the samples of stored formats."""

import re
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
FORMATS = REPOSITORY / "tests" / "formats"


def page(name):
    return (REPOSITORY / "docs" / name).read_text("utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def assert_shows(quoted, output):
    for line in quoted.splitlines():
        pattern = ".*".join(map(re.escape, line.split("…")))
        assert re.search(f"^{pattern}$", output, re.MULTILINE), line


def follow_the_loop(run):
    """Give `run` each command line of docs/loop.md, and compare its output with the page's."""
    steps = list(zip(*(blocks(page("loop.md"), kind) for kind in ("sh", "text")), strict=True))
    assert len(steps) == 9
    for commands, quoted in steps:
        assert_shows(quoted, "".join(map(run, commands.splitlines())))
