"""What a trial has shown so far."""

import os
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from carrycost.advice.whatif import whatif
from carrycost.agents.controls import in_settings
from carrycost.agents.registry import agent_of
from carrycost.attribution.profile import tally_of
from carrycost.attribution.ranking import rank
from carrycost.content.quoting import shell_command
from carrycost.errors import InputError
from carrycost.history.history import LogOptions, PathName, open_history
from carrycost.model.money import dollars
from carrycost.tasks.comparison import compare_sets
from carrycost.tasks.interval import interval
from carrycost.tasks.sources import open_tasks
from carrycost.tasks.summary import cost_of, gaps, merged, quotient
from carrycost.tasks.tally import TaskSet
from carrycost.trials import evidence, ledgers
from carrycost.trials.arms import Arm, levers_of
from carrycost.trials.metering import log_options
from carrycost.trials.plan import read_plan
from carrycost.trials.result import ArmResult, ArmVerdict, MovedSource, Stop, TrialReport
from carrycost.trials.state import Run, Trial

_SOURCES_NAMED = 10
_PLACES = 6


def report(plan: PathName = "trial.toml", *, prices: PathName | None = None) -> TrialReport:
    """Report on the runs of a plan that are finished. It is safe to look at any time."""
    faults: list[str] = []
    trial = Trial(read_plan(plan, faults), faults)
    if not trial.has_begun:
        start = shell_command("carrycost", "trial", "run", os.fspath(plan))
        raise InputError(f"{plan} has not been run in {trial.repository}; start it with `{start}`")
    return report_of(trial, prices)


def report_of(trial: Trial, prices: PathName | None, stopped: Stop | None = None) -> TrialReport:
    ledger, options = ledgers.write_bill(trial), trial.plan.options
    billed = _by_arm(trial, ledger, prices)
    verdicts = _verdicts(trial, prices)
    cheaper = {v.arm: v.comparison.change or -1 for v in verdicts if v.verdict == "cheaper"}
    name = min(cheaper, key=cheaper.__getitem__, default=None)
    winner = next((arm for arm in trial.plan.arms if arm.name == name), None)
    warnings = [warning for run in trial.runs for warning in run.warnings]
    for found in billed.values():
        warnings += [*found.warnings, *gaps(merged(found.tasks))]
    client, keys = agent_of(options.agent), {job.key for job in trial.jobs}
    if earlier := sum(run.key not in keys for run in trial.runs):
        warnings.append(f"{earlier:,} of the runs were of an earlier plan, and count only as spent")
    return TrialReport(
        agent=options.agent,
        runs=len(trial.jobs),
        finished=len(trial.judged()),
        spent=trial.spent,
        max_spend=options.max_spend,
        stopped=stopped,
        arms=[_arm(trial, name, found) for name, found in billed.items()],
        verdicts=verdicts,
        winner=name,
        apply=_apply_command(winner, options.agent, prices) if winner else None,
        settings=in_settings(client, *winner.settings).command if winner else None,
        ledger=str(ledger),
        warnings=list(dict.fromkeys(warnings)),
    )


def _by_arm(trial: Trial, ledger: Path, prices: PathName | None) -> dict[str, TaskSet]:
    whole = TaskSet([], [], [], [], [], {}, [])
    if any(run.is_judged for run in trial.runs) and ledger.stat().st_size:
        with open_tasks(ledger, {"prices": prices}) as opened:
            whole = opened.found._replace(other_costs=[])
    return {
        arm.name: whole._replace(tasks=[task for task in whole.tasks if task.label == arm.name])
        for arm in trial.plan.arms
    }


def _arm(trial: Trial, name: str, found: TaskSet) -> ArmResult:
    spend, accepted = merged(found.tasks), sum(bool(task.accepted) for task in found.tasks)
    cases: dict[str, tuple[float, float, float, float]] = {}
    for task in found.tasks:  # against a side of one dollar a task, the ratio is the cost itself
        *_, cost, won = cases.get(task.case, (0, 0))
        cases[task.case] = 1, 1, cost + float(dollars(task.cost)), won + bool(task.accepted)
    ends = interval(sorted(cases.values()), seed=0)
    low, high = (round(Decimal(end), _PLACES) if 0 < end < inf else None for end in ends)
    rate = accepted / len(found.tasks) if cases else None
    rate_low, rate_high = (None, None) if rate is None else evidence.rate_interval(rate, len(cases))
    keys = {job.key for job in trial.jobs if job.arm.name == name}
    broken = [run for run in trial.runs if run.key in keys and run.outcome and not run.is_judged]
    return ArmResult(
        name=name,
        accepted=accepted,
        rejected=len(found.tasks) - accepted,
        work_cost=cost_of(spend),
        complete=spend.complete,
        cost_per_accepted=None if spend.is_unknown else quotient(spend.cost, accepted),
        cost_per_accepted_low=low,
        cost_per_accepted_high=high,
        acceptance_rate=rate,
        acceptance_low=rate_low,
        acceptance_high=rate_high,
        broken=len(broken),
        broken_cost=sum((run.cost for run in broken), Decimal(0)),
    )


