"""Each log with what deduplication decided about it, in batches that stay the same between runs."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct

from carrycost.history.entry import Entry, Owned, digest_of, take_usage
from carrycost.history.ownership import settle
from carrycost.history.selection import Selection
from carrycost.model.session import Request

# Smaller batches have more results to merge; larger ones take longer to redo when one log grows.
_BATCH_BYTES = 2**19
_PIECES = 8  # in a full batch


class LargestCopy(NamedTuple):
    """Where the copy with the largest usage is."""

    entry: Entry
    session: int
    request: int


class OwnedLog(Struct, gc=False):
    entry: Entry
    copies: dict[int, list[int]] = {}  # by session
    largest: dict[tuple[int, int], LargestCopy] = {}  # by (session, request)
    place: int = 0  # on the time line that the groups divide


class Batch(NamedTuple):
    """What a worker needs to reckon some logs."""

    logs: list[tuple[Entry, dict[int, list[int]], dict[tuple[int, int], Request]]]

    def sessions(self) -> Iterator[Owned]:
        for entry, copies, largest in self.logs:
            log = entry.log()
            for (session, index), larger in largest.items():
                take_usage(log.sessions[session].requests[index], larger)
            for index, one in enumerate(log.sessions):
                yield Owned(log.paths, one, frozenset(copies.get(index, ())))


def group_logs(entries: list[Entry], selection: Selection) -> list[list[OwnedLog]]:
    """Return the logs in which a request may pay, in groups, largest first."""
    owned_logs = [OwnedLog(entry) for entry in entries]
    ownership = settle(entries)
    for entry, session, request in sorted(ownership.copies):
        owned_logs[entry].copies.setdefault(session, []).append(request)
    for owner, larger in sorted(ownership.largest.items()):
        copy = LargestCopy(entries[larger.entry], larger.session, larger.request)
        owned_logs[owner.entry].largest[owner.session, owner.request] = copy
    paying = [owned for owned in owned_logs if _may_pay(owned, selection)]
    for owned in paying:
        owned.place = _place(owned.entry)
    groups = _grouped(sorted(paying, key=attrgetter("place")), _BATCH_BYTES)
    return sorted(groups, key=lambda group: -sum(owned.entry.size for owned in group))


def pieces_of(group: list[OwnedLog]) -> Iterator[list[OwnedLog]]:
    """Halve a group further. A piece stays the same when its group is split in two."""
    return _grouped(group, _BATCH_BYTES // _PIECES)


def _may_pay(owned: OwnedLog, selection: Selection) -> bool:
    for index, outline in enumerate(owned.entry.outlines):
        if outline.count > len(owned.copies.get(index, ())) and selection.may_pay(outline):
            return True
    return False


def _grouped(owned_logs: list[OwnedLog], most_bytes: int) -> Iterator[list[OwnedLog]]:
    """Halve the time line at fixed points until the parts are small.

    So a log that grows changes only its own group, and today's logs all fall in the last one.
    """
    places = [owned.place for owned in owned_logs]
    ends = [0, *accumulate(owned.entry.size for owned in owned_logs)]
    pending = [(0, len(owned_logs))] if owned_logs else []
    while pending:
        start, end = pending.pop()
        bit = (places[start] ^ places[end - 1]).bit_length() - 1
        if bit < 0 or ends[end] - ends[start] <= most_bytes:
            yield owned_logs[start:end]
        else:
            middle = bisect_left(places, places[end - 1] >> bit << bit, start, end)
            pending += (middle, end), (start, middle)


def _place(entry: Entry) -> int:
    return max(0, entry.outlines[0].began) << 32 | crc32(entry.paths[0].encode())


def period_of(group: list[OwnedLog]) -> tuple[int, int]:
    """Return the times of the first and the last request. The first is 0 if one has no time."""
    outlines = [one for owned in group for one in owned.entry.outlines if one.count]
    return min([one.first for one in outlines]), max([one.last for one in outlines])


def fingerprint(group: list[OwnedLog]) -> bytes:
    """Return what changes whenever the group's sessions, copies or usage would."""
    parts = [owned.entry.digest for owned in group]
    for index, owned in enumerate(group):
        if owned.copies or owned.largest:
            largest = [
                (at, f.entry.digest, f.session, f.request) for at, f in owned.largest.items()
            ]
            parts.append(repr((index, owned.copies, largest)).encode())
    return digest_of(b"".join(parts))


def needed(group: list[OwnedLog]) -> Iterator[Entry]:
    """Yield the entries that must be filled before `batch_of`."""
    for owned in group:
        yield owned.entry
        yield from (copy.entry for copy in owned.largest.values())


def batch_of(group: list[OwnedLog]) -> Batch:
    others = {id(f.entry): f.entry for owned in group for f in owned.largest.values()}
    logs = {key: entry.log() for key, entry in others.items()}

    def request(copy: LargestCopy) -> Request:
        return logs[id(copy.entry)].sessions[copy.session].requests[copy.request]

    return Batch(
        [
            (owned.entry, owned.copies, {at: request(f) for at, f in owned.largest.items()})
            for owned in group
        ]
    )
