"""Run the named benchmarks and print their figures."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

for name in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as scratch:
        for figure in import_module(f"benchmarks.{name}").run(Path(scratch)):
            print(*figure, sep=" | ")