def _verdicts(trial: Trial, prices: PathName | None) -> list[ArmVerdict]:
    first, *others = trial.plan.arms
    sets, pairs = _by_arm(trial, ledgers.write_pairs(trial), prices), ledgers.paired(trial)
    runs = {name: [run for job, run in pairs if job.arm.name == name] for name in sets}
    options, count = log_options(trial.plan.options.agent, prices), len(runs[first.name])
    before, verdicts = _sources(runs[first.name], options), []
    stretch = evidence.stretch(count, len({job.task.id for job, _ in pairs}), len(others))
    widened = partial(interval, stretch=stretch)
    for arm in others:
        names = first.name, arm.name
        comparison = compare_sets([sets[name] for name in names], names, interval_of=widened)
        accepted = ([run.outcome == "accepted" for run in runs[name]] for name in names)
        is_worse = evidence.finishes_fewer(list(zip(*accepted, strict=True)))
        is_barred = is_worse and comparison.answer == "cheaper"
        verdict = ArmVerdict(
            arm=arm.name,
            verdict="finishes_fewer" if is_barred else comparison.answer,
            pairs=count,
            comparison=comparison,
            predicted_change=_predicted(first, arm, runs[first.name], options),
            sources=_moved(before, _sources(runs[arm.name], options)),
        )
        verdicts.append(verdict)
    return verdicts


def _logs(runs: Sequence[Run]) -> list[str]:
    """Return none unless all are left, since a client deletes its old logs."""
    logs = [log for run in runs for log in run.logs]
    return logs if all(map(os.path.exists, logs)) else []


def _sources(runs: Sequence[Run], options: LogOptions) -> dict[tuple[str, str], Decimal]:
    if logs := _logs(runs):
        with suppress(InputError), open_history(logs, **options) as history:
            sources = rank(tally_of(history), "source", "cost")
            return {(s.id, s.name): round(s.cost / len(runs), 12) for s in sources if s.cost}
    return {}


def _moved(
    before: dict[tuple[str, str], Decimal], after: dict[tuple[str, str], Decimal]
) -> list[MovedSource]:
    moved = []
    for key in sorted(before.keys() | after.keys()) if before and after else ():
        old, new = before.get(key, Decimal(0)), after.get(key, Decimal(0))
        if change := new - old:
            moved.append(
                MovedSource(id=key[0], name=key[1], before=old, after=new, cost_change=change)
            )
    return sorted(moved, key=lambda source: -abs(source.cost_change))[:_SOURCES_NAMED]


def _predicted(first: Arm, arm: Arm, runs: Sequence[Run], options: LogOptions) -> float | None:
    """A replay can add levers to the first arm's logs, but not take that arm's own away."""
    levers, logs = arm.whatif_options(), _logs(runs)
    if logs and levers and not first.own and first.levers.keys() <= arm.levers.keys():
        with suppress(InputError):  # the logs do not have what a lever names
            share = whatif(logs, **levers, **options).saving_share
            return None if share is None else 0 - share
    return None


def _apply_command(arm: Arm, agent: str, prices: PathName | None) -> str | None:
    """`apply` takes its values from the user's logs, so offer it only if they are the arm's."""
    if arm.own or not arm.levers or "model" in arm.levers:
        return None
    from carrycost.advice.advise import recommended  # only a trial with a winner needs it

    advised: dict[str, Any] = {}
    with suppress(InputError), open_history(None, agent=agent, prices=prices) as history:
        advice, _ = recommended(history, lambda lever, _: lever.name in arm.controls, named=True)
        for row in advice.recommendations:
            advised |= levers_of(row.lever, row.whatif)
    if advised != arm.levers:
        return None
    only = [word for lever in arm.controls for word in ("--only", lever)]
    return shell_command("carrycost", "apply", *only, "--agent", agent)
