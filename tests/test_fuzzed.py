"""The smallest case of each kind of fault that fuzzing found."""

import json
import sys
from decimal import Decimal

import pytest

import carrycost
from carrycost.agents.controls import controls_of
from carrycost.agents.headless import Ending
from carrycost.replace.rule.block import RuleFigures, with_block
from carrycost.settings.small_files import parse_toml
from carrycost.tools.auditing.mcp_config import configured_server
from tests.support.agents.plain import MAPPING, OwnLog
from tests.support.agents.story import SHELL, START, write
from tests.support.claude_log import MODEL, ClaudeLog
from tests.support.pages import FORMATS


def test_a_value_that_can_just_be_decoded_is_not_too_deep_to_size(home):
    limit = sys.getrecursionlimit()
    values = ['{"a":' * depth + "1" + "}" * depth for depth in range(limit - 150, limit)]
    path = OwnLog().user().step(1000, call=SHELL).save(home)
    with path.open("a") as file:
        file.writelines(f'{{"event": "tool", "call_id": "a", "output": {v}}}\n' for v in values)
    assert carrycost.profile(path, mapping=MAPPING).totals.uncached_input == 1000


def test_a_clients_total_beyond_64_bits_does_not_cost_the_log(home):
    log = ClaudeLog().user().ask(write=1000)
    log.add("cost-state", modelUsage={MODEL: {"outputTokens": 10**30}})
    assert carrycost.profile(log.save(home)).totals.cache_write == 1000


def test_a_lone_surrogate_in_a_servers_entry_is_that_servers_fault():
    assert "wrong" in configured_server("db", json.loads('{"command": "db", "\\ud800": 1}')).fault


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("[logs]\nworkers = " + "9" * 400, "at most 1,000,000,000,000"),
        ('[logs]\nprices_file = "a\\u0000"', "must be text"),
    ],
)
def test_a_setting_that_no_system_call_would_take_is_refused(line, message, home, cli):
    (home / "carrycost.toml").write_text(line)
    result = cli("profile", ClaudeLog().user().ask(write=1000).save(home))
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "text", ["[models.a]\noutput = 1e{}", '{{"models": {{"a": {{"output": 1e{}}}}}}}']
)
def test_a_rate_whose_exponent_no_decimal_holds_is_refused(text, home, cli):
    (home / "prices").write_text(text.format("9" * 30))
    result = cli("profile", ClaudeLog().user().ask(write=1000).save(home), "--prices", "prices")
    assert (result.exit_code, "a rate is from 0 to" in result.stderr) == (2, True)


@pytest.mark.parametrize("part", ["a", '"a.b"', "'a'", ' "\\"" '])
@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "x = {{{} = 1}}"])
def test_a_dotted_key_is_bounded_however_it_is_spelled(part, form):
    assert parse_toml(form.format(".".join([part] * 32)))
    with pytest.raises(ValueError, match="more than 32 parts"):
        parse_toml(form.format(".".join([part] * 33)))


def test_many_dots_in_a_value_are_no_key():
    assert parse_toml(f"a = {[1.5] * 100}  # {'.' * 100}") == {"a": [1.5] * 100}


def test_a_config_full_of_unclosed_variables_is_taken_as_written():
    command = "${a:-" * 100_000  # quadratic matching would take many minutes
    assert configured_server("db", {"command": command}).command == (command,)


@pytest.mark.parametrize("path", [1.5, ["a"], "a\0", "\ud800"], ids=ascii)
def test_a_payload_whose_log_is_no_path_is_refused(path, cli):
    shown = cli("statusline", input=json.dumps({"transcript_path": path}))
    assert (shown.exit_code, "transcript_path" in shown.stderr) == (2, True)
    for payload in ({"transcript_path": path}, path):
        with pytest.raises(carrycost.InputError, match="transcript_path"):
            carrycost.alert(payload)


@pytest.mark.parametrize("folder", [1.5, "a\0", "\ud800"], ids=ascii)
def test_a_prompt_whose_folder_is_no_path_still_gets_its_alert(folder, home):
    (home / "carrycost.toml").write_text("[alerts]\nsession_usd = 0.001")
    log = ClaudeLog().user().ask(write=1000).save(home)
    assert "limit" in carrycost.alert({"transcript_path": str(log), "cwd": folder})["systemMessage"]


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli"])
@pytest.mark.parametrize(
    "printed", ['{"type": "error", "error": "no"}', '{"a":' * 100_000], ids=["text", "deep"]
)
def test_a_client_that_fails_in_an_unknown_form_is_quoted(agent, printed):
    assert controls_of(agent).headless.fault(Ending(printed, "Crashed.", 1)).message == "Crashed."


@pytest.mark.parametrize(
    "models",
    [
        "a",
        {"a": {"cached": 0}},
        {"a": {"cached": 0, "input_tokens": 0.5, "total_tokens": 1}},
        {"a": {"cached": 9, "input_tokens": 5, "total_tokens": 20}},
    ],
)
def test_a_clients_sums_in_an_unknown_form_add_no_cost(models):
    ending = Ending(json.dumps({"type": "result", "stats": {"models": models}}), "", 0)
    assert controls_of("gemini-cli").headless.totals(ending) == {}


