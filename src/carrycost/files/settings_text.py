"""Change one value in the text of a JSON or TOML settings file, and no other byte."""

import json
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from carrycost.errors import InputError
from carrycost.files import json_edit
from carrycost.files.change import read_file

Keys = tuple[str, ...]  # the path from the top of a file to a value

_BOM = "\ufeff"


def value_at(document: object, keys: Keys) -> Any:
    """Return None where there is no such value."""
    for key in keys:
        document = document.get(key) if isinstance(document, Mapping) else None
    return document


class SettingsText:
    """Raises InputError for a text that is no settings file. A blank one has no settings."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text, self.is_toml = path, text, path.endswith(".toml")
        plain = text.removeprefix(_BOM)
        try:
            if self.is_toml or not plain.strip():
                self.document: dict[str, Any] = tomllib.loads(plain)
            else:
                self.document = json_edit.parse(text)[0]
        except json.JSONDecodeError as error:
            place = f"{path}, line {error.lineno}"
            raise InputError(f"{place}: not JSON ({error.msg}); mend it and run again") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path}: not TOML: {error}; mend it and run again") from None
        except (RecursionError, ValueError):
            raise InputError(f"{path}: too deeply nested or too large to read") from None
        if not isinstance(self.document, dict):
            raise InputError(f"{path}: expected an object like {{...}}; mend it and run again")

    def get(self, keys: Keys) -> Any:
        return value_at(self.document, keys)

    def depth(self, keys: Keys) -> int:
        """Return how many of the keys, from the top, the file has."""
        return next((n for n in range(len(keys)) if self.get(keys[: n + 1]) is None), len(keys))

    def with_value(self, keys: Keys, value: object) -> "SettingsText":
        """Set a value, and make the tables that lead to it."""
        depth = min(self.depth(keys), len(keys) - 1)
        self._require(keys[:depth], dict, "a table of settings")
        value = _nested(keys[depth + 1 :], value)
        if self.is_toml:
            return self._toml(keys[:depth], lambda table: table.__setitem__(keys[depth], value))
        text = self.text if self.text.removeprefix(_BOM).strip() else f"{self.text}{{}}\n"
        parent = _node(text, keys[:depth])
        if old := parent.child(keys[depth]):
            return self._new(text[: old.opening] + json.dumps(value) + text[old.end :])
        return self._new(_inserted(text, parent, keys[depth], value))

    def spelling(self, keys: Keys) -> str:
        """Return a value's text, such as 900_000."""
        if not self.is_toml:
            node = _node(self.text, keys)
            return self.text[node.opening : node.end]
        import tomlkit

        value = value_at(tomlkit.parse(self.text.removeprefix(_BOM)), keys)
        return str(tomlkit.item(value).as_string())

    def with_spelling(self, keys: Keys, text: str) -> "SettingsText":
        """Replace a value with one that `spelling` returned."""
        if not self.is_toml:
            node = _node(self.text, keys)
            return self._new(self.text[: node.opening] + text + self.text[node.end :])
        import tomlkit

        return self.with_value(keys, tomlkit.value(text))

    def with_entry(self, keys: Keys, entry: object) -> "SettingsText":
        """Add to a list, and make the list if there is none."""
        if self.get(keys) is None:
            return self.with_value(keys, [entry])
        self._require(keys, list, "a list")
        if self.is_toml:
            return self._toml(keys, lambda entries: entries.append(entry), _nested(keys, [entry]))
        return self._new(_inserted(self.text, _node(self.text, keys), None, entry))

    def without(self, keys: Keys, member: str | int) -> "SettingsText":
        """Remove a key of the table at `keys`, or an index of the list there."""
        if self.is_toml:
            return self._toml(keys, lambda parent: parent.__delitem__(member))
        parent = _node(self.text, keys)
        node = parent.child(member) if isinstance(member, str) else parent.children[member]
        assert node
        return self._new(json_edit.without(self.text, parent, node))

    def _require(self, keys: Keys, kind: type, expected: str) -> None:
        if not isinstance(self.get(keys), kind):
            raise InputError(f"{self.path}: {'.'.join(keys)} is not {expected}; mend it first")

    def _new(self, text: str) -> "SettingsText":
        return SettingsText(self.path, text)

    def _toml(
        self, keys: Keys, edit: Callable[[Any], None], addition: Any = None
    ) -> "SettingsText":
        """Where a table's parts are scattered, tomlkit may move them or lose the edit.

        So its text counts only if it reads as expected. Else the `addition` is tried at the end.
        """
        import tomlkit

        mark, plain = _BOM * self.text.startswith(_BOM), self.text.removeprefix(_BOM)
        is_crlf = "\n" in plain and plain.count("\r\n") == plain.count("\n")
        plain = plain.replace("\r\n", "\n") if is_crlf else plain
        document, expected = tomlkit.parse(plain), tomllib.loads(plain)
        before = tomlkit.dumps(document)
        for top in (document, expected):
            edit(value_at(top, keys))
        after = tomlkit.dumps(document)
        if len(after) < len(before) and after.endswith("\n\n") and not before.endswith("\n\n"):
            after = after[:-1]  # the blank line above a last table that was removed
        texts = [after] if before == plain else _same_edit(before, after, plain)
        texts = [*filter(None, (_above_comments(plain, text) for text in texts)), *texts]
        for text in texts + [f"{plain}\n{tomlkit.dumps(addition or {})}"] * bool(addition):
            try:
                if tomllib.loads(text) == expected:
                    return self._new(mark + (text.replace("\n", "\r\n") if is_crlf else text))
            except tomllib.TOMLDecodeError:
                continue
        raise InputError(
            f"{self.path} cannot be edited without moving other lines; put the parts of each "
            "table together, and run again"
        )


