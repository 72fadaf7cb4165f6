"""Find logs: under the paths that the user gave, or in every agent's usual place."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple

from carrycost.errors import InputError
from carrycost.readers.reader import Reader
from carrycost.readers.registry import AGENTS, reader_for

_HEAD_BYTES = (2**12, 2**20)  # a second, longer look for a log that opens with a huge record
_NEVER_LOGS = frozenset((".git", "node_modules", ".venv"))


class LogFile(NamedTuple):
    path: str  # with links resolved, so that a file reached twice is one
    agent: str
    size: int


class Place(NamedTuple):
    path: str
    agent: str  # empty for a path that the user gave
    logs: int


class Found(NamedTuple):
    files: list[LogFile]
    places: list[Place]
    ignored: list[tuple[str, str]]  # (path, why) for files that are named like logs
    unreadable: list[tuple[str, str]]

    def why_empty(self, agent: str | None) -> str:
        """Say what was looked for and where."""
        wanted = agent or ", ".join(AGENTS)
        lines = [f"no logs found (looked for {wanted}) in:"]
        lines += [f"  {place.path}" for place in self.places]
        passed_over = [*self.unreadable, *self.ignored]
        lines += [f"passed over {path}: {why}" for path, why in passed_over[:3]]
        if any(why != "empty" for _, why in self.ignored):
            return "\n".join([*lines, "`carrycost doctor FILE` shows what a file holds"])
        return "\n".join([*lines, "give the folder that holds the logs, or try `carrycost demo`"])


def discover(paths: Sequence[str], agent: str | None = None, *, mapped: bool = False) -> Found:
    """Return the logs under `paths`, or without any, in the usual places.

    With `mapped`, the user's mapping gets each JSON Lines file there that no reader recognises.
    """
    readers = [reader_for(name) for name in ([agent] if agent else AGENTS)]
    if missing := [path for path in paths if not os.path.exists(path)]:
        raise InputError(*(f"{path}: no such file or folder" for path in missing))
    searches = [(path, "", readers) for path in paths] or [
        (str(place), reader.NAME, [reader]) for reader in readers for place in reader.usual_places()
    ]
    found = Found([], [], [], [])
    seen: set[str] = set()
    for root, name, candidates in searches:
        before = len(found.files)
        for path, fitting in _candidates(root, candidates, found):
            if path not in seen:
                seen.add(path)
                _examine(path, fitting, found, mapped and not name)
        found.places.append(Place(root, name, len(found.files) - before))
    side_files = {
        str(side)
        for file in found.files
        for side in reader_for(file.agent).side_files(Path(file.path))
    }
    found.files[:] = sorted(file for file in found.files if file.path not in side_files)
    return found


def _candidates(
    root: str, readers: list[Reader], found: Found
) -> Iterator[tuple[str, list[Reader]]]:
    """Yield each file with the readers that its name fits. A file named outright may be any's."""
    root = os.path.realpath(root)
    if os.path.isfile(root):
        yield root, readers
    names = [(r, re.compile("|".join(map(translate, r.PATTERNS)), re.I).match) for r in readers]
    pending = [root] if os.path.isdir(root) else []
    visited = {root}
    while pending:
        folder = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            found.unreadable.append((folder, error.strerror or str(error)))
            continue
        for entry in entries:
            path = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
            if entry.is_dir():
                if entry.name not in _NEVER_LOGS and path not in visited:
                    visited.add(path)
                    pending.append(path)
            elif entry.is_file() and (fitting := [r for r, fits in names if fits(entry.name)]):
                yield path, fitting


def _examine(path: str, readers: list[Reader], found: Found, mapped: bool) -> None:
    try:
        with open(path, "rb", buffering=0) as file:
            size, head = os.fstat(file.fileno()).st_size, b""
            for limit in _HEAD_BYTES:
                if len(head) == size:
                    break
                head += file.read(limit - len(head))
                for reader in readers:
                    if reader.recognises(Path(path), head):
                        found.files.append(LogFile(path, reader.NAME, size))
                        return
    except OSError as error:
        found.unreadable.append((path, error.strerror or str(error)))
        return
    if mapped and size and any(reader.NAME == "mapped" for reader in readers):
        found.files.append(LogFile(path, "mapped", size))
    else:
        found.ignored.append((path, "not a log of a known agent" if size else "empty"))
