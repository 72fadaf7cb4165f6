"""A large Claude Code history, a long session, and ccusage to time beside them.

The history is copies of real logs under new request ids, where those logs are at hand, and else
copies of the demo.
"""

import json
import re
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

from benchmarks.measure import REAL_DATA, Run, scratch_environment, timed
from carrycost.diagnosis.demo import write_demo
from tests.support.claude_log import ClaudeLog, prose

CCUSAGE = "ccusage@20.0.24"
GIGABYTE = 10**9
_IDS = re.compile(rb'(?<=")(msg_|req_)')
# A real history repeats few commands to the letter, so each copy's get a space of their own.
_COMMAND = b'"command":"'


def build_history(folder: Path, size: int) -> Path:
    """Write about `size` bytes of logs and return the folder to use as CLAUDE_CONFIG_DIR."""
    real = REAL_DATA / "logs" / "claude-code"
    projects = (real if real.is_dir() else write_demo(folder / "seed")) / "projects"
    logs = {path.relative_to(projects): path.read_bytes() for path in projects.rglob("*.jsonl")}
    shutil.rmtree(folder / "seed", ignore_errors=True)
    for copy in range(max(1, round(size / sum(map(len, logs.values()))))):
        for name, data in logs.items():
            path = folder / "projects" / f"{name.parts[0]}-{copy}" / Path(*name.parts[1:])
            path.parent.mkdir(parents=True, exist_ok=True)
            data = _IDS.sub(rb"\g<1>%d" % copy, data)
            path.write_bytes(data.replace(_COMMAND, _COMMAND + b" " * (copy % 40)))
    return folder


def grow(path: Path) -> None:
    log = ClaudeLog(path.stem, name=uuid.uuid4().hex).user().ask(write=1000)
    with path.open("a", encoding="utf-8") as file:
        file.write(log.text())


def long_session(folder: Path, requests: int) -> Path:
    """One thread that is never compacted, and whose cache misses on every tenth request."""
    log, cached = ClaudeLog().user(), 0
    for step in range(requests):
        read = min(cached, 5000) if step % 10 == 0 else cached
        arguments = {"file_path": f"/shop/part_{step % 50}.py"}
        log.tool("Read", arguments, prose(200), read=read, write=cached + 280 - read)
        cached += 280
    return log.save(folder)


def install_ccusage(scratch: Path) -> Path:
    """Return ccusage's native program, so that no Node.js start is counted against it."""
    folder = scratch / "ccusage"
    folder.mkdir(exist_ok=True)
    install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, CCUSAGE]
    subprocess.run(install, check=True, stdout=sys.stderr)
    program = next((folder / "node_modules" / "@ccusage").glob("*/bin/ccusage"))
    program.chmod(0o755)
    return program


def run_ccusage(program: Path, history: Path, scratch: Path) -> Run:
    environment = scratch_environment(scratch, CLAUDE_CONFIG_DIR=str(history))
    return timed([program, "claude", "daily", "--offline", "--json"], environment)


def agrees(totals: dict[str, int], ccusage: Run) -> bool:
    """Say whether our totals hold as many tokens as ccusage counted."""
    ours = sum(totals[name] for name in ("uncached_input", "cache_write", "cache_read", "output"))
    return ours == json.loads(ccusage.stdout)["totals"]["totalTokens"]
