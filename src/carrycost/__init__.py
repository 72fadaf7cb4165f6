"""Measure, fix and limit what an LLM agent pays to carry in its context.

Names load on first use, because the hook and the status line start this package all day long.
"""

__version__ = "0.1.0"

TYPE_CHECKING = False  # importing `typing` for this would slow the hook
if TYPE_CHECKING:
    from carrycost.analysis.checkup import Checkup
    from carrycost.analysis.explanation import Explanation
    from carrycost.analysis.periods import UsageReport
    from carrycost.analysis.ranking import Profile, Source
    from carrycost.analysis.totals import Totals
    from carrycost.content.estimate import estimate_tokens
    from carrycost.errors import CarrycostError, InputError, MissingExtraError, NoLogsError
    from carrycost.jobs.doctor import doctor
    from carrycost.jobs.explain import explain
    from carrycost.jobs.history import LogOptions
    from carrycost.jobs.profile import profile
    from carrycost.jobs.usage import usage
    from carrycost.model.usage import Usage

_NAMES = {
    "analysis.checkup": "Checkup",
    "analysis.explanation": "Explanation",
    "analysis.periods": "UsageReport",
    "analysis.ranking": "Profile Source",
    "analysis.totals": "Totals",
    "content.estimate": "estimate_tokens",
    "errors": "CarrycostError InputError MissingExtraError NoLogsError",
    "jobs.doctor": "doctor",
    "jobs.explain": "explain",
    "jobs.history": "LogOptions",
    "jobs.profile": "profile",
    "jobs.usage": "usage",
    "model.usage": "Usage",
}
_PACKAGES = ("budget", "digest", "memory", "tasks", "testing", "tools")

__all__ = [
    "CarrycostError",
    "Checkup",
    "Explanation",
    "InputError",
    "LogOptions",
    "MissingExtraError",
    "NoLogsError",
    "Profile",
    "Source",
    "Totals",
    "Usage",
    "UsageReport",
    "doctor",
    "estimate_tokens",
    "explain",
    "profile",
    "usage",
]


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    for module, names in _NAMES.items():
        if name in names.split():
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES, "__version__"]
