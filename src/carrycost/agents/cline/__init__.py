"""Cline, in two layouts. Roo Code and older Kilo Code write the second.

A session is `<id>.messages.json`: Anthropic messages, with `metrics` whose input includes the
cache. The stored result is not the one sent: Cline cuts long ones and blanks stale reads as it
builds each request. A fork copies messages with their metrics. A side file holds the latest
compaction.

A task is a folder. `ui_messages.json` has the usage, as JSON in the text of `api_req_started`
messages, and `api_conversation_history.json` has the context. Calls may be XML in the answer,
and results plain text in the user's name. Where the first file is lost, the `metrics` in the
history stand in for it.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from carrycost.agents.description import COMMON_RULE_FILE, Agent, BuiltInTools, RequestKeys
from carrycost.agents.places import editor_storage, folder
from carrycost.content.patterns import pattern

NAME = "cline"

HISTORY = "api_conversation_history.json"
EDITS = "context_history.json"
METADATA = "task_metadata.json"
FROM_HISTORY = "cline:history:"  # opens the key of a request that only the history holds
COMPACTION = ".compaction.json"
_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_SERVERS = (".vscode-server", ".cursor-server", ".windsurf-server")
_EXTENSIONS = ("saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline", "kilocode.kilo-code")
_TASK = pattern(rb'"say"\s*:\s*"(?:api_req_started|task|text)"')
_SESSION = pattern(rb'"agent"\s*:\s*"(?:lead|subagent|teammate)"')


def _data_folder() -> Path:
    return folder("CLINE_DATA_DIR", folder("CLINE_DIR", Path.home() / ".cline") / "data")


def mcp_configs() -> list[Path]:
    folders = (editor_storage(_EDITORS[0]) / _EXTENSIONS[0], _data_folder())
    return [one / "settings" / "cline_mcp_settings.json" for one in folders]


def usual_places() -> list[Path]:
    """Extensions have too many possible places to list, so only VS Code's are named if absent."""
    home, data = Path.home(), _data_folder()
    storages = [*map(editor_storage, _EDITORS)]
    storages += [home / server / "data" / "User" / "globalStorage" for server in _SERVERS]
    tasks = [storage / name / "tasks" for storage in storages for name in _EXTENSIONS]
    sessions = folder("CLINE_SESSION_DATA_DIR", data / "sessions")
    others = [home / ".cline" / "data" / "sessions", data / "tasks", *tasks[1:]]
    return list(dict.fromkeys([sessions, tasks[0], *filter(os.path.isdir, others)]))


def recognises(path: Path, head: bytes) -> bool:
    if path.name.endswith(COMPACTION):
        return False
    if path.name == HISTORY:
        return b'"role"' in head
    if _TASK.search(head):
        return b'"ts"' in head
    return b'"messages"' in head and (
        bool(_SESSION.search(head)) or (path.name.endswith(".messages.json") and b'"ts"' in head)
    )


def side_files(log: str) -> list[Path]:
    parent, own = os.path.split(log)  # thousands of tasks are looked at, and pathlib is slow
    if own.endswith(".messages.json"):
        names = [
            f"{os.path.basename(parent)}.json",
            own.removesuffix(".messages.json") + COMPACTION,
        ]
    else:
        names = [name for name in (HISTORY, EDITS, METADATA) if name != own]
    return [Path(file) for name in names if os.path.isfile(file := os.path.join(parent, name))]


def synonyms(sessions: Sequence[RequestKeys]) -> dict[str, str]:
    """A task's history has neither the times nor the ids of its events, which may be stored."""
    by_length = sorted(sessions, key=lambda one: len(one.keys))
    events = {one.id: one.keys for one in by_length if not _is_from_history(one)}
    return {
        key: original
        for one in filter(_is_from_history, sessions)
        for key, original in zip(one.keys, events.get(one.id, ()), strict=False)
    }


def _is_from_history(session: RequestKeys) -> bool:
    return any(key.startswith(FROM_HISTORY) for key in session.keys[:1])


AGENT = Agent(
    NAME,
    "Cline",
    version=2,
    patterns=("*.json",),
    usual_places=usual_places,
    recognises=recognises,
    side_files=side_files,
    synonyms=synonyms,
    stems=lambda keys: [""] * len(keys),  # the two kinds of key have nothing in common
    reader="task",
    own_paths=r"ui_messages\.json|[^/]+\.messages\.json",
    skipped_folders=r"(?:\.cline/data|(?:globalStorage|tasks)/[^/]+)/checkpoints",  # the workspace
    folder=".clinerules",
    rule_files=(".clinerules/carrycost.md", COMMON_RULE_FILE),
    shell_tools=("execute_command", "run_commands"),
    tools=BuiltInTools(
        file="read_file read_files write_to_file replace_in_file editor list_files "
        "list_code_definition_names",
        agent="skills use_skill",
        fetch="fetch_web_content",
        other="search_files",
    ),
    mcp_configs=mcp_configs,
)
