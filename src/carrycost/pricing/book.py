"""The one place that answers: at which rates was this request billed?"""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from os import PathLike

from msgspec import structs

from carrycost.model.usage import STANDARD, Terms, Usage
from carrycost.pricing.names import model_name
from carrycost.pricing.price_file import read_prices
from carrycost.pricing.rates import RATE_NAMES, UNKNOWN, Card, Period, Rates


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
            return structs.replace(card or Card(name, []), own=own)
        return card

    def rates(self, model: str, time: int, usage: Usage, terms: Terms = STANDARD) -> Rates | None:
        """Return the rates at `time` (Unix ms; 0 is now), or None if a needed one is unknown."""
        try:
            tariff = self._tariffs[model]
        except KeyError:
            card = self.card(model)
            tariff = self._tariffs[model] = _Tariff(card) if card else None
        return tariff.rates(time, usage, terms) if tariff else None

    def cost(self, model: str, time: int, usage: Usage, terms: Terms = STANDARD) -> int | None:
        """Return the request's cost in money units, or None if it cannot be priced."""
        rates = self.rates(model, time, usage, terms)
        return rates.cost(usage) if rates else None


class _Tariff:
    """A card's rates, worked out once for each stretch of dates and of prompt sizes."""

    def __init__(self, card: Card) -> None:
        from time import time

        periods = list(card.all_periods())
        self._card = card
        self._now = int(time() * 1000)
        self._dates = sorted({period.since for period in periods})
        self._hourly = [period for period in periods if period.hours]
        self._sizes = sorted({n for p in periods for steps in p.prices.values() for n, _ in steps})
        self._known: dict[object, tuple[Rates, bool]] = {}

    def rates(self, time: int, usage: Usage, terms: Terms) -> Rates | None:
        time = time or self._now
        prompt = usage.uncached_input + usage.cache_write + usage.cache_read
        key = (
            bisect_right(self._dates, time),
            bisect_left(self._sizes, prompt),
            terms,
            tuple(period.applies(time) for period in self._hourly) if self._hourly else None,
        )
        if (known := self._known.get(key)) is None:
            rates = self._card.rates(time, prompt, terms)
            gaps = any(getattr(rates, name) == UNKNOWN for name in RATE_NAMES)
            known = self._known[key] = rates, gaps
        rates, gaps = known
        return None if gaps and rates.missing(usage) else rates
