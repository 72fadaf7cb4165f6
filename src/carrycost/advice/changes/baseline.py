"""Measure, before a lever is applied, what it will replace."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from carrycost.advice.journal import Baseline, Shrinkage
from carrycost.advice.levers.clear_results import ClearResults
from carrycost.advice.levers.compact_at import CompactAt
from carrycost.advice.levers.lever import Candidate, Lever
from carrycost.advice.replay.effect import Case
from carrycost.advice.replay.loop import Replay
from carrycost.advice.replay.recording import Recording
from carrycost.agents.signature import mcp_server
from carrycost.attribution.sources import source_id, source_key
from carrycost.attribution.trace import ttl_name
from carrycost.history.bill import Bill
from carrycost.history.history import History
from carrycost.history.kept import CacheKey
from carrycost.history.projects import project_of
from carrycost.model.session import Kind, Role
from carrycost.model.usage import Usage

THREAD_ROLES = (Role.MAIN, Role.SUBAGENT)
_NEAR_THE_LIMIT = 0.9  # of the longest prompt; a compaction there was the client's own
_ROOM = 1.25  # where none was, a prompt is taken to have had this much room


class WarmSession(NamedTuple):
    """The main thread whose cache lasts longest."""

    expires: int = 0  # Unix milliseconds
    tokens: int = 0
    rewrite_cost: int = 0  # money units


class Measured(NamedTuple):
    baseline: Baseline
    warm: WarmSession
    bill: int  # money units, of the lever's agent


class ThreadSpan(NamedTuple):
    in_subagent: bool
    first: int  # requests
    last: int


def threads_of(recording: Recording) -> Iterator[ThreadSpan]:
    """Yield each run of requests from a fresh context on, if it has one that pays."""
    requests, firsts, lasts = recording.session.requests, list[int](), dict[int, int]()
    for index, request in enumerate(requests):
        firsts.append(index if request.parent < 0 else firsts[request.parent])
        if recording.pays[index] and request.role in THREAD_ROLES:
            lasts[firsts[index]] = index
    for first, last in lasts.items():
        yield ThreadSpan(requests[last].role is Role.SUBAGENT, first, last)


def items_in(recording: Recording, thread: ThreadSpan) -> Iterator[tuple[int, int]]:
    """Yield each item of the thread's last prompt, with its tokens."""
    layout = recording.layout
    return ((layout.item[at], layout.tokens(at)) for at in layout.slots(layout.top[thread.last]))


def thinking_in(recording: Recording, request: int) -> int:
    items, produced = recording.layout.items, recording.layout.produced[request]
    return sum(tokens for item, tokens in produced if items[item].kind is Kind.THINKING)


# A source's id, its tool, the project or None for all together, and whether in a subagent.
_Key = tuple[str, str, str | None, bool]


