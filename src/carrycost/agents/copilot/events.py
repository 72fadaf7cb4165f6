"""Walk the events of one session and gather them into requests, with a thread for each agent."""

import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from carrycost.agents.copilot import NAME
from carrycost.agents.copilot.billing import (
    BilledCall,
    lost_calls,
    shares,
    shares_of_run,
    stored_calls,
)
from carrycost.agents.copilot.records import (
    CopilotEvent,
    CopilotUsage,
    EventData,
    ModelSums,
    Outcome,
    decode_data,
    decode_event,
)
from carrycost.agents.items import arguments_of
from carrycost.agents.lines import Skips, record_of, records
from carrycost.agents.reader import ReadOptions
from carrycost.agents.thread import Thread
from carrycost.agents.values import milliseconds
from carrycost.content.mask import mask
from carrycost.model.session import Kind, Log, Request, Role
from carrycost.model.usage import Usage

_READ = re.compile(
    r"session\.(?:start|resume|context_cleared|model_change|usage_record|shutdown"
    r"|binary_asset|compaction_start|compaction_complete)|subagent\.started|skill\.invoked"
    r"|system\.(?:message|notification)|(?:user|assistant)\.message|tool\.execution_complete"
)
_BOOKKEEPING = re.compile(
    r"(?:tool|hook|model|permission|subagent|skill)\..*|abort|assistant\.(?:turn_.*|reasoning)"
    r"|session\.(?:info|warning|error|truncation|usage_checkpoint|task_complete|.*_changed)"
)
_SECTIONS = re.compile(
    r"\n(?=<custom_instruction>|<available_skills>)"
    r"|(?<=</custom_instruction>)\n|(?<=</available_skills>)\n"
)
_KINDS = {"<custom_instruction>": Kind.RULES, "<available_skills>": Kind.LISTING}
_LATEST_ROW = 1000  # milliseconds; a row is written just before its answer, but by another task
_MOST_ATTEMPTS = 20  # at one compaction; a damaged count must not fill the memory
_ONLY_SUMS = (
    "older versions of Copilot CLI logged only the sums of each run, so their cost is not "
    "divided among sources"
)


def read(path: Path, options: ReadOptions) -> Log:
    skips = Skips()
    session = _Events(path, options, skips)
    for line, event in records(path, decode_event, skips):
        if _READ.fullmatch(event.type):
            if data := record_of(bytes(event.data), decode_data, skips, line):
                session.add(event, data, line)
        elif not _BOOKKEEPING.fullmatch(event.type):
            skips.add(f"unknown record type {event.type[:40]!r}", line, damaged=False)
    session.end()
    found = [one for thread in session.threads.values() for one in thread.sessions()]
    return Log([str(path)], NAME, found, skips.all())


class _Moment(NamedTuple):
    """What a request would send: its parent's prompt, and the inputs since."""

    parent: int
    inputs: list[int]
    length: int  # of the context


