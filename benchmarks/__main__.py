"""Run the named benchmarks, or all of them, and rewrite their sections of the figures page."""

import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from datetime import date
from importlib import import_module
from itertools import groupby
from pathlib import Path

from benchmarks.measure import REPOSITORY, Figure

PAGE = REPOSITORY / "docs" / "figures.md"
_SECTION = re.compile(r"^## (\w+)\n.*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)
_NOT_MET = " (**not met**)"
_ALL_MET = "Every target is met.\n"
_INTRODUCTION = """\
# Figures

`python -m benchmarks [NAME...]` measures these and writes this page. Times are ratios within one
run. Those on real data need `CARRYCOST_TEST_DATA`, a folder of public logs and files that this
repository does not hold.

"""


def names() -> list[str]:
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [file.stem for file in files if "\ndef run(scratch" in file.read_text("utf-8")]


def section(name: str, method: str, figures: list[Figure]) -> str:
    """Figures that follow each other with the same columns make one table."""
    lines = [f"## {name}\n\n{method.strip()}"]
    for titles, alike in groupby(figures, lambda figure: list(_values(figure))):
        rows = [["what", *titles, "target"], ["---"] * (len(titles) + 2)]
        for figure in alike:
            verdict = _NOT_MET if figure.met is False else ""
            rows.append([figure.what, *_values(figure).values(), figure.target + verdict])
        lines += ["", *(f"| {' | '.join(cells)} |" for cells in rows)]
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    lines.append(f"\nMeasured on {date.today()}: {machine}, Python {platform.python_version()}.")
    return "\n".join(lines) + "\n\n"


def _values(figure: Figure) -> Mapping[str, str]:
    return {"measured": figure.value} if isinstance(figure.value, str) else figure.value


def sections_of(page: str) -> dict[str, str]:
    return {found[1]: found[0].rstrip() + "\n\n" for found in _SECTION.finditer(page)}


def page_of(sections: Mapping[str, str]) -> str:
    """Return the page. It opens with the targets that its sections mark as not met."""
    known = [name for name in names() if name in sections]
    missed = [line for name in known for line in _missed_targets(name, sections[name])]
    opening = "".join(["These targets are not met:\n\n", *missed] if missed else _ALL_MET)
    return f"{_INTRODUCTION}{opening}\n{''.join(map(sections.get, known)).rstrip()}\n"


def _missed_targets(name: str, text: str) -> Iterator[str]:
    for line in text.splitlines():
        if line.endswith(f"{_NOT_MET} |"):
            what, *values, target = line.removesuffix(f"{_NOT_MET} |")[2:].split(" | ")
            # In a row of several values, the target quotes those that miss it.
            figures = f"{values[0]}, {target}" if len(values) == 1 else target
            yield f"- [{name}](#{name}): {what}: {figures}\n"


def main(wanted: list[str]) -> None:
    if unknown := set(wanted) - set(names()):
        sys.exit(f"no benchmark {min(unknown)}; there are {', '.join(names())}")
    for name in wanted or names():
        module = import_module(f"benchmarks.{name}")
        with tempfile.TemporaryDirectory() as scratch:
            figures = module.run(Path(scratch))
        if not figures:
            print(f"{name}: skipped, for lack of real data")
            continue
        sections = sections_of(PAGE.read_text("utf-8") if PAGE.exists() else "")
        sections[name] = section(name, module.__doc__, figures)
        print(sections[name], flush=True)
        PAGE.write_text(page_of(sections), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
