"""Measure, fix and limit what an LLM agent pays to carry in its context.

Names load on first use, because the hook and the status line start this package all day long.
"""

__version__ = "0.1.0"

TYPE_CHECKING = False  # importing `typing` for this would slow the hook
if TYPE_CHECKING:
    from carrycost.advice.advise import advise
    from carrycost.advice.changes.apply import apply
    from carrycost.advice.changes.undo import undo
    from carrycost.advice.changes.verify import verify
    from carrycost.advice.diff import diff
    from carrycost.advice.profile import profile
    from carrycost.advice.result import Advice, Prediction
    from carrycost.advice.whatif import whatif
    from carrycost.attribution.explain import explain
    from carrycost.attribution.misses.report import misses
    from carrycost.attribution.ranking import Profile, Source
    from carrycost.attribution.usage import UsageReport, usage
    from carrycost.bills.result import Reconciliation
    from carrycost.content.estimate import estimate_tokens
    from carrycost.diagnosis.doctor import doctor
    from carrycost.errors import CarrycostError, InputError, MissingExtraError, NoLogsError
    from carrycost.history.export import export
    from carrycost.history.forget import forget, store_status
    from carrycost.history.totals import Totals
    from carrycost.html_report.report import report
    from carrycost.integrations.wrapping import bind, wrap
    from carrycost.live.alerts import alert
    from carrycost.live.limits import limits
    from carrycost.live.statusline import statusline
    from carrycost.model.usage import Usage
    from carrycost.replace.hook.install import install_hook, uninstall_hook
    from carrycost.replace.hook.status import hook_status
    from carrycost.replace.proxy.run import proxy
    from carrycost.replace.rule.block import RuleFigures
    from carrycost.replace.rule.write import rule
    from carrycost.replace.savings.matching import hook_savings
    from carrycost.tasks.against_bill import reconcile

_NAMES = {
    "advice.advise": "advise",
    "advice.changes.apply": "apply",
    "advice.changes.undo": "undo",
    "advice.changes.verify": "verify",
    "advice.diff": "diff",
    "advice.profile": "profile",
    "advice.result": "Advice Prediction",
    "advice.whatif": "whatif",
    "attribution.explain": "explain",
    "attribution.misses.report": "misses",
    "attribution.ranking": "Profile Source",
    "attribution.usage": "UsageReport usage",
    "bills.result": "Reconciliation",
    "content.estimate": "estimate_tokens",
    "diagnosis.doctor": "doctor",
    "errors": "CarrycostError InputError MissingExtraError NoLogsError",
    "history.export": "export",
    "history.forget": "forget store_status",
    "history.totals": "Totals",
    "html_report.report": "report",
    "integrations.wrapping": "bind wrap",
    "live.alerts": "alert",
    "live.limits": "limits",
    "live.statusline": "statusline",
    "model.usage": "Usage",
    "replace.hook.install": "install_hook uninstall_hook",
    "replace.hook.status": "hook_status",
    "replace.proxy.run": "proxy",
    "replace.rule.block": "RuleFigures",
    "replace.rule.write": "rule",
    "replace.savings.matching": "hook_savings",
    "tasks.against_bill": "reconcile",
}
_PACKAGES = ("budget", "digest", "memory", "tasks", "testing", "tools", "trials")

__all__ = [
    "Advice",
    "CarrycostError",
    "InputError",
    "MissingExtraError",
    "NoLogsError",
    "Prediction",
    "Profile",
    "Reconciliation",
    "RuleFigures",
    "Source",
    "Totals",
    "Usage",
    "UsageReport",
    "advise",
    "alert",
    "apply",
    "bind",
    "diff",
    "doctor",
    "estimate_tokens",
    "explain",
    "export",
    "forget",
    "hook_savings",
    "hook_status",
    "install_hook",
    "limits",
    "misses",
    "profile",
    "proxy",
    "reconcile",
    "report",
    "rule",
    "statusline",
    "store_status",
    "undo",
    "uninstall_hook",
    "usage",
    "verify",
    "whatif",
    "wrap",
]


def _load(package: str, names: dict[str, str], name: str) -> object:
    """Import a public name of a package. `names` lists them by their modules in carrycost."""
    from importlib import import_module

    for module, listed in names.items():
        if name in listed.split():
            return getattr(import_module(f"{__name__}.{module}"), name)
    if package == __name__ and name in _PACKAGES:
        return import_module(f"{package}.{name}")
    raise AttributeError(f"module {package!r} has no attribute {name!r}")


def __getattr__(name: str) -> object:
    return _load(__name__, _NAMES, name)


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES, "__version__"]
