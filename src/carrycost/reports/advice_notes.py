"""What a reader of the advice should know besides."""

from carrycost.analysis.advice.candidates import Lever
from carrycost.analysis.advice.search import Chosen
from carrycost.analysis.advice.survey import Facts
from carrycost.model.session import Kind
from carrycost.reports.figures import counted, percent

_NOTABLE_MISSES = 0.10  # of the bill
_NOTABLE_PREFIX = 0.20
_AGAINST_MISSES = (Lever.TTL, Lever.COMPACT_BEFORE_PAUSE, Lever.STEADY_PREFIX)


def notes(chosen: Chosen, agents: list[Facts], cost: int, days: int) -> list[str]:
    if not cost:
        return []
    lines = [f"A month is scaled from {counted(days, 'day')} of history, at API prices."]
    if len(chosen.choices) > 1:
        lines.append("Each saving is on top of those above it, so none is counted twice.")
    misses = sum(facts.miss_cost.total() for facts in agents) / cost
    is_answered = any(one.candidate.lever in _AGAINST_MISSES for one in chosen.choices)
    if misses >= _NOTABLE_MISSES and not is_answered:
        lines.append(
            f"Cache misses cost {percent(misses, 0)} of the bill; `carrycost usage --misses` "
            "shows why."
        )
    amounts = (pair for facts in agents for pair in facts.tally.amounts.items())
    prefix = sum(amount.cost for key, amount in amounts if key[0] is Kind.PREFIX) / cost
    if prefix >= _NOTABLE_PREFIX:
        lines.append(
            f"System prompts and tools that the logs do not spell out cost {percent(prefix, 0)} "
            "of the bill; `carrycost tools audit` looks for unused servers in them."
        )
    if chosen.choices:
        lines.append(
            f"The replay is within {percent(abs(chosen.error or 0))} of the bill, but cannot know "
            "how the agent would have behaved: confirm with `carrycost tasks compare`."
        )
    return lines
