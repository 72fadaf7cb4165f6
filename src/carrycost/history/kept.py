"""Keep each batch's result on disk, so that a repeat works out only the batches that changed."""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from carrycost.history.batches import Batch, OwnedLog, batch_of, fingerprint
from carrycost.history.bill import Bill
from carrycost.history.entry import digest_of
from carrycost.history.pool import Pool
from carrycost.history.selection import Selection
from carrycost.history.store.results import ResultCache

R = TypeVar("R")
Analysis = Callable[[Iterable[Bill]], R]
Groups = list[list[OwnedLog]]


class CacheKey(NamedTuple):
    """Stands for an analysis that holds more than any one batch's result depends on."""

    question: object
    # What else a result depends on, given the times of its batch's first and last request.
    for_period: Callable[[int, int], object] | None = None


class KeptResults(NamedTuple):
    """Runs analyses on one history's batches."""

    selection: Selection
    scope: object  # what else every result depends on: the user's prices and the roots
    groups: Callable[[], Groups]  # they are new once the logs have been loaded again
    filled: Callable[[Callable[[], Groups]], Groups]  # brings in the logs of the picked groups
    bills: Callable[[Batch], Iterable[Bill]]  # must pickle
    pool: Pool

    def map(self, analysis: Analysis[R], cache: bool | CacheKey) -> Iterator[R]:
        key = cache if isinstance(cache, CacheKey) else CacheKey(analysis)
        results, keys = ResultCache((key.question, self.selection, self.scope)), dict[int, bytes]()

        def unknown() -> Groups:
            keys.clear()
            keys.update({id(group): _key(group, key) for group in self.groups()})
            return [group for group in self.groups() if keys[id(group)] not in results.known]

        groups = self.filled(unknown)
        for known in keys.values():
            if known in results.known:
                yield pickle.loads(results.known[known])
        reckon = partial(_pickled, analysis, self.bills)
        for number, result in self.pool.run(reckon, map(batch_of, groups), len(groups)):
            results.known[keys[id(groups[number])]] = result
            yield pickle.loads(result)
        if groups:
            results.keep(keys.values())


def _key(group: list[OwnedLog], cache: CacheKey) -> bytes:
    """A request without a time pays today's rates, and those change on a quarter of an hour."""
    timeless = any(0 in outline.marks for owned in group for outline in owned.entry.outlines)
    key = fingerprint(group) + (b"%d" % (time.time() // 900) if timeless else b"")
    if cache.for_period:
        times = [at for owned in group for one in owned.entry.outlines for at in one.times()]
        key += digest_of(repr(cache.for_period(min(times), max(times))).encode())
    return key


def _pickled(
    analysis: Analysis[R], bills: Callable[[Batch], Iterable[Bill]], batch: Batch
) -> bytes:
    return pickle.dumps(analysis(bills(batch)), pickle.HIGHEST_PROTOCOL)
