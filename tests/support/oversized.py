"""An input past each limit in docs/limits.md, with the command that must turn it away."""

import os
import subprocess
import sys
from typing import NamedTuple

from tests.support.claude_log import ClaudeLog

MEMORY_CAP = 600 * 2**20
HUGE = 2**30 + 2**20  # past the largest limit; a sparse file, which takes no room on the disk
_DEEP = "[" * 500_000 + "]" * 500_000  # from 3.14 on, Python goes as deep as the stack allows
_DOTTED = "a." * 30_000 + "a = 1"  # tomllib alone would take gigabytes
_LOG = ClaudeLog().user().ask(write=1000).text()
_CLINE = '[{"ts":1,"type":"say","say":"api_req_started","text":"{}"}'
_ROWS = "task,accepted,model,uncached_input,output\n"
_TOOL = '[{"name": "a", "input_schema": ' + '{"items":' * 200 + "{}" + "}" * 200 + "}]"


class Oversized(NamedTuple):
    """`start` opens the file. With `size`, zero bytes fill it up to that."""

    command: str
    file: str
    start: str
    size: int
    message: str
    status: int = 2

    def write(self, folder):
        (folder / "good.jsonl").write_text(_LOG)
        (path := folder / self.file).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.start)
        if self.size:
            os.truncate(path, self.size)

    def run(self, folder, environment=None):
        """Run the real command under the cap, with the file on its stdin too."""
        code = (
            f"import resource as r; r.setrlimit(r.RLIMIT_AS, ({MEMORY_CAP},) * 2);"
            "from carrycost.cli.entry import main; main()"
        )
        words = [sys.executable, "-c", code, *self.command.format(self.file).split()]
        with (folder / self.file).open("rb") as stdin:
            return subprocess.run(
                words, cwd=folder, env=environment, stdin=stdin, capture_output=True, text=True
            )


_PROFILE = "profile good.jsonl"
CASES = {
    "log line": Oversized("profile {}", "a.jsonl", _LOG, MEMORY_CAP, "longer than 64 MiB", 0),
    "log nesting": Oversized(
        "profile {}", "a.jsonl", f'{_LOG}{{"a":{_DEEP}}}\n', 0, "nested too deeply", 0
    ),
    "log document": Oversized(
        "doctor {}", "tasks/1/ui_messages.json", _CLINE, HUGE, "larger than 512 MiB", 0
    ),
    "bill reply": Oversized("reconcile {}", "a.json", '{"data": [', HUGE, "at most 32 MiB"),
    "bill line": Oversized("reconcile {}", "a.csv", "Date,", HUGE, "4,194,304 characters"),
    "ledger document": Oversized("tasks report {}", "a.json", '{"tasks": [', HUGE, "JSON Lines"),
    "ledger line": Oversized(
        "tasks report {}", "a.jsonl", '{"task": "a", "accepted": true}\n', HUGE, "67,108,864 bytes"
    ),
    "ledger row": Oversized("tasks report {}", "a.csv", _ROWS, HUGE, "4,194,304"),
    "ledger nesting": Oversized("tasks report {}", "a.json", f'{{"tasks":{_DEEP}}}', 0, "nested"),
    "digest line": Oversized("digest {}", "a.csv", _ROWS, HUGE, "256 MiB"),
    "settings": Oversized(_PROFILE, "carrycost.toml", "", HUGE, "1,048,576 bytes"),
    "settings key": Oversized(_PROFILE, "carrycost.toml", _DOTTED, 0, "more than 32 parts"),
    "settings nesting": Oversized(_PROFILE, "carrycost.toml", f"a = {_DEEP}", 0, "nested"),
    "mapping": Oversized(f"{_PROFILE} --mapping {{}}", "a.toml", "", HUGE, "1,048,576 bytes"),
    "prices": Oversized(f"{_PROFILE} --prices {{}}", "a.toml", "", HUGE, "10,000,000 bytes"),
    "policy": Oversized("budget allocate --policy {}", "a.toml", "", HUGE, "65,536 bytes"),
    "policy key": Oversized("budget allocate --policy {}", "a.toml", _DOTTED, 0, "32 parts"),
    "request": Oversized("budget check {}", "a.json", "", HUGE, "over 64 MiB"),
    "request nesting": Oversized("budget check {}", "a.json", _DEEP, 0, "nested too deeply"),
    "tools": Oversized("tools trim {} -o b.json", "a.json", "", HUGE, "67,108,864 bytes"),
    "tools nesting": Oversized("tools trim {} -o b.json", "a.json", _TOOL, 0, "100"),
    "MCP config key": Oversized("tools audit --config {}", "a.toml", _DOTTED, 0, "32 parts"),
    "client's settings": Oversized(
        "hook status --agent claude-code", ".claude/settings.json", "", HUGE, "over 64 MiB"
    ),
    "rule file": Oversized("verify good.jsonl", "AGENTS.md", "", HUGE, "over 64 MiB"),
    "hook payload": Oversized(
        "hook run --agent claude-code", "payload", "", MEMORY_CAP, "268,435,456 bytes", 0
    ),
    "sample": Oversized("rule --sample {}", "a.csv", _ROWS, HUGE, "256 MiB"),
    "trajectory": Oversized("tasks report {}", "a_trajectory.json", "{", HUGE, "1,073,741,824"),
}
