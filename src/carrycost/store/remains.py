"""What an earlier version of a log held that a later one does not."""

from msgspec import structs

from carrycost.store.entry import Entry, Outline, entry_of


def lost_sessions(old: Entry, new: Entry) -> list[int]:
    """Return the indexes of the old sessions with a request that is gone, or has less usage."""
    namesakes: dict[str, list[Outline]] = {}
    for outline in new.outlines:
        namesakes.setdefault(outline.id, []).append(outline)
    return [
        index
        for index, outline in enumerate(old.outlines)
        if not _is_held(outline, namesakes.get(outline.id, []))
    ]


def _is_held(outline: Outline, namesakes: list[Outline]) -> bool:
    held: dict[str | int, int] = {}
    for other in namesakes:
        mere_copies = {other.keys[index] for index in other.secondhand}
        mere_copies.difference_update(outline.keys[index] for index in outline.secondhand)
        for key, mark, tokens in zip(other.keys, other.marks, other.tokens, strict=True):
            if key not in mere_copies:
                held[key] = held[mark or key] = tokens
    return all(
        held.get(key, held.get(mark, -2)) >= tokens
        for key, mark, tokens in zip(outline.keys, outline.marks, outline.tokens, strict=True)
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
