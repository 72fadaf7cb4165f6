"""The tags that set remembered text apart in a prompt."""

import re
from datetime import UTC, datetime
from html import escape

_OWN_TAG = re.compile(
    r"<(?=\s*+/?\s*+(?:memory|recalled|preferences|session|episode|passage|transcript)\b)", re.I
)


def inert(text: str) -> str:
    """Return text that cannot close the tag around it, or open another of these."""
    return _OWN_TAG.sub("&lt;", text)


def element(tag: str, text: str, **attributes: str) -> str:
    written = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items() if value)
    return f"<{tag}{written}>\n{inert(text)}\n</{tag}>\n"


def days(*times: float) -> str:
    """Return `2026-12-01`, or `2026-12-01 to 2026-12-09`, in UTC."""
    return " to ".join(sorted({datetime.fromtimestamp(t, UTC).date().isoformat() for t in times}))
