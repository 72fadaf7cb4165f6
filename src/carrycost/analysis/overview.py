"""Everything that the HTML report shows."""

from msgspec import Struct, structs

from carrycost.analysis.advice.result import Advice, Recommendation
from carrycost.analysis.bands import Thread
from carrycost.analysis.cost_tree import Node
from carrycost.analysis.miss_report import MissReport
from carrycost.analysis.periods import UsageReport
from carrycost.analysis.ranking import Profile
from carrycost.analysis.tasks.report import TaskReport


class Overview(Struct, frozen=True):
    profile: Profile
    tree: Node
    threads: list[Thread]
    periods: UsageReport
    misses: MissReport
    advice: Advice
    tasks: TaskReport | None
    excerpts: dict[str, str]  # by source id
    redacted: bool


def nameless(advice: Advice) -> Advice:
    """Keep each lever and its figures. The wording around them may quote any name."""
    return structs.replace(advice, recommendations=list(map(_nameless, advice.recommendations)))


def _nameless(one: Recommendation) -> Recommendation:
    title = one.lever.replace("_", " ").capitalize()
    return structs.replace(one, title=title, evidence="", risk="", action="", command="")
