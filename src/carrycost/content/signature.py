"""A tool call's signature: what identifies the call, with what varies masked.

It goes by the names of the arguments, which agents share, and not by the names of their tools.
"""

import re
from collections.abc import Mapping

from carrycost.content.mask import base_name, host, mask
from carrycost.content.shell_signature import shell_signature

VERSION = 1  # raise it when a signature changes, so that stored logs are read again

_COMMAND_KEYS = ("command", "cmd", "commands")
_FILE_KEYS = ("file_path", "notebook_path", "filePath", "absolute_path", "target_file", "path")
_SEARCH_KEYS = frozenset(("pattern", "regex", "query", "glob_pattern"))
# Arguments that choose among a few fixed things.
_CHOICE_KEYS = ("subagent_type", "skill", "action", "method", "operation")
_is_choice = re.compile(r"[A-Za-z][A-Za-z:_ -]{0,60}$").match


def call_signature(arguments: Mapping[str, object]) -> tuple[str, str]:
    """Return the call's signature, and the path of the file that it is about, if any."""
    for key in _COMMAND_KEYS:
        if key in arguments and (script := _script(arguments[key], key)):
            return shell_signature(script), ""
    for key in _FILE_KEYS:
        if key in arguments and isinstance(path := arguments[key], str):
            is_search = key == "path" and not _SEARCH_KEYS.isdisjoint(arguments)
            return ("", "") if is_search else (base_name(path), path)
    if isinstance(url := arguments.get("url"), str):
        return host(url), ""
    for key in _CHOICE_KEYS:
        if key in arguments and isinstance(choice := arguments[key], str) and _is_choice(choice):
            return mask(choice), ""
    return "", ""


def mcp_server(tool: str) -> str:
    """Return the server of a tool named mcp__server__tool, or nothing for a built-in tool."""
    return tool[5:].partition("__")[0] if tool.startswith("mcp__") else ""


def _script(value: object, key: str) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, list) or not all(isinstance(part, str) for part in value):
        return ""
    import shlex

    return "\n".join(value) if key == "commands" else shlex.join(value)
