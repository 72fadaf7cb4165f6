"""Write the advice into the agents' settings, and note it in the journal."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Unpack

from msgspec import structs

from carrycost.advice import journal
from carrycost.advice.changes.baseline import Measured, measure
from carrycost.advice.changes.drafts import Drafts
from carrycost.advice.changes.edit import is_in_its_file
from carrycost.advice.changes.plan import ChangePlan, ChangeStep, Target, draft, plan
from carrycost.advice.changes.result import ApplyResult, PlannedChange, SettingRow
from carrycost.advice.changes.rules import lever_names
from carrycost.advice.changes.undo import tidy_up
from carrycost.advice.client_settings import SCOPES, project_root
from carrycost.advice.journal import AppliedChange
from carrycost.advice.levers.lever import LeverClass, as_money
from carrycost.advice.survey import facts_of
from carrycost.agents.registry import agent_of
from carrycost.display.figures import tokens
from carrycost.errors import InputError, require_one_of
from carrycost.files.change import FileChange
from carrycost.history.history import History, LogOptions, Paths, open_history
from carrycost.history.projects import find_repository, project_name
from carrycost.model.money import dollars


def apply(
    paths: Paths = None,
    *,
    scope: str = "user",
    only: str | Iterable[str] = (),
    write: bool = True,
    confirm: Callable[[ApplyResult], bool] | None = None,
    **options: Unpack[LogOptions],
) -> ApplyResult:
    """Apply the lossless and the unused advice, or with `only` just the levers that it names.

    `scope` is user, project (for a team to commit) or local. The last two write in the working
    directory's repository, and go by its logs. `confirm` is shown the result first, and nothing
    is written unless it agrees. `carrycost.undo` takes the changes back.
    """
    require_one_of("scope", scope, SCOPES)
    names, known = lever_names(only), journal.applied_changes()
    folder = project_root(os.getcwd())
    target = Target(scope, folder, project_name(folder, find_repository(folder, "")))
    with _logs_for(target, paths, options) as history:
        chosen = plan(history, target, names)
        before = measure(history, [step.candidate for step in chosen.steps])
        alone = list(_without_teammates(chosen.steps, history)) if scope == "project" else []
    drafts = Drafts()
    records = [
        _record(step, one, target, drafts) for step, one in zip(chosen.steps, before, strict=True)
    ]
    notes = [*alone, *_limits(chosen.steps, target), *_lost_caches(chosen.steps, before)]
    result = _result(chosen, scope, drafts.diff(), list(dict.fromkeys(notes)))
    if not (write and drafts.changes):
        return result
    drafts.check()
    if confirm and not confirm(result):
        return result
    _write(records, known, drafts)
    return structs.replace(result, written=True)


@contextmanager
def _logs_for(target: Target, paths: Paths, options: LogOptions) -> Iterator[History]:
    """A project goes by the logs of all its checkouts. Named logs that have none stand for it."""
    if target.scope != "user" and not options.get("project"):
        own = target.repository
        with open_history(paths, **(options | {"project": own})) as history:
            history.selection = history.selection._replace(repository=own)
            if next(history.bills(), None):
                yield history
                return
        if not paths:
            raise InputError(f"no log is of {own}; work there first, or use --scope user")
    with open_history(paths, **options) as history:
        yield history


def _record(step: ChangeStep, before: Measured, target: Target, drafts: Drafts) -> AppliedChange:
    row = step.row
    return AppliedChange(
        lever=row.lever,
        agent=row.agent,
        title=row.title,
        time=0,
        scope=target.scope,
        project="" if target.scope == "user" else target.project,
        repository="" if target.scope == "user" else target.repository,
        saving=row.saving,
        saving_share=round(float(row.saving / dollars(before.bill)), 6),
        monthly_saving=row.monthly_saving,
        files=draft(step, target.scope, drafts),
        baseline=before.baseline,
    )


def _write(records: list[AppliedChange], known: list[AppliedChange], drafts: Drafts) -> None:
    """The journal comes first, so that `undo` knows of whatever a kill leaves behind."""
    with journal.locked(expected=known):
        drafts.check()
        now = time.time_ns() // 10**6
        earlier = [structs.replace(one, is_replaced=_is_replaced(one, records)) for one in known]
        journal.save([*earlier, *(structs.replace(record, time=now) for record in records)])
        written: list[FileChange] = []
        try:
            for change in drafts.changes:
                change.write()
                written.append(change)
        except (InputError, OSError):
            for change in reversed(written):
                FileChange(change.path, change.after, change.before).write()
            tidy_up(records)
            journal.save(known)
            raise


def _is_replaced(old: AppliedChange, records: list[AppliedChange]) -> bool:
    """A lever is applied again with another value, or after it was lost from its file."""
    keys = {one.keys for one in old.files[-1].settings if not one.adds}
    return old.is_replaced or any(
        not is_in_its_file(old) or any(one.keys in keys for one in new.files[-1].settings)
        for new in records
        if (new.lever, new.files[-1].path) == (old.lever, old.files[-1].path)
    )


def _result(chosen: ChangePlan, scope: str, diff: str, notes: list[str]) -> ApplyResult:
    rows = [step.row for step in chosen.steps]
    return ApplyResult(
        written=False,
        scope=scope,
        changes=[_planned(step, scope) for step in chosen.steps],
        saving=sum((row.saving for row in rows), start=Decimal()),
        saving_share=round(sum(row.saving_share for row in rows), 6),
        monthly_saving=sum((row.monthly_saving for row in rows), start=Decimal()),
        diff=diff,
        left_out=chosen.left_out,
        notes=notes,
        warnings=chosen.advice.warnings,
    )


def _planned(step: ChangeStep, scope: str) -> PlannedChange:
    row, client = step.row, step.client
    return PlannedChange(
        lever=row.lever,
        lever_class=step.candidate.lever.lever_class.value,
        agent=row.agent,
        title=row.title,
        file=client.layer(scope).path,
        settings=[
            SettingRow(name=".".join(keys), now=client.value(keys), new=value, adds=adds)
            for keys, value, adds in step.settings
        ],
        saving=row.saving,
        saving_share=row.saving_share,
        monthly_saving=row.monthly_saving,
        evidence=row.evidence,
        risk=row.risk,
        checked=step.checked,
    )


def _limits(steps: list[ChangeStep], target: Target) -> Iterator[str]:
    """Say where a change will be written, and yet not work."""
    for step in steps:
        client = step.client
        for setting in step.settings:
            for override in client.overrides(setting, target.scope):
                yield f"Here, {override.where} stays, and wins over this change."
        if target.scope != "user":
            user = client.layer("user").document
            if reason := client.precedence.ignores_project(user, target.project):
                yield f"{reason}."


def _without_teammates(steps: list[ChangeStep], history: History) -> Iterator[str]:
    agents = {
        one.row.agent for one in steps if one.candidate.lever.lever_class is LeverClass.UNUSED
    }
    facts = facts_of(history).agents if agents else {}
    if any(len(facts[agent].people) <= 1 for agent in agents):
        yield (
            "These are one person's logs, and a teammate may use what this removes. Name the "
            "team's exports too, or use --scope local."
        )


def _lost_caches(steps: list[ChangeStep], before: list[Measured]) -> Iterator[str]:
    for step, (baseline, warm, _) in zip(steps, before, strict=True):
        if (baseline.shrinks or baseline.models) and warm.expires > time.time() * 1000:
            yield (
                f"A session of {agent_of(step.row.agent).title} may be running. Once it picks "
                f"this up it loses its cache, and writes {tokens(warm.tokens)} tokens again for "
                f"{as_money(warm.rewrite_cost)}. Between sessions the change costs nothing."
            )
