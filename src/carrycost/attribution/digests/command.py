"""The command that replaces a logged call with its digest. Nothing is run."""

import re
import shlex

from carrycost.agents.reader import Call
from carrycost.agents.signature import COMMAND_KEYS, call_signature, path_of
from carrycost.content.patterns import pattern
from carrycost.content.printable import printable

DIGEST = "carrycost digest"
HIDDEN = "…"

_LONGEST_TO_QUOTE = 1000
_QUOTED = r"""'[^']*+'|"(?:[^"\\]++|\\.)*+\""""
_WORD_TEXT = rf"""(?:[^\s'"\\;&|<>()`]++|\\.|{_QUOTED})++"""
_WORD = pattern(_WORD_TEXT, re.DOTALL)
# What must stay in front, for the caller's own shell to act on: cd there && NAME=value
_SETTING = pattern(rf"(?:cd {_WORD_TEXT} && )*+(?:\w+=(?:{_WORD_TEXT})? +)*+", re.DOTALL)
_CAT = pattern(r"cat ([\w./~][\w./~-]*)")

_PLAIN_PATH = pattern(r"(?:[A-Za-z]:)?[\w./\\~ -]+")
# Of an option only the name: -pVALUE and --name=VALUE are common ways to pass a password.
_OPTION = pattern(r"--(?:[a-z]{1,12}-){0,3}[a-z]{1,12}(?:=|\Z)|-[A-Za-z]|(?:--?|[012])\Z")
_VARIABLE = pattern(r"[A-Za-z_]\w*=")
_HIDDEN_RUN = pattern(rf"(?<!\S){HIDDEN}(?: +{HIDDEN})+")


def script_of(call: Call) -> str | None:
    for key in COMMAND_KEYS:
        if isinstance(value := call.arguments.get(key), str):
            return value.strip()
        if isinstance(value, list) and value and all(isinstance(part, str) for part in value):
            if key == "commands":
                return "\n".join(value)
            is_shell = len(value) == 3 and value[1] in ("-c", "-lc")
            return str(value[2]) if is_shell else shlex.join(value)
    return None


def digest_command(call: Call, *, hide_secrets: bool = False) -> str | None:
    """Return the shell command, or None for a tool that no shell can call.

    With `hide_secrets`, only the words of the call's signature, the names of options and variables,
    and the path of a file that is read are kept. Every other word is replaced by HIDDEN.
    """
    signature, file = call_signature(call.arguments, call.tool)[0], path_of(call.arguments)
    if not (script := script_of(call)):
        is_local = file and not call.tool.startswith("mcp__")
        is_plain = signature and _PLAIN_PATH.fullmatch(file)
        shown = shlex.quote(file) if is_plain or not hide_secrets else HIDDEN
        return printable(f"{DIGEST} {shown}") if is_local else None
    if hide_secrets and not _CAT.fullmatch(script):
        if len(script) > _LONGEST_TO_QUOTE:
            return None
        script = _allowed_words(script, set(signature.replace(";", "").split()))
    front = match[0] if (match := _SETTING.match(script)) else ""
    rest = script[len(front) :]
    if read := _CAT.fullmatch(rest):
        return printable(f"{front}{DIGEST} {read[1]}")
    if rest and not _WORD.sub("", rest).strip(" \t"):
        return printable(f"{front}{DIGEST} -- {rest}")
    return printable(f"{DIGEST} -- bash -c {shlex.quote(script)}")


def _allowed_words(script: str, known: set[str]) -> str:
    first, heredoc, _ = script.partition("<<")
    front = setting.end() if (setting := _SETTING.match(first)) else 0

    def allowed(match: re.Match[str]) -> str:
        word, in_front = match[0], match.start() < front
        if word in known or (in_front and word == "cd"):
            return word
        name = (_VARIABLE if in_front else _OPTION).match(word)
        kept = name[0] if name else ""
        return kept + HIDDEN * (kept != word)

    return _HIDDEN_RUN.sub(HIDDEN, _WORD.sub(allowed, first)) + f"<< {HIDDEN}" * bool(heredoc)