class _Before:
    """One agent's sessions, as one lever meets them. Parts of a history merge."""

    def __init__(self) -> None:
        self.threads: Counter[tuple[str | None, bool]] = Counter()  # as in a `_Key`
        self.had: Counter[_Key] = Counter()  # threads
        self.tokens: Counter[_Key] = Counter()
        self.removed: Counter[_Key] = Counter()
        self.ttls: Counter[tuple[Role, str]] = Counter()  # requests
        self.models: Counter[str] = Counter()  # requests
        self.costs: Counter[str] = Counter()  # money units, by model
        self.longest = self.compacted_at = 0  # tokens
        self.thinking: Counter[str] = Counter()  # tokens, by model, if the lever lowers them
        self.warm = WarmSession()

    def add(self, bill: Bill, recording: Recording, lever: Lever) -> None:
        replay = Replay(recording, [lever], Case.EXPECTED, {})
        sizes, items = replay.shortened | replay.dropped, recording.layout.items
        if any(items[index].kind is Kind.THINKING for index in sizes):
            sizes = {}
            for index, request in enumerate(bill.session.requests):
                self.thinking[request.model] += (
                    thinking_in(recording, index) * recording.pays[index]
                )
        for thread, project in product(threads_of(recording), (project_of(bill.session), None)):
            self.threads[project, thread.in_subagent] += 1
            whole, removed = Counter[_Key](), Counter[_Key]()  # a source may have several items
            for index, tokens in items_in(recording, thread) if sizes else ():
                item = items[index]
                key = source_id(*source_key(item)), item.tool, project, thread.in_subagent
                whole[key] += tokens
                # Nothing says that a project which the logs lack would have had an MCP server.
                if (size := sizes.get(index)) and not (project is None and mcp_server(item.tool)):
                    removed[key] += tokens - tokens * size.left // size.whole
            self.had.update(removed.keys())
            self.tokens.update({key: whole[key] for key in removed})
            self.removed.update(removed)
        self._add_requests(bill, recording)

    def _add_requests(self, bill: Bill, recording: Recording) -> None:
        for charge in bill.charges():
            self.costs[charge.model] += charge.cost or 0
        requests = bill.session.requests
        for request, link, rates in zip(requests, recording.links, bill.rates, strict=True):
            if not (rates and (usage := request.usage) and request.role in THREAD_ROLES):
                continue
            self.ttls[request.role, ttl_name(request.model, link.ttl)] += 1
            self.models[request.model] += 1
            self.longest = max(self.longest, usage.prompt)
            if request.after >= 0 and (before := requests[request.after].usage):
                self.compacted_at = max(self.compacted_at, before.prompt)
            if request.role is Role.MAIN and request.time + link.ttl > self.warm.expires:
                cost = rates.cost(Usage(cache_write=usage.prompt))
                self.warm = WarmSession(request.time + link.ttl, usage.prompt, cost)

    def merge(self, other: "_Before") -> None:
        for name, value in vars(other).items():
            own = getattr(self, name)
            setattr(self, name, own + value if isinstance(own, Counter) else max(own, value))

    def baseline(self, lever: Lever) -> Baseline:
        shrinks = [
            Shrinkage(
                source=key[0],
                tool=key[1],
                project=key[2],
                in_subagents=key[3],
                tokens=self.tokens[key] // had,
                removed=self.removed[key] // had,
                share=round(had / self.threads[key[2:]], 4),
            )
            for key, had in sorted(self.had.items(), key=repr)
        ]
        usual = {role: ttl for (role, ttl), _ in reversed(self.ttls.most_common())}
        new = {role: ttl for role in usual if (ttl := lever.ttl_for(role)) and ttl != usual[role]}
        models = {lever.model_for(old): old for old, _ in reversed(self.models.most_common())}
        clears_at = lever.clear_results if isinstance(lever, ClearResults) else 0
        compacts_at = lever.compact_at if isinstance(lever, CompactAt) else 0
        projects = {name for name, _ in self.threads if shrinks and name is not None}
        is_at_limit = self.compacted_at >= _NEAR_THE_LIMIT * self.longest
        return Baseline(
            shrinks=shrinks,
            projects=sorted(projects),
            ttls={role.value: (usual[role], ttl) for role, ttl in new.items()},
            models={new: old for new, old in models.items() if new != old},
            cuts_at=clears_at or compacts_at,
            thinking=round(self.thinking.total() / max(1, self.models.total()), 1),
            clears=bool(clears_at),
            grew_to=self.longest if is_at_limit else round(_ROOM * self.longest),
        )


class _BeforeEach(list[_Before]):
    """By candidate."""

    def merge(self, other: "_BeforeEach") -> None:
        for whole, part in zip(self, other, strict=True):
            whole.merge(part)


def measure(history: History, candidates: Sequence[Candidate]) -> list[Measured]:
    if not candidates:
        return []
    key = CacheKey(repr([(agent, lever.cache_key()) for agent, lever in candidates]))
    wholes = _BeforeEach(_Before() for _ in candidates)
    for parts in history.map(partial(_observe, candidates=candidates), cache=key):
        wholes.merge(parts)
    return [
        Measured(one.baseline(c.lever), one.warm, one.costs.total())
        for one, c in zip(wholes, candidates, strict=True)
    ]


def _observe(bills: Iterable[Bill], candidates: Sequence[Candidate]) -> _BeforeEach:
    parts = _BeforeEach(_Before() for _ in candidates)
    for bill in bills:
        own = [
            (p, c) for p, c in zip(parts, candidates, strict=True) if c.agent == bill.session.agent
        ]
        if own:
            recording = Recording(bill)
            for part, candidate in own:
                part.add(bill, recording, candidate.lever)
    return parts
