"""Claude Code: one JSON object per line in `projects/<folder>/<session>.jsonl`.

`assistant` and `user` records form a tree by `parentUuid`; a rewind is a branch, and a
compaction starts a new root. An answer takes one line per block, each repeating its usage.
The model saw `message.content` and rendered attachments, never `toolUseResult`. Subagents have
files of their own, lines marked as a sidechain, or only copies inside `progress` records.
The compaction call is logged beside the session, in files that point into its tree.
A side question replays its parent under new request ids. What `claude -p` prints, and the desktop
app's audit log, hold the same messages without the tree.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from carrycost.agents.description import (
    COMMON_RULE_FILE,
    Agent,
    BuiltInTools,
    OutputCaps,
    RequestKeys,
    listed_folders,
)

if TYPE_CHECKING:
    from pathlib import Path


NAME = "claude-code"

PREVIEW_CHARS = 2_200  # above its cap the client sends 2 KB and the path of the rest

_SIGNS = (
    rb'"(?:parentUuid|leafUuid|isSidechain)"\s*:'
    rb'|"type"\s*:\s*"(?:file-history-snapshot|queue-operation|permission-mode|api-request-route)"'
    rb'|"(?:parent_tool_use_id|duration_api_ms)"\s*:'
)
_TURN = rb'"type"\s*:\s*"(?:assistant|user)"'
_MESSAGE = rb'"message"\s*:\s*\{'


def _chosen_folders() -> list[str]:
    """Logs are read from all of these. The first holds the settings."""
    return listed_folders("CLAUDE_CONFIG_DIR")


def _user_folders() -> list[str]:
    return [*_chosen_folders(), os.path.join(os.path.expanduser("~"), ".claude")]


def settings_files(project: str) -> dict[str, str]:
    return {
        "user": os.path.join(_user_folders()[0], "settings.json"),
        "project": os.path.join(project, ".claude", "settings.json"),
        "local": os.path.join(project, ".claude", "settings.local.json"),
    }


def user_config() -> str:
    """Return the file that holds the user's MCP servers, and the state of each project."""
    return os.path.join([*_chosen_folders(), os.path.expanduser("~")][0], ".claude.json")


def usual_places() -> list[Path]:
    from pathlib import Path

    from carrycost.agents.places import xdg

    folders = (*_user_folders(), os.path.join(xdg().user_config_dir, "claude"))
    return [Path(folder, "projects") for folder in folders]


def recognises(path: Path, head: bytes) -> bool:
    return bool(re.search(_SIGNS, head) or (re.search(_TURN, head) and re.search(_MESSAGE, head)))


def side_files(log: str) -> list[Path]:
    folder = f"{log.rpartition('.')[0] or log}{os.sep}subagents"
    if not os.access(folder, os.F_OK):  # this is asked of every log on every run
        return []
    from fnmatch import filter as named
    from pathlib import Path

    found = []
    for place, pattern in (
        (folder, "agent-acompact-*.jsonl"),
        (f"{folder}/model-calls", "*.record"),
    ):
        with suppress(OSError):
            found += [Path(place, name) for name in sorted(named(os.listdir(place), pattern))]
    return found


def description_of(log: str) -> str:
    """Newer versions describe a subagent in a file beside its log. Other logs have none."""
    is_subagent = log.rpartition(os.sep)[2].startswith("agent-")
    return f"{log.rpartition('.')[0]}.meta.json" if is_subagent else ""


def _outside_marks(logs: list[str]) -> dict[str, str]:
    marks = {}
    for log in logs:
        if (file := description_of(log)) and os.access(file, os.R_OK):
            with suppress(OSError):
                status = os.stat(file)
                marks[log] = f"{status.st_size}:{status.st_mtime_ns}"
    return marks


def _messages(keys: Iterable[str]) -> list[str]:
    return [key.rpartition(":")[0] for key in keys]


def synonyms(sessions: Sequence[RequestKeys]) -> dict[str, str]:
    """A key is a message's id and a request's, and a copy may have lost or changed the second.

    A gateway may give all messages one id, which a log then shows by billing it twice.
    """
    keys = {key for session in sessions for key in session.keys if not key.startswith("call:")}
    shared = {message for message, count in Counter(_messages(keys)).items() if count > 1}
    if not shared:
        return {}
    holders: dict[str, list[tuple[str, str]]] = {}  # by message: (key, session)
    constant = set()
    for session in sessions:
        billed = set()
        for key, tokens in zip(session.keys, session.tokens, strict=True):
            if tokens > 0 and (message := key.rpartition(":")[0]) in shared:
                if message in billed:
                    constant.add(message)
                billed.add(message)
                holders.setdefault(message, []).append((key, session.id))
    found = {}
    for message in holders.keys() - constant:
        first: dict[str, str] = {}  # by session, and by key without the time of a repeat
        for key, id in sorted(holders[message], reverse=True):
            plain = key.partition("@")[0]
            only = next(iter(first.values()), key) if key.endswith(":") else key
            found[key] = first[plain] = first[id] = first.get(plain) or first.get(id) or only
    return {key: other for key, other in found.items() if key != other}


AGENT = Agent(
    NAME,
    "Claude Code",
    version=2,
    patterns=("*.jsonl", "calls.jsonl.record"),
    usual_places=usual_places,
    recognises=recognises,
    side_files=side_files,
    outside_marks=_outside_marks,
    synonyms=synonyms,
    stems=_messages,
    reader="transcript",
    own_paths=r"projects/[^/]+/[0-9a-f-]{36}(?:/subagents/[^/]+)?\.jsonl",
    program="claude",
    folder=".claude",
    settings_files=settings_files,
    has_status_line=True,
    rule_files=("CLAUDE.md", ".claude/CLAUDE.md"),
    fallback_rule_file=COMMON_RULE_FILE,
    shell_tools=("Bash", "PowerShell"),
    tools=BuiltInTools(
        command="Monitor",
        file="Read Write Edit MultiEdit NotebookEdit NotebookRead LS LSP Glob",
        agent="Agent Task Skill",
        fetch="WebFetch",
        other="Grep TodoWrite ToolSearch WebSearch ListAgents ReportFindings ScheduleWakeup "
        "Workflow",
    ),
    # Above 25,000 tokens it sends only a notice with the path of the result.
    caps=OutputCaps(50_000, ((100_000, 1_400), (50_000, PREVIEW_CHARS))),
    mcp_configs=lambda: (user_config(), ".mcp.json"),
    mcp_client="claude-code",
    sends_structured=True,
)
