"""The files of verdicts. `report` asks for them without loading any ledger."""

import os

from carrycost.settings.home import home
from carrycost.settings.sections import task_settings


def own_verdicts_file() -> str:
    """Return where verdicts go when the user names no ledger."""
    return os.path.join(home(), "verdicts.jsonl")


def verdict_files(named: str | os.PathLike[str] | None = None) -> list[str | os.PathLike[str]]:
    """Return the files that judge the tasks in logs. Later ones win."""
    own = own_verdicts_file()
    files = named or task_settings().verdicts_file, own if os.path.isfile(own) else ""
    return [file for file in files if file]
