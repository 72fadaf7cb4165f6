"""Run the real digest on the logged results of some sources, to size all of their results."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, partial
from statistics import median_high

from msgspec import msgpack

from carrycost.advice.replay.effect import DIGESTED_KINDS
from carrycost.attribution.digests.saving import DigestTrial
from carrycost.attribution.digests.trial import chosen_results, try_digests
from carrycost.attribution.ranking import Source
from carrycost.attribution.sources import PricedItem, SourceKey, source_key
from carrycost.attribution.texts import log_stamps
from carrycost.errors import InputError
from carrycost.history.bill import Bill
from carrycost.history.entry import digest_of
from carrycost.history.history import History
from carrycost.history.store.remembered import remembered
from carrycost.model.session import Item
from carrycost.settings.sections import digest_settings

_unpack_place = msgpack.Decoder(tuple[str, list[str], str]).decode  # agent, paths and session
_unpack_items = msgpack.Decoder(list[tuple[bytes, Item]]).decode  # each with its place's key


class Digests:
    """Sizes are on the scale of `Item.weight`. The limits hold for bulk data and for the rest."""

    JSON_FACTOR = 2  # its records have more and longer fields than a table's rows

    def __init__(
        self,
        history: History,
        keys: Collection[SourceKey],
        *,
        most: int | None = None,
        log_bytes: int | None = None,
    ) -> None:
        self.read_options, self._has_store = history.read_options, bool(history.store)
        self._min_chars = digest_settings().min_chars if keys else 0
        self._found = found = _large_results(history, keys, self._min_chars) if keys else []
        bulk, rest = [f for f in found if f.item.shape], [f for f in found if not f.item.shape]
        groups = (bulk, rest) if most or log_bytes else (found,)
        chosen = (chosen_results(group, most, log_bytes) for group in groups)
        self.trials = try_digests([one for group in chosen for one in group], history)
        self.untried = len(found) - len(self.trials)  # with no text at hand, or past a limit
        self._tried: dict[tuple[int, int], int] = {}  # by the result's (characters, checksum)
        weights: defaultdict[SourceKey, list[int | None]] = defaultdict(list)
        for trial in self.trials:
            item = trial.found.item
            weight = trial.weight if trial.estimate < item.estimate else None
            self._tried[item.chars, item.checksum] = weight or item.weight
            weights[source_key(item)].append(weight)
        # A result that was not tried goes as most of its source did.
        self.typical: dict[SourceKey, int] = {}
        for key, outcomes in weights.items():
            if 2 * len(shortened := list(filter(None, outcomes))) > len(outcomes):
                self.typical[key] = median_high(shortened)
        self._guessed = frozenset(key for key in keys if key.shape and key not in weights)

    def __getstate__(self) -> dict[str, object]:
        """A worker needs only the sizes."""
        return vars(self) | {"trials": [], "_found": [], "_by_log": {}}

    def __repr__(self) -> str:
        """Stored replays are found by this, so it has all that decides a size."""
        sources = map(repr, (*self.typical.items(), *self._guessed))
        return f"Digests{self._min_chars, sorted(self._tried.items()), sorted(sources)}"

    def trials_of(self, agent: str, keys: Collection[SourceKey]) -> list[DigestTrial]:
        own = (trial for trial in self.trials if trial.found.agent == agent)
        return [trial for trial in own if source_key(trial.found.item) in keys]

    def replaced_shares(
        self, sources: Sequence[Source], found: Sequence[PricedItem]
    ) -> dict[str, Decimal]:
        """Return how much of each source the hook would replace. That reads logs, so is stored."""
        from carrycost.replace.hook.proposal import replaced_shares
        from carrycost.settings.hook import hook_settings

        settings: list[object] = [digest_settings()]
        with suppress(InputError):
            settings.append(hook_settings())
        facts = settings, [one.id for one in sources], found, log_stamps(found)
        work = partial(replaced_shares, sources, found, self.read_options)
        return remembered("hook-shares", facts, dict[str, Decimal], work, keep=self._has_store)

    def items_in(self, paths: Iterable[str]) -> Iterator[Item]:
        """Yield the results in these logs that are long enough for a digest."""
        return (item for path in paths for item in self._by_log.get(path, ()))

    @cached_property
    def _by_log(self) -> dict[str, list[Item]]:
        items: dict[str, list[Item]] = {}
        for one in self._found:
            items.setdefault(one.paths[0], []).append(one.item)
        return items

    def shortens(self, key: SourceKey) -> bool:
        return key in self.typical or key in self._guessed

    def weight(self, item: Item, guess: int) -> int:
        weight = self._tried.get((item.chars, item.checksum))
        if weight is None and item.chars >= self._min_chars:
            key = source_key(item)
            guess *= self.JSON_FACTOR if (key.shape or "").startswith("json") else 1
            weight = guess if key in self._guessed else self.typical.get(key)
        return min(item.weight, weight or item.weight)


class _LargeResults:
    """The items that are long enough for a digest, with no price worked out.

    They are of every source, so that they stay good when other sources become the costliest, and
    packed, so that only those of the wanted sources are loaded.
    """

    def __init__(self, bills: Iterable[Bill], min_chars: int) -> None:
        self._places: dict[bytes, bytes] = {}
        found = defaultdict[SourceKey, list[tuple[bytes, Item]]](list)
        for bill in bills:
            place = msgpack.encode((bill.session.agent, bill.paths, bill.session.id))
            self._places[place_key := digest_of(place)] = place
            for item in bill.session.items:
                if item.chars >= min_chars and (item.shape or item.kind in DIGESTED_KINDS):
                    found[source_key(item)].append((place_key, item))
        self._items = {key: [msgpack.encode(own)] for key, own in found.items()}

    def merge(self, other: "_LargeResults") -> None:
        self._places |= other._places
        for key, packed in other._items.items():
            self._items.setdefault(key, []).extend(packed)

    def of(self, key: SourceKey) -> Iterator[PricedItem]:
        for packed in self._items.get(key, ()):
            for place_key, item in _unpack_items(packed):
                place = _unpack_place(self._places[place_key])
                yield PricedItem(*place, 0, item, 0, 0, item.weight, None, [])


def _large_results(
    history: History, keys: Collection[SourceKey], min_chars: int
) -> list[PricedItem]:
    parts = list(history.map(partial(_LargeResults, min_chars=min_chars), cache=True))
    found = (one for key in sorted(keys, key=repr) for part in parts for one in part.of(key))
    return sorted(found, key=lambda one: (one.paths, one.session, one.item.line))
