"""How much of its prefix a request finds in the cache when its own thread has left it nothing.

Threads with the same tools keep each other's prefix in the cache. So whether a prefix is cached
after a pause depends on every session, and on users whose logs are not here. The latter show when
a thread starts with a cache read although no logged request came before it.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from statistics import median_low
from typing import NamedTuple

from carrycost.advice.replay.effect import Case
from carrycost.advice.replay.recording import Recording
from carrycost.attribution.trace import ttl_of
from carrycost.history.bill import Bill
from carrycost.history.history import History
from carrycost.model.session import Kind, Request, Role, Session
from carrycost.model.usage import MINUTE, TTLS

NEVER = 2**62


class PrefixKey(NamedTuple):
    """Equal for requests that can read each other's prefix, as far as a log shows."""

    agent: str
    model: str
    is_subagent: bool
    chars: int  # of the logged tool definitions or, without any, of the system text


class PrefixUse(NamedTuple):
    starts: list[int]  # of the bursts of requests, ascending; Unix milliseconds
    ends: list[int]
    usual_read: int  # by a thread that started warm
    kept_warm: bool  # by somebody else, judging by the threads that started alone

    def idle_before(self, time: int) -> int:
        """Return the milliseconds since the last logged request."""
        burst = bisect_left(self.starts, time) - 1
        return NEVER if burst < 0 else max(0, time - self.ends[burst])

    def first_return(self, after: int, within: int) -> int:
        """Return when the prefix first came back from a pause of a length between these two."""
        pauses = zip(self.ends, self.starts[1:], strict=False)
        return next((back for left, back in pauses if after < back - left <= within), NEVER)


PrefixUses = dict[PrefixKey, PrefixUse]
UNUSED = PrefixUse([], [], 0, False)


class PrefixTally:
    """Collects when each prefix was sent. Tallies from different processes merge."""

    def __init__(self) -> None:
        self._bursts: defaultdict[PrefixKey, list[list[int]]] = defaultdict(list)
        self._firsts: defaultdict[PrefixKey, list[tuple[int, int, int]]] = defaultdict(list)

    def add(self, bill: Bill) -> None:
        session = bill.session
        for index, (request, key) in enumerate(zip(session.requests, _keys(session), strict=True)):
            if not (time := request.time) or index in bill.copies:
                continue
            bursts = self._bursts[key]
            if bursts and 0 <= time - bursts[-1][1] <= MINUTE:
                bursts[-1][1] = time
            else:
                bursts.append([time, time])
            if request.parent < 0 and request.after < 0 and request.usage:
                self._firsts[key].append((time, ttl_of(request), request.usage.cache_read))

    def merge(self, other: "PrefixTally") -> None:
        for key, bursts in other._bursts.items():
            self._bursts[key] += bursts
            self._firsts[key] += other._firsts[key]

    def uses(self) -> PrefixUses:
        return {key: _use(bursts, self._firsts[key]) for key, bursts in self._bursts.items()}


class PrefixFacts:
    """Says all that a replay of requests in a period can learn from the uses of a prefix.

    So today's requests leave the stored replays of earlier days as good as they were.
    """

    def __init__(self, uses: PrefixUses) -> None:
        self._uses = uses
        self._returns: dict[PrefixKey, list[int]] = {}  # for each pair of TTLs

    def between(self, key: PrefixKey, first: int, last: int) -> object:
        use = self._uses.get(key, UNUSED)
        begin, end = bisect_left(use.ends, first), bisect_right(use.starts, last)
        if (ends := use.ends[max(0, begin - 1) : end]) and ends[-1] > last:
            ends[-1] = last
        if (returns := self._returns.get(key)) is None:
            pairs = combinations(sorted(TTLS.values()), 2)
            returns = self._returns[key] = [use.first_return(*pair) for pair in pairs]
        back = [time * (time < last) for time in returns]
        return key, use.starts[begin:end], ends, use.usual_read, use.kept_warm, back

    def of_period(self, first: int, last: int) -> list[object]:
        """Return the same for every prefix that was sent by the period's end."""
        sent = (key for key, use in self._uses.items() if not first or use.starts[0] <= last)
        return [self.between(key, first, last) for key in sorted(sent)]


def tally_prefixes(bills: Iterable[Bill]) -> PrefixTally:
    tally = PrefixTally()
    for bill in bills:
        tally.add(bill)
    return tally


