"""Advice and predictions as a person reads them."""

from collections.abc import Callable
from decimal import Decimal

from carrycost.advice.notes import closeness
from carrycost.advice.result import Advice, PassedOver, PersonalAdvice, Prediction, Recommendation
from carrycost.attribution.ranking import MIN_SHARE
from carrycost.content.printable import one_line
from carrycost.display.figures import counted, money, percent
from carrycost.display.table import Column, Table
from carrycost.display.terminal import Terminal
from carrycost.model.limits import window_name

_PASSED_SHOWN = 6
_LABEL_WIDTH = 13
_LEAST_PLAN_SHARE = 0.01
_LONGEST_TO_PASTE = 65  # characters that fit beside the label; a longer setting is left to `apply`
_APART = (
    "What follows changes the answers, so each saving stands alone and is not in the total. "
    "Compare it on your own tasks first, with `carrycost trial`."
)


def combined(advice: Advice) -> list[Recommendation]:
    """Return the recommendations whose savings add up to the advice's."""
    return [row for row in advice.recommendations if not row.changes_answers]


def headline(advice: Advice) -> str:
    if not advice.totals.cost:
        return "No request with usage and a price matches, so there is nothing to advise on."
    bill = f"{'the' if advice.totals.complete else 'at least'} {money(advice.totals.cost)} billed"
    bill += f" in {counted(advice.days, 'day')}" * bool(advice.active_days)
    if not (rows := combined(advice)):
        least = percent(MIN_SHARE, 0)
        same = " on the same model and effort" * bool(advice.recommendations)
        return f"Nothing is worth changing{same}: no lever within reach saves {least} of {bill}."
    monthly = money(advice.monthly_saving)
    return (
        f"{counted(len(rows), 'change')} would have saved "
        f"{money(advice.saving)}, {percent(advice.saving_share, 0)} of {bill}. "
    ) + (
        f"Of that, {monthly} is in the last 30 days."
        if advice.is_last_month
        else f"That is {monthly} a month."
    )


def title_of(row: Recommendation | PersonalAdvice | PassedOver, advice: Advice) -> str:
    """Name the agent where the changes are for more than one."""
    agents = {one.agent for one in advice.recommendations}
    agents |= {one.agent for one in advice.passed_over}
    return one_line(row.title) + f" ({row.agent})" * (len(agents) > 1)


def print_advice(
    advice: Advice, apply_command: Callable[[Recommendation], str], next_command: str | None
) -> None:
    out = Terminal()
    out.say(headline(advice), "bold")
    rows = combined(advice)
    small = [row for row in rows if row.saving_share < MIN_SHARE]
    for number, row in enumerate(advice.recommendations, 1):
        out.say()
        if small and row is small[0] and len(small) > 1:
            total = sum((one.saving for one in small), Decimal(0))
            out.say(f"These {len(small)} are small, but save {money(total)} together.")
            out.say()
        if number == len(rows) + 1:
            out.say(_APART)
            out.say()
        out.hanging(f"{number}. ", title_of(row, advice), "bold")
        _print_row(out, row, apply_command(row))
    if advice.people:
        out.say()
        out.say("Some people do better with a setting of their own:", "bold")
    for own in advice.people:
        saves = f"{money(own.saving)} more, {percent(own.saving_share, 0)} of their bill"
        out.bullets(
            [one_line(f"{own.person}: {title_of(own, advice)}. It saves {saves}. {own.action}")]
        )
        _print_command(out, own.command, 6)
    if advice.policy and not any(row.lever == "policy" for row in advice.recommendations):
        out.say()
        out.say("This policy fits the app's demand, and guards it against growth:")
        _print_command(out, advice.policy, 3)
    if advice.passed_over:
        out.say()
        overlap = ", and maybe smaller after those above" * bool(rows)
        out.say(f"Too small or too uncertain to advise{overlap}:")
        for passed in advice.passed_over[:_PASSED_SHOWN]:
            _labelled(out, f"{money(passed.saving, 1):>8}", title_of(passed, advice))
    if advice.notes:
        out.say()
        out.bullets(advice.notes, "dim")
    out.suggest(next_command)


