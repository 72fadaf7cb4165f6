"""A tool call's signature: what identifies the call, with what varies masked.

It goes by the names of the arguments, which agents share, and not by the names of their tools.
"""

import re
from collections.abc import Mapping

from carrycost.content.mask import base_name, host, mask
from carrycost.content.shell_signature import shell_signature

VERSION = 1  # raise it when a signature changes, so that stored logs are read again

COMMAND_KEYS = ("command", "cmd", "commands")
_FILE_KEYS = (
    "file_path", "notebook_path", "filePath", "absolute_path", "target_file", "targetFile",
    "relativeWorkspacePath", "path", "paths", "file_paths", "files",
)  # fmt: skip
_FOLDER_KEYS = ("dir_path", "target_directory")
_SEARCH_KEYS = frozenset(("pattern", "regex", "query", "glob_pattern"))
_PATCH_KEYS = ("input", "patch", "patchText", "script")
_URL_KEYS = ("url", "urls", "requests")
# Arguments that choose among a few fixed things.
_CHOICE_KEYS = (
    "subagent_type", "agent_type", "agent_name", "skill", "skill_name", "action", "method",
    "operation",
)  # fmt: skip
_is_choice = re.compile(r"[A-Za-z][A-Za-z:_ -]{0,60}$").match
# Inside a script, a patch's lines end in an escape.
_patched = re.compile(
    r"\*\*\* (?:Update|Add|Delete) File: (.{1,1000}?)(?:\\n(?=[-+@* ])|\r?\n)"
).search


def call_signature(arguments: Mapping[str, object]) -> tuple[str, str]:
    """Return the call's signature, and the path of the file that it is about, if any."""
    for key in COMMAND_KEYS:
        if (
            key in arguments
            and "subagent_type" not in arguments
            and (script := _script(arguments[key], key))
        ):
            return shell_signature(script), ""
    for key in _FILE_KEYS:
        if key in arguments and (path := _first(arguments[key], "path")):
            is_search = key.startswith("path") and not _SEARCH_KEYS.isdisjoint(arguments)
            return ("", "") if is_search else (base_name(path), path)
    for key in _PATCH_KEYS:
        if isinstance(patch := arguments.get(key), str) and (found := _patched(patch)):
            return base_name(found[1]), found[1]
    for key in _URL_KEYS:
        if url := _first(arguments.get(key), "url"):
            return host(url), ""
    for key in _FOLDER_KEYS if _SEARCH_KEYS.isdisjoint(arguments) else ():
        if isinstance(folder := arguments.get(key), str):
            return base_name(folder), ""
    for key in _CHOICE_KEYS:
        if key in arguments and isinstance(choice := arguments[key], str) and _is_choice(choice):
            return mask(choice), ""
    return "", ""


def mcp_server(tool: str) -> str:
    """Return the server of a tool named mcp__server__tool, or nothing for a built-in tool."""
    return tool[5:].partition("__")[0] if tool.startswith("mcp__") else ""


def _first(value: object, key: str) -> str:
    """Return a text, or the first of a list of texts or of objects that hold one under `key`."""
    if isinstance(value, list) and value:
        value = value[0].get(key) if isinstance(value[0], dict) else value[0]
    return value if isinstance(value, str) else ""


def _script(value: object, key: str) -> str:
    if isinstance(value, str):
        return value
    if key == "commands" and isinstance(value, list):
        value = [_first([one], "command") for one in value]
    if not isinstance(value, list) or not all(isinstance(part, str) for part in value):
        return ""
    import shlex

    return "\n".join(value) if key == "commands" else shlex.join(value)
