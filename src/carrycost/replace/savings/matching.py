"""Find the hook's and the proxy's records in the logs, and price what they saved."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Unpack

from carrycost.agents.description import Agent
from carrycost.agents.reader import ReadOptions
from carrycost.agents.registry import agent_of
from carrycost.attribution.texts import load_texts
from carrycost.content.shape import MARK
from carrycost.history.bill import Bill
from carrycost.history.entry import digest_of
from carrycost.history.history import History, LogOptions, Paths, open_history
from carrycost.history.kept import CacheKey
from carrycost.history.store import hook_records
from carrycost.history.store.hook_records import Replaced
from carrycost.model.session import Item, Kind, Session
from carrycost.replace.choice import DRILL_TOOL, RAW_MARK
from carrycost.replace.savings.balance import Balance, HookSavings, Swap

_SAVED_ID = re.compile(r"\b[0-9a-f]{16}\b")
_CLOCK_SLACK = 2000  # milliseconds; a client may log an answer after it has run the tool


def hook_savings(paths: Paths = None, **options: Unpack[LogOptions]) -> HookSavings | None:
    """Return what the hook and the proxy saved in these logs; None if they recorded nothing."""
    with open_history(paths, **options) as history:
        return savings_of(history)


def savings_of(history: History) -> HookSavings | None:
    lines = list(hook_records.read(Replaced))
    if not (records := sorted(filter(None, lines), key=lambda record: record.time)):
        return None
    whole = Balance()
    balance = partial(_balance, records=records, options=history.read_options)
    for part in history.map(balance, cache=_cache_key(records)):
        whole.merge(part)
    start, end = history.selection.start or 0, history.selection.end or 2**62
    unmatched = sum(
        start <= record.time < end and number not in whole.found
        for number, record in enumerate(records)
    )
    warnings = []
    if damaged := len(lines) - len(records):
        warnings.append(f"{hook_records.records_file(Replaced)}: skipped {damaged} damaged line(s)")
    return whole.savings(unmatched, warnings)


def _cache_key(records: list[Replaced]) -> CacheKey:
    """A balance depends on the records up to its last request."""
    times, marks = [record.time for record in records], [b""]
    for record in records:
        marks.append(digest_of(marks[-1] + ascii(record).encode()))
    return CacheKey(
        _balance, lambda _, last: marks[bisect_right(times, last + _CLOCK_SLACK)], reads_text=True
    )


def _balance(bills: Iterable[Bill], records: list[Replaced], options: ReadOptions) -> Balance:
    balance, times = Balance(), [record.time for record in records]
    by_id: dict[str, list[int]] = {}
    first_saved: dict[str, int] = {}
    for number, record in enumerate(records):
        for identity in record.saved[:1]:
            by_id.setdefault(identity, []).append(number)
        for identity in record.saved:
            first_saved.setdefault(identity, number)
    for bill in bills:
        session = bill.session
        stamps = [request.time for request in session.requests]
        earlier = bisect_right(times, max(stamps) + _CLOCK_SLACK)
        during = range(bisect_left(times, min(stamps) - _CLOCK_SLACK), earlier)
        observed = [number for number in during if records[number].observed]
        swaps = list(_observed(session, observed, records))
        follow_ups: set[int] = set()
        # A subagent may drill into a digest that its parent got, before its own first request.
        if first_saved and (during or (earlier and records[earlier - 1].session == session.id)):
            texts = _texts(bill, options)
            # What was recorded after the session's last request cannot be in it.
            named = {identity for text in texts.values() for identity in _SAVED_ID.findall(text)}
            saved = {identity for identity in named if first_saved.get(identity, earlier) < earlier}
            known = {one: [n for n in by_id.get(one, ()) if n < earlier] for one in saved}
            known = {one: numbers for one, numbers in known.items() if numbers}
            follow_ups = _follow_ups(session, texts, saved, known)
            swaps += _replaced(session, texts, follow_ups, known, records)
        definitions = {
            index
            for index, item in enumerate(session.items)
            if item.kind is Kind.TOOL_DEFINITION and item.tool.endswith(DRILL_TOOL)
        }
        if swaps or follow_ups or definitions:
            balance.add(bill, swaps, follow_ups, definitions)
    return balance


def _texts(bill: Bill, options: ReadOptions) -> dict[int, str]:
    """Return, by item, the text of each call and of each result that holds a digest."""

    def place(item: Item) -> tuple[object, ...]:
        return item.kind, item.part, item.line, item.call_id, item.checksum

    session, kinds = bill.session, (Kind.TOOL_CALL, Kind.TOOL_RESULT)
    loaded = load_texts(
        session.agent,
        bill.paths[0],
        lambda item: item.kind in kinds,
        options,
        sessions=[session.id],
    )
    by_place = {
        place(one.item): one.text
        for one in loaded or ()
        if one.item.kind is Kind.TOOL_CALL or MARK in one.text
    }
    places = enumerate(map(place, session.items))
    return {index: by_place[key] for index, key in places if key in by_place}


def _follow_ups(
    session: Session, texts: dict[int, str], saved: set[str], by_id: dict[str, list[int]]
) -> set[int]:
    """Return the calls that name a saved file or, after a digest, ask for more; with results.

    So does a call in another form that only brings the latest digest again.
    """
    found: set[int] = set()
    calls: dict[str, int] = {}
    latest, latest_call = set[str](), ""
    for index, item in enumerate(session.items):
        text = texts.get(index, "")
        named = set(_SAVED_ID.findall(text))
        if item.kind is Kind.TOOL_CALL:
            calls[item.call_id] = index
            asks = item.tool.endswith(DRILL_TOOL) or DRILL_TOOL in text or RAW_MARK in text
            if (asks and latest) or named & saved:
                found.add(index)
        elif (call := calls.get(item.call_id, -1) if item.call_id else -1) in found:
            found.add(index)
        elif digests := {identity for identity in named if identity in by_id}:
            if digests == latest and texts.get(call, latest_call) != latest_call:
                found |= {call, index}
            else:
                latest, latest_call = digests, texts.get(call, "")
    return found


def _replaced(
    session: Session,
    texts: dict[int, str],
    follow_ups: set[int],
    by_id: dict[str, list[int]],
    records: list[Replaced],
) -> Iterator[Swap]:
    """A digest names its saved file. The same data may have been digested many times."""
    taken: set[int] = set()
    agent = agent_of(session.agent)
    for index, (_, entered) in _spans(session).items():
        named = _SAVED_ID.findall(texts.get(index, "")) if index not in follow_ups else []
        swaps = []
        for identity in dict.fromkeys(named):
            tool, call_id = session.items[index].tool, session.items[index].call_id
            # A subagent's report that quotes a digest stands for no original.
            numbers = by_id.get(identity, [])
            if not (agent.script_tool and tool.endswith(agent.script_tool)):
                numbers = [n for n in numbers if tool.endswith(records[n].tool)]
            if numbers:
                _, _, _, number = min(
                    (records[n].call_id != call_id, n in taken, abs(records[n].time - entered), n)
                    for n in numbers
                )
                taken.add(number)
                sent = _sent(records[number], agent)
                swaps.append(_swap(number, index, records[number], sent))
        yield from _under_one_cap(swaps, session.items[index].estimate, records, agent)


def _under_one_cap(
    swaps: list[Swap], size: int, records: list[Replaced], agent: Agent
) -> Iterator[Swap]:
    """A script may print several results, or one twice. The client's cap is on all of it."""
    for swap in swaps:
        record = records[swap.record]
        if record.sent_tokens is None and not agent.caps.previews:
            cap = agent.caps.chars * swap.original
            cap //= max(1, record.chars, record.structured_chars)
            growth = min(swap.sent - swap.digest, max(0, cap - size))
            size += growth
            yield swap._replace(sent=swap.digest + growth)
        else:
            yield swap


