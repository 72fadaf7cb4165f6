"""Keep the result of each file of exports on disk, so that a repeat works out only new files."""

import pickle
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from carrycost.history.entry import digest_of
from carrycost.history.exports.reading import Exports, Fingerprint
from carrycost.history.exports.records import ExportBatch
from carrycost.history.kept import CacheKey
from carrycost.history.pool import Pool
from carrycost.history.store.results import ResultFile, results_stamp

R = TypeVar("R")

_KEPT_BYTES = 2**26  # for one question; the results beyond it are worked out on every run


def map_kept(
    exports: Exports, reckon: Callable[[ExportBatch], R], key: CacheKey, scope: object, pool: Pool
) -> Iterator[R]:
    """`scope` is what else the results depend on, such as the filters and the user's prices."""
    file = ResultFile("exports", (key.question, scope), results_stamp(), dict[bytes, bytes])
    known = file.load() or {}
    keys = {number: _key(one, key) for number, one in exports.fingerprints().items()}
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


def _key(batch: Fingerprint, key: CacheKey) -> bytes:
    """A request without a time pays today's rates, and those change on a quarter of an hour."""
    period = key.for_period(batch.first, batch.last) if key.for_period else None
    return digest_of(ascii((batch, period, batch.first or time.time() // 900)).encode())


def _pickled(reckon: Callable[[ExportBatch], object], batch: ExportBatch) -> bytes:
    return pickle.dumps(reckon(batch), pickle.HIGHEST_PROTOCOL)
