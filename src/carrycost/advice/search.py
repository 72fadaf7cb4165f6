"""Take the best change, then the best on top of it, until what is left saves too little."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from typing import NamedTuple

from carrycost.advice.levers.lever import Candidate
from carrycost.advice.replay.batch import Scenario
from carrycost.advice.replay.effect import Case
from carrycost.advice.replay.loop import ReplayOutcome
from carrycost.advice.replay.scenarios import Replays
from carrycost.attribution.ranking import MIN_SHARE

_MOST_CHOICES = 5  # for each agent, beside the small ones
_NEARLY_AS_GOOD = 0.85  # a milder variant wins if it saves this much of the best one's
_SMALLEST = 20  # a small change counts with the others from a twentieth of the floor
_WORTH_A_TRIAL = 5  # times the floor, for a choice that changes the answers


class Choice(NamedTuple):
    """Savings are in money units. All but `alone` are on top of the changes in `start`."""

    candidate: Candidate
    start: Scenario
    saving: int
    alone: int
    outcome: ReplayOutcome  # of the change alone
    low: int = 0
    high: int = 0

    @property
    def is_safe(self) -> bool:
        return self.candidate.lever.is_safe


class Chosen(NamedTuple):
    choices: list[Choice]  # best first
    apart: list[Choice]  # those that change the answers; none is on top of another choice
    passed: list[Choice]  # one for each setting that saves something, but too little
    made: dict[str, Scenario]  # by agent: what is in effect, and all the choices

    @property
    def saving(self) -> int:
        return sum(choice.saving for choice in self.choices)


class PersonsChoice(NamedTuple):
    person: str
    candidate: Candidate
    is_opt_out: bool  # this person is better off without the team's choice
    saving: int
    bill: int


def choose(
    candidates: Sequence[Candidate],
    in_effect: Iterable[Candidate],
    replays: Replays,
    floor: int,
    joint_floor: int,
) -> Chosen:
    """Agents share no request, so each round takes one change for each of them.

    A round is one pass over the history. A change must save `floor`, or be one of the small ones,
    if those save `joint_floor` together with the safe ones.
    """
    made = {one.agent: Scenario(agent=one.agent) for one in candidates}
    for agent, lever in in_effect:
        if agent in made:
            made[agent] = made[agent].plus(lever)
    tried = _tried([(made[one.agent], one) for one in candidates], replays)
    tried = [one for one in tried if one.candidate.lever.had_work(one.outcome)]
    apart = [one for one in tried if one.candidate.lever.changes_answers]
    tried = [one for one in tried if not one.candidate.lever.changes_answers]
    choices: list[Choice] = []
    passed: list[Choice] = []
    for round_number in range(_MOST_CHOICES + 1):
        good = [one for one in tried if one.saving >= floor and round_number < _MOST_CHOICES]
        passed += [one for one in tried if one not in good]
        for agent in dict.fromkeys(one.candidate.agent for one in good):
            best = _best([one for one in good if one.candidate.agent == agent])
            choices.append(best)
            made[agent] = made[agent].plus(best.candidate.lever)
        left = [one.candidate for one in good if not _is_among(one, choices)]
        tried = _tried([(made[one.agent], one) for one in left], replays)
    passed = _one_of_each(passed, choices)
    least = floor // _SMALLEST
    small = _together(
        [one.candidate for one in passed if one.saving >= least], made, replays, least
    )
    safe = [one for one in choices if one.is_safe]
    if sum(one.alone for one in (*safe, *small)) >= joint_floor:
        choices += small
        made |= {one.candidate.agent: one.start.plus(one.candidate.lever) for one in small}
    apart = [one for one in apart if one.saving >= _WORTH_A_TRIAL * floor]
    return Chosen(
        _ranked(choices),
        sorted(apart, key=lambda one: -one.saving),
        [one for one in passed if not _is_among(one, choices)],
        made,
    )


def with_ranges(chosen: Chosen, replays: Replays) -> Chosen:
    """Return what the same changes save in these replays, at best and at worst too."""
    ranged = *chosen.choices, *chosen.apart
    starts = [(one.start._replace(case=case), one.candidate) for one in ranged for case in Case]
    replays.run(_before_and_after([*starts, *((c.start, c.candidate) for c in chosen.passed)]))

    def again(one: Choice, cases: Iterable[Case] = Case) -> Choice:
        savings = [replays.saving(one.start._replace(case=c), one.candidate.lever) for c in cases]
        low, high = replays.saving_range(savings)
        return one._replace(saving=savings[Case.EXPECTED], low=low, high=high)

    return chosen._replace(
        choices=list(map(again, chosen.choices)),
        apart=list(map(again, chosen.apart)),
        passed=[again(one, [Case.EXPECTED]) for one in chosen.passed],
    )


def for_each_person(
    chosen: Chosen, candidates: Sequence[Candidate], replays: Replays
) -> list[PersonsChoice]:
    """Find who is better off with another value of a setting than the team as a whole.

    Where the team has a lossy setting, nobody is sent to a harsher value of it.
    """
    teams = [choice.candidate for choice in chosen.choices]
    options = [(one, False) for one in candidates if _is_open(one, teams)]
    options += [(one, True) for one in teams if one.lever.setting]
    scenarios = [
        (chosen.made[agent].minus if is_opt_out else chosen.made[agent].plus)(lever)
        for (agent, lever), is_opt_out in options
    ]
    replays.run([*chosen.made.values(), *scenarios])
    found = []
    for person, bill in sorted(replays.bills_by_person.items()):
        good = defaultdict[tuple[str, str], list[PersonsChoice]](list)
        for (one, is_opt_out), scenario in zip(options, scenarios, strict=True):
            before, after = (
                replays.by_person[s][person] for s in (chosen.made[one.agent], scenario)
            )
            if before - after >= max(1, MIN_SHARE * bill):
                own = PersonsChoice(person, one, is_opt_out, before - after, bill)
                good[one.agent, one.lever.setting].append(own)
        for variants in good.values():
            most = max(one.saving for one in variants)
            variants.sort(key=lambda one: not one.is_opt_out)
            found.append(next(one for one in variants if one.saving >= _NEARLY_AS_GOOD * most))
    return found


def _is_open(candidate: Candidate, teams: list[Candidate]) -> bool:
    lever = candidate.lever
    is_settled = not lever.is_safe and any(map(candidate.is_variant_of, teams))
    return bool(lever.setting) and not is_settled


def _tried(starts: list[tuple[Scenario, Candidate]], replays: Replays) -> list[Choice]:
    alone = [(Scenario(agent=one.agent), one) for _, one in starts]
    replays.run(_before_and_after([*starts, *alone]))
    return [
        Choice(
            one,
            start,
            replays.saving(start, one.lever),
            replays.saving(plain, one.lever),
            replays.outcomes[plain.plus(one.lever)],
        )
        for (start, one), (plain, _) in zip(starts, alone, strict=True)
    ]


def _before_and_after(starts: list[tuple[Scenario, Candidate]]) -> list[Scenario]:
    return [scenario for start, one in starts for scenario in (start, start.plus(one.lever))]


def _best(tried: list[Choice]) -> Choice:
    return max((_mildest(one, tried) for one in tried), key=lambda one: one.saving)


def _mildest(choice: Choice, tried: list[Choice]) -> Choice:
    variants = [one for one in tried if one.candidate.is_variant_of(choice.candidate)]
    most = max(one.saving for one in variants)
    return next(one for one in variants if one.saving >= _NEARLY_AS_GOOD * most)


def _together(
    small: list[Candidate], made: dict[str, Scenario], replays: Replays, least: int
) -> list[Choice]:
    """Replay each on top of the last, in one pass.

    One is left out if it then saves less than `least`, or is lossy and loses money at worst.
    """
    starts = list(_one_after_another(small, made))
    worst = [(s if one.lever.is_safe else s._replace(case=Case.WORST), one) for s, one in starts]
    replays.run(_before_and_after([*starts, *worst]))
    tried = _tried(starts, replays)
    useful = [
        one.candidate
        for one, (start, _) in zip(tried, worst, strict=True)
        if one.saving >= least and replays.saving(start, one.candidate.lever) > 0
    ]
    return tried if useful == small else _together(useful, made, replays, least)


def _one_after_another(
    candidates: list[Candidate], made: dict[str, Scenario]
) -> Iterator[tuple[Scenario, Candidate]]:
    made = dict(made)
    for one in candidates:
        yield made[one.agent], one
        made[one.agent] = made[one.agent].plus(one.lever)


def _is_among(choice: Choice, others: list[Choice]) -> bool:
    return any(choice.candidate.is_variant_of(other.candidate) for other in others)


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
