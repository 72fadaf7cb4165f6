"""A hook outlives the carrycost that installed it."""

import shutil

import pytest

from tests.clients.checks import UNLISTED_ROW, is_digest
from tests.clients.test_claude_code import bash, claude
from tests.clients.test_gemini_cli import SETTINGS, gemini, shell

PROGRAM = "claude"  # npm installs the clients together


@pytest.mark.parametrize(
    ("agent", "run", "call"), [("claude-code", claude, bash), ("gemini-cli", gemini, shell)]
)
def test_results_arrive_when_carrycost_is_deleted(desk, agent, run, call):
    desk.write(".gemini/settings.json", SETTINGS)
    (program := desk.home / "my tools" / "carrycost").parent.mkdir()
    program.symlink_to(shutil.which("carrycost", path=desk.environment["PATH"]))
    desk.run("carrycost", "hook", "install", "--agent", agent, "--command", program)
    [digest] = run(desk, call("cat orders.csv"))
    program.unlink()
    greeting, table = run(desk, call("echo hello"), call("cat orders.csv"))

    assert is_digest(digest, 900)
    assert "hello" in greeting
    assert UNLISTED_ROW in table
    assert "carrycost" not in greeting + table
