"""Turn a later session into what it would have been without an applied change.

The replay then prices both, so that a measured saving rests on the same cache model as the
predicted one, and on the work that was really done.
"""

from collections import Counter
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import structs

from carrycost.advice.changes.baseline import THREAD_ROLES, items_in, thinking_in, threads_of
from carrycost.advice.journal import Baseline, Shrinkage
from carrycost.advice.levers.compact_at import CompactAt
from carrycost.advice.replay.effect import Effect, NewSize
from carrycost.advice.replay.loop import Replay
from carrycost.advice.replay.recording import Recording
from carrycost.agents.signature import mcp_server
from carrycost.attribution.sources import source_id, source_key
from carrycost.attribution.trace import slots_between, ttl_name
from carrycost.history.bill import Bill
from carrycost.history.projects import project_of
from carrycost.model.session import Item, Kind, Role
from carrycost.model.usage import Usage

# A client looks at the size between requests, so it cuts up to one large result early or late.
_EARLIEST_CUT, _LATEST_CUT = 0.7, 1.3  # of the size that was set
_NEARLY_ALL = 0.9  # of the threads
_UNCHANGED = 0.2  # of what was to be removed; a text that differs by less is as it was
_SAVED = "tool-results"  # the folder to which the stub of a cleared result points
_LEAST_REREAD = 200  # tokens; a shorter result, such as "no changes", repeats by chance


@dataclass
class Signs:
    """What a session shows of one change. `at_work` is None if it shows neither way."""

    at_work: bool | None = None
    # Set where the sign could be chance, as a compaction or a short listing could: how much it
    # counts against a session that shows the opposite.
    weight: float | None = None
    is_unclear: bool = False  # a text that it should shorten is not clearly shorter
    thinking: int = 0  # tokens
    usual_thinking: int = 0  # what as many requests had before
    clearings: int = 0
    compactions: int = 0
    rereads: int = 0
    reread_tokens: int = 0
    missing_tools: Counter[str] = field(default_factory=Counter)
    still_offered: set[str] = field(default_factory=set)  # tools and servers that it removed
    unlogged_cost: int = 0  # money units, of the summaries that the client did not log
    output_saving: int = 0  # money units, of the thinking that was not written


class Reversal(NamedTuple):
    """A session, and the effects under which its replay lacks some changes."""

    recording: Recording
    effects: tuple[Effect, ...] = ()


def without(bill: Bill, start: Reversal, baseline: Baseline) -> tuple[Reversal, Signs]:
    """Take one more change out of a session."""
    recording, effects = start
    signs = Signs()
    if baseline.shrinks:
        effects += (_with_old_prefix(recording, baseline, signs),)
    if baseline.ttls:
        effects = (_with_old_ttls(bill, recording, baseline, signs), *effects)
    if baseline.models:
        models = {request.model for request in recording.session.requests}
        if models & {*baseline.models, *baseline.models.values()}:
            signs.at_work = bool(models & baseline.models.keys())
        effects += (_OldModels(baseline.models),)
    if baseline.thinking:
        effects += (_with_old_thinking(bill, recording, baseline, signs),)
    if baseline.cuts_at and max(recording.layout.end) > _LATEST_CUT * baseline.cuts_at:
        signs.at_work = False
    elif baseline.cuts_at:
        recording = _Uncut(bill, recording, baseline, signs).recording
        if signs.clearings or signs.compactions:
            signs.at_work, signs.weight = True, 1
            effects += (CompactAt(max(baseline.grew_to, *recording.layout.end)),)
    return Reversal(recording, effects), signs


@dataclass
class _OldSizes(Effect):
    added: dict[int, int]  # tokens, by item

    def resize(self, replay: Replay) -> None:
        for item, tokens in self.added.items():
            size = replay.recording.layout.size[item]
            left = replay.shortened[item].left if item in replay.shortened else size
            replay.shortened[item] = NewSize(max(0, left + tokens), size)


@dataclass
class _OldTtls(Effect):
    ttls: dict[Role, str]

    def ttl_for(self, role: Role) -> str | None:
        return self.ttls.get(role)


@dataclass
class _OldModels(Effect):
    models: dict[str, str]

    def model_for(self, logged: str) -> str:
        return self.models.get(logged, logged)


