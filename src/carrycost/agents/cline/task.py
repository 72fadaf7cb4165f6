"""The task folders of Cline 3, Roo and Kilo: usage from one file, laid over another's context."""

from bisect import bisect_left, bisect_right
from itertools import accumulate
from math import inf
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.json import Decoder

from carrycost.agents.cline import EDITS, FROM_HISTORY, HISTORY, METADATA, NAME, side_files
from carrycost.agents.cline.history import ApiHistory
from carrycost.agents.cline.records import (
    ClineEvent,
    ClineMessage,
    Spent,
    from_history,
    with_hidden_writes,
)
from carrycost.agents.cline.session import read_session
from carrycost.agents.lines import Skips, document, each, record_of
from carrycost.agents.reader import ReadOptions
from carrycost.agents.thread import Thread
from carrycost.agents.values import checked, usage_of
from carrycost.content.estimate import estimate_tokens
from carrycost.model.session import SUM_OF_DELETED, Log, Role
from carrycost.model.usage import Usage
from carrycost.wire.fields import entries, field, text

_STARTED = "api_req_started"
_SUMS = {"deleted_api_reqs": (SUM_OF_DELETED, Role.SIDE), "subagent_usage": (":sum", Role.SUBAGENT)}
_ROO_COUNTS_CACHE_IN_INPUT_FROM = 1_761_868_800_000  # 2025-10-31
_UNLOGGED = "Roo and Kilo log no tokens for their condensing calls, so the cost leaves them out"
_NO_HISTORY = f"a Cline task without its {HISTORY} has totals but no sources"

_list = Decoder(list[Raw]).decode
_event = Decoder(ClineEvent).decode
_message = Decoder(ClineMessage).decode
_spent = Decoder(Spent).decode
# By message: the kind of edit, and by block, its edits as (time, "text", [new text], ...).
_edits = Decoder(list[tuple[int, tuple[Any, list[tuple[int, list[list[Any]]]]]]]).decode


def read(path: Path, options: ReadOptions) -> Log:
    with path.open("rb") as file:
        is_list = file.read(2**12).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
    return (read_task if is_list else read_session)(path, options)


def read_task(path: Path, options: ReadOptions) -> Log:
    skips, sides = Skips(), side_files(str(path))
    task = _Task(options, skips)
    for part, side in enumerate([path, *sides]):
        if side.name == HISTORY:
            task.set_history(
                dict(each(document(side, _list, skips, part) or (), _message, skips, part)), part
            )
        elif side.name == EDITS:
            task.set_edits(document(side, _edits, skips, part) or [])
        elif side.name == METADATA:
            task.models = entries(document(side, msgspec.json.decode, skips, part), "model_usage")
    if path.name == HISTORY:
        events = task.events_of_history()
        task.run(FROM_HISTORY + str((events and events[0][1].ts) or path.parent.name), events)
        for request in task.thread.requests:
            request.secondhand = True
    else:
        events = list(each(document(path, _list, skips) or (), _event, skips))
        task.run(f"cline:{events[0][1].ts if events else 0}", events)
    began = checked(events[0][1].ts) if events else 0
    task.thread.begin(path.parent.name, task.thread.items.project, began)
    return Log([str(path), *map(str, sides)], NAME, task.thread.sessions(), skips.all())


