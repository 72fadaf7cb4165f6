"""Write Claude Code logs whose usage is easy to check by hand.

    log = ClaudeLog().user("hi").ask(write=1000).tool("Bash", {"command": "ls"}, "a b", read=1000)
    log.save(folder)

The default model costs $3 uncached, $3.75 written, $6 written for an hour, $0.30 read and $15 of
output per million tokens, with no long-context tier.
"""

import json
from datetime import datetime, timedelta
from pathlib import Path

MODEL = "claude-sonnet-4-6"


def usage(uncached=0, write=0, read=0, output=10, hour=0, **more):
    """`hour` is the part of `write` that is cached for an hour."""
    return {
        "input_tokens": uncached,
        "cache_creation_input_tokens": write,
        "cache_read_input_tokens": read,
        "output_tokens": output,
        "cache_creation": {
            "ephemeral_5m_input_tokens": write - hour,
            "ephemeral_1h_input_tokens": hour,
        },
        **more,
    }


def prose(tokens):
    """Text whose plain estimate is `tokens`."""
    return ("the cat sat " * tokens)[: 4 * tokens]


def table(rows=200):
    return "id,region,amount\n" + "".join(f"{n},north,{n}.50\n" for n in range(1000, 1000 + rows))


class ClaudeLog:
    """Each method appends records after `tip` and returns the log. Set `tip` to rewind."""

    def __init__(self, session="s1", start="2026-12-01T10:00:00Z", name=None, **fields):
        self.session, self.name = session, name or session
        self.fields = {"cwd": "/shop", "gitBranch": "main", **fields}
        self.time = datetime.fromisoformat(start)
        self.records = []
        self.tip = None
        self.calls = []

    def add(self, type, **fields):
        uuid = f"{self.name}-{len(self.records)}"
        self.time += timedelta(seconds=1)
        stamp = self.time.isoformat().replace("+00:00", "Z")
        self.records.append(
            {"parentUuid": self.tip, "type": type, "uuid": uuid, "timestamp": stamp}
            | {"sessionId": self.session, **self.fields, **fields}
        )
        self.tip = uuid
        return self

    def wait(self, **duration):
        self.time += timedelta(**duration)
        return self

    def user(self, content="hi", **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def ask(self, content="ok", *, id=None, model=MODEL, stop="end_turn", fields=None, **counts):
        """One request, answered with text or with a list of blocks on one line."""
        id = id or f"msg_{self.name}_{len(self.records)}"
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        message = {"id": id, "role": "assistant", "model": model, "content": blocks}
        message |= {"stop_reason": stop, "usage": usage(**counts)}
        return self.add(
            "assistant", message=message, **{"requestId": f"req_{id}", **(fields or {})}
        )

    def call(self, name, arguments, **request):
        """One request, answered with a tool call."""
        self.calls.append(f"toolu_{self.name}_{len(self.records)}")
        block = {"type": "tool_use", "id": self.calls[-1], "name": name, "input": arguments}
        return self.ask([block], **{"stop": "tool_use", "output": 20, **request})

    def result(self, content, call=None, **fields):
        block = {"type": "tool_result", "tool_use_id": call or self.calls[-1], "content": content}
        return self.user([block], **fields)

    def tool(self, name, arguments, content, **request):
        """One request that calls a tool (20 tokens of output), and the tool's result."""
        return self.call(name, arguments, **request).result(content)

    def compact(self, summary="summary", **metadata):
        before, self.tip = self.tip, None
        fields = {"logicalParentUuid": before, "compactMetadata": metadata}
        self.add("system", subtype="compact_boundary", **fields)
        return self.user(summary, isCompactSummary=True)

    def resumed(self, session, start="2026-12-02T10:00:00Z"):
        """A new session whose file begins with a copy of this one."""
        log = ClaudeLog(session, start, **self.fields)
        log.records, log.tip = json.loads(json.dumps(self.records)), self.tip
        return log

    def subagent(self, agent="a1"):
        """A log for `save(folder)` to put in this session's subagents folder."""
        name = f"{self.session}/subagents/agent-{agent}"
        return ClaudeLog(self.session, self.time.isoformat(), name, isSidechain=True, agentId=agent)

    def text(self):
        return "".join(json.dumps(r, separators=(",", ":")) + "\n" for r in self.records)

    def save(self, folder):
        path = Path(folder) / f"{self.name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text(), "utf-8")
        return path
