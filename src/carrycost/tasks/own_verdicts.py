"""Where verdicts go when the user names no ledger. `report` asks without loading any ledger."""

import os

from carrycost.settings.home import home


def own_verdicts_file() -> str:
    return os.path.join(home(), "verdicts.jsonl")
