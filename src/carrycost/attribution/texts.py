"""Load the text of items again from their log. Nothing but the log ever holds it."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from carrycost.agents.reader import Call, ReadOptions
from carrycost.agents.registry import agent_named, agent_of
from carrycost.attribution.sources import PricedItem
from carrycost.history.cache import file_stamp
from carrycost.history.entry import EXPORTED
from carrycost.history.passing_faults import note_passing_fault
from carrycost.model.session import Item


class Text(NamedTuple):
    item: Item  # as in the history while the log is unchanged, but without its bulk shape
    text: str
    call: Call | None  # for a tool call or a tool result


class _AllFoundError(Exception):
    """Ends the reading of a log early."""


def load_texts(
    agent: str,
    path: str,
    wanted: Callable[[Item], bool],
    options: ReadOptions,
    *,
    sessions: Iterable[str] = (),
    is_complete: Callable[[], bool] = lambda: False,
) -> list[Text] | None:
    """Return the wanted items of one log (`Bill.paths[0]`), or None if it has no text at hand.

    Naming their `sessions` spares the rest of a database. Reading ends once `is_complete`.
    """
    if path.startswith(EXPORTED) or not agent_of(agent).logs_text:
        return None
    texts: list[Text] = []

    def keep(item: Item, text: str, call: Call | None) -> None:
        if wanted(item):
            texts.append(Text(item, text, call))
            if is_complete():
                raise _AllFoundError

    asked = options._replace(bulk_min_chars=sys.maxsize, sessions=frozenset(sessions), on_text=keep)
    try:
        with suppress(_AllFoundError):
            agent_named(agent).read(Path(path), asked)
    except FileNotFoundError:
        return None
    except OSError:
        note_passing_fault()
        return None
    return texts


def texts_of(found: Sequence[PricedItem], options: ReadOptions) -> list[Text | str]:
    """Return each occurrence's text, or why there is none. Each log is read once."""
    texts: list[Text | str] = ["billed, but no line of the log holds it"] * len(found)
    by_log: dict[tuple[str, str], list[int]] = {}
    for index, one in enumerate(found):
        if one.item.weight:
            by_log.setdefault((one.agent, one.paths[0]), []).append(index)
    for (agent, path), indexes in by_log.items():
        loaded = _load(agent, path, [found[index] for index in indexes], options)
        by_place = {_place(text.item): text for text in loaded or ()}
        gone = "the evidence is gone: the log " + (
            "was deleted" if loaded is None else "has changed"
        )
        if loaded is None and os.path.exists(path):
            gone = "the log cannot be read just now"
        if not agent_of(agent).logs_text:
            gone = f"{agent_of(agent).title}'s log holds no text"
        if path.startswith(EXPORTED):
            gone = "the evidence is on the machine that exported it: exports hold no text"
        for index in indexes:
            texts[index] = by_place.get(_place(found[index].item), gone)
    return texts


def log_stamps(found: Iterable[PricedItem]) -> list[str]:
    """Return what changes when a log that holds one of these is changed or deleted."""
    stamps = []
    for path in sorted({one.paths[0] for one in found}):
        with suppress(OSError):
            stamps.append(f"{path} {file_stamp(os.stat(path))}")
    return stamps


def _load(
    agent: str, path: str, found: list[PricedItem], options: ReadOptions
) -> list[Text] | None:
    missing = {_place(one.item) for one in found}

    def take(item: Item) -> bool:
        is_missing = (place := _place(item)) in missing
        missing.discard(place)
        return is_missing

    sessions = (one.session for one in found)
    return load_texts(
        agent, path, take, options, sessions=sessions, is_complete=lambda: not missing
    )


def _place(item: Item) -> tuple[object, ...]:
    return item.part, item.line, item.kind, item.call_id, item.tool, item.chars, item.checksum
