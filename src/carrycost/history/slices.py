"""Cut a log of many sessions into parts, so that each is reckoned and kept by itself."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Raw, Struct, msgpack, structs

from carrycost.history.entry import Entry, digest_of
from carrycost.model.usage import HOUR

_WORTH_CUTTING_BYTES = 2**17


class _PackedLog(Struct, array_like=True):
    """The first fields of a Log, with its sessions still packed."""

    paths: Raw
    agent: Raw
    sessions: list[Raw]


def sliced(entries: list[Entry], fill: Callable[[Iterable[Entry]], None]) -> list[Entry]:
    """Return the entries, with each large one replaced by one for every hour's new sessions."""
    if not (large := list(filter(_is_large, entries))):
        return entries
    fill(large)
    return [part for one in entries for part in (_slices(one) if _is_large(one) else [one])]


def _is_large(entry: Entry) -> bool:
    return len(entry.outlines) > 1 and entry.size > _WORTH_CUTTING_BYTES


def _slices(entry: Entry) -> Iterator[Entry]:
    log = msgpack.decode(entry.packed, type=_PackedLog)
    by_hour: dict[int, list[int]] = {}
    for index, outline in enumerate(entry.outlines):
        by_hour.setdefault(outline.began // HOUR, []).append(index)
    for own in by_hour.values():
        packed = msgpack.encode((log.paths, log.agent, [log.sessions[at] for at in own], []))
        outlines = [entry.outlines[at] for at in own]
        yield structs.replace(
            entry, outlines=outlines, size=len(packed), digest=digest_of(packed), packed=packed
        )