def _with_old_prefix(recording: Recording, baseline: Baseline, signs: Signs) -> Effect:
    """Judge each source alone, against what the earlier threads of the same project had."""
    layout, added, project = recording.layout, {}, project_of(recording.session)
    known = project if project in baseline.projects else None
    shrinks = [one for one in baseline.shrinks if one.project == known]
    for thread in threads_of(recording):
        now = Counter[str]()
        for index, tokens in items_in(recording, thread):
            now[source_id(*source_key(layout.items[index]))] += tokens
        own = (one for one in shrinks if one.in_subagents == thread.in_subagent)
        if gone := sum(_removed(one, now[one.source], signs) for one in own):
            added[layout.item[layout.slots(layout.top[thread.first])[0]]] = round(gone)
    removed_tools = {one.tool for one in baseline.shrinks if one.removed == one.tokens}
    calls = (item.tool for item in layout.items if item.kind is Kind.TOOL_CALL)
    signs.missing_tools.update(tool for tool in calls if added and tool in removed_tools)
    return _OldSizes(added)


def _removed(source: Shrinkage, tokens: int, signs: Signs) -> float:
    """Return what the change took off a source that now has so many tokens, and note the sign.

    A tool is there or not. Any other text also changes for other reasons, so if it is neither
    as long as before nor clearly shorter, it shows nothing.
    """
    is_whole, shorter = source.removed == source.tokens, source.tokens - tokens
    is_tool = is_whole and bool(source.tool)
    if is_whole and not tokens:
        gone, weight = source.removed * source.share, source.share
    elif tokens and not is_tool and 2 * shorter > source.removed > 0:
        gone, weight = min(shorter, source.removed), 1
    else:
        signs.is_unclear |= tokens > 0 and not is_tool
        if tokens and (is_tool or abs(shorter) < _UNCHANGED * source.removed):
            signs.at_work = signs.at_work or False
            signs.still_offered.update([mcp_server(source.tool) or source.tool] * is_tool)
        return 0
    is_certain = not tokens and source.share >= _NEARLY_ALL
    was_certain = signs.at_work and signs.weight is None
    signs.weight = None if is_certain or was_certain else max(weight, signs.weight or 0)
    signs.at_work = True
    return gone


def _with_old_thinking(
    bill: Bill, recording: Recording, baseline: Baseline, signs: Signs
) -> Effect:
    """No log shows how long the model would have thought, so the earlier mean stands for that."""
    layout, added, usual = recording.layout, {}, round(baseline.thinking)
    for index, rates in enumerate(bill.rates):
        if rates and bill.session.requests[index].role in THREAD_ROLES:
            more = usual - (thinking := thinking_in(recording, index))
            signs.thinking += thinking
            signs.usual_thinking += usual
            signs.output_saving += more * rates.cost(Usage(output=1))
            if carried := [item for item, _ in layout.produced[index] if layout.size[item] > 0]:
                added[max(carried, key=layout.size.__getitem__)] = more
    return _OldSizes(added)


def _with_old_ttls(bill: Bill, recording: Recording, baseline: Baseline, signs: Signs) -> Effect:
    """Only a request that writes to the cache shows its TTL."""
    old = {}
    for request, link in zip(bill.session.requests, recording.links, strict=True):
        if request.usage and request.usage.cache_write and request.role in baseline.ttls:
            was, new = baseline.ttls[request.role]
            is_new = ttl_name(request.model, link.ttl) == new
            signs.at_work = signs.at_work or is_new
            if is_new:
                old[request.role] = was
    return _OldTtls(old)


