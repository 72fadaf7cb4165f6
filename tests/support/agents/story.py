"""What the writers of every agent's log share.

    log = CodexLog().user("hi").step(1000, call=SHELL, result=table()).step(3020, read=1000)

`step` is one request: `prompt` is its whole input, of which `read` was cached, and it has 20
tokens of output. The model costs $3 uncached, $0.30 read and $15 of output per million tokens.
"""

import json
from datetime import UTC, datetime
from pathlib import Path

MODEL = "claude-sonnet-4-6"
START = 1_796_119_200_000  # 2026-12-01 10:00 UTC
SHELL = ("shell", "cat orders.csv")
READ = ("read", "/shop/notes.md")
MCP = ("mcp", "rows")


def iso(time):
    return datetime.fromtimestamp(time / 1000, UTC).isoformat().replace("+00:00", "Z")


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


class Story:
    """`place` is where the agent keeps the log, below the home folder."""

    place = "log.jsonl"

    def __init__(self, session="s1", start=START):
        self.session, self.began, self.time = session, start, start
        self.records = []

    def tick(self):
        self.time += 1000
        return self.time

    def new_id(self):
        return f"{self.session}-{self.tick()}"

    def add(self, **record):
        self.records.append(record)
        return self

    def save(self, home, dump=compact):
        path = Path(home, self.place.format(self.session))
        return write(path, "".join(dump(record) + "\n" for record in self.records))
