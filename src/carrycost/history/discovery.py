"""Find logs: under the paths that the user gave, or in every agent's usual place."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple

from carrycost.agents.description import Agent
from carrycost.agents.registry import AGENTS, agent_named, all_agents
from carrycost.agents.unknown_layout import REASON, is_unread_log
from carrycost.errors import InputError
from carrycost.history.cache import file_stamp

EXPORT_KEY = "carrycost_export"  # holds the version, in a Parquet file's key-value metadata
_HEAD_BYTES = (2**12, 2**20)  # a second, longer look for a log that opens with a huge record
_EXPORT_SUFFIX = ".parquet"
_FOOTER_BYTES = 2**14
_NEVER_LOGS = frozenset((".git", "node_modules", ".venv"))
_UNKNOWN = "not a log of a known agent"
_LOG_SUFFIXES = (".jsonl", ".ndjson")  # any other unrecognised file is not worth a mention


class LogFile(NamedTuple):
    path: str  # with links resolved, so that a file reached twice is one
    agent: str
    size: int
    stamp: str
    sides: tuple[str, ...]
    earlier: bytes = b""  # the packed log in the store, if some of its sessions may still hold


class SearchedPlace(NamedTuple):
    path: str
    agent: str  # empty for a path that the user gave
    logs: int


class Discovery(NamedTuple):
    files: list[LogFile]
    places: list[SearchedPlace]
    ignored: list[tuple[str, str]]  # (path, why) for files that are named like logs
    unreadable: list[tuple[str, str]]
    exports: list[str]  # Parquet files, under a path that the user gave
    roots: list[str]  # all that was searched, with links resolved and followed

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


def discover(
    paths: Sequence[str],
    agent: str | None = None,
    *,
    mapped: bool = False,
    known: Mapping[str, tuple[str, str]] | None = None,
) -> Discovery:
    """Return the logs under `paths`, or without any, in the usual places.

    With `mapped`, the user's mapping gets each JSON Lines file there that no reader recognises.
    A file that still has the stamp in `known` is that agent's, and is not opened.
    """
    readers = [agent_named(agent)] if agent else all_agents()
    if missing := [path for path in paths if not os.path.exists(path)]:
        raise InputError(*(f"{path}: no such file or folder" for path in missing))
    searches = [(path, "", readers) for path in paths] or [
        (str(place), reader.name, [reader]) for reader in readers for place in reader.usual_places()
    ]
    found = Discovery([], [], [], [], [], [])
    seen: set[str] = set()
    counted = []
    for root, name, candidates in searches:
        files, exports = len(found.files), len(found.exports)
        for path, fitting in _candidates(root, candidates, found):
            if path in seen:
                continue
            seen.add(path)
            try:
                if not path.endswith(_EXPORT_SUFFIX):
                    why_not = _examine(path, fitting, found, mapped and not name, known or {})
                    if (
                        why_not == _UNKNOWN
                        and (name or not agent)
                        and is_unread_log(path, in_agents_place=bool(name))
                    ):
                        raise OSError(REASON)
                else:
                    why_not = "" if name else _examine_export(path, found)
            except OSError as error:
                found.unreadable.append((path, error.strerror or str(error)))
            except UnicodeEncodeError:
                found.unreadable.append((ascii(path), "its name is not UTF-8; rename it"))
            else:
                if why_not and (fitting is candidates or path.endswith(_LOG_SUFFIXES)):
                    found.ignored.append((path, why_not))
        counted.append((root, name, found.files[files:], len(found.exports) - exports))
    side_files = {side for file in found.files for side in file.sides}
    for root, name, own, exports in counted:
        found.places.append(
            SearchedPlace(root, name, exports + sum(f.path not in side_files for f in own))
        )
    found.files[:] = sorted(file for file in found.files if file.path not in side_files)
    found.ignored[:] = [(path, why) for path, why in found.ignored if path not in side_files]
    found.exports.sort()
    return found


def usual_roots() -> list[str]:
    return [os.path.realpath(place) for agent in all_agents() for place in agent.usual_places()]


def _candidates(
    root: str, readers: list[Agent], found: Discovery
) -> Iterator[tuple[str, list[Agent]]]:
    """Yield each file with the readers that its name fits. A file named outright may be any's."""
    root = os.path.realpath(root)
    found.roots.append(root)
    if os.path.isfile(root):
        yield root, readers
    pending = [root] if os.path.isdir(root) else []
    names = [(reader, _matcher(reader.patterns)) for reader in readers] if pending else []
    visited, is_skipped = {root}, _skipped_folders()
    while pending:
        folder = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            found.unreadable.append((folder, error.strerror or str(error)))
            continue
        for entry in entries:
            path, name = entry.path, entry.name
            if entry.is_symlink():
                found.roots.append(path := os.path.realpath(path))
            if entry.is_dir():
                if not (name in _NEVER_LOGS or path in visited or is_skipped(path)):
                    visited.add(path)
                    pending.append(path)
            elif entry.is_file():
                fitting = [reader for reader, fits in names if fits(name)]
                if fitting or name.endswith(_EXPORT_SUFFIX):
                    yield path, fitting


def _skipped_folders() -> Callable[[str], object]:
    endings = "|".join(agent.skipped_folders for agent in all_agents() if agent.skipped_folders)
    search = re.compile(f"/(?:{endings})$").search
    return lambda path: search(path.replace(os.sep, "/"))


def _matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    return re.compile("|".join(map(translate, patterns)), re.IGNORECASE).match


def _examine(
    path: str,
    readers: list[Agent],
    found: Discovery,
    mapped: bool,
    known: Mapping[str, tuple[str, str]],
) -> str:
    """Add the file to `found`, or say why not."""
    status = os.stat(path)
    size, stamp = status.st_size, file_stamp(status)
    stamp_before, agent = known.get(path, ("", ""))
    if stamp != stamp_before or agent_named(agent) not in readers:
        agent = _recognise(path, size, readers) if size else ""
    if not agent and mapped and size:
        agent = next((reader.name for reader in readers if reader.needs_mapping), "")
    if not agent:
        return _UNKNOWN if size else "empty"
    path.encode()
    sides = tuple(map(str, agent_named(agent).side_files(path)))
    found.files.append(LogFile(path, agent, size, stamp, sides))
    return ""


def _examine_export(path: str, found: Discovery) -> str:
    """Somebody's data set among the logs must not need DuckDB, so look at the footer's bytes."""
    with open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _FOOTER_BYTES))
        footer = file.read()
    if not footer.endswith(b"PAR1"):
        raise OSError("not a whole Parquet file; if it is an export, copy it again")
    if EXPORT_KEY.encode() not in footer and b"carrycost_checksum" not in footer:
        return "a Parquet file that `carrycost export` did not write"
    path.encode()
    found.exports.append(path)
    return ""


def _recognise(path: str, size: int, readers: list[Agent]) -> str:
    with open(path, "rb", buffering=0) as file:
        head, name = b"", Path(path)
        for limit in _HEAD_BYTES:
            if len(head) >= size:
                break
            head += file.read(limit - len(head))
            for reader in readers:
                if reader.recognises(name, head):
                    return reader.name
    return ""
