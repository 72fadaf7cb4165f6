"""A provider's prefix cache as a replay simulates it, from ids, sizes and times."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from carrycost.budget.cache_rules import LOOKBACK, READ, CacheRules, Ttl
from carrycost.model.usage import HOUR, Usage

_FIRST_SWEEP = 4096
_TWELVE_HOURS = 12 * HOUR
_FADE = 0.998  # per request, so that the last few hundred decide when the traffic changes


class BlockPrompt:
    """A line of blocks. Two prompts share a prefix as far as their blocks' ids are equal.

    Give the model's name as `seed`, since no entry is shared between models. Between two
    requests, `truncate` to the first block that changed and `add` the rest.
    """

    def __init__(self, seed: Hashable = "") -> None:
        self.keys = [hash(seed)]  # by number of blocks: what identifies that prefix
        self.ends = [0]  # by number of blocks: that prefix's tokens

    def __len__(self) -> int:
        return len(self.keys) - 1

    @property
    def tokens(self) -> int:
        return self.ends[-1]

    def add(self, block: Hashable, tokens: int) -> None:
        self.keys.append(hash((self.keys[-1], block)))
        self.ends.append(self.ends[-1] + tokens)

    def truncate(self, blocks: int) -> None:
        del self.keys[blocks + 1 :], self.ends[blocks + 1 :]


class Breakpoint(NamedTuple):
    blocks: int  # how many of the prompt's blocks it covers
    ttl: int  # milliseconds


class PrefixCache:
    """Entries are written at breakpoints only, and live for their TTL from their last use.

    A request costs at most `lookback` steps for each breakpoint, however long its prompt is.
    A prefix under `minimum` tokens is not cached.
    """

    def __init__(self, minimum: int = 1024, lookback: int = LOOKBACK) -> None:
        self._minimum, self._lookback = minimum, lookback
        self._entries: dict[int, tuple[int, int]] = {}  # by key: (last use, TTL)
        self._sweep_at = _FIRST_SWEEP

    def send(self, prompt: BlockPrompt, breakpoints: Sequence[Breakpoint], time: int) -> Usage:
        """Return the input buckets of a request that starts at `time` (Unix milliseconds)."""
        keys, ends = prompt.keys, prompt.ends
        marks = sorted([mark for mark in breakpoints if ends[mark.blocks] >= self._minimum])
        if hit := self._longest_hit(keys, marks, time):
            self.keep(keys[hit], time, 0)
        read = covered = ends[hit]
        for_an_hour = for_12_hours = 0
        for blocks, ttl in marks:
            self.keep(keys[blocks], time, ttl)
            if (written := ends[blocks] - covered) > 0:
                covered += written
                if ttl == HOUR:
                    for_an_hour += written
                elif ttl == _TWELVE_HOURS:
                    for_12_hours += written
        return Usage(ends[-1] - covered, covered - read, read, 0, for_an_hour, for_12_hours)

    def held(self, prompt: BlockPrompt, breakpoints: Sequence[Breakpoint], time: int) -> int:
        """Return the tokens that a request at `time` would read, and leave the cache as it is."""
        return prompt.ends[self._longest_hit(prompt.keys, sorted(breakpoints), time)]

    def keep(self, key: int, time: int, ttl: int) -> None:
        """Write or renew the entry for one of `Prompt.keys`. A live one's TTL never shortens."""
        if (life := self._entries.get(key)) and time <= life[0] + life[1]:
            used, old_ttl = life
            self._entries[key] = time if time > used else used, ttl if ttl > old_ttl else old_ttl
            return
        self._entries[key] = time, ttl
        if len(self._entries) > self._sweep_at:
            self._entries = {k: life for k, life in self._entries.items() if time <= sum(life)}
            self._sweep_at = max(_FIRST_SWEEP, 2 * len(self._entries))

    def _longest_hit(self, keys: list[int], marks: list[Breakpoint], time: int) -> int:
        for blocks, _ in reversed(marks):
            out_of_reach = blocks - self._lookback
            while blocks and blocks > out_of_reach:
                if (life := self._entries.get(keys[blocks])) and time <= life[0] + life[1]:
                    return blocks
                blocks -= 1
        return 0


class TtlChooser:
    """Keeps what each TTL would have cost on one model's requests. `read` is the read multiplier.

    This weighs each gap by the tokens that wait behind it, and counts a prefix that many
    conversations keep warm together.
    """

    def __init__(self, rules: CacheRules, read: float = READ) -> None:
        self._read = read
        self._caches = {ttl: PrefixCache(rules.minimum) for ttl in rules.ttls}
        self.costs = {ttl.name: 0.0 for ttl in rules.ttls}

    @property
    def best(self) -> Ttl:
        """The cheapest so far; the provider's default until there is evidence."""
        return min(self._caches, key=lambda ttl: self.costs[ttl.name])

    def observe(self, prompt: BlockPrompt, breakpoints: Sequence[int], time: int) -> None:
        """Count a request whose breakpoints cover these numbers of blocks."""
        for ttl, cache in self._caches.items():
            marks = [Breakpoint(blocks, ttl.milliseconds) for blocks in breakpoints]
            usage = cache.send(prompt, marks, time)
            cost = usage.cache_read * self._read + usage.cache_write * ttl.write
            self.costs[ttl.name] = self.costs[ttl.name] * _FADE + cost
