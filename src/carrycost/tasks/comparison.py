"""Did an accepted task get cheaper? The change, its interval, and what it came from."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from math import inf
from typing import Literal

from msgspec import Struct

from carrycost.attribution.ranking import rank
from carrycost.attribution.sources import Tally
from carrycost.model.money import to_units
from carrycost.tasks.factors import FACTORS, Work, split_change
from carrycost.tasks.interval import MIN_CASES, Case, interval
from carrycost.tasks.summary import cost_of, gaps, merged, much_pending, quotient, read_ratio
from carrycost.tasks.tally import Spend, TaskSet, total

Answer = Literal["cheaper", "dearer", "not_yet_known"]

_SOURCES_NAMED = 10
NO_CHANGE = "the interval includes no change"
_WORTH_A_WARNING = 0.01  # of a side's cost
_PLACES = 6  # of a ratio


class TaskSide(Struct, frozen=True, kw_only=True):
    """The accepted and the rejected work of one side."""

    name: str
    tasks: int
    accepted: int
    pending: int
    work_cost: Decimal | None
    cost_per_accepted: Decimal | None
    acceptance_rate: float | None
    requests_per_task: float | None
    tokens_per_request: float | None
    cache_read_ratio: float | None
    cost_per_million_tokens: Decimal | None
    complete: bool
    by: str  # what a task is, as in a report
    unassigned_cost: Decimal | None  # of the requests that belong to no task


class Factor(Struct, frozen=True, kw_only=True):
    """One cause's part of the change, in dollars per accepted task."""

    name: str
    cost_change: Decimal


class GrownSource(Struct, frozen=True, kw_only=True):
    """What one source of context cost per accepted task. `id` is the one in `profile`."""

    id: str
    name: str
    before: Decimal
    after: Decimal
    cost_change: Decimal


class Comparison(Struct, frozen=True, kw_only=True):
    """`change` is a share of the earlier cost: 0.6 is 60% dearer. `low` and `high` bound it at 95%.

    The answer is "cheaper" or "dearer" only when the interval leaves out zero; `reason` says why
    it is neither. The factors add up to `cost_change`. `passed` is None without a gate.
    """

    answer: Answer
    reason: str | None
    change: float | None
    low: float | None
    high: float | None
    cost_change: Decimal | None
    before: TaskSide
    after: TaskSide
    paired: int  # cases that both sides worked on
    factors: list[Factor]
    sources: list[GrownSource]  # those that grew most; only from logs
    seed: int
    fail_above: float | None
    passed: bool | None
    warnings: list[str]


class Gate(Struct, frozen=True):
    limit: float  # a share, as `change` is
    only_if_sure: bool


def compare_sets(
    sets: Sequence[TaskSet],
    names: Sequence[str],
    *,
    seed: int = 0,
    gate: Gate | None = None,
    sources: Sequence[Tally] = (),
    interval_of: Callable[[list[Case], int], tuple[float, float]] = interval,
) -> Comparison:
    """`interval_of` is given the cases and the seed."""
    works, pending, cases = _gather(sets)
    before, after = map(_side, names, works, (count for count, _ in pending), sets)
    warnings = [warning for found in sets for warning in found.warnings]
    for name, found, work, (_, waiting) in zip(names, sets, works, pending, strict=True):
        warnings += [f"{name}: {caution}" for caution in _cautions(found, work.spend, waiting)]
    in_tasks = [_share_in_tasks(found) for found in sets]
    # Work outside the tasks that both sides have alike moves neither. What one side has more of
    # may be its tasks' work.
    assigned = [share / max(in_tasks) if any(in_tasks) else 1 for share in in_tasks]
    known = (
        _known_share(works[0].spend, works[1].spend) * assigned[0],
        _known_share(works[1].spend, works[0].spend) * assigned[1],
    )
    change = cost_change = None
    low, high, factors = 0.0, inf, []
    if before.cost_per_accepted and after.cost_per_accepted is not None:
        cost_change = after.cost_per_accepted - before.cost_per_accepted
        change = round(float(cost_change / before.cost_per_accepted), _PLACES)
        factors = _factors(works, cost_change)
    if before.work_cost and after.work_cost:
        low, high = interval_of(cases, seed)
        low, high = low * known[0], high / known[1] if known[1] else inf
    answer, reason = _answer(low, high, (before, after), works, known)
    if reason == NO_CHANGE and not low / assigned[0] <= 1 <= high * assigned[1]:
        shares = " to ".join(f"{1 - share:.0%}" for share in in_tasks)
        reason = f"requests in no task went from {shares} of the cost, which could explain it"
    least, most = (round(end - 1, _PLACES) if 0 < end < inf else None for end in (low, high))
    return Comparison(
        answer=answer,
        reason=reason,
        change=change,
        low=least,
        high=most,
        cost_change=cost_change,
        before=before,
        after=after,
        paired=sum(any(case[:2]) and any(case[2:]) for case in cases),
        factors=factors,
        sources=list(_grown(sources, works))[:_SOURCES_NAMED] if sources and factors else [],
        seed=seed,
        fail_above=gate.limit if gate else None,
        passed=_passes(gate, change, least, 0 if works[1].spend.unpriced else known[1])
        if gate
        else None,
        warnings=list(dict.fromkeys(warnings)),
    )


