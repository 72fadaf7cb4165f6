"""How to run a client on one prompt, without a terminal. `agents/NAME/headless.py` has each."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from carrycost.agents.controls import Setting
from carrycost.model.usage import Usage

_ABOUT_THE_LOGIN = re.compile(r"\b40[13]\b|\blog ?in\b|authenticat|unauthorized|[ _]key\b", re.I)


class Launch(NamedTuple):
    """The client runs in the project's folder, and reads its prompt from standard input."""

    arguments: list[str]  # those after `Agent.program`
    variables: dict[str, str]  # to add to its environment


class Offline(NamedTuple):
    """What makes a client with an empty home talk to one URL, with a dummy key."""

    settings: list[Setting]  # for the settings file in that home
    variables: dict[str, str]


class Ending(NamedTuple):
    """What a run left behind."""

    stdout: str
    stderr: str
    code: int | None  # None if it was stopped from outside

    def events(self) -> list[dict[str, Any]]:
        events = []
        for line in self.stdout.split("\n"):
            with suppress(msgspec.DecodeError, RecursionError):
                events.append(msgspec.json.decode(line, type=dict))
        return events

    def complaint(self) -> str:
        """Return the end of what the client printed about a failure."""
        return " ".join(self.stderr.strip().splitlines()[-3:]) or f"exit status {self.code}"


class BrokenRun(NamedTuple):
    """The provider, the login or the client broke a run, so it says nothing about the task."""

    message: str

    @property
    def needs_login(self) -> bool:
        """Another try will fail in the same way."""
        return bool(_ABOUT_THE_LOGIN.search(self.message))


class Headless(NamedTuple):
    # From extra settings, the project and an empty folder for this run. The settings win over the
    # user's, whose files and login stay as they are. It may write into both folders, so the
    # project must be a throwaway copy. A control's `files` go into the run's folder beforehand.
    launch: Callable[[Sequence[Setting], Path, Path], Launch]
    offline: Callable[[str, Path], Offline]  # from the URL and the empty home
    fault: Callable[[Ending], BrokenRun | None]
    # From a project and the time at which its run began: the files and folders with that run's
    # logs, among the user's own. Move them to keep the run out of the everyday figures.
    logs: Callable[[Path, float], list[Path]]
    # Further arguments by what the agent may do unasked: "edit" the project's files, or "all".
    permissions: Mapping[str, tuple[str, ...]]
    # By model, where the client counts calls in what it prints that it leaves out of its logs.
    totals: Callable[[Ending], dict[str, Usage]] = lambda ending: {}
