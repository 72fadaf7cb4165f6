from click import Group

from tests.contract.reference import reference
from tests.contract.runs import RUNS, SPEAK_A_PROTOCOL
from tests.contract.surface import commands, surface
from tests.contract.update import REFERENCE, pinned

UPDATE = "run `python -m tests.contract.update`"


def test_the_public_surface_only_grows(home):
    now, promised = surface(home), pinned()
    assert sorted(promised - now) == [], "a program written against a release would break"
    assert sorted(now - promised) == [], f"these are new promises; if they are meant, {UPDATE}"


def test_the_reference_is_current():
    assert REFERENCE.read_text("utf-8") == reference(), UPDATE


def test_every_command_takes_json_and_has_its_keys_pinned():
    leaves = {" ".join(path): one for path, one, _ in commands() if not isinstance(one, Group)}
    assert [name for name, one in leaves.items() if "--json" not in flags_of(one)] == []
    assert leaves.keys() - RUNS.keys() == set(SPEAK_A_PROTOCOL)


def flags_of(command):
    return [flag for parameter in command.params for flag in parameter.opts]
