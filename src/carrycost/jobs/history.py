"""The two phases behind every command that reads logs: read each file, then reckon."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from datetime import date, datetime, tzinfo
from functools import partial
from importlib import import_module
from typing import NamedTuple, TypedDict, TypeVar, Unpack

from carrycost.analysis.bill import Bill, make_bill
from carrycost.analysis.calendar import day_start, parse_day, time_zone
from carrycost.analysis.ownership import settle
from carrycost.analysis.selection import Selection
from carrycost.errors import InputError, NoLogsError
from carrycost.jobs import pool
from carrycost.model.session import Request
from carrycost.pricing.book import PriceBook
from carrycost.readers.discovery import Found, discover
from carrycost.readers.reader import ReadOptions
from carrycost.settings.logs import log_settings
from carrycost.store.entry import Entry, read_entries

R = TypeVar("R")
PathName = str | os.PathLike[str]
Paths = PathName | Sequence[PathName] | None

_READ_BATCH_BYTES = 8 * 2**20  # less than two of these is read faster than a pool starts
_RECKON_BATCH_BYTES = 2 * 2**20
_MAX_WARNED_LOGS = 3


class LogOptions(TypedDict, total=False):
    """The keyword arguments of every function that reads logs."""

    agent: str | None  # only this agent's logs
    project: str | None  # a folder, or part of the working directory's path
    session: str | None  # the start of a session's id
    since: str | date | None  # inclusive days, in `timezone`
    until: str | date | None
    timezone: str | None  # an IANA name; by default the machine's
    prices: PathName | None  # a file of rates that add to or replace the published ones
    mapping: PathName | None  # a TOML description of JSON Lines logs of no known agent
    no_store: bool  # neither read nor write anything in the carrycost home
    scheduler: str | None  # the address of a Dask scheduler whose workers can see the logs
    workers: int | None  # processes; by default one per core where they can be forked, else 1
    progress: pool.Progress | None  # is called with (done, total) during long work


class _Share(NamedTuple):
    """One log, with what deduplication decided about it."""

    entry: Entry
    copies: dict[int, set[int]]  # by session
    fuller: dict[tuple[int, int], Request]


class History:
    """Logs that are read and deduplicated, ready for any number of passes."""

    def __init__(
        self,
        found: Found,
        entries: list[Entry],
        selection: Selection,
        zone: tzinfo | None,
        prices: PriceBook,
        read_options: ReadOptions,
        executor: Executor | None,
        progress: pool.Progress | None,
    ) -> None:
        self.found, self.entries, self.selection, self.zone = found, entries, selection, zone
        self.prices, self.read_options = prices, read_options
        self._executor, self._progress = executor, progress
        for model in {model for entry in entries for model in entry.models}:
            prices.card(model)  # looked up once here, so that no worker loads the catalog
        shares = _shares(entries)
        self._batches = pool.batches(shares, lambda s: len(s.entry.packed), _RECKON_BATCH_BYTES)

    def map(self, analysis: Callable[[Iterable[Bill]], R]) -> Iterator[R]:
        """Run an analysis on batches of bills, on every core, and yield its results in any order.

        The analysis and its result must pickle: use a module's function, or a partial of one.
        """
        reckon = partial(_reckon, analysis, self.selection, self.prices)
        return pool.run(self._executor, reckon, self._batches, self._progress)

    def bills(self) -> Iterator[Bill]:
        """Yield the bill of each session that has a paying request, in this process."""
        for batch in self._batches:
            yield from _bills(batch, self.selection, self.prices)

    def warnings(self) -> list[str]:
        """Say what could not be read."""
        faults = [f"{path}: {reason}" for path, reason in self.found.unreadable]
        for entry in self.entries:
            for skip in entry.skipped:
                if skip.damaged:
                    place = entry.paths[skip.part] + "".join(f":{n}" for n in skip.lines[:1])
                    more = f" and {skip.count - 1:,} more" if skip.count > 1 else ""
                    faults.append(f"skipped {place}{more}: {skip.reason}")
        if (more_logs := len(faults) - _MAX_WARNED_LOGS) > 0:
            faults[_MAX_WARNED_LOGS:] = [f"and {more_logs:,} more; `carrycost doctor` lists them"]
        return faults


@contextmanager
def open_history(
    paths: Paths = None, *, may_be_empty: bool = False, **options: Unpack[LogOptions]
) -> Iterator[History]:
    """Read the logs under `paths`, or with none, in every agent's usual place."""
    if unknown := options.keys() - LogOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    settings = log_settings()
    zone = time_zone(options.get("timezone") or settings.timezone)
    selection = _selection(options, zone)
    prices = PriceBook.load(options.get("prices") or settings.prices_file)
    mapping = os.fspath(options.get("mapping") or settings.mapping_file)
    found = discover(path_names(paths), options.get("agent"), mapped=bool(mapping))
    if not found.files and not may_be_empty:
        raise NoLogsError(found.why_empty(options.get("agent")))
    read_options = ReadOptions(settings.bulk_min_chars, mapping and os.path.abspath(mapping))
    progress = options.get("progress")
    work = pool.batches(found.files, lambda file: file.size, _READ_BATCH_BYTES)
    workers = options.get("workers") or settings.workers or (pool.cores() if pool.can_fork() else 1)
    with pool.processes(min(workers, len(work) // 2)) as executor:
        read = partial(read_entries, options=read_options)
        load_catalog = partial(import_module, "genai_prices.data")
        results = pool.run(executor, read, work, progress, load_catalog)
        entries = sorted((entry for batch in results for entry in batch), key=lambda e: e.paths)
        yield History(found, entries, selection, zone, prices, read_options, executor, progress)


def path_names(paths: Paths) -> list[str]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths or []
    return [os.path.expanduser(path) for path in listed]


def _selection(options: LogOptions, zone: tzinfo | None) -> Selection:
    today = datetime.now(zone).date()
    since = parse_day(day, "--since", today) if (day := options.get("since")) else None
    until = parse_day(day, "--until", today) if (day := options.get("until")) else None
    if since and until and since > until:
        raise InputError(f"--since {since} is after --until {until}; swap them")
    project = options.get("project") or ""
    is_folder = project.startswith((".", "~")) or os.path.isabs(project)
    return Selection(
        day_start(since, zone) if since else None,
        day_start(until, zone, days_later=1) if until else None,
        project,
        os.path.abspath(os.path.expanduser(project)) if is_folder else "",
        options.get("session") or "",
    )


def _shares(entries: list[Entry]) -> list[_Share]:
    shares = [_Share(entry, {}, {}) for entry in entries]
    ownership = settle(entries)
    for copy in ownership.copies:
        shares[copy.entry].copies.setdefault(copy.session, set()).add(copy.request)
    unpacked, log = -1, None
    for owner, fuller in sorted(ownership.fuller.items(), key=lambda pair: pair[1]):
        if log is None or fuller.entry != unpacked:
            unpacked, log = fuller.entry, entries[fuller.entry].log()
        request = log.sessions[fuller.session].requests[fuller.request]
        shares[owner.entry].fuller[owner.session, owner.request] = request
    return [share for share in shares if share.entry.outlines]


def _reckon(
    analysis: Callable[[Iterable[Bill]], R],
    selection: Selection,
    prices: PriceBook,
    batch: list[_Share],
) -> R:
    return analysis(_bills(batch, selection, prices))


def _bills(batch: list[_Share], selection: Selection, prices: PriceBook) -> Iterator[Bill]:
    for share in batch:
        log = share.entry.log()
        for (session_index, index), fuller in share.fuller.items():
            request = log.sessions[session_index].requests[index]
            request.usage, request.passes = fuller.usage, fuller.passes
            request.terms, request.partial = fuller.terms, fuller.partial
        for session_index, session in enumerate(log.sessions):
            copies = frozenset(share.copies.get(session_index, ()))
            if paying := selection.paying(session, copies):
                yield make_bill(log.paths, session, paying, copies, prices)
