import json
import tomllib

import pytest

from carrycost.agents.controls import Setting, controls_of, settings_text
from carrycost.agents.headless import Ending
from carrycost.errors import InputError
from tests.support.agents.story import write


@pytest.mark.parametrize(
    ("agent", "lever", "values"),
    [
        ("claude-code", "unused_tools", [["Workflow", "Read"]]),
        ("claude-code", "unused_skills", [["shop:deploy"]]),
        ("claude-code", "unused_subagents", [["general-purpose"]]),
        ("codex", "unused_features", [["shell"]]),
        ("gemini-cli", "effort", ["low", ["gemini-2.5-pro"]]),
    ],
)
def test_no_control_for_what_must_stay_or_would_be_ignored(agent, lever, values):
    assert controls_of(agent).levers[lever](*values) is None


def test_a_runs_additions_join_the_lists_of_the_projects_settings(home):
    file = write(home / ".gemini/settings.json", '{"tools": {"exclude": ["a"], "core": 1}}')
    added = [Setting(("tools", "exclude"), [name], adds=True) for name in "bc"]

    controls_of("gemini-cli").headless.launch(added, home, home)

    assert json.loads(file.read_text()) == {"tools": {"exclude": ["a", "b", "c"], "core": 1}}


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("{", "not JSON"),
        ("[]", "an object"),
        ('{"model": "a"}', "a table"),
        ("[" * 500_000, "deep"),
    ],
    ids=range(4),
)
def test_a_projects_broken_settings_are_named_when_a_run_needs_them(home, text, fault):
    write(home / ".gemini/settings.json", text)
    with pytest.raises(InputError, match=f"settings.json.*{fault}"):
        controls_of("gemini-cli").headless.launch([Setting(("model", "name"), "b")], home, home)


def test_any_name_stays_one_key_in_toml():
    name = 'my.db "é" 🙂\n'
    text = settings_text("config.toml", [Setting(("servers", name, "args"), [{"a": False}])])

    assert tomllib.loads(text) == {"servers": {name: {"args": [{"a": False}]}}}


@pytest.mark.parametrize(
    ("agent", "last_line", "stderr", "is_fault"),
    [
        ("claude-code", '{"type": "system", "subtype": "api_retry"}', "", True),
        ("claude-code", '{"type": "assistant"}', "", False),
        ("codex", '{"type": "error", "message": "Reconnecting"}', "", True),
        ("codex", '{"type": "item.started"}', "", False),
        ("gemini-cli", '{"type": "tool_result"}', "Attempt 3 failed with status 503.", True),
        ("gemini-cli", '{"type": "tool_use"}', "Attempt 1 failed with status 503.", False),
    ],
)
def test_a_stopped_run_is_a_fault_only_if_it_waited_for_the_provider(
    agent, last_line, stderr, is_fault
):
    ending = Ending(f'{last_line}\n{{"cut', stderr, None)

    assert bool(controls_of(agent).headless.fault(ending)) == is_fault
