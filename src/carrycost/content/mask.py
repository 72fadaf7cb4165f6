"""Mask what varies from one call to the next, so that like calls share a row."""

import re
from functools import lru_cache

from carrycost.content.patterns import pattern

_MAX_NAME_CHARS = 60
_VARYING = pattern(
    r"(?P<id>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<![a-z0-9])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}(?![a-z0-9])"
    r"|(?<![a-z0-9])(?=(?:[a-z]*\d+[a-z]){2})[a-z0-9]{8,}"
    r"|(?<![a-z0-9])(?=[a-z]*\d)(?=\d*[a-z])[a-z0-9]{20,})"
    r"|(?P<date>\d{4}-\d\d-\d\d(?:[T_ ]\d\d[-:]?\d\d(?:[-:]?\d\d)?)?)"
    r"|(?P<n>(?<!sha)(?<!\d)\d{3,})",
    re.IGNORECASE,
)
_HOST = pattern(r"[a-z]+://(?:[^/\s]*@)?([\w.-]+)(?::\d+)?(?![^/?#\s])", re.IGNORECASE)


@lru_cache(maxsize=8192)
def mask(name: str) -> str:
    """Replace ids, dates and numbers of three or more digits, and bound the length."""
    if "-" not in name and not any(map(str.isdecimal, name)):  # the pattern is slow to compile
        return name[:_MAX_NAME_CHARS]
    masked = _VARYING.sub(lambda found: f"<{found.lastgroup}>", name[: 4 * _MAX_NAME_CHARS])
    return masked[:_MAX_NAME_CHARS]


def base_name(path: str) -> str:
    """Return a file's masked name without its directories, on any system."""
    return mask(path.rstrip("/\\").rpartition("/")[2].rpartition("\\")[2])


def host(url: str) -> str:
    """Return a URL's host alone: its credentials, path and query may all be secrets."""
    found = _HOST.match(url)
    return mask(found[1].lower()) if found else ""
