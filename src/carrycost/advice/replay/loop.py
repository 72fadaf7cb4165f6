"""Send one session's requests through the cache model, and ask the levers at each step."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct, field

from carrycost.advice.replay.context import Edit, ThreadContext, resized_ends
from carrycost.advice.replay.effect import Case, Effect, NewSize
from carrycost.advice.replay.recording import Recording
from carrycost.advice.replay.route import Route, model_under
from carrycost.advice.replay.shared_prefix import UNSEEN, FirstRead, PrefixUses, SharedPrefixes
from carrycost.attribution.misses.causes import Cause
from carrycost.attribution.trace import Link
from carrycost.budget.cache.simulation import PrefixCache
from carrycost.budget.cache_rules import LOOKBACK
from carrycost.model.session import Request, Role

_TOOL_CALL_OUTPUT = 150  # tokens that a request writes when it only calls a tool


class ReplayOutcome(Struct, array_like=True):
    """What a replay adds up to. Costs are in money units. Outcomes of different sessions merge."""

    modelled: int = 0  # from sizes, times, models and TTLs alone
    carried_over: int = 0  # the logged misses that none of those explain, less the late hits
    resized: int = 0  # items
    other_ttl: int = 0  # requests
    other_model: int = 0  # requests
    other_cache: int = 0  # requests moved to or from a cache that promises no TTL
    over_window: int = 0  # requests too long for the other model
    counts: dict[str, int] = field(default_factory=dict)  # what levers count for themselves

    @property
    def cost(self) -> int:
        return self.modelled + self.carried_over

    def count(self, name: str, number: int = 1) -> None:
        self.counts[name] = self.counts.get(name, 0) + number

    def merge(self, other: "ReplayOutcome", times: int = 1) -> None:
        self.modelled += times * other.modelled
        self.carried_over += times * other.carried_over
        self.resized += times * other.resized
        self.other_ttl += times * other.other_ttl
        self.other_model += times * other.other_model
        self.other_cache += times * other.other_cache
        self.over_window += times * other.over_window
        for name, number in other.counts.items():
            self.count(name, times * number)


class Replay:
    """One session under some levers, in one case. A lever's effect is handed this object."""

    # These describe the request that is being sent.
    index: int
    request: Request
    route: Route
    expired: bool  # the cache has lapsed since the request before it
    # The time and the TTL of a request that a lever adds now.
    _time: int
    _ttl: int

    def __init__(
        self, recording: Recording, effects: Sequence[Effect], case: Case, uses: PrefixUses
    ) -> None:
        self.recording, self.case, self._effects = recording, case, effects
        self.shortened: dict[int, NewSize] = {}  # by item
        self.dropped: dict[int, NewSize] = {}  # an item in both counts as dropped
        for effect in effects:
            effect.resize(self)
        sizes, entry = self.shortened | self.dropped, recording.layout.entry
        self.ends = resized_ends(recording.layout, sizes)
        self._fetched_again: Counter[int] = Counter()  # by request: percent of one more request
        for index, size in sizes.items():
            self._fetched_again[entry[index]] += size.fetched_again
        self.outcome = ReplayOutcome(
            recording.fees, resized=sum(recording.pays[entry[i]] for i in sizes)
        )
        self._prevented = {cause for effect in effects for cause in effect.prevents}
        self._shared = SharedPrefixes(recording, self.ends, uses, case)
        self._routes: dict[tuple[str, Role], Route] = {}
        self._caches: dict[str, PrefixCache] = {}

    def run(self) -> ReplayOutcome:
        links, routes = self.recording.links, self._routes
        before_pause = self._overriding("before_pause")
        before_request = self._overriding("trim") + self._overriding("before_request")
        threads: dict[int, tuple[ThreadContext, FirstRead, int]] = {}  # by request, with its TTL
        last_children = self.recording.last_children
        for index, request in enumerate(self.recording.session.requests):
            self.index, self.request = index, request
            route = self.route = routes.get((request.model, request.role)) or self._new_route()
            link, parent, first_read = links[index], request.parent, 0
            if parent < 0:
                self.expired = False
                context, first = self._new_context(), UNSEEN
            else:
                if last_children[parent] == index:
                    context, first, self._ttl = threads.pop(parent)
                else:
                    context, first, self._ttl = threads[parent]
                    context = context.fork()
                before = links[parent]
                if before_pause:
                    self._time, self.expired = before.time, False
                    for act in before_pause:
                        act(self, context, link.time - before.time if before.time else 0)
                if link.edited:
                    self._time = before.time
                    self._repeat_edit(context)
                else:
                    context.advance(link, before)
                self.expired = link.time - before.time > self._ttl
            self._time = link.time
            ttl = self._ttl = route.ttl(link.ttl)
            if link.billed_before < 0:
                first_read, first = self._shared.first_read(
                    index, request, route.prefix_ttl(ttl, link.time)
                )
            for act in before_request:
                act(self, context)
            self._send(context, link, first_read, first)
            if index in last_children:
                threads[index] = context, first, ttl
            else:
                for act in before_pause:
                    act(self, context, None)
        return self.outcome

    @property
    def pays(self) -> bool:
        return self.recording.pays[self.index]

    def summarize(self, context: ThreadContext, output: int, left: int, more_requests: int) -> None:
        """Pay for a summary of the whole context, which is then replaced by `left` tokens."""
        tokens, cache, ttl = context.prompt.tokens, self._caches[self.route.model], self._ttl
        read = cache.send(context.prompt, context.breakpoints(ttl), self._time).cache_read
        context.restart(left, self.index)
        if self.route.holds_every_prefix:
            self._keep_unchanged(context)
        if self.pays:
            cost = self.route.cost(self.request, tokens, read, read, output, ttl)
            self.outcome.modelled += cost + more_requests * self.one_more_request(context)

    def _overriding(self, method: str) -> list[Callable[..., Any]]:
        """The loop calls only the effects that do something at a step."""
        idle = getattr(Effect, method)
        return [getattr(e, method) for e in self._effects if getattr(type(e), method) is not idle]

    def _new_route(self) -> Route:
        request, fixed = self.request, self.recording.links[self.index].fixed
        dropped = self.recording.layout.end[fixed] - self.ends[fixed]
        route = Route(
            self.recording,
            self._effects,
            self.case,
            request,
            dropped,
            self._shared.use_of(self.index),
        )
        self._routes[request.model, request.role] = route
        self._caches.setdefault(route.model, route.new_cache())
        return route

    def _new_context(self) -> ThreadContext:
        for effect in self._effects:
            if context := effect.new_context(self):
                return context
        return ThreadContext(self.recording, self.ends, self.recording.links[self.index])

    def _repeat_edit(self, context: ThreadContext) -> None:
        request, links = self.request, self.recording.links
        link, parent = links[self.index], links[request.parent]
        before, blocks = self.recording.session.requests[request.parent], len(context.prompt)
        other_prefix = request.prefix != before.prefix
        edit = Edit.LOCATED if other_prefix or request.shrunk else Edit.UNLOCATED
        is_prevented = other_prefix and Cause.PREFIX_CHANGED in self._prevented
        context.advance(link, parent, None if is_prevented else edit)
        # An answer and what follows it are two positions, and a read looks back only so far.
        in_reach = self.route.holds_every_prefix or 2 * (blocks - context.unchanged) < LOOKBACK
        same_cache = model_under(self._effects, before.model) == self.route.model
        if same_cache and (in_reach or edit is Edit.UNLOCATED):
            self._keep_unchanged(context)

    def _keep_unchanged(self, context: ThreadContext) -> None:
        if context.unchanged:
            key = context.prompt.keys[context.unchanged]
            self._caches[self.route.model].keep(key, self._time, self._ttl)

    def _send(self, context: ThreadContext, link: Link, first_read: int, first: FirstRead) -> None:
        index, request, route, outcome = self.index, self.request, self.route, self.outcome
        recording, prompt, ttl = self.recording, context.prompt, self._ttl
        marks = context.breakpoints(ttl)
        cache, held = self._caches[route.model], 0
        if index in recording.late_hits and not route.changes_kind_of_cache:
            held = cache.held(prompt, marks, recording.links[request.parent].time)
        sent = cache.send(prompt, marks, link.time)
        if route.chooses_ttl:
            route.observe(prompt, marks, link.time)
        if not (recording.pays[index] and request.usage):
            return
        tokens, output, read = prompt.ends[-1], request.usage.output, sent.cache_read
        cached = tokens - sent.uncached_input
        if link.billed_before < 0:
            read = min(first_read, tokens)
            if route.marks_as_logged:
                cached = min(cached, tokens - request.usage.uncached_input)
            elif index not in recording.last_children:  # nothing would read its message
                cached = min(cached, context.fixed)
        elif read < context.fixed:
            shared = self._shared.later_read(
                index, request, route.prefix_ttl(ttl, link.time), first
            )
            read = max(read, min(shared, context.fixed))
        outcome.modelled += (cost := route.cost(request, tokens, read, cached, output, ttl))
        if (miss := recording.unexplained_misses.get(index)) and not self._prevents(miss.cause):
            as_logged = min(read, miss.still_read(context.carried, context.fixed))
        else:
            as_logged = held if held > read else read
        if as_logged != read:
            logged_cost = route.cost(request, tokens, as_logged, cached, output, ttl)
            outcome.carried_over += logged_cost - cost
        if percent := self._fetched_again.get(index):
            outcome.modelled += self.one_more_request(context) * percent // 100
        outcome.other_ttl += ttl != link.ttl
        if route.model != request.model:
            outcome.other_model += 1
            outcome.other_cache += route.changes_kind_of_cache
            outcome.over_window += bool(route.window and tokens * route.ratio > route.window)

    def _prevents(self, cause: Cause) -> bool:
        if cause in self._prevented:
            return True
        # An automatic cache misses for no reason. At worst, that goes on after leaving it.
        is_an_edit = cause in (Cause.HISTORY_REWRITTEN, Cause.PREFIX_CHANGED)
        return not is_an_edit and self.route.leaves_automatic_cache and self.case is not Case.WORST

    def one_more_request(self, context: ThreadContext) -> int:
        tokens = context.prompt.tokens
        return self.route.cost(self.request, tokens, tokens, tokens, _TOOL_CALL_OUTPUT, 0)
