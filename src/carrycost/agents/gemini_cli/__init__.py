"""Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, or one JSON document in older versions.

The lines are a journal, replayed in order. A message is written again, under its id and with its
tokens, as its tool calls are added and finish. A result stands beside its call, and again in a
`user` message. `$set`, `$patch` and `$rewindTo` change the history: they mask old results, and
after a compaction they restate what was kept under new ids and without tokens. Input includes
the cache; output does not include thoughts. Routing and compaction calls are not logged.
"""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from carrycost.agents.description import Agent, BuiltInTools

if TYPE_CHECKING:
    from pathlib import Path


NAME = "gemini-cli"

_SIGN = rb'"projectHash"\s*:'


def _home() -> str:
    return os.path.expanduser(os.environ.get("GEMINI_CLI_HOME") or "~")


def settings_files(project: str) -> dict[str, str]:
    folders = {"user": _home(), "project": project}
    return {scope: os.path.join(at, ".gemini", "settings.json") for scope, at in folders.items()}


def usual_places() -> list[Path]:
    from pathlib import Path

    homes = dict.fromkeys((Path(_home()), Path.home()))
    sandboxed = (home / ".cache" for home in homes)  # where the macOS sandbox lets it write
    return [home / ".gemini" / "tmp" for home in (*homes, *sandboxed)]


def recognises(path: Path, head: bytes) -> bool:
    first = head.lstrip().partition(b"\n")[0].rstrip()
    return bool(re.search(_SIGN, first if first.endswith(b"}") else head))


def side_files(log: str) -> list[Path]:
    """The file that names the project. A subagent's log lies one folder deeper."""
    from pathlib import Path

    path = Path(log)
    chats = [parent for parent in path.parents[:2] if parent.name == "chats"]
    return [file for one in chats[:1] if (file := one.with_name(".project_root")).is_file()]


AGENT = Agent(
    NAME,
    "Gemini CLI",
    patterns=("*.jsonl", "*.json"),
    usual_places=usual_places,
    recognises=recognises,
    side_files=side_files,
    reader="journal",
    own_paths=r"chats/session-[^/]+\.jsonl?",
    program="gemini",
    folder=".gemini",
    settings_files=settings_files,
    rule_files=("GEMINI.md",),
    shell_tools=("run_shell_command",),
    tools=BuiltInTools(
        file="read_file read_many_files write_file replace list_directory glob",
        agent="invoke_agent delegate_to_agent activate_skill",
        fetch="web_fetch",
        other="grep_search google_web_search update_topic",
    ),
    mcp_configs=lambda: list(settings_files("").values()),
)
