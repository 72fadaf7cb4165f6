"""The one place that answers: at which rates was this request billed?"""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from functools import cache
from os import PathLike

from msgspec import structs

from carrycost.model.usage import STANDARD, Terms, Usage
from carrycost.pricing import factors
from carrycost.pricing.hosts import LOCAL_HOSTS, host_id, host_in_name
from carrycost.pricing.names import model_name
from carrycost.pricing.price_file import read_prices
from carrycost.pricing.rates import (
    RATE_NAMES,
    STATED,
    UNKNOWN,
    Card,
    Period,
    Rates,
    no_rates_for,
    usual_rates,
)


class PriceBook:
    """Published prices with the user's own on top.

    `published` holds the catalog's answers so far. A book that has them all, because it was
    pickled after use or given them from a cache, never imports genai-prices (half a second).
    """

    def __init__(
        self,
        own: Mapping[str, list[Period]] | None = None,
        published: Mapping[str, Card | None] | None = None,
    ) -> None:
        self.own = dict(own or {})
        self.published = dict(published or {})
        self._tariffs: dict[str, _Tariff | None] = {}

    @classmethod
    def load(cls, price_file: str | PathLike[str] | None = None) -> "PriceBook":
        return cls(read_prices(price_file) if price_file else None)

    def card(self, model: str) -> Card | None:
        """Return all that is known of the model's prices, or None."""
        if model not in self.published:
            from carrycost.pricing.catalog import published_card

            self.published[model] = published_card(model)
        card, name = self.published[model], model_name(model)
        if own := self.own.get(name):
            is_same = card and card.model == name  # else the user has priced a mode by its name
            return structs.replace(card if card and is_same else Card(name, []), own=own)
        if card and (own := self.own.get(card.model)):
            return structs.replace(card, own=own)
        return card

    def rates(self, model: str, time: int, usage: Usage, terms: Terms = STANDARD) -> Rates | None:
        """Return the rates at `time` (Unix ms; 0 is now), or None if a needed one is unknown."""
        tariff = self._tariffs.get(model) or self._tariff(model)
        if usage.itemized:
            stated, is_summed = dict(usage.itemized).get(STATED), usage.is_summed
            if stated is not None or is_summed:  # a sum of prompts is not one long prompt
                prompt = 0 if is_summed else usage.prompt
                listed = tariff.listed(time, prompt, terms)[0] if tariff else no_rates_for("")
                if stated is not None:
                    if is_summed and listed.missing(usage):
                        listed = usual_rates(model)
                    return listed.as_stated(usage, stated)
                return None if not tariff or listed.missing(usage) else listed
        return tariff.rates(time, usage, terms) if tariff else None

    def lacks(self, model: str, time: int, terms: Terms) -> str:
        """Return the tier or the host that leaves a request of a known model unpriced, if any."""
        tariff = self._tariff(model)
        rates = tariff.listed(time, 0, terms)[0] if tariff else None
        return rates.lacks if rates and rates.output == UNKNOWN else ""

    def cost(self, model: str, time: int, usage: Usage, terms: Terms = STANDARD) -> int | None:
        """Return the request's cost in money units, or None if it cannot be priced."""
        rates = self.rates(model, time, usage, terms)
        return rates.cost(usage) if rates else None

    def context_tier(self, model: str, prompt: int) -> int:
        """Return how many of the model's long-context thresholds a prompt is above."""
        tariff = self._tariff(model)
        return sum(0 < size < prompt for size in tariff.sizes) if tariff else 0

    def _tariff(self, model: str) -> "_Tariff | None":
        if model not in self._tariffs:
            card = self.card(model)
            self._tariffs[model] = _Tariff(card, host_in_name(model)) if card else None
        return self._tariffs[model]


@cache
def published_book() -> PriceBook:
    """Return this process's book of the published prices alone."""
    return PriceBook()


class _Tariff:
    """A card's rates, worked out once for each stretch of dates and of prompt sizes."""

    def __init__(self, card: Card, host: str) -> None:
        from time import time

        periods = [p for one in (card, *card.hosts.values()) if one for p in one.all_periods()]
        self._card, self._host = card, host
        self._now = int(time() * 1000)
        self._dates = sorted({period.since for period in periods} | factors.CHANGES)
        self._hourly = [period for period in periods if period.hours]
        self.sizes = sorted({n for p in periods for steps in p.prices.values() for n, _ in steps})
        self._known: dict[object, tuple[Rates, bool]] = {}

    def listed(self, time: int, prompt: int, terms: Terms) -> tuple[Rates, bool]:
        """Return the rates, and whether any of them is unknown."""
        time = time or self._now
        key = (
            bisect_right(self._dates, time),
            bisect_left(self.sizes, prompt),
            terms,
            tuple(period.applies(time) for period in self._hourly) if self._hourly else None,
        )
        if (known := self._known.get(key)) is None:
            rates = self._hosted_rates(time, prompt, terms)
            gaps = any(getattr(rates, name) == UNKNOWN for name in RATE_NAMES)
            known = self._known[key] = rates, gaps
        return known

    def rates(self, time: int, usage: Usage, terms: Terms) -> Rates | None:
        prompt = usage.uncached_input + usage.cache_write + usage.cache_read
        rates, gaps = self.listed(time, prompt, terms)
        if gaps and rates.missing(usage):
            return None
        if usage.itemized:
            priced = dict(rates.itemized)
            if lacking := [name for name, _ in usage.itemized if name not in priced]:
                return structs.replace(rates, lacks=" and ".join(lacking).replace("_", " "))
        return rates

    def _hosted_rates(self, time: int, prompt: int, terms: Terms) -> Rates:
        """The user's own rates for a model hold at every host."""
        card, host = self._card, host_id(terms.host) or self._host
        hosted = card.hosts.get(host)
        if hosted:
            card = structs.replace(hosted, own=card.own)
        rates = card.rates(time, prompt, terms)
        if not host or host in self._card.hosts or card.own:
            return rates
        # Whoever serves a closed model has to buy it from its maker.
        if factors.has_one_list_price(card.model) and host not in LOCAL_HOSTS:
            return structs.replace(rates, lacks=rates.lacks or f"the host {host}")
        return no_rates_for(f"the host {host}")
