"""The journal of applied changes: `changes.json` in carrycost's home.

It holds what was written and what stood in its place, and no other text of a settings file,
which may have secrets.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from carrycost.agents.values import LAST_MILLISECOND
from carrycost.content.nesting import is_deeper_than
from carrycost.display.figures import money
from carrycost.errors import InputError
from carrycost.files.atomic import write_file
from carrycost.files.change import read_file
from carrycost.files.locks import turn
from carrycost.model.task import MAX_COUNT, is_money
from carrycost.settings.home import home, private_folder

VERSION = 1
_NAME = "changes.json"
_LOCK_WAIT_SECONDS = 30
_MAX_DEPTH = 100  # a setting stands at level 7

_Time = Annotated[int, Meta(ge=0, lt=LAST_MILLISECOND)]  # Unix milliseconds
_Tokens = Annotated[int, Meta(ge=-MAX_COUNT, le=MAX_COUNT)]
_Figure = Annotated[float, Meta(ge=-MAX_COUNT, le=MAX_COUNT)]


class SettingEdit(Struct, kw_only=True):
    """With `adds`, `new` is entries of a list, and `old` those of them that it had already."""

    keys: tuple[str, ...]
    new: Any
    old: Any = None  # None: the file had no such value
    old_text: str = ""  # as it was spelled, where it was replaced
    adds: bool = False
    depth: int = 0  # how many of the keys, from the top, the file had

    def __post_init__(self) -> None:
        if not self.keys:
            raise ValueError("a setting has no keys")
        if self.adds and not (isinstance(self.new, list) and isinstance(self.old, list | None)):
            raise ValueError("what is added to a list must be a list")


class FileEdit(Struct, kw_only=True):
    """What one change did to one file. A file without `settings` is wholly carrycost's."""

    path: str
    settings: list[SettingEdit] = []
    checksum: str = ""  # of the text that it left
    # Lead from that text to the one before: (place, characters to remove, text to put there).
    reversal: list[tuple[int, int, str]] = []
    is_new: bool = False
    new_folders: int = 0  # how many of the folders above it were made for it


class Shrinkage(Struct, kw_only=True):
    """One source that a change makes smaller, as a project's main threads or subagents had it."""

    source: str  # its id
    tool: str
    in_subagents: bool
    project: str | None = None  # its name; None for any project that the logs did not have
    tokens: _Tokens  # in a thread that had it
    removed: _Tokens
    share: _Figure  # of the threads, those that had it


class Baseline(Struct, kw_only=True):
    """What a change replaces, from the logs before it. With it, later logs replay without it."""

    shrinks: list[Shrinkage] = []
    projects: list[str] = []  # the names of those that the logs had, where there are shrinks
    ttls: dict[str, tuple[str, str]] = {}  # by role: the old TTL and the new
    models: dict[str, str] = {}  # by the new model: the old one
    cuts_at: _Tokens = 0  # the prompt's size at which the conversation is now cut
    clears: bool = False  # a cut clears results, and is no summary
    grew_to: _Tokens = 0  # the size up to which it could grow before
    thinking: _Figure = 0  # tokens for each request, where the change lowers them


class AppliedChange(Struct, kw_only=True):
    """One lever, applied. `saving` and `saving_share` are what the replay predicted."""

    lever: str
    agent: str
    title: str
    time: _Time
    undone: _Time | None = None
    is_replaced: bool = False  # by a later change of the same lever; only `undo` still needs it
    scope: str
    project: str  # its folder; empty in the user's scope
    repository: str = ""  # that project's name
    lost: Decimal | None = None  # by the last `verify`
    saving: Decimal  # over the history that it was judged on
    saving_share: _Figure  # of that history's bill for this agent
    monthly_saving: Decimal
    files: list[FileEdit]
    baseline: Baseline

    def __post_init__(self) -> None:
        if not all(map(is_money, (self.saving, self.monthly_saving, self.lost or Decimal()))):
            raise ValueError("a saving or a loss is no amount of dollars")
        if not self.files:
            raise ValueError("a change has no files")


class _Journal(Struct):
    version: int
    changes: list[AppliedChange]


def applied_changes() -> list[AppliedChange]:
    """Return every change that was applied, the oldest first, also those that were undone."""
    path = Path(home(), _NAME)
    if (text := read_file(path)) is None:
        return []
    try:
        document = json.loads(text)
        if isinstance(document, dict) and document.get("version", VERSION) != VERSION:
            raise InputError(f"{path} is of version {document['version']}; upgrade carrycost")
        if is_deeper_than(document, _MAX_DEPTH):
            raise ValueError("it is nested too deeply")
        return msgspec.convert(document, _Journal).changes
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged ({error}); mend it, or move it away and undo its changes by hand"
        ) from None


def earlier_try(agent: str, lever: str, title: str) -> str:
    """Return a sentence to add to advice that was applied once and undone, or nothing."""
    try:
        same = [
            c for c in applied_changes() if (c.agent, c.lever, c.title) == (agent, lever, title)
        ]
    except (InputError, OSError):
        return ""
    if not (same and (undone := same[-1].undone)):
        return ""
    days = [date.fromtimestamp(time / 1000) for time in (same[-1].time, undone)]
    loss = f", it lost {money(same[-1].lost)}," if same[-1].lost else ""
    return f" You applied this on {days[0]}{loss} and you undid it on {days[1]}."


def save(changes: Sequence[AppliedChange]) -> None:
    text = json.dumps(msgspec.to_builtins(_Journal(VERSION, list(changes))), indent=1)
    write_file(os.path.join(private_folder(), _NAME), f"{text}\n".encode(), private=True)


@contextmanager
def locked(expected: list[AppliedChange]) -> Iterator[None]:
    """Keep other runs from applying and undoing. Raises InputError if one already has."""
    with turn(os.path.join(private_folder(), "changes.lock"), _LOCK_WAIT_SECONDS):
        if applied_changes() != expected:
            raise InputError("another carrycost has just applied or undone a change; run again")
        yield
