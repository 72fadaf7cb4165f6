"""The [logs] section: how every command that reads logs reads and prices them."""

from typing import NamedTuple

from carrycost.settings.layers import load


class LogSettings(NamedTuple):
    timezone: str = ""  # the machine's own
    prices_file: str = ""
    mapping_file: str = ""
    bulk_min_chars: int = 2000  # below this, a table costs too little to be worth a digest
    store: bool = True  # false is --no-store on every run
    workers: int = 0  # one per core


def log_settings() -> LogSettings:
    return load("logs", LogSettings())
