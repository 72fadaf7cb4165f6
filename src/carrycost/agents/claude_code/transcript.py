"""Walk the records of one log and gather them into requests."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from carrycost.agents.claude_code import NAME, blocks, description_of, side_files
from carrycost.agents.claude_code.attachments import attachment_items
from carrycost.agents.claude_code.billing import (
    bill,
    is_charged,
    is_free_refusal,
    may_hold_cache_in_input,
    prompt_size,
    take_cache_out_of_input,
)
from carrycost.agents.claude_code.prefix import Prefixes
from carrycost.agents.claude_code.records import (
    Block,
    ClaudeMessage,
    ClaudeRecord,
    decode_bare,
    decode_leniently,
    decode_whole,
    text_of,
)
from carrycost.agents.claude_code.stream import Runs
from carrycost.agents.items import Items
from carrycost.agents.lines import Skips, records
from carrycost.agents.reader import ReadOptions
from carrycost.agents.signature import mcp_server, server_tools
from carrycost.agents.values import milliseconds
from carrycost.content.mask import mask
from carrycost.content.weight import weigh
from carrycost.model.session import Item, Kind, Log, Request, Role, Session
from carrycost.wire.anthropic import AnthropicUsage
from carrycost.wire.fields import text

_BOOKKEEPING = frozenset((
    "agent-name", "ai-title", "api-request-blob", "api-request-route", "atis-latch",
    "bridge-session", "call-started", "custom-title", "file-history-snapshot", "last-prompt",
    "mode", "permission-mode", "queue-operation", "rate_limit_event", "stream_event", "summary",
    "tag", "tool_progress",
))  # fmt: skip
_USES = ("agent-setting", "tools-used")
_OUTSIDE_THE_TREE = _BOOKKEEPING.union(_USES)
# Accepting a plan can clear the context, although the log's tree goes on unbroken.
_PLAN_IN_A_CLEARED_CONTEXT = "Implement the following plan:\n\n"
_CLEARED_RESULT_TOKENS = 8  # the marker that takes a cleared result's place
_UNLOGGED = "Claude Code did not log the usage of some compactions, so their cost is left out"
_MOST_ITEMS_IN_A_WINDOW = 20_000  # bounds the search for what a compaction names


class _Turn(msgspec.Struct, eq=False):  # without gc, freeing a long chain overflows the C stack
    """What has gathered since a request: its results and reminders, or then a user's message.

    Results of parallel calls are siblings in a log's tree but all reach the next request, so
    they share one turn. A rewind returns to a user's message, so each of those opens its own.
    """

    request: int = -1
    before: "_Turn | None" = None
    after: int = -1  # the last request before a compaction that began this context
    items: list[int] = []
    shrunk: tuple[tuple[int, int], ...] = ()

    def branch(self) -> "_Turn":
        return _Turn(self.request, self, self.after)

    def gathered(self) -> "_Turn":
        """Return this turn and those before it as one."""
        turns, whole = [self], _Turn(self.request, None, self.after)
        while (before := turns[-1].before) is not None:
            turns.append(before)
        for turn in reversed(turns):
            whole.items += turn.items
            whole.shrunk += turn.shrunk
        return whole


class _Answer(msgspec.Struct, gc=False):
    """The latest request under one id, while more of its lines may come."""

    request: Request
    turn: _Turn
    prompt: int
    total: int
    line: int
    estimate: int
    declined_free: bool = False


class Transcript:
    def __init__(self, options: ReadOptions, skips: Skips) -> None:
        self._skips = skips
        self._sizes_inputs = not options.totals_only
        self._items = Items(options)
        self._prefixes = Prefixes(self._items)
        self._requests: list[Request] = []
        self._turns: dict[str, _Turn] = {}  # by uuid: where the conversation stands after it
        self._lines: dict[str, int] = {}  # by uuid, for messages only
        self._latest: dict[str, _Turn] = {}  # by thread
        self._answers: dict[str, _Answer] = {}
        self._reused_keys: set[str] = set()
        self._user_line = self._prompt_line = self._compactions = 0
        self._calls: dict[str, dict[str, Any]] = {}  # side calls that await their usage
        self._began: dict[str, str | None] = {}  # by session id; a resumed log holds several
        self._session = Session("", "", "", 0, self._requests, self._items.all)
        self._runs = Runs(self._session)
        self._is_stream = False
        self._compacted: _Turn | None = None  # until the line after a compaction's boundary
        self._edited: dict[str, int] | None = None  # results by call id, while kept lines come
        self._edited_items = 0  # how many items there were at the last such edit
        self._keys: dict[str, str] = {}  # by an answer's uuid: a replay has another request id

    def read(self, path: Path, part: int) -> None:
        self._items.part = part
        turns, latest, session = self._turns, self._latest, self._session
        decode = decode_whole if self._sizes_inputs else decode_bare
        lenient = partial(decode_leniently, decode, self._skips, part)
        for line, record in records(path, decode, self._skips, part, lenient=lenient):
            kind = record.type
            if kind in _OUTSIDE_THE_TREE:
                if kind in _USES:
                    self._note_uses(record, line)
                continue
            if record.stream_session and not record.session_id:
                self._from_stream(record)
            elif record.session_id != session.id and record.cwd and not part:
                self._note_session(record)
            thread = (record.agent_id or "sidechain") if record.is_sidechain else ""
            parent = "" if record.copy_of else record.parent_uuid  # a copy may name its old one
            # A parent that was damaged or edited away: the thread goes on from its last line.
            turn = _Turn() if parent is None else turns.get(parent) or latest.get(thread) or _Turn()
            if self._compacted or self._edited is not None:
                turn = self._after_compaction(record, turn)
            if self._edited is not None:
                self._kept_line(record, turn)
            elif kind == "assistant":
                turn = self._assistant(record, turn, line)
            elif kind == "user":
                turn = self._user(record, turn, line)
            elif kind == "progress":
                if record.data and record.data.message:
                    self._copy_from_subagent(record, line)
                if parent is None:
                    turn = latest.get(thread, turn)
            else:
                turn = self._other(record, turn, line)
            if record.uuid:
                turns[record.uuid] = turn
            if kind != "progress":
                latest[thread] = turn

    def sessions(self, agent: str, file_name: str) -> list[Session]:
        session = self._session
        if not self._requests:
            return []
        session.agent, session.id = agent, session.id or file_name
        session.began = milliseconds(self._began.get(session.id)) or self._requests[0].time
        if self._compactions and self._compactions > sum(map(_compacts, self._requests)):
            session.unlogged = _UNLOGGED
        seen: Counter[str] = Counter()
        for request in self._requests if self._reused_keys else ():
            if request.key in self._reused_keys:  # only its time tells it from the others
                request.key += f"@{request.time}"
                seen[request.key] += 1
                request.key += f"#{seen[request.key]}"
        return [session]

    def _note_uses(self, record: ClaudeRecord, line: int) -> None:
        """The client lists the servers that it used also where the model called none."""
        if record.agent_setting:
            self._items.note_use("Agent", line, mask(record.agent_setting))
        for tool in map(str, record.tools) if isinstance(record.tools, list) else ():
            if server := mcp_server(tool):
                self._items.note_use(server_tools(server), line)

    def _note_session(self, record: ClaudeRecord) -> None:
        self._session.id = record.session_id
        self._began.setdefault(record.session_id, record.timestamp)
        if not self._session.project:
            self._session.project = self._items.project = record.cwd

    def _from_stream(self, record: ClaudeRecord) -> None:
        """Give a line of `claude -p` the fields that the session's own log would have."""
        record.session_id, record.timestamp = (
            record.stream_session or "",
            record.timestamp or record.audit_time,
        )
        record.is_sidechain, record.agent_id = bool(record.parent_call), record.parent_call or ""
        self._is_stream = True
        self._note_session(record)

    def _assistant(
        self, record: ClaudeRecord, turn: _Turn, line: int, secondhand: bool = False
    ) -> _Turn:
        if (message := record.message) is None:
            return turn
        uuid, content = record.uuid, message.content
        if not (repeated := uuid in self._lines) and uuid:
            self._lines[uuid] = line
        if message.model == "<synthetic>" or record.is_api_error_message:
            return turn
        if not content:
            if is_free_refusal(message):
                return turn
            content = []
        elif isinstance(content, str):
            content = [Block("text", content)]
        if record.copy_of:  # kept at a compaction, so it is context and no request
            turn.items += [blocks.answer_item(self._items, block, line) for block in content]
            return turn
        key = f"{message.id or uuid}:{record.request_id or ''}"
        if uuid:
            key = self._keys.setdefault(uuid, key)
        prompt = prompt_size(message.usage) if message.usage else 0
        answer = self._answers.get(key)
        if answer is None or not (repeated or self._continues(answer, prompt)):
            if answer is not None:
                self._reused_keys.add(key)
            answer = self._answers[key] = self._begin(record, message, key, turn, line)
            answer.request.secondhand = (
                secondhand or self._is_stream or record.agent_id.startswith("aside_question")
            )
        elif repeated:
            content = []
        self._extend(answer, message, prompt, content, line)
        return answer.turn

    def _continues(self, answer: _Answer, prompt: int) -> bool:
        """Tell a further line of one answer from a new answer under a gateway's constant id.

        Results may stand between an answer's lines, but a new request would have a longer prompt.
        """
        if answer.line > self._user_line or answer.request.part != self._items.part:
            return True
        if not answer.request.key.endswith(":"):  # with a request id; a line may be zeroed
            return prompt == answer.prompt or not (prompt and answer.prompt)
        same_prompt = prompt > 0 and prompt == answer.prompt
        return same_prompt and answer.line > self._prompt_line

    def _begin(
        self, record: ClaudeRecord, message: ClaudeMessage, key: str, turn: _Turn, line: int
    ) -> _Answer:
        requests, part = self._requests, self._items.part
        if turn.before:
            turn = turn.gathered()
        parent, time = turn.request, milliseconds(record.timestamp)
        inputs = requests[parent].outputs + turn.items if parent >= 0 else turn.items[:]
        request = Request(key, time, message.model or "unknown", None, parent, inputs, [], line)
        request.after, request.shrunk = turn.after, turn.shrunk
        request.branch, request.client = record.git_branch or "", str(record.version or "")
        request.part, request.partial = part, True
        if record.is_sidechain:
            compacting = record.agent_id.startswith("acompact")
            request.role = Role.COMPACTION if compacting else Role.SUBAGENT
        requests.append(request)
        if part and parent >= 0:
            request.prefix = requests[parent].prefix
        elif self._sizes_inputs and (not record.is_sidechain or requests[0].role is not Role.MAIN):
            self._prefixes.assign(request, record.request_ref)
        return _Answer(request, _Turn(len(requests) - 1), 0, -1, line, 0)

    def _extend(
        self, answer: _Answer, message: ClaudeMessage, prompt: int, content: list[Block], line: int
    ) -> None:
        request, items = answer.request, self._items
        answer.line = line
        for block in content:
            if block.tool_use_id:  # a server tool's result is input to the next request
                answer.turn.items += blocks.result_items(items, block, line)
            elif block.trigger and block.type == "fallback":
                answer.declined_free = not is_charged(block.trigger)
            else:
                request.outputs.append(blocks.answer_item(items, block, line))
                answer.estimate += items.all[-1].estimate
        if (usage := message.usage) is None:
            return
        output = usage.output_tokens or 0
        adds_passes = usage.iterations and len(usage.iterations) > 1
        if prompt + output > answer.total or (prompt + output == answer.total and adds_passes):
            answer.prompt, answer.total = prompt, prompt + output
            bill(request, usage, declined_free=answer.declined_free)
        # Without a stop reason the count may be the placeholder from the start of the stream.
        request.partial = not message.stop_reason and answer.total - prompt < answer.estimate
        is_zeroed = not answer.total and request.usage  # all but its cache writes
        if is_zeroed or (self._is_stream and not message.stop_reason):
            request.partial = True
        if message.diagnostics and message.diagnostics.cache_miss_reason:
            request.miss = message.diagnostics.cache_miss_reason.type

    def _user(self, record: ClaudeRecord, turn: _Turn, line: int) -> _Turn:
        if (message := record.message) is None:
            return turn
        if record.uuid in self._lines:  # the log repeats it
            return self._turns.get(record.uuid, turn)
        if record.uuid:
            self._lines[record.uuid] = line
        self._user_line = line
        if not (content := message.content):
            return turn
        if isinstance(content, str):
            content = [Block("text", content)]
        if content[0].type != "tool_result" and not record.is_meta:
            if not record.parent_call:  # a subagent may start between the lines of one answer
                self._prompt_line = line
            cleared = content[0].text.startswith(_PLAN_IN_A_CLEARED_CONTEXT)
            turn = _Turn(after=turn.request) if cleared else turn.branch()
        if not self._sizes_inputs:
            return turn
        items = self._items
        for block in content:
            if block.type == "tool_result":
                turn.items += blocks.result_items(items, block, line)
            elif block.type in ("image", "document"):
                turn.items.append(blocks.media_item(items, block, line))
            elif record.is_compact_summary:
                turn.items.append(items.text(Kind.SUMMARY, block.text, line))
            elif items.part or record.agent_id.startswith("acompact"):
                turn.items.append(
                    items.text(Kind.REMINDER, block.text, line, "", "side call prompt")
                )
            else:
                by_client = bool(record.is_meta)
                turn.items.append(blocks.user_item(items, block.text, line, by_client=by_client))
        return turn

    def _copy_from_subagent(self, progress: ClaudeRecord, line: int) -> None:
        assert progress.data
        copy = progress.data.message
        if not isinstance(copy, ClaudeRecord) or copy.type not in ("assistant", "user"):
            return
        copy.is_sidechain, copy.git_branch = True, progress.git_branch
        copy.timestamp = copy.timestamp or progress.timestamp
        thread = f"progress {progress.data.agent_id}"
        turn = self._latest.get(thread) or _Turn()
        if copy.type == "user":
            turn = self._user(copy, turn, line)
        else:
            turn = self._assistant(copy, turn, line, secondhand=True)
        self._latest[thread] = turn
        if copy.uuid:
            self._turns[copy.uuid] = turn

    def _other(self, record: ClaudeRecord, turn: _Turn, line: int) -> _Turn:
        kind = record.type
        if kind == "attachment":
            return self._attachment(record, turn, line)
        if kind == "system":
            return self._system(record, turn)
        if kind == "api-request-shape":
            self._prefixes.note_shape(record, line)
        elif kind == "api-request":
            self._prefixes.note_request(record)
        elif kind == "pr-link":
            self._session.pull_request = f"{record.pr_repository}#{record.pr_number}"
        elif kind == "cost-state":
            totals = record.model_usage or {}
            self._session.reported = {model: one.usage() for model, one in totals.items()}
        elif kind == "result" and self._requests:
            self._runs.end(record)
        else:
            self._skips.unknown_type(kind, line, self._items.part)
        return turn

    def _attachment(self, record: ClaudeRecord, turn: _Turn, line: int) -> _Turn:
        attachment = record.attachment or {}
        if attachment.get("type") == "model_call":
            return self._model_call(record, attachment, turn, line)
        if not self._sizes_inputs:
            return turn
        if attachment.get("type") == "prompt_snapshot":
            self._prefixes.note_snapshot(attachment, line)
        else:
            turn.items += attachment_items(self._items, attachment, record.rendered, line)
        return turn

    def _model_call(
        self, record: ClaudeRecord, call: dict[str, Any], turn: _Turn, line: int
    ) -> _Turn:
        """A call outside the conversation: one record for what was sent, one for what came."""
        source = str(call.get("source"))
        try:
            if "sent" in call:
                self._calls[source] = call["sent"]
                runs = call["sent"].get("from", {}).get("runs") or [{}]
                return self._turns.get(runs[0].get("last"), _Turn()).branch()
            came, sent = call["came"], self._calls.pop(source, {})
            usage = msgspec.convert(came.get("usage"), AnthropicUsage | None)
            model = str(came.get("model") or sent.get("model") or "unknown")
        except (AttributeError, LookupError, TypeError, msgspec.ValidationError):
            self._skips.add("unreadable model call", line, self._items.part)
            return turn
        record.request_id = str(came.get("requestId") or record.uuid)
        message = ClaudeMessage(model=model, usage=usage, stop_reason="logged")
        answer = self._begin(record, message, f"call:{record.request_id}", turn, line)
        answer.request.role = Role.COMPACTION if source == "compact" else Role.SIDE
        self._extend(answer, message, prompt_size(usage) if usage else 0, [], line)
        return answer.turn

    def _system(self, record: ClaudeRecord, turn: _Turn) -> _Turn:
        if record.subtype == "compact_boundary":
            self._compactions += not self._items.part
            before = self._turns.get(record.logical_parent_uuid or "") or self._latest.get("")
            turn = _Turn(after=before.request if before else -1)
            if kept := record.compact_metadata and record.compact_metadata.preserved_messages:
                lines = {self._lines.get(uuid) for uuid in kept.uuids}
                turn.items = self._recent(lambda item: item.line in lines)
            else:
                self._compacted = before or turn
        elif cleared := record.microcompact_metadata:
            ids = set(cleared.compacted_tool_ids)
            results = self._recent(
                lambda item: item.call_id in ids and item.kind is not Kind.TOOL_CALL
            )
            turn.shrunk += tuple((index, _CLEARED_RESULT_TOKENS) for index in results)
        return turn

    def _after_compaction(self, record: ClaudeRecord, turn: _Turn) -> _Turn:
        """A plugin that writes no summary logs the conversation again, with its edits.

        `claude -p` prints only the results that changed.
        """
        before, self._compacted = self._compacted, None
        answered = next((block.tool_use_id for block in _blocks(record)), "")
        if not (record.copy_of or answered):
            self._edited = None
        elif before:
            self._compactions -= not self._items.part  # it took no request
            if record.copy_of in self._turns or self._items.call_of(answered):
                items, turn = self._items.all, before.branch()
                results = self._recent(lambda item: item.kind is Kind.TOOL_RESULT)
                self._edited = {items[index].call_id: index for index in results}
                new = range(self._edited_items, len(items)) if record.copy_of else ()
                turn.shrunk = tuple((at, 0) for at in new if items[at].kind is Kind.THINKING)
                self._edited_items = len(items)
        return turn

    def _kept_line(self, record: ClaudeRecord, turn: _Turn) -> None:
        """Note a result that became a stub. Thinking has gone, unless it is among these lines."""
        for block in _blocks(record):
            if block.type in blocks.THINKING:
                turn.shrunk = tuple(cut for cut in turn.shrunk if cut[1])
            elif not record.copy_of and self._edited and block.tool_use_id in self._edited:
                item = self._items.all[index := self._edited[block.tool_use_id]]
                if (left := weigh(text_of(block.content))) < item.weight:
                    turn.shrunk += ((index, max(1, item.estimate * left // item.weight)),)

    def _recent(self, wanted: Callable[[Item], bool]) -> list[int]:
        items = self._items.all
        start = max(0, len(items) - _MOST_ITEMS_IN_A_WINDOW)
        return [index for index in range(start, len(items)) if wanted(items[index])]


def _blocks(record: ClaudeRecord) -> list[Block]:
    content = record.message and record.message.content
    return content if isinstance(content, list) else []


def _compacts(request: Request) -> bool:
    return request.role is Role.COMPACTION


def read(path: Path, options: ReadOptions) -> Log:
    paths = [path, *side_files(str(path))]
    skips = Skips()
    transcript = Transcript(options, skips)
    for part, file in enumerate(paths):
        transcript.read(file, part)
    sessions = transcript.sessions(NAME, path.stem)
    if sessions and (models := may_hold_cache_in_input(sessions[0])):
        if options.totals_only:  # only the sizes of what entered can tell
            return read(path, options._replace(totals_only=False))
        take_cache_out_of_input(sessions[0], models)
    if sessions and (about := description_of(str(path))) and (kind := _subagent_kind(about)):
        for request in sessions[0].requests:
            request.subagent = kind
    return Log(list(map(str, paths)), NAME, sessions, skips.all())


def _subagent_kind(description: str) -> str:
    try:
        with open(description, "rb") as file:
            return text(msgspec.json.decode(file.read()), "agentType")
    except (OSError, ValueError, RecursionError):
        return ""
