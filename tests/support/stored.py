"""Logs in Claude Code's usual place, and ways to watch what a run does with them."""

import os
from pathlib import Path

from tests.support.claude_log import ClaudeLog


def usual(project="shop"):
    """The folder where the store keeps a log's history for good."""
    return Path.home() / ".claude" / "projects" / project


def store_file():
    return Path(os.environ["CARRYCOST_HOME"]) / "store.sqlite"


def session(name="s1", requests=2, start="2026-12-01T10:00:00Z", **fields):
    """Each request writes 1,000 tokens, reads what the earlier ones wrote, and outputs 20."""
    return grow(ClaudeLog(name, start, **fields).user(), requests)


def grow(log, requests=1):
    for _ in range(requests):
        read = 1000 * sum(record["type"] == "assistant" for record in log.records)
        log.tool("Bash", {"command": "make test"}, "ok " * 400, write=1000, read=read)
    return log


def files_under(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
