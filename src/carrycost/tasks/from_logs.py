"""Make tasks of agents' logs: by session, branch, pull request or ticket, subagents included."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC
from itertools import groupby
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from carrycost.attribution import sources
from carrycost.content.since_until import moment
from carrycost.history.bill import Bill, has_placeholder_output
from carrycost.history.history import History
from carrycost.model.money import dollars
from carrycost.model.session import Role
from carrycost.model.task import Expense
from carrycost.pricing.names import model_name
from carrycost.tasks.tally import NO_USAGE, UNFINISHED_USAGE, AttemptToCheck, Origin, TaskTally

By = Literal["task", "session", "branch", "pull-request", "ticket"]
SegmentKey = tuple[str, str, int]  # a log's path, its session, and the first request's index

TICKET_PATTERN = r"\b[A-Za-z][A-Za-z0-9]{1,9}-\d+\b(?![.-]\d)"  # PROJ-123, but not v-1.2
_DETACHED = "HEAD"
_TRUNKS = frozenset(("", _DETACHED, "main", "master", "trunk", "develop"))


class Segment(Struct):
    """Requests that follow each other in one log, on one branch and for one named task."""

    key: SegmentKey
    agent: str
    project: str
    pull_request: str
    unlogged: str
    branch: str
    named_task: str
    is_subagent: bool
    side_calls: str  # their label, if it has no other requests
    tally: TaskTally
    to_check: list[AttemptToCheck]
    unpriced: Counter[tuple[str, str]]  # by model, and the tier or host without a rate
    underpriced: Counter[tuple[str, str]]  # the same, where the cost is a lower bound

    @property
    def session(self) -> str:
        return self.key[1]


class Grouping(NamedTuple):
    by: By
    pattern: re.Pattern[str]
    repositories: Mapping[str, str]  # a name for each working directory


class LoggedTask(NamedTuple):
    tally: TaskTally
    origin: Origin
    segments: list[Segment]


def segments_of(history: History) -> list[Segment]:
    return [segment for batch in history.map(segments, cache=True) for segment in batch]


def segments(bills: Iterable[Bill]) -> list[Segment]:
    return [_segment(key, part) for bill in bills for key, part in _parts(bill)]


def sources_by_side(
    bills: Iterable[Bill], sides: Mapping[SegmentKey, int]
) -> tuple[sources.Tally, sources.Tally]:
    """Return what the context cost in the segments of side 0, and in those of side 1."""
    tallies = sources.Tally(), sources.Tally()
    for bill in bills:
        paying: dict[int | None, list[int]] = defaultdict(list)
        for key, part in _parts(bill):
            paying[sides.get(key)] += part.paying
        for side, indexes in paying.items():
            if side is not None:
                tallies[side].add(structs.replace(bill, paying=indexes))
    return tallies


def without_overhead(found: list[Segment]) -> tuple[list[Segment], list[Expense]]:
    """Side calls made for no task or conversation, as memory's can be, are costs but not tasks."""
    conversations = {segment.session for segment in found if not segment.side_calls}
    work, overhead = [], []
    for segment in found:
        tally = segment.tally
        if segment.named_task or segment.session in conversations or not tally.complete:
            work.append(segment)
        else:
            time = moment(tally.began, UTC)
            overhead.append(
                Expense(segment.side_calls, dollars(tally.cost), None, segment.agent, time)
            )
    return work, overhead


def group(found: list[Segment], grouping: Grouping) -> dict[str, LoggedTask]:
    """Return the tasks by id, in the order in which they began. The id "" holds the rest."""
    found = sorted(found, key=lambda segment: (segment.tally.began, segment.key))
    _follow_branches(found)
    _follow_parents(found)
    pull_requests = _pull_requests(found, grouping)
    members: dict[str, list[Segment]] = defaultdict(list)
    for segment in found:
        members[_task_id(segment, grouping, pull_requests)].append(segment)
    return {id: _task(id, parts, grouping.by, pull_requests) for id, parts in members.items()}


def _parts(bill: Bill) -> Iterator[tuple[SegmentKey, Bill]]:
    requests = bill.session.requests

    def setting(index: int) -> tuple[str, str, bool]:
        request = requests[index]
        return request.branch, request.task, request.role is Role.SUBAGENT

    for _, run in groupby(bill.paying, setting):
        paying = list(run)
        yield (bill.paths[0], bill.session.id, paying[0]), structs.replace(bill, paying=paying)


