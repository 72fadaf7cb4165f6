"""What a history of logs holds about tools: their tally, their definitions and their calls."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial

from carrycost.agents.reader import ReadOptions
from carrycost.attribution.texts import load_texts
from carrycost.history.bill import Bill
from carrycost.history.history import History
from carrycost.history.kept import CacheKey
from carrycost.model.session import Item, Kind
from carrycost.tools.trimming.steps import ToolCall
from carrycost.tools.trimming.use import Seen, Use, tool_uses
from carrycost.tools.use import ToolTally, paid_calls, tally_tools
from carrycost.wire.tools import Tool, read_tools


def tool_tally(history: History) -> ToolTally:
    whole = ToolTally()
    for part in history.map(tally_tools, cache=True):
        whole.merge(part)
    return whole


def logged_definitions(history: History, tally: ToolTally) -> dict[str, Tool]:
    """Return the latest definition of each tool whose text is still in a log, by logged name."""
    by_log: dict[tuple[str, str], set[tuple[object, ...]]] = {}
    for tool in tally.tools.values():
        if (found := tool.definition) and found.item.chars:
            by_log.setdefault((found.agent, found.path), set()).add(_place(found.item))
    definitions = {}
    for (agent, path), places in by_log.items():
        for text in load_texts(agent, path, partial(_is_among, places), history.read_options) or ():
            try:
                (definitions[text.item.tool],) = read_tools(json.loads(text.text))
            except ValueError:
                continue  # not one definition of a known form: its cost is shown, without a split
    return definitions


def add_logged_calls(
    history: History, names: Mapping[str, str], tools: list[Tool], uses: list[Use]
) -> None:
    """Add the calls to the tools in `names`, which maps logged names to the set's own."""
    names = dict(sorted(names.items()))
    key = CacheKey((_seen, names, json.dumps([t.written for t in tools])), reads_text=True)
    for batch in history.map(partial(_seen, tools, names, history.read_options), cache=key):
        for place, seen in batch.items():
            uses[place].seen.merge(seen)


def _seen(
    tools: list[Tool], names: dict[str, str], options: ReadOptions, bills: Iterable[Bill]
) -> dict[int, Seen]:
    calls = _calls(names, options, bills)
    called = {call.tool for call in calls}
    places = [place for place, tool in enumerate(tools) if tool.name in called]
    uses = tool_uses([tools[place] for place in places], calls)
    return {place: use.seen for place, use in zip(places, uses, strict=True)}


def _calls(names: dict[str, str], options: ReadOptions, bills: Iterable[Bill]) -> list[ToolCall]:
    by_log: dict[tuple[str, str], list[Item]] = {}
    sessions: set[str] = set()
    for bill in bills:
        if made := [item for item in paid_calls(bill) if item.tool in names]:
            by_log.setdefault((bill.session.agent, bill.paths[0]), []).extend(made)
            sessions.add(bill.session.id)
    calls = []
    for (agent, path), items in by_log.items():
        missing = Counter(map(_place, items))
        is_wanted = partial(_is_among, set(missing))
        for text in load_texts(agent, path, is_wanted, options, sessions=sessions) or ():
            if text.call and missing[_place(text.item)]:
                missing[_place(text.item)] -= 1
                calls.append(ToolCall(names[text.item.tool], text.call.arguments))
        # The log is gone, or never held text: the tool is in use, with unknown arguments.
        calls += (ToolCall(names[tool]) for *_, tool in missing.elements())
    return calls


def _place(item: Item) -> tuple[Kind, int, int, str, int, str]:
    return item.kind, item.part, item.line, item.call_id, item.chars, item.tool


def _is_among(places: set[tuple[object, ...]], item: Item) -> bool:
    return _place(item) in places
