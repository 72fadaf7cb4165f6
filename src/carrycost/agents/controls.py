"""How an agent's user applies a lever. Each `agents/NAME/controls.py` fills in `CONTROLS`."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any, NamedTuple

from carrycost.agents.description import Agent
from carrycost.agents.registry import agent_of

if TYPE_CHECKING:
    from carrycost.agents.headless import Headless


class Setting(NamedTuple):
    """One value in an agent's settings file, at any of its scopes."""

    keys: tuple[str, ...]  # the path from the top of the file
    value: str | int | float | bool | list[Any] | dict[str, Any]
    adds: bool = False  # a list whose entries join those that are there


class Sign(NamedTuple):
    """Text that a control takes out of a session's first request, or puts into it."""

    text: str  # as it stands in the request's compact JSON
    appears: bool = False
    model: str = ""  # the model whose requests show it, if not the client's default
    name: str = ""  # what it stands for, where a control has several


class Control(NamedTuple):
    """`action` leads in to `command`, which the user copies. A habit has only these words."""

    action: str
    command: str
    file: str = ""  # the user's own settings file; `Agent.settings_files` has the other scopes
    settings: tuple[Setting, ...] = ()
    again: str = ""  # said instead, where an earlier change has had the same control
    # Whole files that it also needs, by their path from the settings file's folder. It is given
    # the words that start carrycost, which for a team's files are just its name.
    files: Callable[[Sequence[str]], dict[str, str]] | None = None
    why_by_hand: str = ""  # why it has no settings here, although it usually has
    signs: tuple[Sign, ...] = ()  # how the check on the wire sees that it works


class Removable(NamedTuple):
    """A built-in tool or a feature that a setting takes out of every request."""

    name: str
    tokens: int = 0  # estimated tokens that leave the first prompt, for logs that do not show them
    since: str = ""  # the first day on which the client is known to have sent it
    tools: tuple[str, ...] = ()  # a feature's tools, which go with it; a call to one is a use
    texts: tuple[str, ...] = ()  # the signatures of the system texts and listings that go with it
    used_if: str = ""  # a regex for "TOOL SIGNATURE FILE" of a call or a note that shows use


class Controls(NamedTuple):
    compact_command: str = ""
    hooks_command: str = ""  # shows the user's hooks
    has_budget: bool = False  # its author can keep it to a budget policy
    never_cleared: tuple[str, ...] = ()  # tools whose results hold the user's words
    # By a lever's name: from that lever's values to this agent's control, if it has one for them.
    levers: Mapping[str, Callable[..., Control | None]] = {}
    optional_tools: tuple[Removable, ...] = ()  # the only ones that `unused_tools` may drop
    features: tuple[Removable, ...] = ()  # likewise, for `unused_features`
    # From the documents of its settings: the features and servers' tools that this machine's
    # setup relies on, whatever the logs show.
    relied_on: Callable[[list[dict[str, Any]]], Iterable[str]] = lambda documents: ()
    host_variables: tuple[str, ...] = ()  # each selects a provider that has its own model ids
    headless: "Headless | None" = None
    checked: tuple[str, str] = (
        "",
        "",
    )  # the version on which each lever was seen to work, and when


def controls_of(agent: str) -> Controls:
    return agent_of(agent).controls or Controls()


def in_settings(
    agent: Agent, *settings: Setting, note: str = "", signs: Iterable[Sign] = ()
) -> Control:
    """Return the control that puts these into the agent's settings, with the text to paste."""
    file = agent.settings_files("")["user"]
    home = os.path.join(os.path.expanduser("~"), "")
    shown = os.path.join("~", file.removeprefix(home)) if file.startswith(home) else file
    if not file.endswith(".toml"):
        action, text = f"Add to {shown}:", json.dumps(nested(settings))
    else:  # a plain key further down would belong to a table, and no table may be opened twice
        is_plain = all(len(one.keys) == 1 for one in settings)
        action = (
            f"Add at the top of {shown}:" if is_plain else f"Set in {shown}, each in its table:"
        )
        text = "\n".join(map(toml_line, settings))
    action = f"{note} {action}".lstrip()
    return Control(action, text, file, tuple(merged(settings)), signs=tuple(signs))


def switching_off(
    agent: Agent, switches: Mapping[Removable, tuple[Setting, Sign]]
) -> Callable[[list[str]], Control | None]:
    """Return the lever that takes the names of some of these, each of which has its own setting."""
    by_name = {removable.name: switch for removable, switch in switches.items()}

    def control(names: list[str]) -> Control | None:
        if not by_name.keys() >= set(names):
            return None
        signs = [by_name[name][1]._replace(name=name) for name in names]
        return in_settings(agent, *(by_name[name][0] for name in names), signs=signs)

    return control


def choosing_model(
    agent: Agent, *keys: str, sent_as: str = '"model":"{}"'
) -> Callable[[str], Control]:
    def control(model: str) -> Control:
        sign = Sign(sent_as.format(model), appears=True)
        return in_settings(agent, Setting(keys, model), signs=[sign])

    return control


def tool_gone(name: str) -> Sign:
    return Sign(f'"name":"{name}"')


def merged(settings: Iterable[Setting]) -> list[Setting]:
    """Return one setting for each key. Additions to a list are joined; else the last one wins."""
    by_keys: dict[tuple[str, ...], Setting] = {}
    for one in settings:
        before = by_keys[one.keys].value if one.keys in by_keys else None
        by_keys[one.keys] = one._replace(value=value_over(before, one))
    return list(by_keys.values())


def value_over(before: object, setting: Setting) -> Any:
    """Return what a key holds once the setting is made."""
    if setting.adds and isinstance(before, list) and isinstance(setting.value, list):
        return before + setting.value
    return setting.value


def toml_line(setting: Setting) -> str:
    keys = (key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _toml(key) for key in setting.keys)
    return f"{'.'.join(keys)} = {_toml(setting.value)}"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_toml(key)} = {_toml(one)}' for key, one in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def nested(settings: Iterable[Setting]) -> dict[str, Any]:
    """Return the document of a settings file that has just these settings."""
    top: dict[str, Any] = {}
    for setting in settings:
        *path, last = setting.keys
        table = top
        for key in path:
            table = table.setdefault(key, {})
        table[last] = deepcopy(value_over(table.get(last), setting))
    return top


def settings_text(file: str, settings: Sequence[Setting]) -> str:
    """Return the text of a settings file of this name that holds nothing else."""
    document = nested(settings)
    if file.endswith(".toml"):
        return "\n".join(toml_line(Setting((key,), value)) for key, value in document.items())
    return json.dumps(document)
