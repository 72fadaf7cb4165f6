"""Measure tool definitions and make them smaller.

from carrycost import tools

smaller = tools.trim(definitions, budget=9_000).definitions
"""

from typing import TYPE_CHECKING

from carrycost import _load

if TYPE_CHECKING:
    from carrycost.tools.auditing.run import audit
    from carrycost.tools.file_trimming import trim_file
    from carrycost.tools.size import measure
    from carrycost.tools.trimming.steps import Trimmed, trim

# Names load on first use: the proxy trims, and must not wait for all that an audit reads logs with.
_NAMES = {
    "tools.auditing.run": "audit",
    "tools.size": "measure",
    "tools.file_trimming": "trim_file",
    "tools.trimming.steps": "Trimmed trim",
}

__all__ = ["Trimmed", "audit", "measure", "trim", "trim_file"]


def __getattr__(name: str) -> object:
    return _load(__name__, _NAMES, name)


def __dir__() -> list[str]:
    return __all__
