"""How a model treats text, by its name."""

from functools import lru_cache
from typing import NamedTuple

from carrycost.content.patterns import pattern

_CLAUDE = pattern(r"claude-(?:([a-z]+)-)?(\d)(?:[-.](\d)(?!\d))?")
_GPT = pattern(r"gpt-(?!35)(\d+)(?:\.(\d+))?")  # Azure spells 3.5 as 35
_GEMINI = pattern(r"gemini-(\d+)(?:\.(\d+))?")

# Billed tokens per token of the plain estimate, measured on coding agents' logs.
_CLAUDE_UP_TO_4_6 = 1.3
_CLAUDE_FROM_4_7 = 1.8
_OTHER_MODELS = 1.1
# The first version of each line or family that is sent its earlier turns' thinking again.
_KEEPS_THINKING_FROM = {
    "opus": (4, 5), "sonnet": (4, 6), "haiku": (5, 5), "claude": (5, 0), "gpt": (5, 6),
    "gemini": (3, 5),
}  # fmt: skip


class Family(NamedTuple):
    name: str = ""  # claude, gpt or gemini
    version: tuple[int, int] = (0, 0)
    line: str = ""  # of Claude, such as opus


def family_of(model: str) -> Family:
    for name, spelling in (("claude", _CLAUDE), ("gpt", _GPT), ("gemini", _GEMINI)):
        if found := spelling.search(model.lower()):
            *line, major, minor = found.groups("")
            return Family(name, (int(major), int(minor or 0)), *line)
    return Family()


@lru_cache(maxsize=256)
def billed_per_estimate(model: str) -> float:
    """Return the usual ratio of billed to estimated tokens, for use until a bill says better."""
    name, version, _ = family_of(model)
    if name == "claude":
        return _CLAUDE_FROM_4_7 if version >= (4, 7) else _CLAUDE_UP_TO_4_6
    return _OTHER_MODELS


@lru_cache(maxsize=256)
def keeps_thinking(model: str) -> bool:
    """Say whether thinking is billed again as input after the user's next message."""
    name, version, line = family_of(model)
    return bool(name) and version >= _KEEPS_THINKING_FROM.get(line, _KEEPS_THINKING_FROM[name])