def readable_settings(path: str | Path) -> dict[str, Any]:
    """Return a file's settings, or none if it is missing or broken, which `apply` reports."""
    try:
        return SettingsText(str(path), read_file(Path(path)) or "").document
    except (InputError, OSError):
        return {}


def difference(before: str, after: str) -> tuple[int, str, str]:
    """Return where two texts begin to differ, and the part of each up to their common end."""
    start = _shared_length(before, after)
    end = _shared_length(before[start:][::-1], after[start:][::-1])
    return start, before[start : len(before) - end], after[start : len(after) - end]


def _shared_length(one: Sequence[str], other: Sequence[str]) -> int:
    """Return the length of the beginning that both have."""
    different = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(different, min(len(one), len(other)))


def _above_comments(before: str, after: str) -> str:
    """Move new lines that tomlkit put between a table and its comment, and drop its blank line."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    at = _shared_length(old, new)
    added = new[at : at + len(new) - len(old)]
    if not (added and old[at:] == new[at + len(added) :] and "".join(old[at:]).lstrip()[:1] == "["):
        return ""
    while at and old[at - 1].strip()[:1] in ("", "#") and not old[at - 1].startswith("#:"):
        at -= 1
    if not any(line.startswith("[") for line in added):
        added = [line for line in added if line.strip()]
    return "".join([*old[:at], *added, *old[at:]])


def _same_edit(before: str, after: str, text: str) -> list[str]:
    """Return `text` with that edit, at each place that has the same line before it."""
    start, old, new = difference(before, after)
    lead = before[before.rfind("\n", 0, len(before[:start].rstrip())) + 1 : start]
    parts = text.split(lead + old) if lead else [""]
    edited = [
        (lead + old).join(parts[:n]) + lead + new + (lead + old).join(parts[n:])
        for n in range(1, len(parts))
    ]
    return edited or [new + text.removeprefix(old)]


def _nested(keys: Keys, value: Any) -> Any:
    for key in reversed(keys):
        value = {key: value}
    return value


def _node(text: str, keys: Keys) -> json_edit.Node:
    node = json_edit.parse(text)[1]
    for key in keys:
        child = node.child(key)
        assert child
        node = child
    return node


def _inserted(text: str, parent: json_edit.Node, key: str | None, value: object) -> str:
    """A list or an object that is written on one line stays on one."""
    if parent.children and "\n" not in text[parent.opening : parent.children[0].start]:
        at, added = parent.children[-1].end, json.dumps({key: value} if key else [value])[1:-1]
        return f"{text[:at]}, {added}{text[at:]}"
    at, added = json_edit.insertion(text, parent, key, value)
    return text[:at] + added + text[at:]