class _Task:
    def __init__(self, options: ReadOptions, skips: Skips) -> None:
        self.thread = Thread(NAME, options)
        self.thread.session.unlogged = _NO_HISTORY
        self.models: list[Any] = []  # each change of model, with its time
        self._skips, self._history, self._part = skips, ApiHistory(self.thread.items), 0
        self._messages: list[ClineMessage] = []
        self._answers: list[int] = []  # the indexes of the assistant's messages
        self._answer_times: list[float] = []
        self._items: list[list[int]] = []  # by message, as far as they have been taken in
        self._edits: list[tuple[float, int, int, int]] = []  # time, message, block, estimate
        self._summaries: list[int] = []  # those still to take effect, the next one last
        self._dropped = 0  # the end of the range of messages that Cline has dropped

    def set_history(self, by_line: dict[int, ClineMessage], part: int) -> None:
        self.thread.session.unlogged, self._part = "", part
        lines = range(1, max(by_line, default=0) + 1)
        messages = self._messages = [by_line.get(line) or ClineMessage() for line in lines]
        self._summaries = [at for at, one in enumerate(messages) if one.is_summary][::-1]
        self._answers = [
            at for at, one in enumerate(messages) if one.role == "assistant" and not one.is_summary
        ]
        self._answer_times = list(accumulate((messages[at].ts or 0 for at in self._answers), max))

    def set_edits(self, listed: list[tuple[int, tuple[Any, list[Any]]]]) -> None:
        self._edits = sorted(
            (
                (edit[0], message, block, estimate_tokens("".join(map(str, entries(edit[2])))))
                for message, (_, by_block) in listed
                for block, edits in by_block
                for edit in edits
                if len(edit) > 2 and isinstance(edit[0], int | float)
            ),
            reverse=True,
        )

    def events_of_history(self) -> list[tuple[int, ClineEvent]]:
        """Return an event for each answer, in place of those of a lost `ui_messages.json`."""
        events = []
        for at in self._answers:
            answer = self._messages[at]
            events.append(
                (at + 1, ClineEvent(answer.ts or 0, _STARTED, None, answer.model_info, at - 1))
            )
        return events

    def run(self, task: str, events: list[tuple[int, ClineEvent]]) -> None:
        starts = [at for at, (_, event) in enumerate(events) if event.say == _STARTED]
        answers = [self._answer_to(events[at][1], number) for number, at in enumerate(starts)]
        answers = list(accumulate(answers, max))
        done = 0
        for number, at in enumerate(starts):
            end = starts[number + 1] if number + 1 < len(starts) else len(events)
            answer = answers[number]
            # A request that failed, and was made again, has no answer of its own.
            answered = answer < len(self._messages) and answers[number + 1 : number + 2] != [answer]
            # Cline shortens the context after it has announced the request.
            sent = (answered and self._messages[answer].ts) or (
                events[end][1].ts if end < len(events) else inf
            )
            self._take_in(answer)
            while done < end and (done <= at or events[done][1].ts < sent):
                self._shorten(events[done][1])
                done += 1
            self._edit(sent)
            self._request(task, *events[at], answered)
        for line, event in events:
            if event.say in _SUMS and (usage := self._usage(event, line)[0]):
                ending, role = _SUMS[event.say]
                key, time = f"{task}:{event.ts}{ending}", checked(event.ts)
                self.thread.apart(key, time, self._model(event), usage, line, role)

    def _answer_to(self, event: ClineEvent, number: int) -> int:
        """Cline notes how long the history was; Roo dates its messages; before both, by order."""
        if event.conversation_history_index is not None:
            number = bisect_right(self._answers, event.conversation_history_index)
        elif self._answer_times and self._answer_times[-1]:
            number = bisect_left(self._answer_times, event.ts)
        return self._answers[number] if number < len(self._answers) else len(self._messages)

    def _take_in(self, end: int) -> None:
        while len(self._items) < end:
            is_summary = self._messages[len(self._items)].is_summary
            added = self._next_items()
            self.thread.context += [] if is_summary else added

    def _next_items(self) -> list[int]:
        at, items = len(self._items), self.thread.items
        items.part = self._part
        self._items.append(self._history.items_of(self._messages[at], at + 1))
        items.part = 0
        return self._items[-1]

    def _request(self, task: str, line: int, event: ClineEvent, answered: bool) -> None:
        outputs = self._next_items() if answered else []
        key, time, model = f"{task}:{event.ts}", checked(event.ts), self._model(event)
        self.thread.served_by(host := self._host(event))
        if not task.startswith(FROM_HISTORY):
            usage, spent = self._usage(event, line)
            usage = usage and with_hidden_writes(usage, spent.cost, model, time)
            partial = bool(spent.cancel_reason)
        elif (metrics := self._messages[line - 1].metrics) and metrics.tokens:
            holds = host == "openai"
            usage, partial = from_history(
                metrics.tokens, metrics.cost, model, time, holds_cache=holds
            )
        else:
            usage, partial = None, False
        if usage:
            self.thread.ask(key, time, model, usage, outputs, line).partial = partial
        elif outputs:
            self.thread.unbilled(key, time, model, outputs, line)

    def _shorten(self, event: ClineEvent) -> None:
        thread, taken = self.thread, range(len(self._items))
        gone: range | list[int] = []
        if (span := event.conversation_history_deleted_range) and span[1] >= self._dropped:
            gone, self._dropped = taken[max(span[0], self._dropped) : span[1] + 1], span[1] + 1
        elif id := text(event.context_truncation, "truncationId"):
            gone = [at for at in taken if self._messages[at].truncation_parent == id]
        elif event.say == "condense_context" and self._summaries and self._summaries[-1] in taken:
            thread.session.unlogged, at = _UNLOGGED, self._summaries.pop()
            first = self._items[0] if at and not self._messages[0].condense_parent else []
            later = (
                i
                for n in taken[at + 1 :]
                if not self._messages[n].is_summary
                for i in self._items[n]
            )
            thread.become([*first, *self._items[at], *later], compacted=True)
        for at in gone:
            for item in self._items[at]:
                thread.cut(item, 0)

    def _edit(self, before: float) -> None:
        while self._edits and self._edits[-1][0] < before:
            _, message, block, estimate = self._edits.pop()
            if (item := self._history.by_block.get((message, block))) is not None:
                self.thread.cut(item, estimate)

    def _usage(self, event: ClineEvent, line: int) -> tuple[Usage | None, Spent]:
        spent = record_of((event.text or "{}").encode(), _spent, self._skips, line) or Spent()
        if spent.api_protocol:
            holds = spent.api_protocol == "openai" or event.ts >= _ROO_COUNTS_CACHE_IN_INPUT_FROM
        else:
            holds = self._host(event) == "openai"
        counts = spent.tokens_in, spent.cache_writes, spent.cache_reads, spent.tokens_out
        return usage_of(*counts, input_holds_cache=holds), spent

    def _host(self, event: ClineEvent) -> str:
        named = text(event.model_info, "providerId")
        return named or text(self._change(event), "model_provider_id")

    def _model(self, event: ClineEvent) -> str:
        named = text(event.model_info, "modelId") or self._history.model
        return named or text(self._change(event), "model_id")

    def _change(self, event: ClineEvent) -> object:
        """Return the latest change of model before an event, or else the first."""
        dated = [one for one in self.models if isinstance(field(one, "ts"), int | float)]
        return next(
            (one for one in reversed(dated) if one["ts"] <= event.ts), dated[0] if dated else None
        )