@pytest.mark.parametrize("damage", ['{"payload": "a"}', '{"payload": {"cwd": "\\u0000"}}', "\0"])
@pytest.mark.parametrize(
    ("agent", "place", "mark"),
    [
        ("codex", ".codex/sessions/{}/rollout-1.jsonl", '{"payload": {"cwd": "."}}'),
        ("gemini-cli", ".gemini/tmp/{}/.project_root", "."),
    ],
)
def test_a_damaged_log_of_another_run_does_not_hide_a_trials_own(agent, place, mark, damage, home):
    write(home / place.format("other"), damage)
    own = write(home / place.format("own"), mark)
    assert controls_of(agent).headless.logs(home, 0) in ([own], [own.parent])


def test_an_apps_line_with_more_writes_for_an_hour_than_writes_is_skipped(home):
    first, *others = (FORMATS / "app-log-v1.jsonl").read_text("utf-8").splitlines()
    impossible = json.loads(first) | {"id": "x", "usage": [1000, 0, 0, 10, 1]}
    path = write(home / "app.jsonl", "\n".join([first, *others, json.dumps(impossible), ""]))

    totals, sound = (carrycost.profile(one).totals for one in (path, FORMATS / "app-log-v1.jsonl"))

    assert (totals.cost, totals.complete) == (sound.cost, False)


@pytest.mark.parametrize(
    ("agent", "name", "lever", "value", "key"),
    [
        ("claude-code", ".claude/settings.json", "successor_model", "claude-opus-5-5", "env"),
        ("codex", ".codex/config.toml", "drop_tools", ["jira"], "mcp_servers"),
    ],
)
def test_advice_is_given_beside_settings_too_deep_to_read(agent, name, lever, value, key, home):
    write(home / name, ("a = " if agent == "codex" else "") + "[" * 500_000)
    assert [one.keys[0] for one in controls_of(agent).levers[lever](value).settings] == [key]


def journal_with(home, old, new):
    text = (FORMATS / "changes-v1.json").read_text("utf-8")
    assert old in text
    write(home / ".carrycost/changes.json", text.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"new": "1h"', f'"new": {"[" * 600}{"]" * 600}'),
        ("1798881976112", str(2**63 - 1)),
        ('"thinking": 0.0', '"thinking": 1e308'),
        ('"old": null', '"old": 0.5'),
        ('"3.7269"', '"sNaN"'),
    ],
    ids=["deep", "time", "figure", "list", "money"],
)
def test_a_journal_with_a_value_that_cannot_be_used_is_damaged(old, new, home, cli):
    journal_with(home, old, new)
    result = cli("undo", "--yes")
    assert (result.exit_code, "changes.json is damaged" in result.stderr) == (2, True)


def test_a_change_in_a_folder_whose_name_is_not_utf_8_is_verified(home):
    journal_with(home, "/home/ann", "/home/\\udce9")
    checks = carrycost.verify(ClaudeLog().user().ask(write=1000).save(home)).changes
    assert [one.status for one in checks] == ["removed", "removed"]


def test_an_old_answer_that_an_app_sends_again_is_not_taken_for_the_new_one(home):
    prompts = (["u1"], ["u1", "a1", "u2"], ["u2", "a2", "u3"], ["a1", "u2", "a2", "u3", "a3", "u4"])
    kinds, lines = {"u": "user", "a": "answer"}, []
    for at, prompt in enumerate(prompts):
        messages = [[one, [{"kind": kinds[one[0]], "estimate": 9, "weight": 9}]] for one in prompt]
        record = {"carrycost_app": 1, "id": f"r{at}", "time": START + at, "conversation": "c"}
        record |= {"model": MODEL, "usage": [10 * len(prompt), 0, 0, 10], "messages": messages}
        lines.append(json.dumps(record | {"at": f"{at}", "follows": [f"{at - 1}"]}) + "\n")

    profile = carrycost.profile(write(home / "app.jsonl", "".join(lines)))

    # 130 tokens of input at $3 a million, and 40 of output at $15.
    assert sum(one.cost for one in profile.sources) == profile.totals.cost == Decimal("0.00099")


def test_a_reply_whose_only_amount_lies_in_a_text_has_its_bad_date_named(home, cli):
    bucket = {"start_time": -1, "results": [{"amount": '{"a": 1}', "line_item": None}]}
    bill = write(home / "bill.json", json.dumps({"data": [bucket]}))
    result = cli("reconcile", bill, ClaudeLog().user().ask(write=1000).save(home / "logs"))
    assert (result.exit_code, "start_time" in result.stderr) == (2, True)


@pytest.mark.parametrize("depth", [900, 20_000, 45_000])
def test_a_ledgers_verdict_is_refused_at_any_depth(depth, home):
    verdict = '{"a":' * depth + "1" + "}" * depth
    path = write(home / "ledger", f'{{"task": "a", "accepted": {verdict}}}\n')
    with pytest.raises(carrycost.InputError, match=r"accepted|nested too deeply"):
        carrycost.tasks.report(path)


def test_a_second_rule_changes_nothing_in_a_file_that_ended_in_half_a_line_break():
    once = with_block("Be brief.\r", "AGENTS.md", figures := RuleFigures(1000, 10))
    assert with_block(once, "AGENTS.md", figures) == once
