"""The two phases behind every command that reads logs: read each file, then add up."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date, tzinfo
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, TypedDict, TypeVar, Unpack

from carrycost.agents.reader import ReadOptions
from carrycost.content.since_until import moment, parse_range, time_zone
from carrycost.display.figures import some
from carrycost.errors import InputError, NoLogsError, require_keywords
from carrycost.files.saved import prune
from carrycost.history.batches import OwnedLog, batch_of, group_logs, needed
from carrycost.history.bill import Bill, make_bill
from carrycost.history.discovery import Discovery
from carrycost.history.entry import Entry, Owned
from carrycost.history.gaps import require_readable, unread_logs
from carrycost.history.kept import Analysis, CacheKey, KeptResults
from carrycost.history.outline import bounding_times
from carrycost.history.pool import Pool, Progress, can_fork, cores
from carrycost.history.reading import Reading
from carrycost.history.selection import TRIAL_FOLDER, Selection
from carrycost.history.store.database import Store, retried
from carrycost.history.store.results import look_up, recall_rates
from carrycost.history.totals import Meter
from carrycost.pricing.book import PriceBook
from carrycost.settings.sections import log_settings

if TYPE_CHECKING:
    from carrycost.history.exports.reading import Exports

T = TypeVar("T")
R = TypeVar("R")
PathName = str | os.PathLike[str]
Paths = PathName | Sequence[PathName] | None

_MAX_WARNED_LOGS = 3


class ExportOptions(TypedDict, total=False):
    """Those of LogOptions that `export` takes. Its `person` is the label that it writes."""

    agent: str | None  # only this agent's logs
    project: str | None  # a folder, or part of a project's name or path
    session: str | None  # the start of a session's id
    since: str | date | None  # inclusive, in `timezone`: 2026-12-01, 2026-12, 7d, 5h
    until: str | date | None
    timezone: str | None  # an IANA name; by default the machine's
    prices: PathName | None  # a file of rates that add to or replace the published ones
    mapping: PathName | None  # a TOML description of JSON Lines logs of no known agent
    no_store: bool  # neither read nor write the store and its caches
    scheduler: str | None  # the address of a Dask scheduler whose workers can see the logs
    workers: int | None  # processes; by default one per core where they can be forked, else 1
    progress: Progress | None  # is called with (done, total) during long work


class LogOptions(ExportOptions, total=False):
    """The keyword arguments of every function that reads logs."""

    person: str | None  # only the exports with this label


class _Batch(Protocol):
    def sessions(self) -> Iterator[Owned]: ...


class History:
    """Logs that are read and deduplicated, ready for any number of passes."""

    def __init__(
        self,
        reading: Reading,
        selection: Selection,
        zone: tzinfo | None,
        prices: PriceBook,
        pool: Pool,
    ) -> None:
        self.selection, self.zone, self.prices = selection, zone, prices
        self.read_options, self.store = reading.options, reading.store
        self._exports: Exports | None = None
        self._reading, self._pool = reading, pool
        self._groups: list[list[OwnedLog]] = []
        self._kept: KeptResults | None = None
        self._group_logs()

    @property
    def found(self) -> Discovery:
        return self._reading.found

    @property
    def entries(self) -> list[Entry]:
        return self._reading.entries

    @property
    def has_gaps(self) -> bool:
        """Whether a log could not be read or stored history was lost."""
        return any(unread_logs(self.found, self.entries))

    @property
    def kept(self) -> KeptResults | None:
        """The logs' results that are kept on disk; None without the store, or among exports."""
        if self._exports or not self.store:
            return None
        if not self._kept or self._kept.selection is not self.selection:
            bills = partial(_bills, selection=self.selection, prices=self.prices)
            self._kept = KeptResults(
                self.selection, self._scope(), lambda: self._groups, self._filled, bills, self._pool
            )
        return self._kept

    def _scope(self) -> object:
        return self.prices.own, sorted(self.found.roots)

    def meter(self) -> Meter:
        """Return the empty meter that a report's totals are added up in. It knows of any gap."""
        return Meter(has_gaps=self.has_gaps)

    def span(self) -> tuple[int, int]:
        """Return the times of the first and the last request, whatever the filter; 0 if none."""
        times = bounding_times(outline for entry in self.entries for outline in entry.outlines)
        times += self._exports.times() if self._exports else ()
        return min(times, default=0), max(times, default=0)

    def undated(self) -> "History":
        """Return the same history with all its filters but the dates."""
        return self._selecting(self.selection._replace(start=None, end=None))

    def unfiltered(self) -> "History":
        """Return the same history with no filter, unless it is that of one whole repository."""
        own = self.selection
        project = own.project if own.repository else ""
        return self._selecting(
            Selection(project=project, repository=own.repository, trials=own.trials)
        )

    @contextmanager
    def usual_logs(self) -> Iterator["History | None"]:
        """Open the logs in the usual places, unfiltered, if this history is of named ones."""
        if not self._reading.paths:
            yield None
            return
        with open_even_if_empty(no_store=not self.store, workers=1) as usual:
            yield usual._selecting(self.unfiltered().selection)

    def _selecting(self, selection: Selection) -> "History":
        """`selection` has no dates."""
        if selection == self.selection:
            return self
        whole = copy.copy(self)
        whole.selection = selection
        whole._exports = self._exports.undated() if self._exports else None
        whole._group_logs()
        return whole

    def require_person(self) -> None:
        """Raise InputError if the filter names a person whom no export has."""
        if person := self.selection.person:
            people = sorted(self._exports.people()) if self._exports else []
            if person.casefold() not in map(str.casefold, people):
                known = f"they have {some(people)}" if people else "give a folder of exports"
                raise InputError(f"--person {person}: no export has this label; {known}")

    def map(self, analysis: Analysis[R], *, cache: bool | CacheKey = False) -> Iterator[R]:
        """Run an analysis on batches of bills, on every core, and yield its results in any order.

        The analysis and its result must pickle: use a module's function, or a partial of one.
        With `cache`, a batch's result is kept on disk until anything that went into it changes.
        That is only for a pure analysis, whose result holds no text from a log.
        """
        key = cache if isinstance(cache, CacheKey) else CacheKey(analysis)
        if cache and self.kept:
            return self.kept.map(analysis, key)
        reckon = partial(_reckon, analysis, self.selection, self.prices)
        if cache and self.store and self._exports and not key.reads_text:
            from carrycost.history.exports.kept import map_kept

            return map_kept(self._exports, reckon, key, self.selection, self._scope(), self._pool)
        batches, count = self._batches()
        return (result for _, result in self._pool.run(reckon, batches, count))

    def spread(self, function: Callable[[T], R], work: list[T]) -> Iterator[R]:
        """Run a function that pickles on every core, and yield its results in any order."""
        return (result for _, result in self._pool.run(function, work, len(work)))

    def bills(self) -> Iterator[Bill]:
        """Yield the bill of each session that has a paying request, in this process."""
        for batch in self._batches()[0]:
            yield from _bills(batch, self.selection, self.prices)

    def warnings(self) -> list[str]:
        """Say what could not be read or kept."""
        faults = [f"{path}: {reason}" for path, reason in self.found.unreadable]
        for entry in self.entries:
            for skip in entry.skipped:
                if skip.damaged:
                    place = entry.paths[skip.part] + "".join(f":{n}" for n in skip.lines[:1])
                    more = f" and {skip.count - 1:,} more" if skip.count > 1 else ""
                    faults.append(f"skipped {place}{more}: {skip.reason}")
        if (more_logs := len(faults) - _MAX_WARNED_LOGS) > 0:
            faults[_MAX_WARNED_LOGS:] = [f"and {more_logs:,} more; `carrycost doctor` lists them"]
        return [*self.storage_warnings(), *faults, *self._missed_period()]

    @property
    def unchecked_exports(self) -> list[str]:
        """The names of the exports of version 1, in which damage would go unnoticed."""
        return self._exports.without_checksum if self._exports else []

    def storage_warnings(self) -> list[str]:
        """Say what is wrong with the store, and which exports cannot be checked."""
        warnings = self.store.warnings if self.store else []
        if old := self.unchecked_exports:
            warnings.append(
                f"exports of version 1 have no checksum, so {some(old)} cannot be checked for "
                "damage; export the logs again, and delete the old files"
            )
        return warnings

    @contextmanager
    def with_exports(self, agent: str | None, *, totals_only: bool) -> Iterator[None]:
        """Have DuckDB deduplicate the found exports, and the logs along with them."""
        from carrycost.history.exports.reading import open_exports

        self._pool.start(len(self.found.exports))  # before DuckDB has threads and memory
        groups = self._filled(lambda: group_logs(self.entries, Selection()))
        logs = (owned for group in groups for owned in batch_of(group).sessions())
        period = self.selection.start, self.selection.end
        opened = open_exports(self.found.exports, logs, agent, *period, totals_only=totals_only)
        with opened as self._exports:
            look_up(self.prices, self._exports.models, keep=bool(self.store))
            yield

    def _missed_period(self) -> Iterator[str]:
        if self.selection.has_dates and not (self._groups or self._exports):
            first, last = (moment(time, self.zone) for time in self.span())
            if first and last:
                yield f"nothing matches; the logs span {first:%Y-%m-%d} to {last:%Y-%m-%d}"

    def _group_logs(self) -> None:
        models = (model for entry in self.entries for model in entry.models)
        look_up(self.prices, models, keep=bool(self.store))
        self._groups = group_logs(self._reading.slices, self.selection)

    def _filled(self, pick: Callable[[], list[list[OwnedLog]]]) -> list[list[OwnedLog]]:
        """Another run may have replaced a log in the store since; then all is loaded again."""

        def fill() -> list[list[OwnedLog]]:
            groups = pick()
            self._reading.fill(entry for group in groups for entry in needed(group))
            return groups

        def reload() -> None:
            self._reading.load()
            self._group_logs()

        return retried(fill, reload)

    def _batches(self) -> tuple[Iterable[_Batch], int]:
        if self._exports:
            return self._exports.batches(), self._exports.count
        groups = self._filled(lambda: self._groups)
        return map(batch_of, groups), len(groups)


