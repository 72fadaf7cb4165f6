"""Checks on the files that carrycost writes itself, after a disk or a person changed them."""

import json
import os
import shutil
from functools import cache
from pathlib import Path
from unittest.mock import patch

import duckdb

from carrycost.history.discovery import EXPORT_KEY
from carrycost.history.exports import checksum
from carrycost.history.exports.schema import COLUMNS, VERSION
from carrycost.settings.home import home
from carrycost.trials.plan import read_plan
from carrycost.trials.state import Trial
from fuzz import cases
from fuzz.calls import GOOD_LOG, chance_of, command, either_format
from tests.support.changes import session, wasteful
from tests.support.pages import FORMATS

_REPEATED = ("profile", "usage", "advise", "diff --split 14d")


def _as_the_home(files):
    shutil.rmtree(home(), ignore_errors=True)
    cases.save(files, Path(home()))


def limits(files):
    _as_the_home({"limits.jsonl": b"".join(files.values())})
    command("limits", "--all")


def journal(files):
    """Its paths can be anything, so nothing is undone. `verify` replays later logs by it."""
    _as_the_home({"changes.json": files["changes.json"]})
    command("undo", "--dry-run", *either_format(files))
    log = session("later", days=0, hour=True, tools=["Bash"]).save("logs")
    command("verify", log, "--no-store", *either_format(files))


def hook_records(files):
    _as_the_home({f"hook/{name}": data for name, data in files.items()})
    for words in ("hook status", "verify logs", "store forget --session s1 --yes"):
        GOOD_LOG.save("logs")
        command(*words.split(), *either_format(files))


@patch("carrycost.trials.state.has_path", lambda *_: True)  # a case may not start git
@patch("carrycost.trials.state.commit_named", lambda *_: "0" * 40)
def trial_state(files):
    os.mkdir(".git")
    plan = shutil.copy(FORMATS / "trial-plan-v1.toml", ".")
    _as_the_home({})
    cases.save(files, Trial(read_plan(plan, []), []).folder)
    command("trial", "report", plan, *either_format(files))


def export(files):
    """The case is an export's rows. The file is sealed, or only the checksum would be tried."""
    metadata = {EXPORT_KEY: str(VERSION), checksum.KEY: checksum.BLANK}
    rows = f"read_json('rows.jsonl', columns = {COLUMNS}, format = 'newline_delimited')"
    try:
        _database().execute(f"COPY (FROM {rows}) TO 'a.parquet' (KV_METADATA {metadata})")
    except duckdb.Error:
        return
    (path := Path("a.parquet")).write_bytes(checksum.sealed(path.read_bytes()))
    words = chance_of(files).choice(("profile", "usage --by person", "advise", "report", "diff"))
    command(*words.split(), path, *either_format(files))


@cache
def _database():
    return duckdb.connect(config={"threads": 1})


def kept(files):
    """The case picks bytes of the store and the caches to spoil. No figure may change by it."""
    logs, saved, expected = _warm_home()
    chance = chance_of(files)
    name = chance.choice(sorted(saved))
    data = bytearray(saved[name])
    filled = [at for at, byte in enumerate(data) if byte]
    for at in chance.choices(filled, k=chance.choice((1, 1, 2, 8)) if filled else 0):
        data[at] ^= 1 << chance.randrange(8)
    _as_the_home(saved | {name: bytes(data)})
    words = chance.choice(_REPEATED)
    figures = _figures(words, logs)
    assert figures in (expected[words], None), f"damage to {name} changed what `{words}` says"


@cache
def _warm_home():
    logs = wasteful(Path.home() / "logs")
    expected = {words: _figures(words, logs) for words in _REPEATED}
    assert all(expected.values())
    files = [path for path in Path(home()).rglob("*") if path.is_file()]
    return logs, {str(path.relative_to(home())): path.read_bytes() for path in files}, expected


def _figures(words, logs):
    printed = command(*words.split(), logs, "--json")
    return printed and json.loads(printed) | {"warnings": []}
