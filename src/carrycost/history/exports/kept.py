"""Keep the result of each file of exports on disk, so that a repeat works out only new files."""

import pickle
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from carrycost.history.entry import digest_of
from carrycost.history.exports.reading import Exports, Fingerprint
from carrycost.history.exports.records import ExportBatch
from carrycost.history.kept import CacheKey, pickled, rates_mark, rough_period
from carrycost.history.pool import Pool
from carrycost.history.selection import Selection
from carrycost.history.store.results import ResultFile, results_stamp

R = TypeVar("R")

_KEPT_BYTES = 2**26  # for one question; the results beyond it are worked out on every run


def map_kept(
    exports: Exports,
    reckon: Callable[[ExportBatch], R],
    key: CacheKey,
    selection: Selection,
    scope: object,
    pool: Pool,
) -> Iterator[R]:
    """`scope` is what every result depends on beside the selection."""
    filters = selection._replace(start=None, end=None), rough_period(selection)
    question = key.question, filters, selection.has_dates, scope
    file = ResultFile("exports", question, results_stamp(), dict[bytes, bytes])
    known = file.load() or {}
    keys = {number: _key(one, key, selection) for number, one in exports.fingerprints().items()}
    kept = {one: known[one] for one in keys.values() if one in known}
    has_changed, room = len(kept) < len(known), _KEPT_BYTES - sum(map(len, kept.values()))
    unknown = [number for number, one in keys.items() if one not in known]
    yield from (pickle.loads(known[one]) for one in keys.values() if one in known)
    work = exports.batches(only=set(unknown))
    for place, result in pool.run(partial(_pickled, reckon), work, len(unknown)):
        if (room := room - len(result)) >= 0:
            kept[keys[unknown[place]]], has_changed = result, True
        yield pickle.loads(result)
    if has_changed:
        file.save(kept)


def _key(batch: Fingerprint, key: CacheKey, selection: Selection) -> bytes:
    """The ends of the period matter only where they cut through the file's requests."""
    start, end = selection.start or 0, selection.end or batch.last + 1
    cut = max(start, batch.first), min(end, batch.last + 1)
    facts = key.for_period(batch.first, batch.last) if key.for_period else None
    return digest_of(ascii((batch, cut, facts, rates_mark(batch.first))).encode())


def _pickled(reckon: Callable[[ExportBatch], object], batch: ExportBatch) -> bytes:
    return pickled(reckon(batch))
