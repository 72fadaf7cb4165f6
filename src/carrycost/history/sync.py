"""Work out which log files are new or changed since the last run, and keep what was deleted."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from zlib import crc32

from msgspec.structs import replace

from carrycost.agents.reader import ReadOptions
from carrycost.agents.registry import AGENTS, agent_of
from carrycost.history.cache import code_stamp, file_stamp
from carrycost.history.discovery import Discovery, LogFile, usual_roots
from carrycost.history.entry import Entry
from carrycost.history.store.database import Store
from carrycost.history.store.deleted_requests import aligned, entry_of_lost, lost_sessions
from carrycost.history.store.rows import Row, RowChange
from carrycost.history.store.tombstones import forgotten_copies, without_requests

_OUTSIDE = " + "  # in a stamp, between those of the files and `Agent.outside_marks`
_SAVE_BYTES = 4 * 2**20  # saved while the workers read on; a run that is killed keeps this much


class StoreSync:
    """Call `known`, then `files_to_read`, then `add` for each of those, then `finish`."""

    def __init__(self, store: Store, options: ReadOptions) -> None:
        self._store = store
        self._reading = cache(lambda agent: _reading(agent, options))
        self._rows = store.rows()
        self._live: list[Row] = []
        self._deleted = _DeletedLogs()
        self._tombstones = cache(store.tombstones)
        self._unread: dict[str, tuple[str, bool, Row | None]] = {}  # stamp, lasting, earlier row
        self._changes: list[RowChange] = []
        self._unsaved_bytes = 0
        self._has_new_temporary = False

    def known(self) -> dict[str, tuple[str, str]]:
        """Return the stamp and the agent of the files that need no recognising while unchanged."""

        @cache
        def is_current(agent: str, reading: str) -> bool:
            is_known = agent in AGENTS and not agent_of(agent).needs_mapping
            return is_known and reading == self._reading(agent)

        return {
            row.path: (row.stamp.partition(" ")[0], row.agent)
            for row in self._rows
            if not row.retired and is_current(row.agent, row.reading)
        }

    def files_to_read(self, found: Discovery, agent: str | None) -> list[LogFile]:
        """Return the files that have to be read."""
        rows = list(filter(_covered_by(found), self._rows))
        current = {row.path: row for row in rows if not row.retired}
        is_usual = bool if _is_by_default(found) else _under(usual_roots())
        marks = _outside_marks(found.files)
        for file in found.files:
            row = current.pop(file.path, None)
            stamp, reading = _stamp(file), self._reading(file.agent)
            if file.path in marks:
                stamp += _OUTSIDE + marks[file.path]
            elif row and _of_files(row) == stamp:  # what it had looked up is gone, and stays known
                stamp = row.stamp
            lasting = (row is not None and row.lasting) or is_usual(file.path)
            if row and (row.stamp, row.reading, row.lasting) == (stamp, reading, lasting):
                self._live.append(row)
            else:
                self._unread[file.path] = stamp, lasting, row
        sides = {side for file in found.files for side in file.sides}
        for row in (*current.values(), *(row for row in rows if row.retired)):
            if not row.lasting or agent not in (None, row.agent):
                continue
            if row.entry.outlines and row.path not in sides:
                self._deleted.keep(row)
            else:  # it held no request, or is now read as a part of another log
                self._changes.append(RowChange([row], []))
        return [self._with_earlier(file) for file in found.files if file.path in self._unread]

    def _with_earlier(self, file: LogFile) -> LogFile:
        _, _, row = self._unread[file.path]
        if row is None:
            return file
        may_reuse = row.reading == self._reading(file.agent) and len(row.entry.outlines) > 1
        if not (may_reuse or (row.lasting and agent_of(file.agent).has_outside_usage)):
            return file
        self._store.fill([row])
        return file._replace(earlier=row.entry.packed)

    def add(self, file: LogFile, entry: Entry) -> None:
        stamp, lasting, old = self._unread.pop(file.path)
        if lasting:
            entry = without_requests(entry, forgotten_copies(entry, self._tombstones()))
        row = Row(file.path, file.agent, stamp, self._reading(file.agent), lasting, False, entry)
        change = RowChange([old] if old else [], [row])
        if lasting:
            self._compare_with_earlier_versions(row, old, change)
        self._live.append(row)
        self._changes.append(change)
        self._has_new_temporary |= not (lasting or old)
        self._unsaved_bytes += entry.size
        if self._unsaved_bytes >= _SAVE_BYTES:
            self._save()

    def finish(self) -> list[Entry]:
        """Return the entries of the files, and of the logs that were deleted."""
        for _, _, row in self._unread.values():  # these could not be read this time
            if row and row.lasting:
                self._deleted.keep(row)
        if self._has_new_temporary:
            seen = {row.path for row in self._live}
            self._changes += [
                RowChange([row], [])
                for row in self._rows
                if not (row.lasting or row.path in seen or os.path.exists(row.path))
            ]
        self._save()
        return [row.entry for row in (*self._live, *self._deleted.rows.values())]

    def fill(self, entries: Iterable[Entry]) -> None:
        if wanted := {id(entry) for entry in entries if not entry.packed}:
            rows = *self._live, *self._deleted.rows.values()
            self._store.fill(row for row in rows if id(row.entry) in wanted)

    def _compare_with_earlier_versions(self, row: Row, old: Row | None, change: RowChange) -> None:
        """Drop the past rows that the log now holds in full, and retire what it has lost."""
        for past in self._deleted.related(row.path, row.entry):
            is_same_log = os.path.basename(past.path) == os.path.basename(row.path)
            self._store.fill([past] if is_same_log else [])
            if (is_same_log or not past.retired) and not lost_sessions(past.entry, row.entry):
                change.old.append(self._deleted.remove(past))  # the log was moved, or restored
            elif is_same_log:
                row.entry = aligned(row.entry, past.entry)
        if not (old and old.lasting and _lost(old, row)):
            return
        self._store.fill([old])  # with its items at hand, more of it may be known again
        if lost := _lost(old, row):
            rest = replace(old, stamp="", retired=True, entry=entry_of_lost(old.entry, lost), id=0)
            change.new.append(self._deleted.keep(rest))
            row.entry = aligned(row.entry, rest.entry)

    def _save(self) -> None:
        self._store.save(self._changes)
        self._changes, self._unsaved_bytes = [], 0


def _lost(old: Row, new: Row) -> list[int]:
    """A better reader may find fewer requests in the same lines, and that is no loss."""
    if _of_files(old) == _of_files(new):
        return []
    if old.reading == new.reading or _size(new) < _size(old):
        return lost_sessions(old.entry, new.entry)
    names = {outline.id for outline in new.entry.outlines}
    return [index for index, outline in enumerate(old.entry.outlines) if outline.id not in names]


def _size(row: Row) -> int:
    return sum(int(stamp.partition(":")[0]) for stamp in _of_files(row).split())


def _of_files(row: Row) -> str:
    return row.stamp.partition(_OUTSIDE)[0]


def _outside_marks(files: list[LogFile]) -> dict[str, str]:
    logs: defaultdict[str, list[str]] = defaultdict(list)
    for file in files:
        logs[file.agent].append(file.path)
    found = (agent_of(agent).outside_marks(own) for agent, own in logs.items())
    return {log: mark for marks in found for log, mark in marks.items()}


def _stamp(file: LogFile) -> str:
    stamps = [file.stamp]
    for path in file.sides:
        with suppress(OSError):  # a database's write-ahead log comes and goes
            stamps.append(file_stamp(os.stat(path)))
    return " ".join(stamps)


def _reading(agent: str, options: ReadOptions) -> str:
    is_mapped = agent_of(agent).needs_mapping and options.mapping
    mapping = crc32(Path(options.mapping).read_bytes()) if is_mapped else 0
    code = code_stamp()
    return f"{agent} {agent_of(agent).version} {code} {options.bulk_min_chars} {mapping}"


class _DeletedLogs:
    """The rows that no file holds any more."""

    def __init__(self) -> None:
        self.rows: dict[int, Row] = {}  # by id()
        self._by_name: defaultdict[str, list[Row]] = defaultdict(list)  # its path, or a session
        self._by_stem: defaultdict[str, list[Row]] = defaultdict(list)

    def keep(self, row: Row) -> Row:
        row.entry.gone = True
        # What could not be read stays unknown, unless a later version of the file can tell.
        row.entry.skipped = [one for one in row.entry.skipped if one.damaged and not row.retired]
        if row.entry.outlines:
            self.rows[id(row)] = row
            self._by_name[row.path].append(row)
            self._by_name[row.entry.outlines[0].id].append(row)
            self._by_stem[_stem(row.path)].append(row)
        return row

    def remove(self, row: Row) -> Row:
        return self.rows.pop(id(row))

    def related(self, path: str, entry: Entry) -> list[Row]:
        """Return the rows of this path or session. A session without an id has its file's stem."""
        ids = [outline.id for outline in entry.outlines]
        rows = [row for name in (path, _stem(path), *ids) for row in self._by_name.get(name, ())]
        rows += [row for name in ids for row in self._by_stem.get(name, ())]
        return list({id(row): row for row in rows if id(row) in self.rows}.values())


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _is_by_default(found: Discovery) -> bool:
    return all(place.agent for place in found.places)


