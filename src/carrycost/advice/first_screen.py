"""The first screen: the bill in a few plain groups, and what could be saved."""

from collections import Counter
from decimal import Decimal
from typing import NamedTuple, Unpack

from carrycost.advice.options import ChangeOptions
from carrycost.advice.search import Choice
from carrycost.advice.survey import facts_of
from carrycost.agents.registry import built_in_tools
from carrycost.attribution.labels import part_of
from carrycost.attribution.profile import profile_of
from carrycost.attribution.ranking import Profile
from carrycost.attribution.sources import SourceKey
from carrycost.history.history import LogOptions, Paths, open_history
from carrycost.model.money import dollars
from carrycost.model.session import Kind

_REST = "everything else"
_PRINTERS = ("cat", "sed", "head", "tail", "nl", "Get-Content")
_GROUPS = {
    "fixed_prefix": "system prompt, tools and rules",
    "answers": "the model's answers and edits",
    "tool_results": "shell and other tool output",
}


class OfferedChange(NamedTuple):
    lever: str
    title: str
    saving: Decimal
    is_opt_in: bool  # `apply` makes it, but only by name


class FirstScreen(NamedTuple):
    profile: Profile  # for its totals, so it lists no source
    groups: list[tuple[str, Decimal]]  # largest first; they sum to the bill
    changes: list[OfferedChange]  # as `advise` has them, without the replays for ranges and months
    apart: list[OfferedChange]  # those that change the answers
    safe_saving: Decimal


def first_screen(paths: Paths = None, **options: Unpack[LogOptions]) -> FirstScreen:
    with open_history(paths, **options) as history:
        facts = facts_of(history)
        tally, costs = facts.tally(history), Counter[str]()
        for key, amount in tally.amounts.items():
            costs[group_of(SourceKey(*key[:4]))] += amount.cost
        names = sorted(+costs, key=lambda name: (name == _REST, -costs[name]))
        groups = [(name, dollars(costs[name])) for name in names]
        found = ChangeOptions(history, facts)
        with found.replays:
            best, safe_saving = found.best, found.safe_saving(found.allowed())
        return FirstScreen(
            profile_of(history, tally, by=["kind"], top=0),
            groups,
            [_offered(choice, found) for choice in best.choices],
            [_offered(choice, found) for choice in best.apart],
            dollars(safe_saving),
        )


def _offered(choice: Choice, found: ChangeOptions) -> OfferedChange:
    agent, lever = choice.candidate
    title = lever.title(found.agents[agent]) + f" ({agent})" * (len(found.agents) > 1)
    is_opt_in = not lever.is_safe and found.is_setting(choice.candidate)
    return OfferedChange(lever.name, title, dollars(choice.saving), is_opt_in)


def group_of(key: SourceKey) -> str:
    if key.kind is Kind.THINKING:
        return "the model's thinking"
    if key.kind in (Kind.TOOL_RESULT, Kind.IMAGE) and _reads_files(key):
        return "files that it read"
    return _GROUPS.get(part_of(key), _REST)


def _reads_files(key: SourceKey) -> bool:
    """Some agents have no tool for it, and print a file in the shell."""
    tool = key.tool.lower()
    if tool in built_in_tools("shell"):
        return key.signature.partition(" ")[0] in _PRINTERS
    return tool in built_in_tools("file") and ("read" in tool or "view" in tool)
