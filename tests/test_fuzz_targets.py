"""The fuzzer is run by hand, so these tests keep its targets in step with the code."""

from contextlib import suppress

import pytest

from carrycost import InputError
from carrycost.agents.registry import AGENTS
from fuzz import cases, clients, seeds
from fuzz.targets import TARGETS
from tests.support.pages import page

# All their seeds come from a run of other tests. The agents share their check with `mapped`.
_SEEDED_BY_TESTS = {*AGENTS, "live", "bill", "ledger-csv", "harbor"} - {"mapped"}


@pytest.mark.parametrize("name", sorted(TARGETS.keys() - _SEEDED_BY_TESTS))
def test_a_target_finds_no_fault_in_its_first_seed(name, home, monkeypatch):
    monkeypatch.setattr(seeds, "_homes", dict)
    for variable, value in clients.without_clients(home).items():
        monkeypatch.setenv(variable, value)
    files = TARGETS[name].seeds()[0]
    cases.save(files, home / "case")
    monkeypatch.chdir(home / "case")

    with suppress(InputError):
        TARGETS[name].check(files)


def test_the_manual_names_every_target():
    of_agents = {*AGENTS, *(f"{agent}-settings" for agent in AGENTS)}
    assert [
        name for name in TARGETS.keys() - of_agents if f"`{name}`" not in page("limits.md")
    ] == []
