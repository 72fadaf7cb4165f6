"""What an earlier version of a log held that a later one does not.

A request's key can change with the lines around it: Codex's names the turn, whose first line may
be cut off. So a request is known again by its key, or else by its time and size.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from msgspec import structs

from carrycost.history.entry import Entry, entry_of
from carrycost.history.outline import Outline, prompt_of_mark, time_of_mark
from carrycost.model.session import SUM_OF_DELETED
from carrycost.model.usage import HOUR

# A request that lost its answer's line is dated by its usage, which waits for the tools to finish.
_MOST_DELAY_MS = HOUR


class _Place(NamedTuple):
    outline: Outline
    session: int
    request: int

    @property
    def key(self) -> str:
        return self.outline.keys[self.request]

    @property
    def tokens(self) -> int:
        return self.outline.tokens[self.request]

    @property
    def mark(self) -> int:
        return self.outline.marks[self.request]

    @property
    def time(self) -> int:
        return time_of_mark(self.mark)

    @property
    def size(self) -> tuple[int, int]:
        return prompt_of_mark(self.mark), self.tokens


def lost_sessions(old: Entry, new: Entry) -> list[int]:
    """Return the indexes of the old sessions of which the new version knows less."""
    if _has_only_grown(old, new):
        return []
    twins: dict[str, list[_Place]] = {}
    for place in _places(new):
        twins.setdefault(place.key, []).append(place)
    if new.size > old.size:  # otherwise the old keys were made from more lines, and are better
        twins |= {before.key: [after] for before, after in _renamed(old, new)}
    flags = {id(o): (set(o.secondhand), set(o.inherited)) for o in (*old.outlines, *new.outlines)}

    def holds(after: _Place, before: _Place) -> bool:
        was_secondhand, was_inherited = (before.request in of for of in flags[id(before.outline)])
        is_secondhand, is_inherited = (after.request in of for of in flags[id(after.outline)])
        return (
            after.tokens >= before.tokens
            and is_secondhand <= was_secondhand
            and (is_inherited == was_inherited or not _saw_more(before, old, after, new))
            and bool(after.outline.project) >= bool(before.outline.project)
        )

    # Cline deletes rewound requests and logs their sum, which then stands for them.
    summed = {place.outline.id for place in _new_sums(old, new)}
    # Among billed requests, one without usage is an answer whose usage was not yet written.
    billed = {at for at, outline in enumerate(old.outlines) if max(outline.tokens, default=-1) >= 0}
    lost = {
        before.session
        for before in _places(old)
        if before.outline.id not in summed
        and (before.tokens >= 0 or before.session not in billed)
        and not any(holds(after, before) for after in twins.get(before.key, ()))
    }
    return sorted(lost)


def _has_only_grown(old: Entry, new: Entry) -> bool:
    """Nearly always a log has only grown, and whole lists can be compared."""
    grown = {(outline.id, outline.project): outline for outline in new.outlines}
    for before in old.outlines:
        after, count = grown.get((before.id, before.project)), len(before.keys)
        if after is None or (
            (before.keys, before.secondhand, before.inherited)
            != (after.keys[:count], after.secondhand, after.inherited)
            or any(map(int.__gt__, before.tokens, after.tokens))
        ):
            return False
    return True


def entry_of_lost(old: Entry, lost: list[int]) -> Entry:
    """Return an entry of the lost sessions."""
    log = old.log()
    return entry_of(structs.replace(log, sessions=[log.sessions[i] for i in lost], skipped=[]))


def aligned(new: Entry, old: Entry) -> Entry:
    """Return a version of a log such that no request counts both there and in an earlier one."""
    renamed = list(_renamed(old, new))
    unpaid = _replayed(old, new, renamed) | _summed(new, old)
    if not (renamed or unpaid):
        return new
    log = new.log()
    for session in log.sessions:
        session.checksum = 0
    for before, after in renamed:
        request = log.sessions[after.session].requests[after.request]
        request.key = before.key
        request.secondhand |= _saw_more(before, old, after, new)  # and so knows the model
    for request in (request for session in log.sessions for request in session.requests):
        if request.key in unpaid:
            request.inherited = request.secondhand = True
    return entry_of(log)


def _replayed(old: Entry, new: Entry, renamed: list[tuple[_Place, _Place]]) -> set[str]:
    """Return the keys that a fork only repeats. Without its first lines it looks like no fork."""
    if not any(outline.inherited for outline in old.outlines):
        return set()
    twins = {place.key: place for place in _places(new)}
    twins |= {before.key: after for before, after in renamed}
    inherited = [set(outline.inherited) for outline in old.outlines]
    paid = {one.key for one in _places(old) if one.request not in inherited[one.session]}
    return {
        one.key
        for one in _places(old)
        if one.key not in paid and one.key in twins and _saw_more(one, old, twins[one.key], new)
    }


def _saw_more(before: _Place, old: Entry, after: _Place, new: Entry) -> bool:
    """Say whether the old version had more of the lines that lead up to a request."""
    earlier = bool(before.outline.project), before.request, old.size
    return earlier > (bool(after.outline.project), after.request, new.size)


def _summed(new: Entry, old: Entry) -> set[str]:
    """Return the keys of rewound requests that came back, for which the old version has a sum."""
    sums = {place.outline.id: place.time for place in _new_sums(new, old)}
    back = _only_in(new, old) if sums else []
    return {place.key for place in back if place.time < sums.get(place.outline.id, 0)}


def _places(entry: Entry) -> Iterator[_Place]:
    for number, outline in enumerate(entry.outlines):
        for index in range(len(outline.keys)):
            yield _Place(outline, number, index)


def _only_in(one: Entry, other: Entry) -> list[_Place]:
    keys = {key for outline in other.outlines for key in outline.keys}
    return [
        _Place(outline, number, index)
        for number, outline in enumerate(one.outlines)
        for index, key in enumerate(outline.keys)
        if key not in keys
    ]


def _new_sums(old: Entry, new: Entry) -> list[_Place]:
    return [place for place in _only_in(new, old) if place.key.endswith(SUM_OF_DELETED)]


def _renamed(old: Entry, new: Entry) -> Iterator[tuple[_Place, _Place]]:
    """Pair the requests that both versions hold under different keys."""
    by_time: dict[int, list[_Place]] = {}
    by_size: dict[tuple[int, int], list[_Place]] = {}
    for place in _only_in(old, new):
        if place.mark:
            by_time.setdefault(place.time, []).append(place)
            by_size.setdefault(place.size, []).append(place)
    taken: set[str] = set()
    unmatched, unanswered = [], cache(partial(_unanswered, old, new))
    for after in _only_in(new, old) if by_time else ():
        for before in by_time.get(after.time, ()):
            lacks_usage = min(before.tokens, after.tokens) < 0
            is_same = (
                _may_be_one_session(before, after) if lacks_usage else before.mark == after.mark
            )
            if is_same and before.key not in taken:
                taken.add(before.key)
                yield before, after
                break
        else:
            unmatched.append(after)
    for after in unmatched:
        alike = [one for one in by_size.get(after.size, ()) if one.key not in taken]
        if alike := [one for one in alike if _is_redated(one, after, unanswered)]:
            before = min(alike, key=lambda one: abs(one.time - after.time))
            taken.add(before.key)
            yield before, after


def _may_be_one_session(one: _Place, other: _Place) -> bool:
    """A log that lost its first line has no project, and is named after its file."""
    first, second = one.outline, other.outline
    return first.id == second.id or not (first.project and second.project)


def _is_redated(one: _Place, other: _Place, unanswered: Callable[[], set[str]]) -> bool:
    """Say whether lost lines have dated a request by the answer before it, or by its usage.

    One that comes after all the others, with an answer of its own, was rather made again.
    """
    earlier, later = sorted((one, other), key=lambda place: place.time)
    is_near = later.time - earlier.time < _MOST_DELAY_MS
    if not (is_near and one.tokens >= 0 and _may_be_one_session(one, other)):
        return False
    is_moved_back = earlier.request < later.request and earlier.mark >= later.outline.marks[0]
    return is_moved_back or later.mark < earlier.outline.marks[-1] or later.key in unanswered()


def _unanswered(*entries: Entry) -> set[str]:
    sessions = (session for entry in entries if entry.packed for session in entry.log().sessions)
    return {one.key for session in sessions for one in session.requests if not one.outputs}