def may_have_history(found: Discovery) -> bool:
    """Say whether the search touched a usual place."""
    usual = usual_roots()
    return any(map(_under(usual), found.roots)) or any(map(_under(found.roots), usual))


def _covered_by(found: Discovery) -> Callable[[Row], bool]:
    is_searched = _under(found.roots)
    if _is_by_default(found):
        return lambda row: row.lasting or is_searched(row.path)

    @cache
    def places(agent: str) -> list[tuple[str, str]]:
        usual = map(Path, agent_of(agent).usual_places())
        return [(place.name, os.path.realpath(place)) for place in usual if place.exists()]

    def is_covered(row: Row) -> bool:
        if is_searched(row.path):
            return True
        return row.lasting and any(map(is_searched, _moved(row.path, places(row.agent))))

    return is_covered


def _moved(path: str, places: list[tuple[str, str]]) -> Iterator[str]:
    """Yield where a log would be today, if the usual place that it was in has moved."""
    if not any(path == place or path.startswith(place + os.sep) for _, place in places):
        for name, place in places:
            _, found, rest = path.rpartition(f"{os.sep}{name}{os.sep}")
            yield os.path.join(place, rest) if found else place


def _under(roots: list[str]) -> Callable[[str], bool]:
    files = set(roots)
    folders = tuple(os.path.join(root, "") for root in files if not os.path.isfile(root))
    return lambda path: path in files or path.startswith(folders)
