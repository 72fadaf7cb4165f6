"""Ledgers of tasks: JSON, JSON Lines, CSV, and Harbor's benchmark runs.

Every form yields `Task` records in one pass and notes its faults on the way, so that all of
them are reported together. A clean JSON record is decoded straight into the model; any other
goes through `records`, which takes what people really write and names what is wrong.
"""

import os
from collections.abc import Iterator

from carrycost.model.task import Task
from carrycost.tasks.ledger_files import harbor
from carrycost.tasks.ledger_files.as_csv import read_csv
from carrycost.tasks.ledger_files.as_json import read_json
from carrycost.tasks.ledger_files.file import LedgerFile, LedgerOptions

__all__ = ["LedgerFile", "LedgerOptions", "harbor", "read_ledger"]

_HEAD_BYTES = 2**12


def read_ledger(file: LedgerFile) -> Iterator[Task]:
    """Yield the records of a ledger in any form. Call `file.raise_faults` afterwards."""
    try:
        if harbor.holds_trials(file.path):
            yield from harbor.read_trials(file)
            return
        with open(file.path, "rb") as stream:
            head = stream.read(_HEAD_BYTES).decode("utf-8-sig", "replace").lstrip()
        extension = os.path.splitext(file.path)[1].lower()
        if head.startswith("PK\x03\x04"):
            file.fault("", "this is a workbook or an archive; save the sheet as CSV")
        elif head.startswith("{") or extension in (".json", ".jsonl", ".ndjson"):
            yield from read_json(file)
        else:
            yield from read_csv(file)
    except UnicodeError:
        file.fault("", "it is not UTF-8 text; save it as UTF-8 (in Excel: CSV UTF-8)")
    except RecursionError:
        file.fault("", "it is nested too deeply for a ledger")
    except OSError as error:
        file.fault("", f"cannot read it: {error.strerror}")
