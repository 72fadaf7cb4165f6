"""The rates of one request, and the dated card of a model that they come from."""

from collections.abc import Iterator
from fractions import Fraction

from msgspec import Struct, structs

from carrycost.model.money import UNITS_PER_DOLLAR
from carrycost.model.usage import Itemized, Terms, Usage
from carrycost.pricing import factors

TOKEN_RATES = (
    "uncached_input",
    "cache_write",
    "cache_read",
    "output",
    "cache_write_1h",
    "cache_write_12h",
)
RATE_NAMES = (*TOKEN_RATES, "web_search")
# The bucket that holds each kind of media token.
MEDIA_RATES = {
    f"{medium}_{use}": bucket
    for medium in ("audio", "image", "video")
    for use, bucket in (
        ("input", "uncached_input"),
        ("cache_read", "cache_read"),
        ("output", "output"),
    )
}
SEEN_AS_TEXT = ("image_input", "image_cache_read", "video_input", "video_cache_read")
FEES = ("web_search", "file_search", "maps_search", "code_container")  # priced by the use
# Among a usage's itemized counts: all that the host says it charged, in billionths of a dollar.
STATED = "rest_of_the_stated_cost"
STATED_PER_DOLLAR = 10**9
UNKNOWN = -1
DAY_MS = 86_400_000

