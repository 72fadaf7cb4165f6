"""What keeps a resumed session from taking over the forgotten requests that its log repeats.

A tombstone is a hash of a request's key, with a hash of the session that had paid for it.
"""

from collections.abc import Mapping
from hashlib import blake2b

from msgspec import structs

from carrycost.history.entry import Entry, entry_of
from carrycost.history.outline import Outline
from carrycost.history.without_requests import without

Tombstones = Mapping[int, int]


def tombstone(key: str, owner: Outline) -> tuple[int, int]:
    return _hash(key), _hash(f"{owner.id} {owner.project}")


def forgotten_copies(entry: Entry, tombstones: Tombstones) -> dict[int, set[int]]:
    """Return, by session, the requests that repeat a forgotten one of another session."""
    found: dict[int, set[int]] = {}
    for number, outline in enumerate(entry.outlines if tombstones else ()):
        _, session = tombstone("", outline)
        for index, key in enumerate(outline.keys):
            if tombstones.get(_hash(key), session) != session:
                found.setdefault(number, set()).add(index)
    return found


def without_requests(entry: Entry, dropped: Mapping[int, set[int]]) -> Entry:
    """Return the entry less these requests, and less each session that they leave empty."""
    if not dropped:
        return entry
    log = entry.log()
    sessions = [
        without(session, dropped[number]) if number in dropped else session
        for number, session in enumerate(log.sessions)
    ]
    return entry_of(structs.replace(log, sessions=[one for one in sessions if one.requests]))


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)
