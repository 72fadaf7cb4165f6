"""Load the text of items again from their log. Nothing but the log ever holds it."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from carrycost.model.session import Item
from carrycost.readers.reader import Call, ReadOptions
from carrycost.readers.registry import reader_for


class Text(NamedTuple):
    item: Item  # equal to the one in the history, while the log is unchanged
    text: str
    call: Call | None  # for a tool call or a tool result


def load_texts(
    agent: str, path: str, wanted: Callable[[Item], bool], options: ReadOptions
) -> list[Text] | None:
    """Return the wanted items of one log (`Bill.paths[0]`), or None if the log is gone."""
    texts: list[Text] = []

    def keep(item: Item, text: str, call: Call | None) -> None:
        if wanted(item):
            texts.append(Text(item, text, call))

    try:
        reader_for(agent).read(Path(path), options._replace(on_text=keep))
    except OSError:
        return None
    return texts
