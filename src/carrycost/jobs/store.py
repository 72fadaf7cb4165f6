"""See what the store holds, and take a project or a period out of it."""

import glob
import os
from datetime import date

from msgspec import Struct, structs

from carrycost.analysis.calendar import moment, time_zone
from carrycost.analysis.checkup import StoreStatus
from carrycost.analysis.excision import without
from carrycost.analysis.selection import Selection
from carrycost.errors import InputError, require_one_of
from carrycost.jobs.history import LogOptions, selection_of
from carrycost.readers.registry import AGENTS
from carrycost.settings.logs import log_settings
from carrycost.store import cache
from carrycost.store.database import SET_ASIDE, Store, retried
from carrycost.store.entry import entry_of
from carrycost.store.rows import Change, Row


class Forgotten(Struct, frozen=True):
    """What was removed from the store or, in a dry run, would be."""

    requests: int
    logs: int  # that held them
    projects: list[str]  # the working directories that they were made in
    logs_on_disk: list[str]  # the logs that still exist, and that the next run reads again
    written: bool  # False: a dry run
    warnings: list[str]


def store_status() -> StoreStatus:
    """Return where the store is and what it holds, without reading any log."""
    store = Store()
    rows = retried(store.rows)
    outlines = [outline for row in rows for outline in row.entry.outlines]
    times = [time for outline in outlines for time in outline.times() if time]
    return StoreStatus(
        store.path,
        retried(store.version),
        os.path.getsize(store.path) if os.path.exists(store.path) else 0,
        len(rows),
        sum(row.lasting and not _is_on_disk(row) for row in rows),
        len({key for outline in outlines for key in outline.keys}),
        moment(min(times, default=0), None),
        moment(max(times, default=0), None),
        _set_aside(store),
    )


def forget(
    *,
    project: str | None = None,
    session: str | None = None,
    agent: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    timezone: str | None = None,
    everything: bool = False,
    write: bool = True,
) -> Forgotten:
    """Erase from the store the requests that fit every filter given. No log is touched.

    The filters mean what they mean for `profile`. Without any, `everything` must be set.
    With `write=False`, only count.
    """
    if everything == any((project, session, agent, since, until)):
        raise InputError(
            "say what to forget: --project, --session, --agent, --since or --until, or else --all"
        )
    if agent:
        require_one_of("agent", agent, AGENTS)
    filters = LogOptions(project=project, session=session, since=since, until=until)
    selection = selection_of(filters, time_zone(timezone or log_settings().timezone))
    store = Store()
    requests, rows = retried(lambda: _forget(store, selection, agent, write))
    warnings = [f"{path} may still hold them; delete it yourself" for path in _set_aside(store)]
    outlines = (outline for row in rows for outline in row.entry.outlines)
    projects = sorted({one.project for one in outlines if selection.may_pay(one)} - {""})
    on_disk = sorted(row.path for row in rows if _is_on_disk(row))
    return Forgotten(requests, len(rows), projects, on_disk, write, [*store.warnings, *warnings])


def _forget(
    store: Store, selection: Selection, agent: str | None, write: bool
) -> tuple[int, list[Row]]:
    rows = [row for row in store.rows() if agent in (None, row.agent)]
    # The path of a log without requests can still name the project.
    empty = [Change([row], []) for row in rows if not row.entry.outlines]
    rows = [row for row in rows if any(map(selection.may_pay, row.entry.outlines))]
    store.fill(rows)
    keys: set[str] = set()
    changes = [Change([row], _rest(row, selection, keys)) for row in rows] + empty
    if write:
        if changes:
            store.erase(changes)
        cache.clear()
    return len(keys), rows


def _rest(row: Row, selection: Selection, forgotten: set[str]) -> list[Row]:
    log, sessions = row.entry.log(), []
    for session in log.sessions:
        dropped = set(selection.paying(session, frozenset()))
        forgotten.update(session.requests[index].key for index in dropped)
        if len(dropped) < len(session.requests):
            sessions.append(without(session, dropped) if dropped else session)
    entry = entry_of(structs.replace(log, sessions=sessions))
    # Without a stamp it fits no file, so a log that still exists is read again in full.
    return [structs.replace(row, stamp="", entry=entry)] if sessions and row.lasting else []


def _is_on_disk(row: Row) -> bool:
    return not row.retired and os.path.exists(row.path)


def _set_aside(store: Store) -> list[str]:
    folder = glob.escape(os.path.dirname(store.path))
    return sorted(glob.glob(os.path.join(folder, f"{SET_ASIDE}*")))
