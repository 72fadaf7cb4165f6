"""Take requests out of a session, with every item that only they needed."""

from collections.abc import Collection

from msgspec import structs

from carrycost.model.session import Request, Session


def without(session: Session, dropped: Collection[int]) -> Session:
    """Return the other requests. What they carried on from a dropped one enters with them."""
    kept = [index for index in range(len(session.requests)) if index not in dropped]
    place = {old: new for new, old in enumerate(kept)}
    requests = [_rejoined(session.requests[index], session.requests, place) for index in kept]
    used = {item for r in requests for item in (*r.prefix, *r.inputs, *r.outputs)}
    moved = {old: new for new, old in enumerate(sorted(used))}
    for request in requests:
        request.prefix = tuple(moved[item] for item in request.prefix)
        request.inputs = [moved[item] for item in request.inputs]
        request.outputs = [moved[item] for item in request.outputs]
        request.shrunk = tuple((moved[i], left) for i, left in request.shrunk if i in moved)
    items = [session.items[old] for old in moved]
    return structs.replace(session, requests=requests, items=items, reported={}, checksum=0)


def _rejoined(request: Request, requests: list[Request], place: dict[int, int]) -> Request:
    line = [request]
    while (parent := line[-1].parent) >= 0 and parent not in place:
        line.append(requests[parent])
    return structs.replace(
        request,
        parent=place.get(parent, -1),
        after=place.get(line[-1].after, -1),
        inputs=[item for one in reversed(line) for item in one.inputs],
        shrunk=tuple(cut for one in reversed(line) for cut in one.shrunk),
    )
