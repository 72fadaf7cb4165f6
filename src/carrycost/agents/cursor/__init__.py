"""Cursor: conversations in the editor's `state.vscdb`, bare transcripts, and the usage export.

Only the export holds billed usage: a bubble's `tokenCount` is not a bill.
In the database a conversation lists its bubbles, a call and its result share one, and the calls
of one request share a `modelCallId`. A result is the editor's own JSON and not the text that was
sent. A transcript has one line per message, with no ids, times, model or results; where the
database has the same conversation, the database counts.
"""

from pathlib import Path

from carrycost.agents.description import COMMON_RULE_FILE, Agent, BuiltInTools
from carrycost.agents.places import SQLITE, editor_storage, write_ahead_log
from carrycost.content.patterns import pattern

NAME = "cursor"

_ROLE = pattern(rb'"role"\s*:\s*"user"')
_MESSAGE = pattern(rb'"message"\s*:\s*\{\s*"content"\s*:\s*\[')
_EXPORT_HEADER = pattern(r"(?im)^(?=.*cache.read)[^{\n]*input\W+w/?o?\W+cache\W+write")


def usual_places() -> list[Path]:
    projects = Path.home() / ".cursor" / "projects"
    transcripts = sorted(projects.glob("*/agent-transcripts")) or [projects]
    return [editor_storage("Cursor") / "state.vscdb", *transcripts]


def recognises(path: Path, head: bytes) -> bool:
    if head.startswith(SQLITE):
        return b"cursorDiskKV" in head or path.match("Cursor/User/globalStorage/state.vscdb")
    if is_export(head):
        return True
    first = head.lstrip().partition(b"\n")[0]
    named = b"<user_query>" in head or "agent-transcripts" in path.parts
    return named and bool(_ROLE.search(first) and _MESSAGE.search(first))


def is_export(head: bytes) -> bool:
    import json

    text = head[:4096].decode(json.detect_encoding(head), "replace").replace("_", " ")
    return not text.lstrip().startswith("{") and bool(_EXPORT_HEADER.search(text))


def side_files(log: str) -> list[Path]:
    path = Path(log)
    return [] if path.suffix.lower() in (".jsonl", ".csv") else write_ahead_log(path)


AGENT = Agent(
    NAME,
    "Cursor",
    patterns=("*.vscdb", "*.jsonl", "*.csv"),
    usual_places=usual_places,
    recognises=recognises,
    side_files=side_files,
    reader="bubbles",
    own_paths=r"chats/[^/]+/[^/]+/store\.db",
    folder=".cursor",
    rule_files=(".cursor/rules/carrycost.mdc", COMMON_RULE_FILE),
    rule_opening="---\ndescription: Read bulk data through a digest\nalwaysApply: true\n---\n",
    shell_tools=("run_terminal_cmd", "Shell"),
    tools=BuiltInTools(
        command="run_terminal_command run_terminal_command_v2",
        file="read_file read_file_v2 read_lints edit_file edit_file_v2 delete_file Delete "
        "search_replace StrReplace list_dir list_dir_v2",
        agent="task_v2",
    ),
    mcp_configs=lambda: (Path.home() / ".cursor/mcp.json", Path(".cursor/mcp.json")),
)
