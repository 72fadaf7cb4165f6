"""Take the best change, then the best on top of it, until what is left saves too little."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from heapq import merge
from typing import NamedTuple

from carrycost.analysis.advice.candidates import Candidate
from carrycost.analysis.replay.levers import BEST, WORST, Levers
from carrycost.analysis.replay.outcome import Outcome
from carrycost.analysis.replay.trials import BASELINE, Results, Trial

MIN_SHARE = 0.02  # of the bill; a smaller saving is lost in the replay's error
_MOST_CHOICES = 5  # for each agent
_NEARLY_AS_GOOD = 0.85  # a milder variant wins if it saves this much of the best one's

Run = Callable[[Sequence[Trial]], Results]


class Choice(NamedTuple):
    """Savings are in money units, and but for `alone`, on top of `after`."""

    candidate: Candidate
    after: Levers
    saving: int
    alone: int
    outcome: Outcome  # of the change alone
    low: int = 0
    high: int = 0


class Chosen(NamedTuple):
    choices: list[Choice]  # best first
    passed: list[Choice]  # one for each setting that saves something, but too little
    error: float | None  # of the replay


def choose(candidates: Sequence[Candidate], run: Run, floor: int) -> Chosen:
    """Agents share no request, so each round takes one change for each of them."""
    made: defaultdict[str, Levers] = defaultdict(Levers)
    results = first = run([BASELINE, *_trials(candidates, made)])
    choices: list[Choice] = []
    passed: list[Choice] = []
    for round_number in range(_MOST_CHOICES + 1):
        tried = [_choice(one, made[one.agent], results, first) for one in candidates]
        good = [one for one in tried if one.saving >= floor and round_number < _MOST_CHOICES]
        passed += [one for one in tried if one not in good]
        for agent in dict.fromkeys(one.candidate.agent for one in good):
            best = _best([one for one in good if one.candidate.agent == agent])
            choices.append(best)
            made[agent] |= best.candidate.levers
        candidates = [one.candidate for one in good if not _is_among(one, choices)]
        if not candidates:
            break
        results = run(_trials(candidates, made))
    choices = _ranked(_with_ranges(choices, run, first))
    return Chosen(choices, _one_of_each(passed, choices), first.error)


def _trials(candidates: Sequence[Candidate], made: dict[str, Levers]) -> list[Trial]:
    return [
        Trial(levers, agent=one.agent)
        for one in candidates
        for levers in (made[one.agent], made[one.agent] | one.levers)
    ]


def _choice(candidate: Candidate, after: Levers, results: Results, first: Results) -> Choice:
    agent, levers = candidate.agent, candidate.levers
    saving = results.saving(Trial(after, agent=agent), levers)
    alone = first.saving(Trial(Levers(), agent=agent), levers)
    return Choice(candidate, after, saving, alone, first.outcomes[Trial(levers, agent=agent)])


def _best(tried: list[Choice]) -> Choice:
    best = max(tried, key=lambda one: one.saving)
    variants = (one for one in tried if one.candidate.is_variant_of(best.candidate))
    return next(one for one in variants if one.saving >= _NEARLY_AS_GOOD * best.saving)


def _is_among(choice: Choice, others: list[Choice]) -> bool:
    return any(choice.candidate.is_variant_of(other.candidate) for other in others)


def _with_ranges(choices: list[Choice], run: Run, first: Results) -> list[Choice]:
    if not choices:
        return []
    starts = [[Trial(c.after, look, c.candidate.agent) for look in (BEST, WORST)] for c in choices]
    results = run(
        [
            trial
            for choice, pair in zip(choices, starts, strict=True)
            for start in pair
            for trial in (start, start.plus(choice.candidate.levers))
        ]
    )
    ranged = []
    for choice, pair in zip(choices, starts, strict=True):
        savings = [results.saving(start, choice.candidate.levers) for start in pair]
        low, high = first.saving_range([choice.saving, *savings])
        ranged.append(choice._replace(low=low, high=high))
    return ranged


def _ranked(choices: list[Choice]) -> list[Choice]:
    """Interleave the agents. Each keeps its order, since a saving rests on those before it."""
    by_agent: defaultdict[str, list[Choice]] = defaultdict(list)
    for choice in choices:
        by_agent[choice.candidate.agent].append(choice)
    return list(merge(*by_agent.values(), key=lambda one: -one.saving))


def _one_of_each(passed: list[Choice], choices: list[Choice]) -> list[Choice]:
    kept: list[Choice] = []
    for one in sorted(passed, key=lambda one: -one.saving):
        if one.saving > 0 and not _is_among(one, [*choices, *kept]):
            kept.append(one)
    return kept
