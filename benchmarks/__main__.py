"""Run the named benchmarks, or all of them, and rewrite their sections of the figures page."""

import os
import platform
import re
import sys
import tempfile
from datetime import date
from importlib import import_module
from pathlib import Path

from benchmarks.measure import REPOSITORY, Figure

PAGE = REPOSITORY / "docs" / "figures.md"
_SECTION = re.compile(r"^## (\w+)\n.*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)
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
    verdicts = {True: "", False: " (**not met**)", None: ""}
    rows = [f"| {f.what} | {f.value} | {f.target}{verdicts[f.met]} |" for f in figures]
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    return "\n".join(
        [
            f"## {name}\n\n{method.strip()}\n",
            "| what | measured | target |\n| --- | --- | --- |",
            *rows,
            f"\nMeasured on {date.today()}: {machine}, Python {platform.python_version()}.\n\n",
        ]
    )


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
        page = PAGE.read_text("utf-8") if PAGE.exists() else ""
        sections = {found[1]: found[0].rstrip() + "\n\n" for found in _SECTION.finditer(page)}
        sections[name] = section(name, module.__doc__, figures)
        print(sections[name], flush=True)
        text = _INTRODUCTION + "".join(sections[known] for known in names() if known in sections)
        PAGE.write_text(text.rstrip() + "\n", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
