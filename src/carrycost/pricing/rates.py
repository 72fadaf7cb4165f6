"""The rates of one request, and the dated card of a model that they come from."""

from collections.abc import Iterator
from fractions import Fraction

from msgspec import Struct

from carrycost.model.usage import Terms, Usage

TOKEN_RATES = (
    "uncached_input",
    "cache_write",
    "cache_read",
    "output",
    "cache_write_1h",
    "cache_write_12h",
)
RATE_NAMES = (*TOKEN_RATES, "web_search")
UNKNOWN = -1
DAY_MS = 86_400_000

# The providers' published multipliers, for a model whose card has no rates for those terms.
_MULTIPLIERS = {
    "batch": Fraction(1, 2),
    "flex": Fraction(1, 2),
    "fast": Fraction(2),
    "regional": Fraction(11, 10),
}

# (prompts above this many tokens, money units per token), ascending from 0.
Steps = tuple[tuple[int, int], ...]


class Rates(Struct, frozen=True, gc=False):
    """Money units per token, and per search. A rate that nobody gave is UNKNOWN."""

    uncached_input: int
    cache_write: int
    cache_read: int
    output: int
    cache_write_1h: int
    cache_write_12h: int
    web_search: int

    def missing(self, usage: Usage) -> list[str]:
        """Return the names of the unknown rates that this usage needs."""
        needed = zip(RATE_NAMES, _counts(usage), strict=True)
        return [name for name, count in needed if count and getattr(self, name) == UNKNOWN]

    def cost(self, usage: Usage) -> int:
        """Return the money units for a usage that is missing no rate."""
        return (
            usage.uncached_input * self.uncached_input
            + usage.cache_write * self.cache_write
            + usage.cache_write_1h * (self.cache_write_1h - self.cache_write)
            + usage.cache_write_12h * (self.cache_write_12h - self.cache_write)
            + usage.cache_read * self.cache_read
            + usage.output * self.output
            + usage.web_searches * self.web_search
        )


def _counts(usage: Usage) -> tuple[int, ...]:
    return (
        usage.uncached_input,
        usage.cache_write - usage.cache_write_1h - usage.cache_write_12h,
        usage.cache_read,
        usage.output,
        usage.cache_write_1h,
        usage.cache_write_12h,
        usage.web_searches,
    )


class Period(Struct, frozen=True):
    """Rates by name, in force from a moment on, and perhaps only in part of each UTC day."""

    prices: dict[str, Steps]
    since: int = 0  # Unix milliseconds
    hours: tuple[int, int] | None = None  # milliseconds into the day; may wrap past midnight

    def applies(self, time: int) -> bool:
        if self.hours is None:
            return time >= self.since
        start, end = self.hours
        return (time - start) % DAY_MS < (end - start) % DAY_MS


class Card(Struct, frozen=True):
    """All that is known of one model's prices. In each list the last period that applies wins."""

    model: str
    periods: list[Period]
    variants: dict[str, list[Period]] = {}  # by tier, or "fast"
    own: list[Period] = []  # the user's rates, which replace standard rates name by name
    context_window: int | None = None

    def all_periods(self) -> Iterator[Period]:
        for periods in (self.periods, self.own, *self.variants.values()):
            yield from periods

    def rates(self, time: int, prompt: int, terms: Terms) -> Rates:
        """Return the rates for a request at `time` whose whole input is `prompt` tokens."""
        standard = _in_force(self.periods, time) or (self.periods[0].prices if self.periods else {})
        listed = {name: _step(steps, prompt) for name, steps in standard.items()}
        own = {name: _step(steps, prompt) for name, steps in _in_force(self.own, time).items()}
        rates: dict[str, Fraction | int] = {**listed, **own}
        for term in [terms.tier] + ["fast"] * terms.fast + ["regional"] * terms.regional:
            variant = _in_force(self.variants.get(term, []), time)
            for name in rates.keys() & TOKEN_RATES:
                if name in variant and listed.get(name):
                    rates[name] *= Fraction(_step(variant[name], prompt), listed[name])
                else:
                    rates[name] *= _MULTIPLIERS.get(term, 1)
        return Rates(*(round(rates.get(name, UNKNOWN)) for name in RATE_NAMES))


def _in_force(periods: list[Period], time: int) -> dict[str, Steps]:
    return next((period.prices for period in reversed(periods) if period.applies(time)), {})


def _step(steps: Steps, prompt: int) -> int:
    """A long prompt moves the whole request to the higher rate, not only its excess."""
    return next((rate for above, rate in reversed(steps) if prompt > above), steps[0][1])
