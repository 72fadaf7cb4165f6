"""Find out whether a change makes finished work cheaper, by running the same tasks both ways.

from carrycost import trials

result = trials.run("trial.toml")
print(result.winner)
"""

from typing import TYPE_CHECKING

from carrycost import _load

if TYPE_CHECKING:
    from carrycost.trials.drafting import init
    from carrycost.trials.reporting import report
    from carrycost.trials.running import run

# Names load on first use: a report needs nothing that drafts a plan or starts a client.
_NAMES = {
    "trials.drafting": "init",
    "trials.reporting": "report",
    "trials.running": "run",
}

__all__ = ["init", "report", "run"]


def __getattr__(name: str) -> object:
    return _load(__name__, _NAMES, name)


def __dir__() -> list[str]:
    return __all__
