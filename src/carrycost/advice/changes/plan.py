"""Choose the advice that can be applied, and work out the new text of each file."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from carrycost.advice.advise import is_safe_setting, recommended
from carrycost.advice.changes.drafts import Drafts
from carrycost.advice.changes.edit import whole_file, with_settings
from carrycost.advice.changes.result import LeftOut
from carrycost.advice.changes.rules import refusal, safe_settings
from carrycost.advice.client_settings import ClientSettings, satisfies
from carrycost.advice.journal import FileEdit, applied_changes
from carrycost.advice.levers.lever import Candidate, Lever, LeverClass
from carrycost.advice.replay.batch import Scenario
from carrycost.advice.replay.scenarios import Replays
from carrycost.advice.result import Advice, Recommendation
from carrycost.advice.survey import facts_of
from carrycost.advice.wire_check.check import WireCheck, check
from carrycost.agents.controls import Control, Setting
from carrycost.agents.registry import agent_of
from carrycost.errors import InputError
from carrycost.files import json_edit
from carrycost.history.history import History
from carrycost.model.money import dollars
from carrycost.replace.hook.program import PROGRAM


class Target(NamedTuple):
    """Where to write. `project` is the working directory's, in any scope."""

    scope: str
    project: str
    repository: str  # that project's name


class ChangeStep(NamedTuple):
    row: Recommendation
    candidate: Candidate
    control: Control
    client: ClientSettings
    settings: list[Setting]  # as they go into the file
    checked: str = ""


class ChangePlan(NamedTuple):
    advice: Advice
    steps: list[ChangeStep]
    left_out: list[LeftOut]


def plan(history: History, target: Target, names: set[str]) -> ChangePlan:
    """A setting holds for sessions outside the named logs too, so a use in those counts."""
    with history.usual_logs() as usual:
        return _plan(history, usual, target, names)


def _plan(history: History, usual: History | None, target: Target, names: set[str]) -> ChangePlan:
    """Search again without whatever cannot be written, so that the savings are of what is."""
    left_out: dict[tuple[str, str], LeftOut] = {}  # by lever and settings file

    def is_wanted(lever: Lever, control: Callable[[], Control]) -> bool:
        is_chosen = lever.name in names if names else is_safe_setting(lever, control)
        return is_chosen and (lever.name, control().file) not in left_out

    while True:
        advice, choices = recommended(history, is_wanted, named=bool(names), elsewhere=usual)
        steps, refused = [], len(left_out)
        for row, (lever, control) in zip(advice.recommendations, choices, strict=True):
            step = _step(row, Candidate(row.agent, lever), control, target)
            if isinstance(step, ChangeStep) and not names:
                step = _users_own_choice(step, target.scope) or step
            if isinstance(step, ChangeStep):
                steps.append(step)
            else:
                left_out[row.lever, control.file] = _left_out(row, step)
        if len(left_out) > refused:
            continue
        checks = _on_the_wire(steps)
        for step, seen in zip(steps, checks, strict=True):
            is_smaller = (seen.tokens_after or 0) < (seen.tokens_before or 0)
            if seen.works is False and not (seen.ignored and is_smaller):
                left_out[step.row.lever, step.control.file] = _left_out(step.row, seen.detail)
        if len(left_out) == refused:
            steps = [s._replace(checked=c.detail) for s, c in zip(steps, checks, strict=True)]
            return ChangePlan(advice, _on_top(steps, history), list(left_out.values()))


def _left_out(row: Recommendation, reason: str) -> LeftOut:
    return LeftOut(lever=row.lever, agent=row.agent, title=row.title, reason=reason)