_ONE = Fraction(1)
_TERM_WORDS = {"fast": "fast mode", "other": "an unknown service tier"}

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
    itemized: Itemized = ()  # a fee, or what a media token costs beyond its bucket's rate
    lacks: str = ""  # a tier, host or medium without a rate, which makes the cost a lower bound

    def missing(self, usage: Usage) -> list[str]:
        """Return the names of the unknown rates that this usage needs."""
        needed = zip(RATE_NAMES, counts_by_rate(usage), strict=True)
        return [name for name, count in needed if count and getattr(self, name) == UNKNOWN]

    def cost(self, usage: Usage) -> int:
        """Return the money units for a usage that is missing no rate."""
        cost = (
            usage.uncached_input * self.uncached_input
            + usage.cache_write * self.cache_write
            + usage.cache_read * self.cache_read
            + usage.output * self.output
        )
        if usage.cache_write_1h:
            cost += usage.cache_write_1h * (self.cache_write_1h - self.cache_write)
        if usage.cache_write_12h:
            cost += usage.cache_write_12h * (self.cache_write_12h - self.cache_write)
        if usage.web_searches:
            cost += usage.web_searches * self.web_search
        if usage.itemized:
            cost += sum(added for _, added in self.itemized_costs(usage))
        return cost

    def write_cost(self, usage: Usage) -> int:
        """Return the part of the cost that went on cache writes."""
        return self.cost(
            Usage(0, usage.cache_write, 0, 0, usage.cache_write_1h, usage.cache_write_12h)
        )

    def itemized_costs(self, usage: Usage) -> Iterator[tuple[str, int]]:
        """Yield what each itemized count adds to the cost."""
        rates = dict(self.itemized)
        for name, count in usage.itemized:
            if name == STATED:
                yield name, _units(count) - self.cost(_unstated(usage))
            else:
                yield name, count * rates.get(name, 0)

    def as_stated(self, usage: Usage, stated: int) -> "Rates":
        """Return rates that share out a host's own charge, scaled down if it is under theirs.

        A sum of requests has no fees to account for a higher charge, so it also scales them up.
        """
        rates = [max(0, getattr(self, name)) for name in RATE_NAMES]
        known = Rates(**dict(zip(RATE_NAMES, rates, strict=True)), itemized=self.itemized, lacks="")
        listed, units = known.cost(_unstated(usage)), _units(stated)
        if not listed or (listed <= units and not usage.is_summed):
            return known
        scaled = {name: getattr(known, name) * units // listed for name in RATE_NAMES}
        return Rates(**scaled, itemized=tuple((k, n * units // listed) for k, n in self.itemized))


# The commonest proportions, to share a stated cost among the buckets of a model without rates.
USUAL_RATES = Rates(100, 125, 10, 500, 200, 250, 0)


# Those of the router that is called `auto`, which the costs in a real export fit.
_ROUTER_RATES = Rates(125, 125, 25, 600, 125, 125, 0)


def usual_rates(model: str) -> Rates:
    return _ROUTER_RATES if model.lower() == "auto" else USUAL_RATES


def no_rates_for(lacks: str) -> Rates:
    """A host or a tier may cost less than the maker's plain rates, so these are no lower bound."""
    return Rates(**dict.fromkeys(RATE_NAMES, UNKNOWN), itemized=(), lacks=lacks)


def _units(stated: int) -> int:
    return stated * (UNITS_PER_DOLLAR // STATED_PER_DOLLAR)


def _unstated(usage: Usage) -> Usage:
    return structs.replace(usage, itemized=tuple(one for one in usage.itemized if one[0] != STATED))


def counts_by_rate(usage: Usage) -> tuple[int, ...]:
    """Return the disjoint counts, in the order of RATE_NAMES."""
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
    hosts: "dict[str, Card | None]" = {}  # by host; None where it charges this card's rates
    implied: tuple[str, ...] = ()  # the terms that the name states, as `:fast` does
    as_text: tuple[str, ...] = SEEN_AS_TEXT  # media at text's rate, unless they have their own

    def all_periods(self) -> Iterator[Period]:
        for periods in (self.periods, self.own, *self.variants.values()):
            yield from periods

    def rates(self, time: int, prompt: int, terms: Terms) -> Rates:
        """Return the rates for a request at `time` whose whole input is `prompt` tokens."""
        listed = self._listed(time, prompt)
        own = {name: _step(steps, prompt) for name, steps in _in_force(self.own, time).items()}
        rates: dict[str, Fraction | int] = {**listed, **own}
        stated = [terms.tier] + ["fast"] * terms.fast + ["regional"] * terms.regional
        lacks = ""
        for term in dict.fromkeys([*stated, *self.implied]):
            if term == "standard":
                continue
            scale = self._scale(term, time, prompt)
            if scale is None:
                words = _TERM_WORDS.get(term, f"the {term} tier")
                if term in factors.SURCHARGES:
                    lacks = words
                elif not own:
                    return no_rates_for(words)
                continue
            for name in rates.keys() - FEES:
                rates[name] *= scale.get(name, scale["uncached_input"])
        exact = {name: round(rate) for name, rate in rates.items()}
        itemized = dict.fromkeys(self.as_text, 0) | {
            name: rate - exact.get(MEDIA_RATES.get(name, ""), 0)
            for name, rate in exact.items()
            if name not in RATE_NAMES
        }
        buckets = {name: exact.get(name, UNKNOWN) for name in RATE_NAMES}
        return Rates(**buckets, itemized=tuple(itemized.items()), lacks=lacks)

    def _listed(self, time: int, prompt: int) -> dict[str, int]:
        standard = _in_force(self.periods, time) or (self.periods[0].prices if self.periods else {})
        return {name: _step(steps, prompt) for name, steps in standard.items()}

    def _scale(self, term: str, time: int, prompt: int) -> dict[str, Fraction] | None:
        """Return what a term multiplies each rate by. Rates that it leaves out follow the input."""
        if periods := self.variants.get(term):
            # The first date is when the catalog checked the tier, which may be much older.
            time = max(time, min(period.since for period in periods))
            listed, variant = self._listed(time, prompt), _in_force(periods, time)
            scale = {
                name: Fraction(_step(steps, prompt), listed[name])
                for name, steps in variant.items()
                if listed.get(name)
            }
            if "uncached_input" in scale:
                # Cache reads have a discount already, and keep it unless the tier lists another.
                is_discounted = listed["cache_read"] < listed["uncached_input"]
                reads = [name for name in listed if is_discounted and name.endswith("cache_read")]
                return dict.fromkeys(reads, _ONE) | scale
        factor = factors.factor(self.model, term, time)
        if factor is None and self.own and (not self.periods or term not in factors.SURCHARGES):
            factor = factors.USUAL.get(term)
        return None if factor is None else {"uncached_input": factor}


def _in_force(periods: list[Period], time: int) -> dict[str, Steps]:
    return next((period.prices for period in reversed(periods) if period.applies(time)), {})


def _step(steps: Steps, prompt: int) -> int:
    """A long prompt moves the whole request to the higher rate, not only its excess."""
    return next((rate for above, rate in reversed(steps) if prompt > above), steps[0][1])