def _gather(sets: Sequence[TaskSet]) -> tuple[list[Work], list[tuple[int, Spend]], list[Case]]:
    works, pending = [], []
    cases: dict[str, list[float]] = {}
    for at, found in zip((0, 2), sets, strict=True):
        spend, unjudged, tasks, accepted, waiting = Spend(), Spend(), 0, 0, 0
        for task in found.tasks:
            if task.kind != "work" or not task.counts:
                continue
            if task.accepted is None:
                waiting += 1
                unjudged.merge(task)
                continue
            spend.merge(task)
            tasks, accepted = tasks + 1, accepted + task.accepted
            case = cases.setdefault(task.case or task.id, [0.0] * 4)
            case[at] += task.cost
            case[at + 1] += task.accepted
        works.append(Work(spend, tasks, accepted))
        pending.append((waiting, unjudged))
    # Sorted, so that the order of a ledger's rows cannot move the interval.
    return works, pending, sorted((a, b, c, d) for a, b, c, d in cases.values())


def _side(name: str, work: Work, pending: int, found: TaskSet) -> TaskSide:
    spend, tokens = work.spend, work.spend.prompt + work.spend.output
    requests, is_known = 0 if spend.uncounted else spend.requests, not spend.is_unknown
    return TaskSide(
        name=name,
        tasks=work.tasks,
        accepted=work.accepted,
        pending=pending,
        work_cost=cost_of(spend),
        cost_per_accepted=quotient(spend.cost, work.accepted) if is_known else None,
        acceptance_rate=work.accepted / work.tasks if work.tasks else None,
        requests_per_task=requests / work.tasks if requests else None,
        tokens_per_request=tokens / requests if requests else None,
        cache_read_ratio=read_ratio(spend),
        cost_per_million_tokens=quotient(spend.cost * 10**6, tokens) if is_known else None,
        complete=spend.complete and not found.has_gaps,
        by=found.by,
        unassigned_cost=cost_of(merged(found.unassigned)),
    )


def _cautions(found: TaskSet, work: Spend, pending: Spend) -> Iterator[str]:
    yield from gaps(work)
    yield from much_pending(work, pending)
    if (outside := 1 - _share_in_tasks(found)) >= _WORTH_A_WARNING:
        yield f"requests in no task hold {outside:.0%} of the cost and are left out"
    if other := total(found.other_costs):
        yield f"other costs of ${other:f} are left out; `tasks report` shows them"


def _share_in_tasks(found: TaskSet) -> float:
    if not (outside := sum(one.cost for one in found.unassigned)):
        return 1
    return 1 - outside / (outside + sum(task.cost for task in found.tasks))


def _known_share(spend: Spend, other: Spend) -> float:
    """An attempt without a cost may have cost as much as the mean one.

    So may an unfinished one. But some clients leave a steady share of their counts unfinished,
    which lowers both sides alike, so only what exceeds the other side's share is in doubt.
    """
    if not spend.priced:
        return 0
    low, other_low = spend.partial + spend.underpriced, other.partial + other.underpriced
    excess = max(0, low - spend.priced * other_low / max(1, other.priced))
    return max(0, spend.priced - excess) / (spend.priced + spend.unpriced + spend.unmetered)


def _answer(
    low: float,
    high: float,
    sides: Sequence[TaskSide],
    works: Sequence[Work],
    known: Sequence[float],
) -> tuple[Answer, str | None]:
    """A lower bound can prove its own side dearer, but never cheaper."""
    if low > 1 + 1e-9 and not works[0].spend.unpriced:
        return "dearer", None
    if high < 1 - 1e-9 and not works[1].spend.unpriced:
        return "cheaper", None
    for side, work, share in zip(sides, works, known, strict=True):
        if not side.accepted:
            return "not_yet_known", f"{side.name} has no accepted task"
        if work.spend.unpriced or side.work_cost is None:
            return "not_yet_known", f"{side.name} has attempts without a price"
        if not share:
            return "not_yet_known", f"{side.name} has no attempt with its whole usage"
    if high == inf:
        needed = f"an interval needs {MIN_CASES} different tasks a side, and several accepted"
        return "not_yet_known", needed
    return "not_yet_known", NO_CHANGE


def _passes(gate: Gate, change: float | None, low: float | None, known: float) -> bool:
    """A change that cannot be worked out fails: a gate must not open for lack of a figure."""
    if change is None or not known:
        return False
    if gate.only_if_sure:
        return low is None or low <= gate.limit
    return (1 + change) / known - 1 <= gate.limit + 1e-9


def _factors(works: Sequence[Work], cost_change: Decimal) -> list[Factor]:
    parts = [
        quotient(part.numerator, part.denominator) or Decimal(0) for part in split_change(*works)
    ]
    largest = max(range(len(parts)), key=lambda at: abs(parts[at]))
    parts[largest] += cost_change - sum(parts)  # what rounding to 12 decimals left over
    return [Factor(name=name, cost_change=cost) for name, cost in zip(FACTORS, parts, strict=True)]


def _grown(sources: Sequence[Tally], works: Sequence[Work]) -> Iterator[GrownSource]:
    before, after = (
        {
            (source.id, source.name): quotient(to_units(source.cost), work.accepted) or Decimal(0)
            for source in rank(tally, "source", "cost")
            if source.cost
        }
        for tally, work in zip(sources, works, strict=True)
    )
    changes = {key: cost - before.get(key, 0) for key, cost in after.items()}
    for key in sorted(changes, key=lambda key: (-changes[key], key)):
        if changes[key] > 0:
            yield GrownSource(
                id=key[0],
                name=key[1],
                before=before.get(key, Decimal(0)),
                after=after[key],
                cost_change=changes[key],
            )
