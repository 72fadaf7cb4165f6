"""Cost per accepted task: keep a ledger, report on it, and compare two.

from carrycost import tasks

with tasks.Ledger("ledger.jsonl").task("review-41") as task:
    task.record(response, "anthropic")
    task.accept()
print(tasks.report("ledger.jsonl").cost_per_accepted)
"""

from carrycost.analysis.tasks.comparison import Comparison, Factor, Growth, Side
from carrycost.analysis.tasks.report import TaskLine, TaskReport
from carrycost.analysis.tasks.tally import Doubt
from carrycost.jobs.tasks.compare import compare
from carrycost.jobs.tasks.ledger import Ledger, OpenTask
from carrycost.jobs.tasks.report import report
from carrycost.jobs.tasks.sources import TaskOptions
from carrycost.jobs.tasks.verdicts import accept, reject, reopen
from carrycost.model.task import Expense
from carrycost.wire.usage import usage_of

__all__ = [
    "Comparison",
    "Doubt",
    "Expense",
    "Factor",
    "Growth",
    "Ledger",
    "OpenTask",
    "Side",
    "TaskLine",
    "TaskOptions",
    "TaskReport",
    "accept",
    "compare",
    "reject",
    "reopen",
    "report",
    "usage_of",
]
