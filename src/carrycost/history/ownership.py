"""Which session pays for a request that several logs hold."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from carrycost.agents.registry import agent_of
from carrycost.history.entry import Entry
from carrycost.history.outline import Outline


class Address(NamedTuple):
    entry: int
    session: int
    request: int


class Ownership(NamedTuple):
    copies: list[Address]  # billed elsewhere
    largest: dict[Address, Address]  # an owner, and the copy whose usage it takes


def settle(entries: Sequence[Entry], *, by_end: bool = False) -> Ownership:
    """The largest usage wins. The owner is the session that began first, then the lowest id.

    Among copies of one session, a file that still exists comes first, then the longest. A log of
    nothing but copies may have shared out a sum among them, so it never enlarges an original.

    A resumed session may keep its original's start. With `by_end`, the one that ended first wins
    such a tie, so that forgetting one of the two never depends on their ids.
    """
    sharing = _sharing_sessions(entries)
    outlines = [entries[at].outlines[index] for at, index in sharing]
    same = _synonyms([entries[at].agent for at, _ in sharing], outlines)
    repeated = _repeated(outlines).union(same, same.values())
    inherited_copies = [
        Address(at, index, request)
        for at, entry in enumerate(entries)
        for index, outline in enumerate(entry.outlines)
        for request in outline.inherited
    ]
    ownership, sessions = Ownership(inherited_copies, {}), []
    for (at, index), outline in zip(sharing, outlines, strict=True):
        if not repeated.isdisjoint(outline.keys):
            entry, span = entries[at], (outline.began, max(outline.marks) if by_end else 0)
            rank = span, outline.id, entry.gone, -len(outline.keys), entry.paths[0]
            sessions.append((rank, entry.digest, at, index))
    claims: dict[str, list[tuple[int, Address]]] = {}  # the strongest first
    secondhand_claims = []
    for _, _, at, index in sorted(sessions):
        outline = entries[at].outlines[index]
        secondhand, inherited = set(outline.secondhand), set(outline.inherited)
        only_copies = len(secondhand) == len(outline.keys)
        for request, key in enumerate(outline.keys):
            if key in repeated and request not in inherited:
                claim = outline.tokens[request], Address(at, index, request)
                if request in secondhand:
                    secondhand_claims.append((same.get(key, key), claim, only_copies))
                else:
                    claims.setdefault(same.get(key, key), []).append(claim)
    billed = {key for key, rivals in claims.items() if max(rivals)[0] > 0}
    for key, claim, only_copies in secondhand_claims:
        if only_copies and key in billed:
            ownership.copies.append(claim[1])
        else:
            claims.setdefault(key, []).append(claim)
    for rivals in claims.values():
        owner, largest = rivals[0], max(rivals, key=itemgetter(0))
        ownership.copies.extend(address for _, address in rivals[1:])
        if largest is not owner:
            ownership.largest[owner[1]] = largest[1]
    return ownership


def _sharing_sessions(entries: Sequence[Entry]) -> list[tuple[int, int]]:
    """Return the entry and index of each session that may share a request. Most share none."""
    stems = {
        (at, index): outline.stems()
        for at, entry in enumerate(entries)
        for index, outline in enumerate(entry.outlines)
    }
    seen: set[int] = set()
    shared: set[int] = set()  # all stems of the sessions that repeat one
    for own in stems.values():
        before = len(seen)
        seen.update(own)
        if len(seen) < before + len(own):
            shared.update(own)
    return [place for place, own in stems.items() if not shared.isdisjoint(own)]


def _repeated(outlines: list[Outline]) -> set[str]:
    counts = Counter(chain.from_iterable(outline.keys for outline in outlines))
    return {key for key, count in counts.items() if count > 1}


def _synonyms(agents: list[str], outlines: list[Outline]) -> dict[str, str]:
    by_agent: dict[str, list[Outline]] = {}
    for agent, outline in zip(agents, outlines, strict=True):
        by_agent.setdefault(agent, []).append(outline)
    found = (agent_of(agent).synonyms(own) for agent, own in by_agent.items())
    return {key: to for synonyms in found for key, to in synonyms.items()}