def _on_top(steps: list[ChangeStep], history: History) -> list[ChangeStep]:
    """The advice gives a change to the answers its saving alone. Here no two savings overlap."""
    done: list[ChangeStep] = []
    for step in steps:
        row, (agent, lever) = step.row, step.candidate
        earlier = tuple(one.candidate.lever for one in done if one.row.agent == agent)
        if lever.changes_answers and earlier:
            with Replays(history, facts_of(history).prefixes.uses()) as replays:
                replays.run([start := Scenario(earlier, agent=agent), start.plus(lever)])
            saving = dollars(replays.saving(start, lever))
            row = structs.replace(
                row,
                saving=saving,
                saving_share=round(row.saving_share * float(saving / row.saving), 6),
                monthly_saving=round(row.monthly_saving * saving / row.saving, 6),
            )
        done.append(step._replace(row=row))
    return done


def _on_the_wire(steps: list[ChangeStep]) -> list[WireCheck]:
    agents = dict.fromkeys(step.row.agent for step in steps)
    checks = {
        agent: iter(check(agent, [step.control for step in steps if step.row.agent == agent]))
        for agent in agents
    }
    return [next(checks[step.row.agent]) for step in steps]


def _step(
    row: Recommendation, candidate: Candidate, control: Control, target: Target
) -> ChangeStep | str:
    """Return the step, or why there is none."""
    agent, scope = agent_of(row.agent), target.scope
    is_unused = candidate.lever.lever_class is LeverClass.UNUSED
    if not control.settings:
        return control.why_by_hand or "no setting does this; `carrycost advise` says what does"
    if scope not in agent.settings_files(""):
        return f"{agent.title} has no {scope} settings"
    client = ClientSettings(row.agent, target.project)
    if not any(layer.scope == scope for layer in client.layers):
        raise InputError(f"{target.project} is your home; run --scope {scope} in a project")
    if reason := next(filter(None, (refusal(s, client, scope) for s in control.settings)), ""):
        return reason
    settings = list(safe_settings(control.settings, client, scope, is_unused=is_unused))
    if not control.files and all(satisfies(client.own(one.keys, scope), one) for one in settings):
        return "your settings have this already"
    return ChangeStep(row, candidate, control, client, settings)


def _users_own_choice(step: ChangeStep, scope: str) -> str:
    """Say which value of the user's the step would replace, if any. One of ours does not count."""
    active = (change for change in applied_changes() if change.undone is None)
    edits = (edit for change in active for edit in change.files)
    ours = [(edit.path, one.keys, one.new) for edit in edits for one in edit.settings]
    for setting in (one for one in step.settings if not one.adds):
        for layer in step.client.layers[: step.client.layers.index(step.client.layer(scope)) + 1]:
            value = step.client.own(setting.keys, layer.scope)
            is_theirs = value is not None and (layer.path, setting.keys, value) not in ours
            if is_theirs and not satisfies(value, setting):
                name = ".".join(setting.keys)
                return f"you set {name} in {layer.path}; `--only {step.row.lever}` changes it"
    return ""


def draft(step: ChangeStep, scope: str, drafts: Drafts) -> list[FileEdit]:
    """Put one step into the drafts. The files that its settings need come before them."""
    path = step.client.layer(scope).path
    edits = list(_whole_files(step.control, os.path.dirname(path), scope, drafts))
    if not step.client.precedence.reads_comments and json_edit.has_comments(drafts[path] or ""):
        title = agent_of(step.row.agent).title
        raise InputError(f"{path}: {title} ignores a file that has comments; take them out")
    drafts[path], edit = with_settings(path, drafts[path], step.settings)
    for one in (edits := [*edits, edit]):
        one.new_folders = sum(not folder.exists() for folder in Path(one.path).parents)
    return edits


def _whole_files(control: Control, folder: str, scope: str, drafts: Drafts) -> Iterator[FileEdit]:
    """A file in a project may be committed, so it names no path of this machine."""
    program = [sys.executable, "-P", "-m", PROGRAM] if scope == "user" else [PROGRAM]
    for name, text in (control.files(program) if control.files else {}).items():
        path = os.path.normpath(os.path.join(folder, name))
        yield whole_file(path, drafts[path], text)
        drafts[path] = text
