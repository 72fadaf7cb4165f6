"""Tell a log in a layout that no reader knows from a file that simply holds no request."""

import re
from itertools import islice

from carrycost.agents.registry import agent_of, all_agents
from carrycost.content.patterns import pattern
from carrycost.model.session import Log, Skip

REASON = "an agent's log in a layout that this release cannot read, so its cost is left out"
_LOOKED_AT = 2**20

_COUNT = pattern(rb'(?:[tT]okens(?:In|Out)?|"input|"output|"prompt)\\?"\s*:\s*[1-9]')
# Stricter, since a tool's arguments may hold a limit such as `max_output_tokens`.
_BILLED = pattern(
    rb'"(?:(?:input|output|prompt|total)(?:_?[tT]okens|TokenCount)?|tokensIn)\\?"\s*:\s*[1-9]'
)
# Claude Code's running totals also hold the requests of its subagents, which have their own logs.
_TOTALS = pattern(rb'^\{"type": ?"cost-state".*', re.MULTILINE)
_JSON = pattern(rb"(?:\xef\xbb\xbf)?[\s\0]*(?:[\[{]|$)")


def is_unread_log(path: str, *, in_agents_place: bool) -> bool:
    """Say whether a file that no reader recognises is an agent's, and may hold billed requests."""
    endings = "|".join(agent.own_paths for agent in all_agents() if agent.own_paths)
    is_named = re.search(f"/(?:{endings})$", path.replace("\\", "/"))
    if not (is_named or (in_agents_place and path.endswith(".jsonl"))):
        return False
    head = _head(path)
    return bool(_COUNT.search(head) or (is_named and not _JSON.match(head)))


def holds_usage(data: bytes) -> bool:
    return _BILLED.search(data) is not None


def checked(log: Log) -> Log:
    """Mark a log that holds token counts which its reader did not take for a request's."""
    unknown = [skip for skip in log.skipped if skip.reason.startswith("unknown")]
    if not log.sessions:
        head = _TOTALS.sub(b"", _head(log.paths[0]))
        passed_over = unknown or any(skip.lines == [1] for skip in log.skipped)
        is_told = agent_of(log.agent).needs_mapping or any(skip.damaged for skip in log.skipped)
        is_text = _JSON.match(head)  # a database keeps the bytes of deleted rows
        if _COUNT.search(head) if passed_over else is_text and not is_told and holds_usage(head):
            log.skipped.append(Skip(REASON, 1, []))
    for skip in unknown if log.sessions else ():
        if log.paths[skip.part].endswith(".jsonl") and _is_billed(log.paths[skip.part], skip.lines):
            skip.reason, skip.damaged = f"{skip.reason}, which holds token counts", True
    return log


def _is_billed(path: str, numbers: list[int]) -> bool:
    with open(path, "rb") as file:
        lines = enumerate(islice(file, max(numbers, default=0)), 1)
        return any(holds_usage(line) for number, line in lines if number in numbers)


def _head(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(_LOOKED_AT)
