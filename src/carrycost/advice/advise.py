"""Which changes save most?"""

import time
from collections.abc import Iterator
from typing import NamedTuple, Unpack

from msgspec import structs

from carrycost.advice.journal import earlier_try
from carrycost.advice.levers.lever import Candidate, Lever, as_money
from carrycost.advice.levers.policy import BudgetPolicy
from carrycost.advice.levers.successor_model import SuccessorModel
from carrycost.advice.notes import notes, passing_mention
from carrycost.advice.options import ChangeOptions, Keep, is_safe_setting
from carrycost.advice.pace import Pace, pace_of
from carrycost.advice.result import Advice, PassedOver, PersonalAdvice, Recommendation
from carrycost.advice.search import Choice, Chosen, for_each_person, with_ranges
from carrycost.advice.survey import AgentFacts, HistoryFacts, facts_of
from carrycost.agents.controls import Control
from carrycost.attribution.plan_rate import PlanRate, plan_rates
from carrycost.attribution.sources import source_id
from carrycost.history.history import History, LogOptions, Paths, open_history
from carrycost.model.money import dollars

__all__ = ["advice_of", "advise", "is_safe_setting", "recommended"]


class Recommended(NamedTuple):
    advice: Advice
    changes: list[tuple[Lever, Control]]  # one for each recommendation


def advise(paths: Paths = None, **options: Unpack[LogOptions]) -> Advice:
    """Replay the logs under each lever, and return the changes that are worth making.

    Each recommendation's saving is on top of those before it. There may be none.
    """
    with open_history(paths, **options) as history:
        return advice_of(history)


def advice_of(history: History, facts: HistoryFacts | None = None) -> Advice:
    return recommended(history, facts=facts).advice


def recommended(
    history: History,
    keep: Keep | None = None,
    *,
    named: bool = False,
    elsewhere: History | None = None,
    facts: HistoryFacts | None = None,
) -> Recommended:
    """Advise among the changes that `keep` allows. If the user `named` them, any saving will do."""
    whole = facts or facts_of(history)
    options = ChangeOptions(history, whole, any_saving=named, elsewhere=elsewhere)
    agents, meter, replays, floor = options.agents, options.meter, options.replays, options.floor
    allowed = options.allowed(keep)
    pace = pace_of(meter, agents.values(), history.selection, round(time.time() * 1000))
    with replays:
        chosen = with_ranges(options.best_of(allowed) if keep else options.best, replays)
        mentioned: list[Choice] = []
        if not (named or chosen.choices):  # on a lean history, a list price is only worth a note
            mentioned = [c for c in chosen.apart if isinstance(c.candidate.lever, SuccessorModel)]
            chosen = chosen._replace(apart=[one for one in chosen.apart if one not in mentioned])
        month, month_cost = chosen, meter.cost
        if pace.month_start:
            recent = replays.since(pace.month_start)
            month, month_cost = with_ranges(chosen, recent), recent.billed
        safe_saving = options.safe_saving(allowed)

    totals, rows = meter.totals(), [*chosen.choices, *chosen.apart]
    policies = (one for own in agents.values() for one in BudgetPolicy.candidates(own, floor))
    recommendations = list(_recommendations(chosen, month, options, pace))
    plans = plan_rates(history) if rows else {}
    is_team = len(replays.bills_by_person) > 1
    advice = Advice(
        totals=totals,
        days=pace.days,
        monthly_cost=None if totals.cost is None else pace.monthly(month_cost),
        saving=dollars(chosen.saving),
        monthly_saving=pace.monthly(month.saving),
        saving_share=round(chosen.saving / meter.cost, 6) if meter.cost else None,
        safe_saving=dollars(safe_saving),
        recommendations=[_with_plan_share(row, plans.get(row.agent)) for row in recommendations],
        people=list(_people(chosen, allowed, options)) if is_team else [],
        passed_over=list(_passed_over(chosen, month, agents, pace)),
        policy=next((one.file_text() for one in policies), None),
        replay_error=replays.error,
        model_error=replays.model_error,
        notes=[
            *(passing_mention(one, agents[one.candidate.agent]) for one in mentioned),
            *notes(chosen, list(agents.values()), meter.cost, pace, replays.model_error),
        ],
        warnings=[*history.warnings(), *meter.warnings()],
        active_days=pace.active_days,
        is_last_month=bool(pace.month_start),
    )
    return Recommended(
        advice, [(row.candidate.lever, options.control(row.candidate)) for row in rows]
    )


def _recommendations(
    chosen: Chosen, month: Chosen, options: ChangeOptions, pace: Pace
) -> Iterator[Recommendation]:
    given: set[tuple[str, str]] = set()
    pairs = zip([*chosen.choices, *chosen.apart], [*month.choices, *month.apart], strict=True)
    for choice, recent in pairs:
        agent, lever = choice.candidate
        control, facts = options.control(choice.candidate), options.agents[agent]
        is_covered = control.again and (agent, control.again) in given
        given.add((agent, control.again))
        loss = f" At worst it costs {as_money(-choice.low)} more, so try it on a few tasks first."
        yield Recommendation(
            lever=lever.name,
            lever_class=lever.lever_class.value,
            changes_answers=lever.changes_answers,
            is_setting=bool(control.settings),
            agent=agent,
            title=(title := lever.title(facts)),
            saving=dollars(choice.saving),
            saving_alone=dollars(choice.alone),
            saving_share=round(choice.saving / options.meter.cost, 6),
            monthly_saving=pace.monthly(recent.saving),
            monthly_low=pace.monthly(recent.low),
            monthly_high=pace.monthly(recent.high),
            evidence=lever.evidence(facts, choice.outcome),
            risk=lever.risk + loss * (choice.low < 0) + earlier_try(agent, lever.name, title),
            action=control.again if is_covered else control.action,
            command="" if is_covered else control.command,
            whatif=lever.arguments(),
            source=source_id(*lever.source) if lever.source else None,
            saving_low=dollars(choice.low),
            saving_high=dollars(choice.high),
        )


def _with_plan_share(row: Recommendation, plan: PlanRate | None) -> Recommendation:
    if not plan:
        return row
    share = plan.share(row.monthly_saving)
    return structs.replace(row, plan_share=share, plan_window_minutes=plan.minutes)


def _people(
    chosen: Chosen, candidates: list[Candidate], options: ChangeOptions
) -> Iterator[PersonalAdvice]:
    for one in for_each_person(chosen, candidates, options.replays):
        (agent, lever), control = one.candidate, options.control(one.candidate)
        title = lever.title(options.agents[agent])
        yield PersonalAdvice(
            person=one.person,
            lever=lever.name,
            agent=agent,
            title=f"Do not {title[0].lower()}{title[1:]}" if one.is_opt_out else title,
            saving=dollars(one.saving),
            saving_share=round(one.saving / one.bill, 6),
            action="Keep your setting as it is." if one.is_opt_out else control.action,
            command="" if one.is_opt_out else control.command,
        )


def _passed_over(
    chosen: Chosen, month: Chosen, agents: dict[str, AgentFacts], pace: Pace
) -> Iterator[PassedOver]:
    for choice, recent in zip(chosen.passed, month.passed, strict=True):
        agent, lever = choice.candidate
        yield PassedOver(
            lever=lever.name,
            agent=agent,
            title=lever.title(agents[agent]),
            monthly_saving=pace.monthly(recent.saving),
            saving=dollars(choice.saving),
        )
