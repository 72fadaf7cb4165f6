"""Which session pays for a request that several logs hold."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from carrycost.store.entry import Entry


class Address(NamedTuple):
    entry: int
    session: int
    request: int


class Ownership(NamedTuple):
    copies: list[Address]  # billed elsewhere
    fuller: dict[Address, Address]  # an owner, and the copy whose usage it takes


def settle(entries: Sequence[Entry]) -> Ownership:
    """The largest usage wins. The owner is the session that began first, then the lowest id."""
    counts = Counter(chain.from_iterable(o.keys for entry in entries for o in entry.outlines))
    repeated = {key for key, count in counts.items() if count > 1}
    claims: dict[str, list[tuple[tuple[bool, int, str, str], int, Address]]] = {}
    for at, entry in enumerate(entries):
        for session, outline in enumerate(entry.outlines):
            if repeated.isdisjoint(outline.keys):
                continue
            secondhand = set(outline.secondhand)
            for request, key in enumerate(outline.keys):
                if key in repeated:
                    rank = request in secondhand, outline.began, outline.id, entry.paths[0]
                    claim = rank, outline.tokens[request], Address(at, session, request)
                    claims.setdefault(key, []).append(claim)
    ownership = Ownership([], {})
    for rivals in claims.values():
        rivals.sort()
        owner, largest = rivals[0], max(rivals, key=lambda claim: claim[1])
        ownership.copies.extend(address for _, _, address in rivals[1:])
        if largest is not owner:
            ownership.fuller[owner[2]] = largest[2]
    return ownership
