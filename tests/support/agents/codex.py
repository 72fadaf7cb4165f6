"""Write Codex rollouts."""

import copy

from tests.support.agents.story import MODEL, START, Story, compact, iso

_COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens")


def uuid7(time):
    digits = f"{time:012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-000000000000"


def said(text, role="user"):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


class CodexLog(Story):
    """`order` is where a version writes the usage: first, middle or last."""

    place = ".codex/sessions/2026/12/01/rollout-{}.jsonl"

    def __init__(self, session="s1", start=START, order="last", **meta):
        super().__init__(session, start)
        self.id, self.order, self.total = uuid7(start), order, dict.fromkeys(_COUNTS, 0)
        self.row("session_meta", id=self.id, timestamp=iso(start), cwd="/shop", **meta)

    def row(self, kind, /, **payload):
        line = {"timestamp": iso(self.tick()), "ordinal": len(self.records)}
        return self.add(**line, type=kind, payload=payload)

    def item(self, **payload):
        return self.row("response_item", **payload)

    def user(self, text="hi"):
        turn = uuid7(self.tick())
        self.row("event_msg", type="task_started", turn_id=turn)
        self.row("turn_context", turn_id=turn, model=MODEL).item(**said(text))
        return self.row("event_msg", type="user_message", message=text)

    def count(self, *counts):
        """Without counts, the latest event again."""
        if counts:
            self.last = dict(zip(_COUNTS, counts, strict=True))
            self.total = {name: self.total[name] + self.last[name] for name in _COUNTS}
        info = {"total_token_usage": self.total, "last_token_usage": self.last}
        return self.row("event_msg", type="token_count", info=info)

    def step(self, prompt, read=0, output=20, reasoning=0, call=None, result=""):
        id, counts = self.new_id(), (prompt, read, output, reasoning)
        if self.order == "first":
            self.row("turn_context", model=MODEL).count(*counts)
        self.item(**(_call(id, *call) if call else said("ok", "assistant")))
        if self.order == "middle":
            self.count(*counts)
        if call:
            header = "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n"
            text = result if result.startswith(("Chunk", "Script")) else header + result
            self.item(type="function_call_output", call_id=id, output=text)
        return self.count(*counts) if self.order == "last" else self

    def fork(self, session="s0", usage=True, **meta):
        """A new file that opens with a replay of this one, under new timestamps."""
        replay = [r for r in self.records if usage or r["payload"].get("type") != "token_count"]
        if not usage:
            meta["subagent_history_start_ordinal"] = len(replay) + 1
        child = CodexLog(session, self.time + 1000, self.order, forked_from_id=self.id, **meta)
        for record in copy.deepcopy(replay):
            child.row(record["type"], **record["payload"])
        child.total = self.total
        return child


def _call(id, kind, about):
    if kind == "script":
        return {"type": "custom_tool_call", "name": "exec", "call_id": id, "input": about}
    named = {
        "shell": {"name": "exec_command", "arguments": compact({"cmd": about})},
        "read": {"name": "exec_command", "arguments": compact({"cmd": f"cat {about}"})},
        "mcp": {"name": about, "namespace": "mcp__shop", "arguments": "{}"},
    }.get(kind, {"name": kind, "arguments": compact(about)})
    return {"type": "function_call", "call_id": id, **named}
