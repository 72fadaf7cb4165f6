"""A log that cannot be read makes every command's total a lower bound."""

import json
from pathlib import Path

import pytest

import carrycost
from tests.support.stored import session, usual

COMMANDS = [
    *("profile", "usage", "usage --misses", "doctor", "advise", "whatif --ttl 1h"),
    *("tasks report", "export -o team", "report -o page.html"),
]


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unreadable_log_makes_the_total_a_lower_bound(cli, command):
    def is_complete():
        result = json.loads(cli(*command.split(), "logs", "--json").stdout)
        return result.get("totals", result)["complete"]

    session().save("logs")
    assert is_complete()
    Path("logs/cut-short.parquet").write_bytes(b"PAR1 and no more")
    assert not is_complete()


def test_a_total_stays_a_lower_bound_when_the_damaged_log_is_deleted():
    path = session().save(usual())
    path.write_text(f"{path.read_text()}{{spoiled\n")
    before = carrycost.usage()
    path.unlink()
    assert (before.totals.complete, carrycost.usage()) == (False, before)


def test_a_total_is_whole_again_when_the_damaged_log_is_mended_or_was_only_unfinished():
    mended, unfinished = session("s1").save(usual()), session("s2").save(usual())
    whole = mended.read_text()
    mended.write_text(f"{whole}{{spoiled\n")
    unfinished.write_text(f'{unfinished.read_text()}{{"type":')
    assert not carrycost.usage().totals.complete
    mended.write_text(whole), unfinished.unlink()
    assert (carrycost.usage().totals.complete, carrycost.usage().warnings) == (True, [])