class _Uncut:
    """A copy of a recording in which the conversation runs on where the change cut it.

    The requests for summaries go, and so do the results that were only fetched again.
    """

    def __init__(self, bill: Bill, logged: Recording, baseline: Baseline, signs: Signs) -> None:
        self._bill, self._baseline, self._signs = bill, baseline, signs
        self.recording = recording = copy(logged)
        recording.session = structs.replace(logged.session, requests=logged.session.requests[:])
        recording.links, recording.pays = logged.links[:], logged.pays[:]
        recording.last_children = logged.last_children.copy()
        recording.unexplained_misses = dict(logged.unexplained_misses)
        self._lost: set[tuple[int, int]] = set()  # results that a cut took, by their text
        layout = logged.layout
        for index, request in enumerate(logged.session.requests):
            is_summary = request.parent < 0 <= request.after
            before = request.after if is_summary else request.parent
            size = layout.end[layout.top[before]] if before >= 0 else 0
            is_due = size >= _EARLIEST_CUT * baseline.cuts_at and logged.pays[index]
            is_edited = logged.links[index].edited
            is_clearing = is_due and baseline.clears and is_edited and request.shrunk
            is_step = request.parent >= 0 and request.role in THREAD_ROLES and logged.pays[index]
            if is_step and (signs.clearings or self._lost) and (is_clearing or not is_edited):
                self._undo_rereads(index)
            if is_due and is_summary:
                self._undo_summary(index, before)
            elif is_clearing:
                self._undo_clearing(index)

    def _undo_clearing(self, index: int) -> None:
        recording, items = self.recording, self.recording.layout.items
        self._signs.clearings += 1
        self._lose([items[item] for item, _ in recording.session.requests[index].shrunk])
        recording.links[index] = structs.replace(recording.links[index], edited=False)
        recording.unexplained_misses.pop(index, None)

    def _undo_summary(self, index: int, before: int) -> None:
        """The step that the summary took in is unknown, so it is taken to be like the last."""
        recording, layout = self.recording, self.recording.layout
        requests, link = recording.session.requests, recording.links[before]
        self._signs.compactions += 1
        self._lose([layout.items[layout.item[slot]] for slot in layout.slots(link.top)])
        during = range(requests[before].time, requests[index].time + 1)
        calls = [
            at
            for at, request in enumerate(requests)
            if request.role is Role.COMPACTION and request.time in during and recording.pays[at]
        ]
        for at in calls:
            recording.pays[at] = False
        if not calls and (rates := self._bill.rates[index]):
            entered = [item for item in requests[index].inputs if layout.size[item] > 0]
            summary = sum(layout.size[i] for i in entered if layout.items[i].kind is Kind.SUMMARY)
            usage = Usage(cache_read=layout.end[link.top], output=summary)
            self._signs.unlogged_cost += rates.cost(usage)
        requests[index] = structs.replace(requests[index], parent=before)
        recording.last_children[before] = max(index, recording.last_children.get(before, 0))
        recording.links[index] = structs.replace(recording.links[index], billed_before=before)
        self._grow_by(index, layout.end[link.top] - layout.end[link.base])

    def _undo_rereads(self, index: int) -> None:
        layout, link = self.recording.layout, self.recording.links[index]
        slots = slots_between(layout, link.base, link.top)
        results = {at: layout.items[layout.item[at]] for at in slots}
        results = {at: item for at, item in results.items() if item.kind is Kind.TOOL_RESULT}
        again = [
            at
            for at, item in results.items()
            if _text(item) in self._lost or (self._signs.clearings and _SAVED in item.file)
        ]
        if not again:
            return
        self._lost -= {_text(results[at]) for at in again}
        tokens = sum(map(layout.tokens, again))
        self._signs.rereads += len(again)
        self._signs.reread_tokens += tokens
        if len(again) == len(results):  # the whole step was for this
            self.recording.pays[index] = False
            self._grow_by(index, 0)
        else:
            self._grow_by(index, layout.end[link.top] - layout.end[link.base] - tokens)

    def _lose(self, items: list[Item]) -> None:
        results = (item for item in items if item.kind is Kind.TOOL_RESULT and item.checksum)
        self._lost.update(_text(item) for item in results if item.estimate >= _LEAST_REREAD)

    def _grow_by(self, index: int, tokens: int) -> None:
        """A prompt grows by what lies above its link's base, so this makes a base of that size."""
        layout, link = self.recording.layout, self.recording.links[index]
        below = max(0, layout.end[link.top] - tokens - layout.end[link.fixed])
        base = layout.push(link.fixed, layout.invent(Kind.UNLOGGED, 0, 0), below)
        self.recording.links[index] = structs.replace(link, base=base)


def _text(item: Item) -> tuple[int, int]:
    return item.chars, item.checksum