class _AgentThread(Thread):
    """The main conversation or a subagent's, and what it is waiting for."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(NAME, options)
        self.model = ""
        self.receipts: dict[str, tuple[BilledCall, int]] = {}  # by call id, until its answer
        self.answer: Request | None = None  # the latest
        self.compacting: _Moment | None = None  # when the running compaction began

    def now(self) -> _Moment:
        parent, sent = self._sent[-1] if self._sent else (-1, 0)
        return _Moment(parent, self.context[sent:], len(self.context))


class _Events:
    def __init__(self, path: Path, options: ReadOptions, skips: Skips) -> None:
        self._path, self._options, self._skips = path, options, skips
        self._main = _AgentThread(options)
        self.threads = {"": self._main}
        self._time = self._line = 0
        self._images: dict[str, str] = {}  # by asset id, until the result that holds it
        self._received: set[Usage] = set()  # which the database or a compaction may repeat
        self._rows: dict[str, deque[BilledCall]] | None = None  # loaded when they are needed
        self._lost: dict[str, BilledCall] = {}  # rows that only the store has, by their answers
        self._lost_unanswered: list[BilledCall] = []
        self._run: list[Request] = []  # the answers since the client started
        self._sums: dict[str, ModelSums] = {}

    def add(self, event: CopilotEvent, data: EventData, line: int) -> None:
        self._time, self._line = milliseconds(event.timestamp) or self._time, line
        agent = event.agent_id or data.parent_tool_call_id or ""
        thread, kind = self._thread(agent), event.type.partition(".")[2]
        thread.model = data.selected_model or data.new_model or thread.model
        if thread.compacting and kind in ("shutdown", "resume"):  # the client did not wait for it
            self._unbilled_compaction(thread, f"{event.id}:compaction")
        if event.type == "assistant.message":
            self._answer(agent, data, data.message_id or event.id)
        elif kind == "execution_complete":
            self._result(thread, data)
        elif kind == "usage_record":
            self._receipt(thread, data.usage or CopilotUsage(), event.id)
        elif kind in ("start", "resume"):
            self._start(data)
        elif kind == "started":
            thread.subagent = mask(data.agent_name) if agent else ""
        elif kind == "shutdown":
            self._shutdown(data.model_metrics or {}, event.id)
        elif kind == "compaction_start":
            thread.compacting = thread.now()
        elif kind == "compaction_complete":
            self._compaction(thread, data, event.id)
        elif kind == "context_cleared":
            thread.rewind(0)
        elif kind == "binary_asset":
            self._images[data.asset_id] = data.data
        elif text := data.transformed_content or data.content:
            self._text(thread, event.type, text, data)

    def end(self) -> None:
        """Bill the calls that no answer followed. Rows after the log's end wait for its growth."""
        for thread in self.threads.values():
            for call, line in thread.receipts.values():
                thread.apart(*call, line, Role.SIDE)
        for call in self._lost_unanswered:
            self._main.apart(*call, self._line, Role.SIDE)
        for agent, rows in (self._rows or {}).items():
            for call in rows:
                if call.time <= self._time and call.usage not in self._received:
                    self._thread(agent).apart(*call, self._line, Role.SIDE)

    def _thread(self, agent: str) -> _AgentThread:
        if agent not in self.threads:
            main, thread = self._main, _AgentThread(self._options)
            thread.begin(main.session.id, main.session.project, main.session.began)
            thread.role, thread.model = Role.SUBAGENT, main.model
            thread.branch, thread.client = main.branch, main.client
            self.threads[agent] = thread
        return self.threads[agent]

    def _start(self, data: EventData) -> None:
        main, self._run = self._main, []
        main.client = data.copilot_version or main.client
        if data.session_id and not main.session.id:
            main.begin(data.session_id, data.context.cwd if data.context else "", self._time)
        if data.context:
            main.branch = data.context.branch or ""

    def _text(self, thread: Thread, type: str, text: str, data: EventData) -> None:
        items, line = thread.items, self._line
        if type == "system.message":
            parts = [part for part in _SECTIONS.split(text) if part.strip()]
            kinds = [_KINDS.get(part[: part.find(">") + 1], Kind.SYSTEM) for part in parts]
            fixed = map(items.fixed, kinds, parts, [line] * len(parts))
            thread.prefix = tuple(dict.fromkeys(fixed))
        elif type == "user.message":
            thread.context.append(items.text(Kind.USER, text, line))
        elif type == "skill.invoked":
            name = mask(data.name or "")
            thread.context.append(items.text(Kind.REMINDER, text, line, "skill", name))
        else:
            thread.context.append(items.text(Kind.REMINDER, text, line, "notification"))

    def _result(self, thread: Thread, data: EventData) -> None:
        items, call = thread.items, data.tool_call_id
        outcome = data.result or data.error
        if not isinstance(outcome, Outcome):
            outcome = Outcome(outcome or "")
        thread.context.append(items.result(call, outcome.content or outcome.message, self._line))
        for asset in outcome.binary_results_for_llm or ():
            if asset.type == "image":
                image = self._images.pop(asset.asset_id, asset.data)
                thread.context.append(items.image(image, self._line, call))

    def _receipt(self, thread: _AgentThread, logged: CopilotUsage, id: str) -> None:
        if not (usage := logged.usage()):
            return
        self._received.add(usage)
        if receipt := logged.accounting:  # which a fork's copy keeps
            id = f"{receipt.source_session_id}:{receipt.sequence}:{logged.api_call_id}"
        call = BilledCall(f"copilot:{id}", self._time, logged.model or thread.model, usage)
        if logged.interaction_type == "conversation-compaction":
            thread.apart(*call, self._line, Role.COMPACTION)
            return
        if earlier := thread.receipts.get(logged.api_call_id or ""):
            thread.apart(*earlier[0], earlier[1], Role.SIDE)
        thread.receipts[logged.api_call_id or ""] = call, self._line

    def _answer(self, agent: str, data: EventData, id: str) -> None:
        thread, line = self.threads[agent], self._line
        items, outputs = thread.items, []
        for kind, text in ((Kind.THINKING, data.reasoning_text), (Kind.ANSWER, data.content)):
            if text:
                outputs.append(items.output(kind, text, line))
        for one in data.tool_requests or ():
            outputs.append(
                items.call(one.tool_call_id, one.tool, arguments_of(one.arguments), line)
            )
        if data.chunk_index and thread.answer:  # the rest of an answer that is logged in pieces
            thread.answer.outputs += outputs
            thread.context += outputs
            return
        key, thread.model = f"copilot:{id}", data.model or thread.model
        call, line = thread.receipts.pop(data.api_call_id or "", (None, line))
        if call := call or self._row(agent, key):
            thread.answer = thread.ask(*call, outputs, line)
        else:
            thread.answer = thread.unbilled(key, self._time, thread.model, outputs, line)
        self._run.append(thread.answer)

    def _row(self, agent: str, key: str) -> BilledCall | None:
        """An answer's row is the last that precedes it. Earlier ones got no answer."""
        if self._rows is None:
            self._rows = stored_calls(self._path, self._main.session.id, self._skips)
            self._lost, self._lost_unanswered = lost_calls(self._options.earlier(), self._rows)
        if key in self._lost:
            return self._lost.pop(key)
        rows = self._rows.get(agent)
        while rows and rows[0].time <= self._time + _LATEST_ROW:
            call = rows.popleft()
            if call.usage in self._received:
                continue
            if not rows or rows[0].time > self._time:
                return call._replace(key=key)  # a fork has the answer, but not the row
            self.threads[agent].apart(*call, self._line, Role.SIDE)
        return None

    def _compaction(self, thread: _AgentThread, data: EventData, id: str) -> None:
        parent, inputs, length = thread.compacting or thread.now()
        thread.compacting, logged = None, data.compaction_tokens_used or CopilotUsage()
        if not (usage := logged.usage()):
            if data.success:
                self._unbilled_compaction(thread, id)
        elif usage not in self._received:
            model = logged.model or data.model or thread.model
            for share in shares(usage, min(logged.request_count or 1, _MOST_ATTEMPTS)):
                request = thread.aside(f"copilot:{id}", self._time, model, share, self._line)
                request.role, request.parent, request.inputs = Role.COMPACTION, parent, inputs
                parent, inputs = len(thread.requests) - 1, []  # the next attempt sends it again
        if data.success:
            summary = thread.items.text(Kind.SUMMARY, data.summary_content or "", self._line)
            thread.become([summary, *thread.context[length:]], compacted=True)

    def _unbilled_compaction(self, thread: _AgentThread, id: str) -> None:
        request = thread.aside(f"copilot:{id}", self._time, thread.model, None, self._line)
        request.role, thread.compacting = Role.COMPACTION, None

    def _shutdown(self, sums: dict[str, ModelSums], id: str) -> None:
        """Where no answer of the run has a usage of its own, each takes a share of the sums."""
        run, before = deque(self._run), self._sums
        self._run, self._sums = [], sums or before
        if not run or any(request.usage for request in run):
            return
        for model, usage in shares_of_run(sums, before, len(run)):
            self._main.session.unlogged = _ONLY_SUMS
            if not run:
                self._main.apart(f"copilot:{id}", self._time, model, usage, self._line, Role.SIDE)
                continue
            request = run.popleft()
            request.model, request.usage, request.parent, request.after = model, usage, -1, -1
            request.prefix, request.inputs, request.outputs = (), [], []
        context = self._main.context[:]
        self._main.rewind(0)  # no share holds the conversation, so the next request sends it all
        self._main.context += context
