"""How the requests of one logged model are cached and priced under the levers."""

from collections.abc import Sequence

from carrycost.advice.replay.effect import AUTO_TTL, TOKEN_SKEW, Case, Effect
from carrycost.advice.replay.recording import CacheUse, Recording
from carrycost.advice.replay.shared_prefix import NEVER, PrefixUse
from carrycost.attribution.misses.causes import needs_marks
from carrycost.budget.cache.simulation import BlockPrompt, Breakpoint, PrefixCache, TtlChooser
from carrycost.budget.cache_rules import cache_rules
from carrycost.content.family import billed_per_estimate
from carrycost.model.session import Request
from carrycost.model.usage import HOUR, Usage
from carrycost.pricing.rates import UNKNOWN

_AUTOMATIC_STEP = 128  # tokens; a cache without breakpoints reads whole steps


def model_under(effects: Sequence[Effect], model: str) -> str:
    for effect in effects:
        model = effect.model_for(model)
    return model


class Route:
    """Token counts come in as the log has them, and are priced as the new model counts them."""

    def __init__(
        self,
        recording: Recording,
        effects: Sequence[Effect],
        case: Case,
        request: Request,
        dropped: int,
        use: PrefixUse,
    ) -> None:
        """`request` is the first with this model and role, whose prefix lost `dropped` tokens."""
        logged, self._prices = request.model, recording.prices
        self.model = model_under(effects, logged)
        self.rules = rules = cache_rules(self.model)
        self.holds_every_prefix = not needs_marks(self.model)
        self.ratio = billed_per_estimate(self.model) / billed_per_estimate(logged)
        if self.ratio != 1:
            self.ratio *= 1 + TOKEN_SKEW[case] / 100
        card = recording.prices.card(self.model) if self.model != logged else None
        self.window = card.context_window if card else None
        most, pays_for_writes = recording.cache_use
        other_marks = any(effect.places_breakpoints for effect in effects)
        named = filter(None, [effect.ttl_for(request.role) for effect in effects])
        wanted = next(named, AUTO_TTL if other_marks and most == 0 else None)
        self._chooser = TtlChooser(rules) if wanted == AUTO_TTL else None
        self.chooses_ttl = self._chooser is not None
        short, self._longest = rules.ttls[0].milliseconds, rules.ttls[-1].milliseconds
        self._long_from = use.first_return(short, self._longest) if self._chooser else NEVER
        self._ttl = next((ttl.milliseconds for ttl in rules.ttls if ttl.name == wanted), 0)
        other_cache = cache_rules(logged).ttls != rules.ttls
        # An automatic cache takes no breakpoints, promises no TTL, and often misses unasked.
        self.leaves_automatic_cache = other_cache and not cache_rules(logged).breakpoints
        joins_automatic_cache = other_cache and not rules.breakpoints
        self.changes_kind_of_cache = self.leaves_automatic_cache or joins_automatic_cache
        if other_cache:
            self._ttl = self._ttl or rules.ttls[0].milliseconds
        turns_caching_on = most == 0 and (self._ttl or self._chooser)
        self.marks_as_logged = not (other_cache or turns_caching_on or other_marks)
        if self.marks_as_logged:
            self._cache_use = CacheUse(most and max(0, most - dropped), pays_for_writes)
        else:
            self._cache_use = CacheUse(
                None, rules.ttls[0].write > 1 if other_cache else pays_for_writes
            )

    def new_cache(self) -> PrefixCache:
        return PrefixCache(round(self.rules.minimum / self.ratio))

    def ttl(self, logged: int) -> int:
        return self._chooser.best.milliseconds if self._chooser else self._ttl or logged

    def prefix_ttl(self, ttl: int, time: int) -> int:
        """A budget keeps the shared prefix for longer once it has come back after a pause."""
        return self._longest if time > self._long_from else ttl

    def observe(self, prompt: BlockPrompt, breakpoints: list[Breakpoint], time: int) -> None:
        if self._chooser:
            self._chooser.observe(prompt, [mark.blocks for mark in breakpoints], time)

    def cost(
        self, request: Request, tokens: int, read: int, cached: int, output: int, ttl: int
    ) -> int:
        """Return the money units of a prompt whose first `cached` tokens are read or written."""
        most, pays_for_writes = self._cache_use
        if most is not None:
            read, cached = min(read, most), min(cached, most)
        if (ratio := self.ratio) != 1:
            tokens, read, cached, output = (
                round(n * ratio) for n in (tokens, read, cached, output)
            )
        if not self.rules.breakpoints:
            read -= read % _AUTOMATIC_STEP
        written = cached - read if pays_for_writes and cached > read else 0
        long, longest = written * (ttl == HOUR), written * (ttl == 12 * HOUR)
        usage = Usage(tokens - read - written, written, read, output, long, longest)
        if rates := self._prices.rates(self.model, request.time, usage, request.terms):
            return rates.cost(usage)
        return self._cost_without_cache_rates(request, usage)

    def _cost_without_cache_rates(self, request: Request, usage: Usage) -> int:
        """A use of the cache that the model has no rate for is plain input."""
        plain = Usage(usage.prompt, output=usage.output)
        if (rates := self._prices.rates(self.model, request.time, plain, request.terms)) is None:
            return 0
        read = 0 if rates.cache_read == UNKNOWN else usage.cache_read
        return rates.cost(Usage(usage.prompt - read, 0, read, usage.output))
