"""What a provider bills for one request, and on which terms."""

from typing import Literal

from msgspec import Struct

Tier = Literal["standard", "batch", "flex", "priority", "ultrafast", "other"]
# Counts that have a rate of their own, by name: (("audio_input", 900), ("file_search", 2)).
Itemized = tuple[tuple[str, int], ...]

# Among the itemized counts, this marks a bill's sum for several requests. Its count is 1, or 0
# for all but the first of the estimated shares into which such a sum was divided.
SUMMED = "sums_of_requests"

MINUTE = 60_000
HOUR = 60 * MINUTE
# How long a cache entry lives, in milliseconds, by the providers' names for it.
TTLS = {"5m": 5 * MINUTE, "30m": 30 * MINUTE, "1h": HOUR, "12h": 12 * HOUR}


class Usage(Struct, frozen=True, array_like=True, gc=False):
    """Token counts in four disjoint buckets, whatever the provider's own convention.

    `cache_write_1h` and `cache_write_12h` are parts of `cache_write`, and `reasoning` is a part
    of `output`. Writes outside those parts have the provider's default TTL. Audio, image and
    video tokens are in their buckets, and again in `itemized`, beside other tools' calls.
    """

    uncached_input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0
    cache_write_1h: int = 0
    cache_write_12h: int = 0
    reasoning: int = 0
    web_searches: int = 0
    itemized: Itemized = ()

    @property
    def long_ttl(self) -> int | None:
        """The TTL that most of the writes asked for, if that is not the provider's default."""
        if 2 * self.cache_write_1h > self.cache_write:
            return TTLS["1h"]
        return TTLS["12h"] if 2 * self.cache_write_12h > self.cache_write else None

    @property
    def prompt(self) -> int:
        """The whole input, cached or not."""
        return self.uncached_input + self.cache_write + self.cache_read

    @property
    def is_possible(self) -> bool:
        """Whether the long-lived writes fit into all writes, as pricing by position needs."""
        return self.cache_write_1h + self.cache_write_12h <= self.cache_write

    @property
    def is_summed(self) -> bool:
        """Whether the counts are not known to be those of one prompt."""
        return bool(self.itemized) and self.itemized[0][0] == SUMMED

    @property
    def calls(self) -> int:
        """How many billed calls this counts as."""
        return self.itemized[0][1] if self.itemized and self.is_summed else 1

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.uncached_input + other.uncached_input,
            self.cache_write + other.cache_write,
            self.cache_read + other.cache_read,
            self.output + other.output,
            self.cache_write_1h + other.cache_write_1h,
            self.cache_write_12h + other.cache_write_12h,
            self.reasoning + other.reasoning,
            self.web_searches + other.web_searches,
            _merged(self.itemized, other.itemized) if other.itemized else self.itemized,
        )


def _merged(first: Itemized, second: Itemized) -> Itemized:
    counts = dict(first)
    for name, count in second:
        counts[name] = counts.get(name, 0) + count
    return tuple(counts.items())


class Terms(Struct, frozen=True, array_like=True, gc=False):
    """What besides the model and the date decides a request's rates."""

    tier: str = "standard"  # a `Tier`, or the provider's name for one that is not known
    fast: bool = False
    regional: bool = False
    host: str = ""  # who served it, as the log spells that


STANDARD = Terms()


class Pass(Struct, frozen=True, array_like=True, gc=False):
    """Work that the provider did and billed inside a request, besides the final answer."""

    name: str
    model: str
    usage: Usage
