"""GitHub Copilot CLI: one event per line in `session-state/ID/events.jsonl`.

A resumed session goes on in its file. Subagents write there too, under an `agentId`. Results are
logged as they were sent, and input includes the cache, whoever the provider is. A compaction's
usage is on its own event and in no total; what was said while it ran stays after the summary.

Where a request's usage is depends on the version. 1.0.102 logs a `session.usage_record` before
each answer. 1.0.92 has only a row in `session-store.db`. 1.0.40 has only the sums by model in
`session.shutdown`, which a killed client never writes. Those sums cover one run there, and every
run so far in the later versions.
"""

import re
from pathlib import Path

from carrycost.agents.description import COMMON_RULE_FILE, Agent, BuiltInTools, OutputCaps
from carrycost.agents.places import folder

NAME = "copilot"

_START = re.compile(rb'\s*[^\n]*"type"\s*:\s*"session\.start"')


def _homes() -> list[Path]:
    """Return its own folders, weakest first."""
    default = Path.home() / ".copilot"
    return list(dict.fromkeys((default, folder("COPILOT_HOME", default))))


def _outside_marks(logs: list[str]) -> dict[str, str]:
    from carrycost.agents.copilot.billing import row_marks

    return row_marks(logs)


AGENT = Agent(
    NAME,
    "Copilot CLI",
    patterns=("*.jsonl",),
    usual_places=lambda: [home / "session-state" for home in _homes()],
    recognises=lambda path, head: b"session.start" in head and bool(_START.match(head)),
    outside_marks=_outside_marks,
    has_outside_usage=True,
    reader="events",
    own_paths=r"session-state/[^/]+/events\.jsonl",
    skipped_folders="session-state/[^/]+/(?:files|checkpoints|research|rewind-[^/]+)",
    program="copilot",
    folder=".copilot",
    rule_files=(COMMON_RULE_FILE, "CLAUDE.md"),
    shell_tools=("bash", "powershell"),
    tools=BuiltInTools(
        file="view create edit glob apply_patch",
        agent="task skill",
        fetch="web_fetch",
        other="grep rg sql session_store_sql read_bash stop_bash list_bash read_agent write_agent",
    ),
    caps=OutputCaps(20_480, previews=((20_480, 1000),)),  # a longer result goes to a file
    mcp_configs=lambda: [_homes()[-1] / "mcp-config.json"],
)
