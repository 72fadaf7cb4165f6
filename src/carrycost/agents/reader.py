"""What a reader is asked for."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from carrycost.model.session import Item, Session
from carrycost.settings import MIN_BULK_CHARS


class Call(NamedTuple):
    """A tool call as the model wrote it."""

    tool: str
    arguments: Mapping[str, object]
    line: int


class ReadOptions(NamedTuple):
    bulk_min_chars: int = MIN_BULK_CHARS
    mapping: str = ""  # the TOML file that describes a JSON Lines log of no known agent
    sessions: frozenset[str] = frozenset()  # if given, a database's other sessions may be skipped
    # Is shown each item with its text and its call. This is how text is loaded again.
    on_text: Callable[[Item, str, Call | None], None] | None = None
    # Only the requests and the size of their answers are wanted, so a reader may leave out
    # what entered the prompts. Such a log is good for totals alone, and is never stored.
    totals_only: bool = False
    for_store: bool = False
    earlier: Callable[[], list[Session]] = list  # the log's sessions as the store has them
