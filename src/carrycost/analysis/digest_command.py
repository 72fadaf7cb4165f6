"""The command that replaces a logged call with its digest. Nothing is run."""

import re
import shlex

from carrycost.content.printable import printable
from carrycost.content.signature import call_signature
from carrycost.readers.reader import Call

DIGEST = "carrycost digest"
HIDDEN = "…"

_LONGEST_TO_QUOTE = 1000
_COMMAND_KEYS = ("command", "cmd", "commands")
_QUOTED = r"""'[^']*+'|"(?:[^"\\]++|\\.)*+\""""
_WORD = re.compile(rf"""(?:[^\s'"\\;&|<>()`]++|\\.|{_QUOTED})++""", re.DOTALL)
# What must stay in front, for the caller's own shell to act on: cd there && NAME=value
_SETTING = re.compile(rf"(?:cd {_WORD.pattern} && )*+(?:\w+=(?:{_WORD.pattern})? +)*+", re.DOTALL)
_CAT = re.compile(r"cat ([\w./~][\w./~-]*)")

_SECRET_NAME = r"pass|pwd|secret|token|key|auth|bearer|cred|cookie|sig|session"
_NAMES_A_SECRET = re.compile(_SECRET_NAME, re.IGNORECASE)
_TAKES_A_SECRET = re.compile(
    rf"-[pPuUHabdkFw]|--?[\w-]*(?i:{_SECRET_NAME}|header|user|data|dsn)[\w-]*"
)
_ATTACHED = re.compile(rf"(\w+=|-[puH](?=.)|(?:{_TAKES_A_SECRET.pattern})=).*", re.DOTALL)
_IN_A_URL = re.compile(r"(?<=://)[^/\s]*(?=@)|(?<=\?)[^\s'\"]+")
_RANDOM = re.compile(r"(?<![^\W_])(?=[^\W\d_]*+\d)(?=\d*+[^\W\d_])[^\W_]{6,}+|[^\W_]{24,}+")


def script_of(call: Call) -> str | None:
    for key in _COMMAND_KEYS:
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

    With `hide_secrets`, whatever could be a password or a key is replaced by HIDDEN.
    """
    signature, file = call_signature(call.arguments)
    if not (script := script_of(call)):
        is_local = file and not call.tool.startswith("mcp__")
        return printable(f"{DIGEST} {shlex.quote(file)}") if is_local else None
    if hide_secrets:
        if len(script) > _LONGEST_TO_QUOTE:
            return None
        script = _without_secrets(script, set(signature.replace(";", "").split()))
    front = match[0] if (match := _SETTING.match(script)) else ""
    rest = script[len(front) :]
    if read := _CAT.fullmatch(rest):
        return printable(f"{front}{DIGEST} {read[1]}")
    if rest and not _WORD.sub("", rest).strip(" \t"):
        return printable(f"{front}{DIGEST} -- {rest}")
    return printable(f"{DIGEST} -- bash -c {shlex.quote(script)}")


def _without_secrets(script: str, known: set[str]) -> str:
    before = ""

    def hide(match: re.Match[str]) -> str:
        nonlocal before
        flag, before = before, match[0]
        word = match[0]
        if word in known:
            return word
        if attached := _ATTACHED.fullmatch(word):
            return attached[1] + HIDDEN
        if word.startswith("-"):
            return _RANDOM.sub(HIDDEN, word)
        if _TAKES_A_SECRET.fullmatch(flag):
            return HIDDEN
        word = _IN_A_URL.sub(HIDDEN, word)
        return HIDDEN if _NAMES_A_SECRET.search(word) else _RANDOM.sub(HIDDEN, word)

    first, heredoc, _ = script.partition("<<")
    return _WORD.sub(hide, first) + f"<< {HIDDEN}" * bool(heredoc)
