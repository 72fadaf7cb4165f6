"""How a model treats text, by its name."""

import re
from functools import lru_cache

_CLAUDE = re.compile(r"claude-(?:([a-z]+)-)?(\d)(?:[-.](\d)(?!\d))?")
_GPT = re.compile(r"gpt-(\d+)(?:\.(\d+))?")
_GEMINI = re.compile(r"gemini-(\d+)(?:\.(\d+))?")

# Billed tokens per token of the plain estimate, measured on coding agents' logs.
_CLAUDE_UP_TO_4_6 = 1.3
_CLAUDE_FROM_4_7 = 1.8
_OTHER_MODELS = 1.1
# The first version of each Claude line that is sent its earlier turns' thinking again.
_KEEPS_THINKING_FROM = {"opus": (4, 5), "sonnet": (4, 6), "haiku": (5, 5)}


@lru_cache(maxsize=256)
def billed_per_estimate(model: str) -> float:
    """Return the usual ratio of billed to estimated tokens, for use until a bill says better."""
    if claude := _CLAUDE.search(model.lower()):
        return _CLAUDE_FROM_4_7 if _version(claude) >= (4, 7) else _CLAUDE_UP_TO_4_6
    return _OTHER_MODELS


@lru_cache(maxsize=256)
def keeps_thinking(model: str) -> bool:
    """Say whether thinking is billed again as input after the user's next message."""
    name = model.lower()
    if claude := _CLAUDE.search(name):
        return _version(claude) >= _KEEPS_THINKING_FROM.get(claude[1], (5, 0))
    if gpt := _GPT.search(name):
        return _version(gpt) >= (5, 6)
    gemini = _GEMINI.search(name)
    return bool(gemini and _version(gemini) >= (3, 5))


def _version(found: re.Match[str]) -> tuple[int, int]:
    major, minor = found.groups()[-2:]
    return int(major), int(minor or 0)
