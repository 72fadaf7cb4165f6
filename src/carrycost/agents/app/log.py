"""Read an app's log into conversations."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from carrycost.agents.app import NAME
from carrycost.agents.app.record import FORMAT, Message, Piece, Record
from carrycost.agents.lines import Skips, records
from carrycost.agents.reader import ReadOptions
from carrycost.agents.signature import clean_signature
from carrycost.agents.values import MAX_COUNT, checked
from carrycost.model.session import Item, Kind, Log, Request, Role, Session

_ANSWER_KINDS = (Kind.THINKING, Kind.ANSWER, Kind.TOOL_CALL)


class _Version(msgspec.Struct):
    carrycost_app: int


class _Link(NamedTuple):
    """A prompt's last message. Prompts that begin alike share their links."""

    before: "_Link | None"
    length: int
    message: Message
    line: int


_EMPTY = _Link(None, 0, Message("", []), 0)
_decode_record = msgspec.json.Decoder(Record).decode
_decode_version = msgspec.json.Decoder(_Version).decode


def read(path: Path, options: ReadOptions) -> Log:
    skips = Skips()
    prompts: dict[str, tuple[list[Message], _Link]] = {}
    threads: dict[str, _Conversation] = {}
    by_id: dict[str, Request] = {}
    for line, record in records(path, _decode, skips):
        if isinstance(record, _Version):
            skips.add(f"in format {record.carrycost_app}, which needs a newer carrycost", line)
            continue
        prefix, top = prompts.get(record.base, ([], _EMPTY))
        while top.before and top.length > record.same:
            top = top.before
        for message in record.messages:
            top = _Link(top, top.length + 1, message, line)
        prefix = prefix if record.prefix is None else record.prefix
        prompts.setdefault(record.id, (prefix, top))
        if began := by_id.get(record.id):  # a background response, retrieved with its usage
            began.usage, began.terms, began.passes = record.usage, record.terms, record.passes
            began.partial = record.partial
            continue
        if record.billed:
            if record.conversation not in threads:
                threads[record.conversation] = _Conversation(record, options)
            threads[record.conversation].add(record, line, prefix, top)
            by_id[record.id] = threads[record.conversation].session.requests[-1]
    return Log([str(path)], NAME, [thread.session for thread in threads.values()], skips.all())


def _decode(line: bytes) -> Record | _Version:
    version = _decode_version(line)
    if version.carrycost_app > FORMAT:
        return version
    record = _decode_record(line)
    for usage in filter(None, (record.usage, *(one.usage for one in record.passes))):
        *counts, itemized = msgspec.structs.astuple(usage)
        if not all(0 <= count <= MAX_COUNT for count in (*counts, *(n for _, n in itemized))):
            raise msgspec.ValidationError("a token count is negative or too large")
        if not usage.is_possible:
            raise msgspec.ValidationError("the long-lived cache writes are more than all writes")
    return record


class _Conversation:
    def __init__(self, first: Record, options: ReadOptions) -> None:
        self.session = Session(first.conversation, NAME, first.project, checked(first.time), [], [])
        self._bulk_min_chars = options.bulk_min_chars
        self._tops: list[_Link] = []  # by request
        self._requests: dict[str, int] = {}  # by `at` and by `response`
        self._items: dict[tuple[str, Kind, int], int] = {}
        self._calls: dict[str, Item] = {}
        self._answers: set[int] = set()  # the items that some request has as its output

    def add(self, record: Record, line: int, prefix: list[Message], top: _Link) -> None:
        requests = self.session.requests
        parent = next((self._requests[key] for key in record.follows if key in self._requests), -1)
        request = Request(
            record.id, checked(record.time), record.model, record.usage, parent, [], [], line
        )
        request.terms, request.passes, request.partial = record.terms, record.passes, record.partial
        request.task, request.label, request.retry = record.task, record.label, record.retry > 0
        request.whole = not record.held
        request.prefix = tuple(item for one in prefix for item, _ in self._pieces(one, line))
        old = self._tops[parent] if parent >= 0 and not record.held else _EMPTY
        was, now = (self._estimates(links) for links in _apart(old, top))
        request.inputs = [item for item in now if item not in was]
        left = ((item, now.get(item, 0)) for item in was)
        request.shrunk = tuple((item, size) for item, size in left if size < was[item])
        if record.label:
            self._name_side_call(request)
        elif parent >= 0 and not requests[parent].outputs:
            requests[parent].outputs = self._answer(request.inputs)
        self._requests.update(
            dict.fromkeys(filter(None, (record.at, record.response)), len(requests))
        )
        requests.append(request)
        self._tops.append(top)

    def _name_side_call(self, request: Request) -> None:
        """Its items go by its label, so that a profile shows what such calls cost."""
        items = self.session.items
        request.role, request.outputs = Role.SIDE, [len(items)]
        items.append(Item(Kind.ANSWER, 0, 1, request.line))
        for item in (*request.prefix, *request.inputs, *request.outputs):
            items[item].signature = request.label

    def _answer(self, inputs: list[int]) -> list[int]:
        """Return the first stretch of what the model wrote, past old answers that came back."""
        answer: list[int] = []
        for item in inputs:
            if self.session.items[item].kind in _ANSWER_KINDS and item not in self._answers:
                answer.append(item)
            elif answer:
                break
        self._answers.update(answer)
        return answer

    def _estimates(self, links: list[_Link]) -> dict[int, int]:
        return {
            item: max(1, piece.estimate)
            for link in links
            for item, piece in self._pieces(link.message, link.line)
        }

    def _pieces(self, message: Message, line: int) -> Iterator[tuple[int, Piece]]:
        seen: Counter[Kind] = Counter()
        for piece in message.pieces:
            seen[piece.kind] += 1
            key = message.id, piece.kind, seen[piece.kind]
            if key not in self._items:
                self._items[key] = len(self.session.items)
                self.session.items.append(self._item(piece, line))
            yield self._items[key], piece

    def _item(self, piece: Piece, line: int) -> Item:
        sizes = piece.estimate, piece.weight
        signature = piece.signature and clean_signature(piece.tool or "?", piece.signature)[0]
        item = Item(piece.kind, *sizes, line, piece.tool, signature, call_id=piece.call)
        item.chars, item.checksum = piece.chars, piece.checksum
        item.shape = piece.shape if piece.chars >= self._bulk_min_chars else None
        if piece.kind is Kind.TOOL_CALL:
            self._calls[piece.call] = item
        elif piece.kind is Kind.TOOL_RESULT:
            call = self._calls.get(piece.call)
            item.tool, item.signature = (
                (call.tool, call.signature) if call else ("unknown tool", "")
            )
        return item


def _apart(old: _Link, new: _Link) -> tuple[list[_Link], list[_Link]]:
    """Return what each of two prompts has after the last link that they share."""
    olds, news = [], []
    while old is not new:
        if old.length > new.length:
            olds.append(old)
            old = old.before or _EMPTY
        else:
            news.append(new)
            new = new.before or _EMPTY
    return olds[::-1], news[::-1]
