"""A plain JSON array of Anthropic or OpenAI messages, or a request body that holds one.

There is no usage, so everything is estimated. Each assistant message stands for one request that
sent all before it. A request's key is a hash of the conversation so far, so a longer save of the
same conversation counts only what it adds.
"""

import re
from pathlib import Path

from carrycost.agents.description import Agent, BuiltInTools
from carrycost.content.patterns import pattern

NAME = "messages"

_ARRAY = pattern(rb'(?:\xef\xbb\xbf)?\s*\[\s*\{\s*"(?:role|content|type|id|name)"\s*:')
_BODY = pattern(rb'"(?:messages|input)"\s*:\s*\[\s*\{\s*"(?:role|content|type)"\s*:')
_ROLE = pattern(rb'"role"\s*:\s*"(?:system|developer|user|human|assistant)"', re.IGNORECASE)
# An agent's own files hold messages too, and so do JSON Lines, which are for a mapping.
_OTHER = pattern(rb'"(?:sessionId|source_message_count)"\s*:|\}[ \r]*\n\{')


def recognises(path: Path, head: bytes) -> bool:
    if path.suffix == ".jsonl" or not (b'"content"' in head and _ROLE.search(head)):
        return False
    return bool(_ARRAY.match(head) or (_BODY.search(head) and not _OTHER.search(head)))


AGENT = Agent(
    NAME,
    "a list of messages",
    patterns=("*.json",),
    recognises=recognises,
    reader="conversation",
    tools=BuiltInTools(
        command="bash run_command execute_bash terminal run_in_terminal command",
        file="str_replace_editor str_replace_based_edit_tool",
        fetch="fetch",
    ),
)
