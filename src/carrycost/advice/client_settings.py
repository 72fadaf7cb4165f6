"""A client's settings as it merges them: what is in effect, and what would win over a change."""

import os
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from carrycost.agents.controls import Control, Setting
from carrycost.agents.precedence import precedence_of
from carrycost.agents.registry import agent_of
from carrycost.errors import InputError
from carrycost.files import json_edit
from carrycost.files.change import read_file
from carrycost.files.git import repository_root
from carrycost.files.settings_text import Keys, SettingsText, value_at

SCOPES = ("user", "project", "local")  # weakest first
_MANAGED = "managed"
_OFF = ("0", "false")


class Layer(NamedTuple):
    scope: str
    path: str
    document: dict[str, Any]


class Override(NamedTuple):
    """What decides a setting, whatever is written below it."""

    where: str
    is_everywhere: bool  # False: only in this project, or only for this user


class ClientSettings:
    """Without a `project`, only the user's and the managed ones. A broken file counts as empty."""

    def __init__(self, agent: str, project: str = "") -> None:
        self.precedence, self.project = precedence_of(agent), project
        files = agent_of(agent).settings_files(project)
        own = [(s, p) for s, p in files.items() if s == "user" or (project and p != files["user"])]
        managed = [(_MANAGED, path) for path in self.precedence.managed_files()]
        self.layers = [Layer(scope, path, self._read(path)) for scope, path in (*own, *managed)]

    def layer(self, scope: str) -> Layer:
        return next(layer for layer in self.layers if layer.scope == scope)

    def own(self, keys: Keys, scope: str) -> Any:
        return value_at(self.layer(scope).document, keys)

    def value(self, keys: Keys) -> Any:
        """Return the merged value of the files, or None."""
        values = [value for _, value in self._values(keys)]
        if self.precedence.joins_lists and values and all(isinstance(v, list) for v in values):
            return [entry for value in values for entry in value]
        return values[-1] if values else None

    def has(self, setting: Setting) -> bool:
        return satisfies(self.value(setting.keys), setting)

    def inherited(self, keys: Keys, scope: str) -> list[Any]:
        """Return the entries that a new list in this scope would hide."""
        weaker = [value for layer, value in self._values(keys) if _rank(layer.scope) < _rank(scope)]
        is_hidden = weaker and isinstance(weaker[-1], list) and not self.precedence.joins_lists
        return weaker[-1] if is_hidden else []

    def overrides(self, setting: Setting, scope: str) -> Iterator[Override]:
        """Yield what would keep this setting from working if it were written in this scope."""
        keys, precedence = setting.keys, self.precedence
        matching = (v for k, v in precedence.variables.items() if fnmatchcase(".".join(keys), k))
        for name in next(matching, ()):
            places = [
                (layer.scope, f" in {layer.path}", value)
                for layer, value in self._values((precedence.variables_table, name))
            ]
            for at, place, value in [("user", "", os.environ.get(name, "")), *places]:
                if _contradicts(str(value).lower(), setting):
                    yield Override(f"{name}={value}{place}", at in (scope, _MANAGED))
        if setting.adds and precedence.joins_lists:
            return
        for layer in self.layers:
            table = precedence.active_table(layer.document)
            is_stronger = _rank(layer.scope) > _rank(scope)
            for path in [(*table, *keys)] * bool(table) + [keys] * is_stronger:
                value = value_at(layer.document, path)
                if value is not None and not satisfies(value, setting):
                    where = f"{'.'.join(path)} in {layer.path}"
                    yield Override(where, layer.scope in (scope, _MANAGED))

    def _values(self, keys: Keys) -> Iterator[tuple[Layer, Any]]:
        for layer in self.layers:
            table = self.precedence.active_table(layer.document)
            for place in dict.fromkeys([keys, (*table, *keys)]):
                if (value := value_at(layer.document, place)) is not None:
                    yield layer, value

    def _read(self, path: str) -> dict[str, Any]:
        try:
            text = read_file(Path(path)) or ""
            is_ignored = not self.precedence.reads_comments and json_edit.has_comments(text)
            return {} if is_ignored else SettingsText(path, text).document
        except (InputError, OSError):
            return {}


def is_in_effect(
    agent: str,
    control: Control,
    projects: Iterable[str] = (),
    settings_in: Callable[[str, str], ClientSettings] | None = None,
) -> bool:
    """Say whether the user's settings hold a control, or those of every one of the projects.

    `settings_in` stands in for `settings_of`, so that many questions can share one reading.
    """
    if not control.settings:
        return False
    read = settings_in or settings_of
    if _holds(read(agent, ""), control):
        return True
    held = (os.path.isabs(folder) and _holds(read(agent, folder), control) for folder in projects)
    return next(held, False) and all(held)


def settings_of(agent: str, folder: str) -> ClientSettings:
    """Return the settings that a session in this folder has, or without one the user's."""
    return ClientSettings(agent, folder and project_root(folder))


def satisfies(value: object, setting: Setting) -> bool:
    """Every number that a lever sets is a limit, so a lower one does as well."""
    wanted = setting.value
    if setting.adds and isinstance(wanted, list):
        return isinstance(value, list) and all(entry in value for entry in wanted)
    if isinstance(value, int | float) and isinstance(wanted, int | float):
        return value is wanted if bool in (type(value), type(wanted)) else value <= wanted
    return value == wanted


def project_root(folder: str) -> str:
    return str(repository_root(folder) or folder)


def _holds(settings: ClientSettings, control: Control) -> bool:
    folders = (os.path.dirname(layer.path) for layer in settings.layers)
    names = control.files(["carrycost"]) if control.files else ()
    has_files = any(all(os.path.isfile(Path(at, name)) for name in names) for at in folders)
    return has_files and all(map(settings.has, control.settings))


def _contradicts(variable: str, setting: Setting) -> bool:
    """A variable that disables a feature forces it on when it is 0. Any other is then unset."""
    if setting.value is False:
        return variable in _OFF
    return variable not in ("", *_OFF, str(setting.value))


def _rank(scope: str) -> int:
    return (*SCOPES, _MANAGED).index(scope)
