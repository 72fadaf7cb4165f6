"""Checks on what an agent's client hands over: its payloads, its output and its settings."""

import io
import json
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest.mock import patch

from carrycost.advice.changes.edit import restored, with_settings, without_settings
from carrycost.agents.controls import Setting, controls_of
from carrycost.agents.headless import Ending
from carrycost.agents.registry import AGENTS, agent_named, hooked_agents
from carrycost.cli.statusline_run import answer
from carrycost.errors import InputError
from carrycost.history.limits import limits_file, recorded_limits
from carrycost.live.alerts import alert
from carrycost.live.statusline import statusline
from carrycost.live.text import status_line
from carrycost.replace.hook.run import run_hook
from carrycost.replace.hook.settings_file import HookedClient, SettingsFile
from carrycost.replace.proxy import exact_json
from carrycost.replace.proxy.rewriter import Rewriter
from carrycost.replace.proxy.tool_list import ToolList
from carrycost.settings.hook import hook_settings
from fuzz import cases
from fuzz.calls import GOOD_LOG, chance_of, command, either_format, json_of, text_of
from tests.support.agents.codex import CodexLog
from tests.support.agents.gemini import GeminiLog
from tests.support.changes import wasteful

HEADLESS = {name: one for name in AGENTS if (one := controls_of(name).headless)}
_EVERY_ALERT = "[alerts]\ncold_tokens = 1\nsession_usd = 0.001\nwindow_percent = 1\n"


def without_clients(home):
    """Return the variables that hide installed clients and an administrator's settings."""
    managed = ("CLAUDE_CODE_MANAGED_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_SETTINGS_PATH")
    return {"PATH": "", **dict.fromkeys(managed, str(home / "managed"))}


def hook(files):
    for agent in hooked_agents():
        if reply := run_hook(agent, files["input"]):
            json.loads(reply)


def live(files):
    """A log that grows by halves, under the status line and the prompt hook."""
    data = b"".join(files.values())
    for end in (len(data) // 2, len(data)):
        with open("live.jsonl", "wb") as file:
            file.write(data[:end])
        status_line(statusline("live.jsonl"))
        json.dumps(alert({"transcript_path": "live.jsonl"}))


def settings_editor(files):
    client = HookedClient.of("claude-code")
    before = SettingsFile(client, "settings.json", text_of(files))
    try:
        clean = before.without_ours()
        text, inserted = clean.with_group(client.group(client.command("carrycost")))
        installed = SettingsFile(client, "settings.json", text)
        assert len(installed.commands()) == 1
        assert installed.without_ours(inserted).text == clean.text, "uninstall left a change"
        assert not installed.without_ours().commands()
    except InputError as error:
        assert "deeply" in str(error), "an edit broke the file"  # noqa: PT017


def applied_settings(path, files):
    settings = [Setting(("a", "b"), ["c"], adds=True), Setting(("limit",), 5)]
    text, edit = with_settings(path, before := text_of(files), settings)
    assert restored(edit, text) == before, "undo left a change"
    without_settings(edit, text, [])


def status_payload(files):
    GOOD_LOG.save(".")
    with patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(files["input"]))):
        line = answer(None, no_store=False, as_json=bool(either_format(files)))
    line.encode()
    with suppress(FileNotFoundError):
        recorded, damaged = recorded_limits()
        os.unlink(limits_file())
        assert not damaged, f"the status line recorded what it cannot read, beside {recorded}"


def alert_payload(files):
    GOOD_LOG.save(".")
    Path("carrycost.toml").write_text(_EVERY_ALERT)
    json.dumps(alert(json_of(files["input"])))


def output(files):
    """What a client printed in a trial, and the marks by which its logs are found."""
    ending = Ending(text := text_of(files), text, chance_of(files).choice((None, 0, 1, 53)))
    marks = (".codex/sessions/rollout-1.jsonl", ".gemini/tmp/shop/.project_root")
    cases.save(dict.fromkeys(marks, files["input"]), Path.home())
    for headless in HEADLESS.values():
        if fault := headless.fault(ending):
            assert isinstance(fault.needs_login, bool)
        for usage in headless.totals(ending).values():
            counts = usage.uncached_input, usage.cache_read, usage.output
            assert all(type(count) is int and count >= 0 for count in counts), "no token count"
        headless.logs(Path.cwd(), 0)


@cache
def _history():
    folder = Path.home() / "logs"
    for writer in (CodexLog, GeminiLog):
        writer().user().step(150_000).step(300_000, read=150_000).save(folder)
    return wasteful(folder)


def own_settings(agent, files):
    """The user's settings, under the commands that read them and would change them."""
    path = Path(agent_named(agent).settings_files("")["user"])
    cases.save({path.name: b"".join(files.values())}, path.parent)
    only = chance_of(files).choice(([], ["--only", "compact_at"], ["--only", "successor_model"]))
    command("apply", _history(), "--agent", agent, "--dry-run", *only)
    HEADLESS[agent].launch([Setting(("model", "name"), "a")], Path.home(), Path.cwd())


def proxied(files):
    """A request and its answer on each line. Numbers must reach the client as they came."""
    rewriter = Rewriter(hook_settings(), ToolList(None, True), "shop", "shop", "0")
    for line in text_of(files).splitlines():
        if isinstance(exact := json_of(line, parse_float=str), dict):
            message = exact_json.loads(line)
            with suppress(RecursionError):
                again = json.loads(exact_json.dumps(message), parse_float=str)
                assert again == exact, "a number changed"
            with suppress(Exception):  # the relay notes it, and passes the answer on as it is
                rewriter.result(message, message.get("result"))
