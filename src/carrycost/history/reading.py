"""The first phase: find the logs, take the unchanged ones from the store, and read the rest."""

from collections.abc import Callable, Iterable
from functools import partial

from carrycost.agents.reader import ReadOptions
from carrycost.errors import InputError
from carrycost.history.discovery import Discovery, LogFile, discover
from carrycost.history.entry import Entry, read_entries
from carrycost.history.joining import joined
from carrycost.history.pool import Pool, batches
from carrycost.history.slices import sliced
from carrycost.history.store.database import Store, retried
from carrycost.history.sync import StoreSync, may_have_history

_BATCH_BYTES = 8 * 2**20


class Reading:
    """The entries of some paths, as they were when `load` last ran."""

    found: Discovery
    entries: list[Entry]
    slices: list[Entry]  # the same sessions, in parts that are small enough to be reckoned again

    def __init__(
        self,
        paths: list[str],
        agent: str | None,
        options: ReadOptions,
        store: Store | None,
        pool: Pool,
        join: bool = True,
    ) -> None:
        self.options, self.store = options, store
        self.paths, self._agent, self._pool = paths, agent, pool
        self._join = join
        self._sync: StoreSync | None = None

    def load(self, meanwhile: Callable[[], object] | None = None) -> None:
        retried(partial(self._load, meanwhile))

    def fill(self, entries: Iterable[Entry]) -> None:
        """Bring in the packed logs that were left in the store. May raise OutdatedError."""
        if self._sync:
            self._sync.fill(entries)

    def _load(self, meanwhile: Callable[[], object] | None) -> None:
        if self.options.mapping:
            from carrycost.agents.mapped.mapping import load_mapping

            load_mapping(self.options.mapping)  # its faults are told once, before any log is read
        sync = self._sync = StoreSync(self.store, self.options) if self.store else None
        mapped, known = bool(self.options.mapping), sync.known() if sync else {}
        found = self.found = discover(self.paths, self._agent, mapped=mapped, known=known)
        files = sync.files_to_read(found, self._agent) if sync else found.files
        work = batches(files, lambda file: file.size, _BATCH_BYTES)
        options = self.options._replace(for_store=bool(sync))
        read, entries = partial(read_entries, options=options), []
        for number, results in self._pool.run(read, work, len(work), meanwhile):
            for file, result in zip(work[number], results, strict=True):
                if isinstance(result, str):
                    self._note_unreadable(file, result)
                elif sync:
                    sync.add(file, result)
                else:
                    entries.append(result)
        found.unreadable.sort()
        self.entries = sorted(sync.finish() if sync else entries, key=lambda e: e.paths)
        if self._join and not found.exports:  # an export may hold the same events, unjoined
            self.entries = joined(self.entries, self.fill)
        self.slices = sliced(self.entries, self.fill)
        if self.store and self.store.losses and may_have_history(found):
            found.unreadable[:0] = self.store.losses

    def _note_unreadable(self, file: LogFile, reason: str) -> None:
        if self._pool.is_remote and not isinstance(read_entries([file], self.options)[0], str):
            raise InputError(
                f"{file.path}: a worker cannot read this log ({reason}); "
                "every worker must see the logs at the same paths as this machine"
            )
        self.found.unreadable.append((file.path, reason))