def prefix_uses(history: History) -> PrefixUses:
    whole = PrefixTally()
    for part in history.map(tally_prefixes, cache=True):
        whole.merge(part)
    return whole.uses()


def prefixes_of(recording: Recording) -> list[PrefixKey]:
    """Return each request's prefix."""
    return _keys(recording.session)


def _keys(session: Session) -> list[PrefixKey]:
    keys, known = [], dict[object, PrefixKey]()
    for request in session.requests:
        if (key := known.get(kind := (request.model, request.role, request.prefix))) is None:
            key = known[kind] = _key(session, request)
        keys.append(key)
    return keys


def _key(session: Session, request: Request) -> PrefixKey:
    items = [session.items[item] for item in request.prefix]
    tools = [item for item in items if item.kind is Kind.TOOL_DEFINITION]
    chars = sum(item.chars for item in tools or items)
    return PrefixKey(session.agent, request.model, request.role is Role.SUBAGENT, chars)


def _use(bursts: list[list[int]], firsts: list[tuple[int, int, int]]) -> PrefixUse:
    use = PrefixUse([], [], median_low([read for _, _, read in firsts if read] or [0]), False)
    for start, end in sorted(bursts):
        if use.ends and start <= use.ends[-1] + MINUTE:
            use.ends[-1] = max(end, use.ends[-1])
        else:
            use.starts.append(start)
            use.ends.append(end)
    alone = [bool(read) for time, ttl, read in firsts if use.idle_before(time) > ttl]
    return use._replace(kept_warm=2 * sum(alone) > len(alone))


class FirstRead(NamedTuple):
    """What the first request of a thread showed."""

    model: str
    read: int  # logged tokens
    by_others: bool | None  # None: a logged request had just sent the prefix, so it showed nothing


UNSEEN = FirstRead("", 0, None)


class SharedPrefixes:
    """Answers in the replay's sizes, `ends`, from what is known in the logged ones."""

    def __init__(self, recording: Recording, ends: list[int], uses: PrefixUses, case: Case) -> None:
        self._recording, self._ends, self._uses = recording, ends, uses
        # What unlogged sessions kept in the cache stays there under a shorter TTL.
        self._others_keep_it = case is not Case.WORST

    def first_read(self, index: int, request: Request, ttl: int) -> tuple[int, FirstRead]:
        """Return what a thread's first request reads: as billed, unless the TTL changes that."""
        link, use = self._recording.links[index], self.use_of(index)
        read = logged = request.usage.cache_read if request.usage else 0
        idle = use.idle_before(link.time)
        logged_ttl = 0 if self._recording.cache_use.cached_up_to == 0 else link.ttl
        if ttl < idle <= logged_ttl and not (use.kept_warm and self._others_keep_it):
            read = 0
        elif not read and logged_ttl < idle <= ttl:
            # Unless the log holds the prefix, only a warm start shows that two are the same.
            read = use.usual_read or self._recording.layout.end[link.fixed] * bool(request.prefix)
        first = FirstRead(request.model, logged, bool(logged) if idle > link.ttl else None)
        return self._resized(link.top, read), first

    def later_read(self, index: int, request: Request, ttl: int, first: FirstRead) -> int:
        link, use = self._recording.links[index], self.use_of(index)
        end = self._recording.layout.end
        own = first if first.model == request.model else UNSEEN
        shared = own.read or use.usual_read
        if link.time and (idle := use.idle_before(link.time)) > ttl:
            by_others = use.kept_warm if own.by_others is None else own.by_others
            if not by_others or (idle <= link.ttl and not self._others_keep_it):
                return 0
        elif not shared and (request.prefix or own.model):
            shared = end[link.fixed]
        return self._resized(link.top, min(shared, end[link.fixed], end[link.common]))

    def use_of(self, index: int) -> PrefixUse:
        return self._uses.get(self._recording.once(prefixes_of)[index], UNUSED)

    def _resized(self, top: int, position: int) -> int:
        layout, ends = self._recording.layout, self._ends
        if (position := min(position, layout.end[top])) <= 0:
            return 0
        slot = layout.slot_at(top, position)
        below = layout.below[slot]
        inside = (position - layout.end[below]) * (ends[slot] - ends[below]) // layout.tokens(slot)
        return ends[below] + inside