def _segment(key: SegmentKey, bill: Bill) -> Segment:
    session, tally, to_check = bill.session, TaskTally(label=bill.session.agent), []
    unpriced, underpriced = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for index in bill.paying:
        request, cost = session.requests[index], 0
        tally.requests += 1
        tally.saw(request.time)
        charges = [
            (p.model, p.usage, bill.prices.rates(p.model, request.time, p.usage, request.terms))
            for p in request.passes
        ]
        if request.usage is None:
            tally.unmetered += 1
        else:
            tally.partial += has_placeholder_output(request, session.items)
            charges.append((request.model, request.usage, bill.rates[index]))
        for model, usage, rates in charges:
            cost += tally.charge(usage, rates)
            if rates is None:
                lacks = bill.prices.lacks(model, request.time, request.terms)
                unpriced[model_name(model), lacks] += 1
            elif rates.lacks:
                underpriced[model_name(model), rates.lacks] += 1
        tally.retry_cost += cost * request.retry
        if request.usage is None or request.partial:
            place = f"{bill.paths[request.part]}, line {request.line}"
            reason = UNFINISHED_USAGE if request.usage else NO_USAGE
            time = moment(request.time, None)
            to_check.append(
                AttemptToCheck(
                    task="",
                    place=place,
                    model=request.model or None,
                    time=time,
                    response_id=None,
                    reason=reason,
                )
            )
    first = session.requests[bill.paying[0]]
    setting = first.branch, first.task, first.role is Role.SUBAGENT
    named = session.agent, session.project, session.pull_request, session.unlogged
    side_calls = first.label * all(session.requests[index].label for index in bill.paying)
    return Segment(key, *named, *setting, side_calls, tally, to_check, unpriced, underpriced)


def _follow_branches(found: list[Segment]) -> None:
    """Work on a trunk belongs to the branch that its session goes on to.

    A detached HEAD, as in a rebase, belongs to the branch that was left, if there was one.
    """
    own = [segment for segment in found if segment.branch and not segment.is_subagent]
    left: dict[str, str] = {}  # by session
    for segment in own:
        if segment.branch == _DETACHED:
            segment.branch = left.get(segment.session, _DETACHED)
        left[segment.session] = segment.branch
    ahead: dict[str, str] = {}
    for segment in reversed(own):
        if segment.branch in _TRUNKS:
            segment.branch = ahead.get(segment.session, segment.branch)
        ahead[segment.session] = segment.branch


def _follow_parents(found: list[Segment]) -> None:
    """A subagent works for what its parent was on when it began, even in a worktree of its own."""
    parents: dict[str, list[Segment]] = defaultdict(list)
    for segment in found:
        if not segment.is_subagent and segment.branch:
            parents[segment.session].append(segment)
    for segment in found:
        if (segment.is_subagent or not segment.branch) and (line := parents.get(segment.session)):
            after = bisect_right(line, segment.tally.began, key=lambda parent: parent.tally.began)
            parent = line[max(0, after - 1)]
            segment.branch, segment.project = parent.branch, parent.project


def _pull_requests(found: list[Segment], grouping: Grouping) -> dict[object, str]:
    """A session's pull request is that of its last branch, in other sessions on that branch too."""
    by_place: dict[object, str] = {}
    last_branch: dict[str, str] = {}
    for segment in found:
        if segment.pull_request:
            by_place[segment.session] = segment.pull_request
        if branch := _branch_id(segment, grouping):
            last_branch[segment.session] = branch
    for session, branch in last_branch.items():
        if session in by_place:
            by_place[branch,] = by_place[session]
    return by_place


def _branch_id(segment: Segment, grouping: Grouping) -> str:
    if segment.branch in _TRUNKS:
        return ""
    repository = grouping.repositories.get(segment.project)
    return f"{repository}:{segment.branch}" if repository else segment.branch


def _task_id(segment: Segment, grouping: Grouping, pull_requests: Mapping[object, str]) -> str:
    match grouping.by:
        case "task":
            return segment.named_task or segment.session
        case "session":
            return segment.session
        case "branch":
            return _branch_id(segment, grouping)
        case "pull-request":
            of_branch = pull_requests.get((_branch_id(segment, grouping),))
            return of_branch or pull_requests.get(segment.session, "")
    for name in (segment.named_task, segment.branch):
        if found := grouping.pattern.search(name):
            return next(filter(None, found.groups()), found[0]).upper()
    return ""


def _task(id: str, parts: list[Segment], by: By, pull_requests: Mapping[object, str]) -> LoggedTask:
    tally = TaskTally(id=id, label=parts[0].agent)
    for part in parts:
        tally.merge(part.tally)
        tally.saw(part.tally.began)
        tally.saw(part.tally.ended)
    of_task = pull_requests.get((id,)) or pull_requests.get(id, "")  # a branch's, or a session's
    number = (id if by == "pull-request" else of_task).rpartition("#")[2]
    branches = frozenset((p.project, p.branch) for p in parts if p.branch not in _TRUNKS)
    aliases = {
        "branch": {parts[0].branch},
        "pull-request": {number, f"#{number}"},
        "ticket": {id.lower()},
    }.get(by, set())
    reference = id if by == "ticket" else number and f"#{number}"
    is_session = id == parts[0].session
    origin = Origin(frozenset(aliases), branches, parts[0].project, reference, is_session)
    return LoggedTask(tally, origin, parts)
