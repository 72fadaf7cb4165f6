"""See what the store holds, and take a project, a session or a period out of it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

from msgspec import Struct, structs

from carrycost.agents.registry import AGENTS
from carrycost.content.since_until import moment, time_zone
from carrycost.errors import InputError, require_one_of
from carrycost.files.saved import prune, saved_files
from carrycost.history import cache
from carrycost.history.entry import Entry
from carrycost.history.history import LogOptions, selection_of
from carrycost.history.limits import limits_file
from carrycost.history.outline import bounding_times
from carrycost.history.ownership import Address, settle
from carrycost.history.selection import Selection
from carrycost.history.store import hook_records
from carrycost.history.store.database import Store, retried
from carrycost.history.store.rows import Row, RowChange
from carrycost.history.store.tombstones import tombstone, without_requests
from carrycost.settings.sections import log_settings


class Erasure(NamedTuple):
    requests: int
    projects: set[str]
    named: set[int]  # the entries that the filters name; others may only hold copies
    dropped: dict[int, dict[int, set[int]]]  # requests, by entry and session
    tombstones: dict[int, int]
    sessions: set[str]


def erasure(entries: Sequence[Entry], selection: Selection, agent: str | None) -> Erasure:
    """Pick the requests that fit, and every copy of those among them that their session paid."""
    session = _one_session(entries, selection.session)
    copies = set(settle(entries, by_end=True).copies)
    keys: set[str] = set()
    plan = Erasure(0, set(), set(), {}, {}, set())
    sessions = [
        (at, n, o) for at, entry in enumerate(entries) for n, o in enumerate(entry.outlines)
    ]
    projects = _projects({outline.project for *_, outline in sessions}, selection)
    for at, number, outline in sessions:
        if (
            agent in (None, entries[at].agent)
            and session in (None, outline.id)
            and outline.project in projects
            and (picked := selection.in_period(outline))
        ):
            plan.named.add(at)
            plan.sessions.add(outline.id)
            plan.projects.add(outline.project)
            plan.dropped.setdefault(at, {})[number] = set(picked)
            paid = [outline.keys[i] for i in picked if Address(at, number, i) not in copies]
            keys.update(paid)
            plan.tombstones.update(tombstone(key, outline) for key in paid)
    for at, number, outline in sessions:
        if repeated := {index for index, key in enumerate(outline.keys) if key in keys}:
            plan.dropped.setdefault(at, {}).setdefault(number, set()).update(repeated)
    return plan._replace(requests=len(keys))


def _one_session(entries: Sequence[Entry], start: str) -> str | None:
    if not start:
        return None
    ids = sorted({o.id for entry in entries for o in entry.outlines if o.id.startswith(start)})
    if len(ids) > 1 and start not in ids:
        raise InputError(
            f"--session {start} fits {len(ids):,} sessions, such as {ids[0]} and {ids[1]}; "
            "give more of the id"
        )
    return ids[0] if ids else start


def _projects(known: set[str], selection: Selection) -> set[str]:
    """Return those under a folder, or with a whole name: in another case only if none has it."""
    if not selection.project or selection.project_folder:
        return set(filter(selection.has_project, known))
    ends = {text: f"/{text}".replace("\\", "/").rstrip("/") for text in (*known, selection.project)}
    name = ends[selection.project]
    alike = {path for path in known if name and ends[path].casefold().endswith(name.casefold())}
    return {path for path in alike if ends[path].endswith(name)} or alike


class StoreStatus(Struct, frozen=True, kw_only=True):
    """Where the store is and what it holds."""

    path: str
    version: int | None  # of its format; None while there is no store
    bytes: int
    logs: int
    deleted_logs: int  # deleted or cut short since, so that only the store has them
    requests: int
    first: datetime | None
    last: datetime | None
    set_aside: list[str]  # damaged stores
    warnings: list[str]  # what their damage has cost the history


class Forgotten(Struct, frozen=True, kw_only=True):
    """What was removed from the store or, in a dry run, would be."""

    requests: int
    logs: int  # that held them
    projects: list[str]  # the working directories that they were made in
    logs_on_disk: list[str]  # the logs that still exist, and that the next run reads again
    written: bool  # False: a dry run
    warnings: list[str]
    damaged_copies: list[str]  # stores that were set aside, from which no part can be erased
    saved_outputs: int  # files of raw output behind digests, which go with `everything`
    hook_records: int  # of the results that the hook replaced in those sessions


def store_status() -> StoreStatus:
    """Return where the store is and what it holds, without reading any log."""
    store = Store()
    rows = retried(store.rows)
    outlines = [outline for row in rows for outline in row.entry.outlines]
    times = bounding_times(outlines)
    return StoreStatus(
        path=store.path,
        version=retried(store.version),
        bytes=os.path.getsize(store.path) if os.path.exists(store.path) else 0,
        logs=len(rows),
        deleted_logs=sum(row.lasting and not row.is_on_disk() for row in rows),
        requests=len({key for outline in outlines for key in outline.keys}),
        first=moment(min(times, default=0), None),
        last=moment(max(times, default=0), None),
        set_aside=store.damaged_copies(),
        warnings=[f"{path}: {loss}" for path, loss in store.losses],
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

    `project` is a project's whole name or a folder, and `session` an id or the start of just one.
    Without any filter, `everything` must be set. With `write=False`, only count.
    """
    given = {"project": project, "session": session, "agent": agent, "since": since, "until": until}
    for name, value in given.items():
        if isinstance(value, str) and not value.strip():
            raise InputError(f"--{name} is empty; say what to forget")
    if everything == any(given.values()):
        raise InputError(
            "say what to forget: --project, --session, --agent, --since or --until, or else --all"
        )
    if agent:
        require_one_of("agent", agent, AGENTS)
    filters = LogOptions(project=project, session=session, since=since, until=until)
    selection = selection_of(filters, time_zone(timezone or log_settings().timezone))
    store, saved = Store(), saved_files() if everything else []
    plan, rows, copies = retried(lambda: _forget(store, selection, agent, everything, write))
    period = range(selection.start or 0, selection.end or 2**62)
    records = hook_records.erase(None if everything else plan.sessions, period, write=write)
    if write:
        for _, _, path in saved:
            with suppress(FileNotFoundError):
                os.unlink(path)
        if everything:
            with suppress(FileNotFoundError):
                os.unlink(limits_file())
        prune()
        if left_over := cache.clear():
            raise InputError(
                f"{left_over} cannot be deleted, and may still name what was erased from the "
                "store; delete that folder"
            )
    named = [rows[number] for number in sorted(plan.named)]
    left = [path for path in store.damaged_copies() if path not in copies and os.path.getsize(path)]
    warnings = [f"{path} is damaged and may still hold it; delete that file" for path in left]
    return Forgotten(
        requests=plan.requests,
        logs=len(named),
        projects=sorted(plan.projects - {""}),
        logs_on_disk=sorted(row.path for row in named if row.is_on_disk()),
        written=write,
        warnings=warnings if write else [*store.warnings, *warnings],
        damaged_copies=copies,
        saved_outputs=len(saved),
        hook_records=records,
    )


def _forget(
    store: Store, selection: Selection, agent: str | None, everything: bool, write: bool
) -> tuple[Erasure, list[Row], list[str]]:
    rows = store.rows()
    plan = erasure([row.entry for row in rows], selection, agent)
    copies = [
        path
        for path in store.damaged_copies()
        if everything or (plan.dropped and os.path.getsize(path))
    ]
    if write and (plan.dropped or (everything and os.path.exists(store.path))):
        store.fill(rows[number] for number in plan.dropped)
        changes = [RowChange([rows[n]], _rest(rows[n], of)) for n, of in plan.dropped.items()]
        # The path of a log without requests can still name the project.
        changes += [RowChange([row], []) for row in rows if not row.entry.outlines]
        store.erase(changes, None if everything else plan.tombstones)
    return plan, rows, copies


def _rest(row: Row, dropped: dict[int, set[int]]) -> list[Row]:
    entry = without_requests(row.entry, dropped)
    # Without a stamp it fits no file, so a log that still exists is read again in full.
    return [structs.replace(row, stamp="", entry=entry)] if entry.outlines and row.lasting else []
