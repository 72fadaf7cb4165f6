"""Did each applied change take effect, for whom, and what did it save?"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from carrycost.advice.changes.edit import is_in_its_file
from carrycost.advice.changes.result import ChangeCheck, PersonCheck
from carrycost.advice.changes.reversal import Reversal, Signs, without
from carrycost.advice.journal import AppliedChange, applied_changes
from carrycost.advice.replay.effect import Case
from carrycost.advice.replay.loop import Replay
from carrycost.advice.replay.recording import Recording
from carrycost.advice.replay.shared_prefix import PrefixFacts, PrefixUses, prefix_uses
from carrycost.content.quoting import shell_command
from carrycost.content.since_until import moment
from carrycost.history.bill import Bill
from carrycost.history.history import History
from carrycost.history.kept import CacheKey
from carrycost.history.projects import project_of
from carrycost.history.selection import Selection
from carrycost.history.store.results import look_up
from carrycost.model.money import dollars
from carrycost.model.session import Session

_LESS_THINKING = 0.8  # of what was usual; above it, a lower effort does not show
_LEAST_LOSS = 0.001  # of the bill; the replay cannot tell a smaller one from none


class _Later(NamedTuple):
    """One log of a later session, under one change. Costs are in money units."""

    person: str
    session: str
    signs: Signs
    saving: int
    cost_without: int  # without any of the changes


def check_changes(history: History, agent: str | None = None) -> list[ChangeCheck]:
    """Return a check of each change that is not undone. Each saving is on top of those before."""
    active = (one for one in applied_changes() if one.undone is None and not one.is_replaced)
    changes = list(active)
    if not changes:
        return []
    earlier = (model for one in changes for model in one.baseline.models.values())
    look_up(history.prices, earlier, keep=bool(history.store))
    uses, later = prefix_uses(history), defaultdict[int, list[_Later]](list)
    key = CacheKey(repr(changes).encode(), PrefixFacts(uses).of_period)
    for part in history.map(partial(_replay_without, changes=changes, uses=uses), cache=key):
        for number, one in part:
            later[number].append(one)
    checks = (_check(one, later[number], history, changes) for number, one in enumerate(changes))
    return [check for check in checks if agent in (None, check.agent)]


def _replay_without(
    bills: Iterable[Bill], changes: Sequence[AppliedChange], uses: PrefixUses
) -> list[tuple[int, _Later]]:
    def cost(reversal: Reversal) -> int:
        return Replay(*reversal, Case.EXPECTED, uses).run().cost

    found = []
    for bill in bills:
        session = bill.session
        if not (own := [at for at, one in enumerate(changes) if _applies(one, session)]):
            continue
        reversal, rows = Reversal(Recording(bill)), []
        replayed = cost(reversal)
        whole = sum(charge.cost or 0 for charge in bill.charges())
        for number in reversed(own):
            reversal, signs = without(bill, reversal, changes[number].baseline)
            with_it, replayed = replayed, cost(reversal)
            whole += (unbilled := replayed - with_it + signs.output_saving)
            rows.append((number, signs, unbilled - signs.unlogged_cost))
        for number, signs, saving in rows:
            found.append((number, _Later(session.person, session.id, signs, saving, whole)))
    return found


def _applies(change: AppliedChange, session: Session) -> bool:
    """A client reads its settings when it starts. Only a project's file reaches other people."""
    if session.agent != change.agent or session.began < change.time:
        return False
    if change.scope == "project":
        return project_of(session) == change.repository
    is_here = Selection(project_folder=change.project).has_project(session.project)
    return is_here and not session.person


def _check(
    change: AppliedChange, later: list[_Later], history: History, changes: list[AppliedChange]
) -> ChangeCheck:
    names = sorted({one.person for one in later})
    by_person = {name: _weighed([one for one in later if one.person == name]) for name in names}
    people = [_person(name, own) for name, own in by_person.items()]
    later = [one for own in by_person.values() for one in own]
    saving, whole = sum(one.saving for one in later), sum(one.cost_without for one in later)
    is_seen = any(one.in_effect or one.not_in_effect for one in people)
    share = round(saving / whole, 6) if whole and is_seen else None
    if not is_in_its_file(change):
        status = "removed"
    elif share is None:
        status = "waiting"
    elif share <= -_LEAST_LOSS:
        status = "lost_money"
    else:
        status = "saving" if any(one.in_effect for one in people) else "not_in_effect"
    applied = moment(change.time, history.zone)
    assert applied
    return ChangeCheck(
        lever=change.lever,
        agent=change.agent,
        title=change.title,
        scope=change.scope,
        project=change.project or None,
        applied=applied,
        status=status,
        sessions=sum(one.sessions for one in people),
        people=people,
        saving=None if share is None else dollars(saving),
        saving_share=share,
        predicted_share=change.saving_share,
        clearings=sum(one.signs.clearings for one in later),
        compactions=sum(one.signs.compactions for one in later),
        rereads=sum(one.signs.rereads for one in later),
        reread_tokens=sum(one.signs.reread_tokens for one in later),
        missing_tools=dict(
            sorted(sum((one.signs.missing_tools for one in later), Counter()).items())
        ),
        still_offered=sorted({name for one in later for name in one.signs.still_offered} - {""}),
        undo=_undo_command(change, changes),
    )


def _undo_command(change: AppliedChange, changes: list[AppliedChange]) -> str:
    """Name whatever tells this change from others of its lever."""
    words = ["carrycost", "undo", "--only", change.lever]
    for field in ("agent", "scope", "project"):
        own = getattr(change, field)
        if own and any(one.lever == change.lever and getattr(one, field) != own for one in changes):
            words += f"--{field}", own
    return shell_command(*words)


def _weighed(later: list[_Later]) -> list[_Later]:
    """Some signs say little in one session, and are judged by all of one person's."""
    if usual := sum(one.signs.usual_thinking for one in later):
        if sum(one.signs.thinking for one in later) > _LESS_THINKING * usual:
            return [one._replace(signs=Signs(at_work=False), saving=0) for one in later]
        return [one._replace(signs=Signs(at_work=True)) for one in later]
    against = [one for one in later if _is_against(one.signs)]
    chance = [one for one in later if one.signs.weight]
    if 2 * len(against) < sum(one.signs.weight or 0 for one in chance):
        return later
    # Where a text's length varies, a few sessions have the old length by chance too.
    unchanged = [one for one in against if one.signs.is_unclear and one.signs.at_work is False]
    if 2 * len(unchanged) < len(against) + len(chance):
        chance += unchanged
    doubted = set(map(id, chance))
    return [one._replace(signs=Signs(), saving=0) if id(one) in doubted else one for one in later]


def _is_against(signs: Signs) -> bool:
    return signs.at_work is False or (signs.is_unclear and not signs.at_work)


def _person(name: str, later: list[_Later]) -> PersonCheck:
    at_work = {one.session for one in later if one.signs.at_work}
    return PersonCheck(
        person=name,
        sessions=len({one.session for one in later}),
        in_effect=len(at_work),
        not_in_effect=len({one.session for one in later if one.signs.at_work is False} - at_work),
        saving=dollars(sum(one.saving for one in later)),
    )
