"""Advice for a person."""

from collections.abc import Callable
from textwrap import fill

from carrycost.analysis.advice.result import Advice, Recommendation
from carrycost.analysis.advice.search import MIN_SHARE
from carrycost.content.printable import one_line
from carrycost.reports.figures import counted, money, percent
from carrycost.reports.terminal import Terminal

_PASSED_SHOWN = 6
_LABEL_WIDTH = 13


def headline(advice: Advice) -> str:
    if not advice.monthly_cost:
        return "No request with usage and a price matches, so there is nothing to advise on."
    bill = f"a bill of {money(advice.monthly_cost)} a month"
    if not advice.recommendations:
        least = percent(MIN_SHARE, 0)
        return f"Nothing is worth changing: no lever within reach saves {least} of {bill}."
    return (
        f"{counted(len(advice.recommendations), 'change')} would save "
        f"{money(advice.monthly_saving)} a month, {percent(advice.share, 0)} of {bill}."
    )


def print_advice(advice: Advice, whatif_command: Callable[[Recommendation], str]) -> None:
    out = Terminal()
    out.say(headline(advice), "bold")
    agents = {row.agent for row in advice.recommendations} | {row.agent for row in advice.passed}
    several = len(agents) > 1
    for number, row in enumerate(advice.recommendations, 1):
        out.say()
        out.say(f"{number}. {one_line(row.title)}" + f" ({row.agent})" * several, "bold")
        _print_row(out, row)
    if advice.policy and not any(row.lever == "policy" for row in advice.recommendations):
        out.say()
        out.say("This policy fits the app's demand, and guards it against growth:")
        _print_command(out, advice.policy, 3)
    if advice.passed:
        out.say()
        out.say("Also tried, for less (a month):")
        for passed in advice.passed[:_PASSED_SHOWN]:
            name = one_line(passed.title) + f" ({passed.agent})" * several
            _labelled(out, f"{money(passed.monthly_saving, 1):>8}", name)
    if advice.notes:
        out.say()
        out.say(" ".join(advice.notes), "dim")
    if advice.recommendations:
        out.say()
        out.verbatim(f"Next: {whatif_command(advice.recommendations[0])}")


def _print_row(out: Terminal, row: Recommendation) -> None:
    span = f"{money(row.monthly_low)} to {money(row.monthly_high)}"
    _labelled(
        out,
        "Saves",
        f"{money(row.monthly_saving)} a month ({span}), {percent(row.share)} of the bill.",
    )
    _labelled(out, "Evidence", row.evidence)
    _labelled(out, "Risk", row.risk)
    _labelled(out, "Do", row.action)
    _print_command(out, row.command, _LABEL_WIDTH + 2)


def _print_command(out: Terminal, command: str, indent: int) -> None:
    for line in command.splitlines():
        out.verbatim(" " * indent + line, "cyan")


def _labelled(out: Terminal, name: str, text: str) -> None:
    first, rest = f"   {name} ".ljust(_LABEL_WIDTH), " " * _LABEL_WIDTH
    out.verbatim(
        fill(text, out.width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)
    )
