"""Cost per accepted task: keep a ledger, report on it, and compare two.

from carrycost import tasks

with tasks.Ledger("ledger.jsonl").task("review-41") as task:
    task.record(response, "anthropic")
    task.accept()
print(tasks.report("ledger.jsonl").cost_per_accepted)
"""

from typing import TYPE_CHECKING

from carrycost import _load

if TYPE_CHECKING:
    from carrycost.tasks.comparison import Comparison
    from carrycost.tasks.judging import accept, reject, reopen
    from carrycost.tasks.ledger import Ledger, OpenTask
    from carrycost.tasks.reporting import compare, report
    from carrycost.tasks.summary import TaskReport
    from carrycost.wire.usage import usage_of

# Names load on first use: `reconcile` and the reports need only a few of these modules.
_NAMES = {
    "tasks.comparison": "Comparison",
    "tasks.judging": "accept reject reopen",
    "tasks.ledger": "Ledger OpenTask",
    "tasks.reporting": "compare report",
    "tasks.summary": "TaskReport",
    "wire.usage": "usage_of",
}

__all__ = [
    "Comparison",
    "Ledger",
    "OpenTask",
    "TaskReport",
    "accept",
    "compare",
    "reject",
    "reopen",
    "report",
    "usage_of",
]


def __getattr__(name: str) -> object:
    return _load(__name__, _NAMES, name)


def __dir__() -> list[str]:
    return __all__
