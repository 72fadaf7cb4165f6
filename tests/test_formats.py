"""Every version of every stored format has a sample in tests/formats, which some test opens."""

import json
import re
from functools import cache
from pkgutil import resolve_name

import pytest

from carrycost.agents.claude_code.plugin import plugin_files
from carrycost.history.store import hook_records
from tests.support.pages import FORMATS, REPOSITORY

# By the name of its samples: the constant that holds a format's present version.
CONSTANTS = {
    "app-log": "agents.app.record:FORMAT",
    "budget-state": "budget.state:VERSION",
    "changes": "advice.journal:VERSION",
    "export": "history.exports.schema:VERSION",
    "ledger": "model.task:LEDGER_VERSION",
    "limits": "history.limits:VERSION",
    "mapping": "agents.mapped.mapping:VERSION",
    "memory": "memory.store:VERSION",
    "policy": "budget.policy_file:VERSION",
    "prices": "pricing.price_file:VERSION",
    "rule": "replace.rule.block:VERSION",
    "settings": "settings.layers:VERSION",
    "store": "history.store.rows:VERSION",
    "trial": "trials.state:STATE_VERSION",
    "trial-plan": "trials.plan:PLAN_VERSION",
}
SAMPLES = sorted(FORMATS.iterdir())
_NAME = re.compile(r"(.+?)-v(\d+)")
_CONSTANT = re.compile(r"^(\w*(?:VERSION|FORMAT)) = \d", re.MULTILINE)
_STATED = re.compile(
    rb'(?:version"?\s*[:=,]\s*"?|"carrycost_app":|"carrycost:|<!-- carrycost\D*|carrycost_export..)'
    rb"(\d+)",
    re.DOTALL,
)


def present_versions():
    """An installed plugin outlives an upgrade, so what it hands to the hook is a format too."""
    files = plugin_files(["carrycost"])
    [manifest] = (json.loads(files[name]) for name in files if name.endswith("plugin.json"))
    return {name: resolve_name(f"carrycost.{place}") for name, place in CONSTANTS.items()} | {
        "hook": max(hook_records._VERSIONS.values()),
        "plugin-payload": int(manifest["version"].partition(".")[0]),
    }


def test_the_samples_are_those_of_every_version_up_to_the_present():
    sampled = {_NAME.match(sample.name)[0] for sample in SAMPLES}
    versions = present_versions().items()
    assert sampled == {f"{name}-v{n}" for name, last in versions for n in range(1, last + 1)}


def test_each_kind_of_hook_record_has_a_sample_of_each_of_its_versions():
    for kind, last in hook_records._VERSIONS.items():
        found = sorted(FORMATS.glob(f"hook-v*/{hook_records._FILES[kind]}"))
        assert [path.parent.name for path in found] == [f"hook-v{n + 1}" for n in range(last)]


def test_no_version_in_the_source_is_left_out():
    package = REPOSITORY / "src" / "carrycost"
    found = {
        f"{'.'.join(path.relative_to(package).with_suffix('').parts)}:{name}"
        for path in package.rglob("*.py")
        for name in _CONSTANT.findall(path.read_text("utf-8"))
    }
    assert found == set(CONSTANTS.values())


def stated_versions(path):
    if path.is_dir():
        return {version for part in path.iterdir() for version in stated_versions(part)}
    if (data := path.read_bytes()).startswith(b"SQLite format 3"):
        return {int.from_bytes(data[60:64])}
    return set(map(int, _STATED.findall(data)))


@pytest.mark.parametrize(
    "sample", [one for one in SAMPLES if "plugin-payload" not in one.name], ids=lambda one: one.name
)
def test_a_sample_states_the_version_in_its_name(sample):
    assert stated_versions(sample) == {int(_NAME.match(sample.name)[2])}


@cache
def _text_of_the_tests():
    folders = (one for one in (REPOSITORY / "tests").iterdir() if one.name != "clients")
    return "".join(path.read_text("utf-8") for folder in folders for path in folder.rglob("*.py"))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda one: one.name)
def test_a_sample_is_named_by_the_tests_of_its_feature(sample):
    assert f'{sample.name}"' in _text_of_the_tests()
