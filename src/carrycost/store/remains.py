"""What an earlier version of a log held that a later one does not."""

from collections.abc import Iterator

from msgspec import structs

from carrycost.model.session import SUM_OF_DELETED
from carrycost.store.entry import Entry, Outline, entry_of


def lost_sessions(old: Entry, new: Entry) -> list[int]:
    """Return the indexes of the old sessions with a request that is gone, or has less usage."""
    held: dict[str | int, tuple[int, bool]] = {}  # by key and by mark: tokens, and if firsthand
    for outline in new.outlines:
        for key, mark, claim in _claims(outline):
            held[key] = held[mark or key] = max(claim, held.get(key, claim))
    # Cline deletes rewound requests and logs their sum, which then stands for them.
    sums = {key: o.id for o in new.outlines for key in o.keys if key.endswith(SUM_OF_DELETED)}
    summed = {sums[key] for key in sums.keys() - (key for o in old.outlines for key in o.keys)}
    return [
        index
        for index, outline in enumerate(old.outlines)
        if outline.id not in summed
        and not all(
            (found := held.get(key) or held.get(mark)) and found[0] >= tokens and found[1] >= first
            for key, mark, (tokens, first) in _claims(outline)
        )
    ]


def _claims(outline: Outline) -> Iterator[tuple[str, int, tuple[int, bool]]]:
    secondhand = set(outline.secondhand)
    firsthand = (index not in secondhand for index in range(len(outline.keys)))
    return zip(
        outline.keys, outline.marks, zip(outline.tokens, firsthand, strict=True), strict=True
    )


def remains(old: Entry, lost: list[int], new: Entry) -> Entry:
    """Return an entry of the lost sessions. A request that survives takes its present key."""
    log = old.log()
    present = {key for outline in new.outlines for key in outline.keys}
    earlier = {key for outline in old.outlines for key in outline.keys}
    renamed = {
        (outline.id, mark): key
        for outline in new.outlines
        for mark, key in zip(outline.marks, outline.keys, strict=True)
        if mark and key not in earlier
    }
    for index in lost:
        outline = old.outlines[index]
        for request, mark in zip(log.sessions[index].requests, outline.marks, strict=True):
            if request.key not in present:
                request.key = renamed.pop((outline.id, mark), request.key)
    sessions = [log.sessions[index] for index in lost]
    return entry_of(structs.replace(log, sessions=sessions, skipped=[]))