def _print_row(out: Terminal, row: Recommendation, apply_command: str) -> None:
    saves = _with_range(row.saving, row.saving_low, row.saving_high)
    monthly = f"{money(row.monthly_saving)} a month"
    if (row.plan_share or 0) >= _LEAST_PLAN_SHARE and row.plan_window_minutes:
        window = window_name(row.plan_window_minutes)
        monthly += f", as much as {percent(row.plan_share, 0)} of one {window} window of your plan"
    _labelled(out, "Saves", f"{saves}, {percent(row.saving_share)} of the bill; {monthly}.")
    _labelled(out, "Evidence", row.evidence)
    _labelled(out, "Risk", row.risk)
    if row.is_setting and len(row.command) > _LONGEST_TO_PASTE:
        _labelled(out, "Do", "Run:")
        _print_command(out, apply_command, _LABEL_WIDTH + 2)
    else:
        _labelled(out, "Do", row.action)
        _print_command(out, row.command, _LABEL_WIDTH + 2)


def _print_command(out: Terminal, command: str, indent: int) -> None:
    for line in command.splitlines():
        out.verbatim(" " * indent + line, "cyan")


def _labelled(out: Terminal, name: str, text: str) -> None:
    out.hanging(f"   {name} ".ljust(_LABEL_WIDTH), text)


def print_prediction(prediction: Prediction, next_command: str) -> None:
    out = Terminal()
    out.say(_prediction_headline(prediction), "bold")
    if not prediction.replayed_cost:
        return
    out.bullets(prediction.changes)
    out.say()
    out.table(_prediction_table(prediction))
    out.say()
    if not prediction.changes:
        out.say("Nothing was changed; `carrycost whatif --help` lists the levers.")
        out.suggest(next_command)
        return
    out.say("Assumptions", "bold")
    out.bullets(prediction.assumptions)
    out.say()
    out.say(prediction.caveat)


def _prediction_headline(prediction: Prediction) -> str:
    saving, share = prediction.saving, prediction.saving_share
    low, high = prediction.saving_low, prediction.saving_high
    if saving is None or share is None or low is None or high is None:
        return "No request with usage and a price matches, so there is nothing to replay."
    if not prediction.changes:
        return f"{closeness(prediction.model_error)}."
    if not (saving or low or high):
        return "This would have cost the same."
    verb, span = ("saved", (low, high)) if saving >= 0 else ("added", (-high, -low))
    amount = _with_range(abs(saving), *span)
    return f"This would have {verb} {amount}, {percent(abs(share))} of the bill."


def _prediction_table(prediction: Prediction) -> Table:
    error = f"error {prediction.model_error or 0:+z.1%}"
    rows = [
        ["billed", money(prediction.billed_cost), "" if prediction.complete else "a lower bound"],
        ["replayed unchanged", money(prediction.replayed_cost), ""],
        [
            "of which modelled",
            money(prediction.modelled_cost),
            f"from sizes, times, models and TTLs; {error}",
        ],
        [
            "and carried over",
            money(prediction.carried_over_cost),
            "logged misses and hits that those do not explain",
        ],
    ]
    if prediction.changes:
        span = _range(prediction.predicted_low, prediction.predicted_high)
        rows.append(["predicted", money(prediction.predicted_cost), span])
    return Table([Column(""), Column("cost", True), Column("")], rows)


def _range(low: Decimal | None, high: Decimal | None) -> str:
    """Return nothing where both ends would be written alike."""
    return f"{money(low)} to {money(high)}" if money(low) != money(high) else ""


def _with_range(amount: Decimal, low: Decimal, high: Decimal) -> str:
    return f"{money(amount)} ({span})" if (span := _range(low, high)) else money(amount)