def _observed(session: Session, numbers: list[int], records: list[Replaced]) -> Iterator[Swap]:
    """The log holds the original, as the client sent it. Only some clients name the call."""
    spans = _spans(session) if numbers else {}
    for number in numbers:
        record = records[number]
        for index, (asked, entered) in spans.items():
            item = session.items[index]
            is_in_time = asked - _CLOCK_SLACK <= record.time <= entered + _CLOCK_SLACK
            if _is_result_of(record, item, session, is_in_time):
                del spans[index]
                yield _swap(number, index, record, item.estimate)
                break


def _is_result_of(record: Replaced, item: Item, session: Session, is_in_time: bool) -> bool:
    if record.call_id:
        return record.call_id == item.call_id
    if not is_in_time or record.session not in ("", session.id):
        return False
    is_like = item.tool.endswith(f"__{record.tool}") or (
        item.tool == record.tool and item.signature == record.source
    )
    return is_like and 2 * item.estimate > _sent(record, agent_of(session.agent))


def _spans(session: Session) -> dict[int, tuple[int, int]]:
    """Return, by tool result, the times of the requests before it and after it."""
    spans: dict[int, tuple[int, int]] = {}
    for request in session.requests:
        asked = session.requests[request.parent].time if request.parent >= 0 else 0
        for index in request.inputs:
            if session.items[index].kind is Kind.TOOL_RESULT:
                spans.setdefault(index, (asked, request.time))
    return spans


def _sent(record: Replaced, agent: Agent) -> int:
    """The proxy does not know its client, so the log's agent settles the cap."""
    if record.sent_tokens is not None:
        return record.sent_tokens
    chars, tokens = record.chars, record.tokens
    if record.structured_chars and agent.sends_structured:
        chars, tokens = record.structured_chars, record.structured_tokens
    return tokens * agent.caps.sent(chars) // max(1, chars)


def _swap(number: int, item: int, record: Replaced, sent: int) -> Swap:
    original = max(record.tokens, record.structured_tokens)
    about = record.source.removeprefix(":"), record.by, record.observed
    return Swap(number, item, *about, original, sent, record.digest_tokens)
