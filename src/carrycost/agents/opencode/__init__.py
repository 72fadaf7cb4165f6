"""OpenCode: sessions, messages and parts, in a database, a `storage/` tree or an export.

A request is an assistant message, or each `step-finish` part where a message has several. A
call and its result share one part, and a result is cleared from the time in `time.compacted`.
Reasoning is inside output or beside it, by version; the total tells which. The compaction call
is a message like any other. A fork copies messages under new ids with their time and tokens,
and migration leaves `storage/` behind, so those two and not the id identify a request.

Version 2 has tables of its own, and a message holds its parts. An upgraded database keeps the old
tables, with copies of their rows in the new ones. The copies lack the usage of compactions and the
total, so the old rows count.
"""

import os
import re
from pathlib import Path

from carrycost.agents.description import COMMON_RULE_FILE, Agent, BuiltInTools
from carrycost.agents.places import SQLITE, write_ahead_log, xdg
from carrycost.content.patterns import pattern

NAME = "opencode"

_PROGRAMS = ("opencode", "kilo")  # newer Kilo is built on OpenCode
_TABLE = pattern(rb"CREATE TABLE \W?(?:part\W?\s*\([^)]*message_id|session_v2\b)", re.IGNORECASE)
_SESSION = pattern(rb'"id"\s*:\s*"ses_')
_PROJECT = pattern(rb'"(?:projectID|directory)"\s*:')


def usual_places() -> list[Path]:
    default = Path.home() / ".local" / "share"
    places = []
    for data in dict.fromkeys((xdg().user_data_path, default)):
        if named := os.environ.get("OPENCODE_DB"):
            places.append(data / "opencode" / Path(named).expanduser())
        places += [data / "opencode" / "opencode.db", data / "opencode" / "storage" / "session"]
        places += [file for name in _PROGRAMS for file in sorted((data / name).glob(f"{name}*.db"))]
    return list(dict.fromkeys(places))


def mcp_configs() -> list[Path]:
    folders = (xdg().user_config_path / "opencode", Path())
    return [folder / f"opencode.{suffix}" for folder in folders for suffix in ("json", "jsonc")]


def recognises(path: Path, head: bytes) -> bool:
    if head.startswith(SQLITE):  # a young database has its tables only in the write-ahead log
        return path.name.startswith(_PROGRAMS) or bool(_TABLE.search(head))
    return bool(_SESSION.search(head) and _PROJECT.search(head))


def side_files(log: str) -> list[Path]:
    """For a session in `storage/`, its messages, each followed by its parts."""
    path = Path(log)
    if path.suffix != ".json":
        return write_ahead_log(path)
    storage, files = path.parent.parent.parent, []
    for message in _json_files(storage / "message" / path.stem):
        files += [message, *_json_files(storage / "part" / message.stem)]
    return files


def _json_files(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if name.endswith(".json")]
    except (FileNotFoundError, NotADirectoryError):
        return []


AGENT = Agent(
    NAME,
    "OpenCode",
    version=2,
    patterns=("*.db", "*.json"),
    usual_places=usual_places,
    recognises=recognises,
    side_files=side_files,
    reader="layouts",
    own_paths=r"(?:opencode|kilo)[^/]*\.db",
    skipped_folders="storage/(?:part|message|session_diff)",  # many thousands of side files
    program="opencode",
    folder=".opencode",
    rule_files=(COMMON_RULE_FILE,),
    fallback_rule_file="CLAUDE.md",
    shell_tools=("bash", "shell"),
    tools=BuiltInTools(
        file="read write edit list glob patch lsp", agent="task skill subagent", fetch="webfetch"
    ),
    mcp_configs=mcp_configs,
)