@contextmanager
def open_history(
    paths: Paths = None,
    *,
    join: bool = True,
    totals_only: bool = False,
    **options: Unpack[LogOptions],
) -> Iterator[History]:
    """Read the logs and exports under `paths`, or with none, the logs in every usual place.

    With `totals_only`, the caller asks nothing about what the prompts held. That is then not
    read, except from logs that go into the store, which has to serve every later question.
    """
    with open_even_if_empty(paths, join=join, totals_only=totals_only, **options) as history:
        require_readable(history.found, history.entries)
        if not (history.entries or history.found.exports):
            raise NoLogsError(history.found.why_empty(options.get("agent")))
        yield history


@contextmanager
def open_even_if_empty(
    paths: Paths = None,
    *,
    join: bool = True,
    totals_only: bool = False,
    **options: Unpack[LogOptions],
) -> Iterator[History]:
    require_keywords(set(options), LogOptions.__optional_keys__)
    settings, agent = log_settings(), options.get("agent")
    zone = time_zone(options.get("timezone") or settings.timezone)
    names = path_names(paths)
    is_named = bool(names) and all(map(os.path.isfile, names))
    has_trials = is_named or TRIAL_FOLDER in (options.get("project") or "")
    selection = selection_of(options, zone)._replace(trials=has_trials)
    prices = PriceBook.load(options.get("prices") or settings.prices_file)
    mapping = os.fspath(options.get("mapping") or settings.mapping_file)
    store = Store() if settings.store and not options.get("no_store") else None
    read_options = ReadOptions(
        settings.bulk_min_chars,
        mapping and os.path.abspath(mapping),
        totals_only=totals_only and not store,
    )
    if store:
        recall_rates(prices)
        with suppress(InputError):  # a fault in the [digest] settings is for `digest` to report
            prune()
    with ExitStack() as stack:
        if address := options.get("scheduler"):
            from carrycost.history.cluster import cluster

            pool = stack.enter_context(cluster(address, zone, options.get("progress")))
        else:
            workers = options.get("workers") or settings.workers or (cores() if can_fork() else 1)
            pool = stack.enter_context(closing(Pool(workers, options.get("progress"))))
        reading = Reading(names, agent, read_options, store, pool, join)
        reading.load(None if prices.published else partial(import_module, "genai_prices.data"))
        history = History(reading, selection, zone, prices, pool)
        if reading.found.exports:
            stack.enter_context(history.with_exports(agent, totals_only=totals_only))
        history.require_person()
        yield history


def path_names(paths: Paths) -> list[str]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths or []
    return [os.path.expanduser(path) for path in listed]


def selection_of(options: LogOptions, zone: tzinfo | None) -> Selection:
    since, until = parse_range(options.get("since"), options.get("until"), zone)
    project = options.get("project") or ""
    is_folder = project.startswith((".", "~")) or os.path.isabs(project)
    return Selection(
        since.milliseconds(zone)[0] if since else None,
        until.milliseconds(zone)[1] if until else None,
        project,
        os.path.abspath(os.path.expanduser(project)) if is_folder else "",
        options.get("session") or "",
        (options.get("person") or "").strip(),
    )


def _reckon(analysis: Analysis[R], selection: Selection, prices: PriceBook, batch: _Batch) -> R:
    return analysis(_bills(batch, selection, prices))


def _bills(batch: _Batch, selection: Selection, prices: PriceBook) -> Iterator[Bill]:
    for paths, session, copies in batch.sessions():
        if paying := selection.paying(session, copies):
            yield make_bill(paths, session, paying, copies, prices)
