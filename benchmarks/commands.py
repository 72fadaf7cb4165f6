"""Every command as a whole process, with its default output. The sample is 151 public Claude Code
logs (50 MB), and the large history is three copies of them. A first run has an empty home: nothing
is stored and no price is looked up yet. A repeat is the best of three. "Beyond help" is what the
slower repeat, with or without `--json`, takes more than `carrycost --help`, in bare Python starts.
Memory is that of the largest process in any run. The trial's client and the proxy's server are
stand-ins that end at once.

The second table is `carrycost profile --json` on made-up histories in each agent's format, each
run once. OpenCode's and Cursor's are one SQLite database. Growth is the first run's time against
that on a tenth of the history.
"""

import json
import shlex
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.history import build_history
from benchmarks.measure import (
    BARE_PYTHON,
    CARRYCOST,
    Figure,
    Run,
    at_most,
    fastest,
    row,
    scratch_environment,
    timed,
)
from benchmarks.shapes import many_sessions, one_session, tiny_session
from tests.agents.test_conformance import LAYOUTS
from tests.support.agents.others import ClaudeCodeLog
from tests.support.agents.plain import MAPPING
from tests.support.claude_log import MODEL
from tests.support.shop import orders_csv
from tests.support.tool_sets import tool
from tests.support.trial import SOLVE, install_client, repository, write_plan

LARGE_BYTES = 150 * 10**6
SESSIONS, MANY_SESSIONS, REQUESTS = 1000, 20_000, 5000
MAX_STARTS, MAX_MB, MAX_GROWTH = 10, 500, 12


class Command(NamedTuple):
    """In the arguments, {day}, {source} and {task} stand for ones that the history has."""

    arguments: str = ""
    reads_logs: bool = True
    stdin: str = ""  # a file
    after: str = ""  # a command that makes what this one works on
    creates: str = ""  # a file that must not be there yet


COMMANDS = {
    "": Command(),
    "profile": Command(),
    "explain": Command("{source}"),
    "usage": Command(),
    "usage --misses": Command(),
    "diff": Command("--split {day}"),
    "report": Command(),
    "reconcile": Command("bill.csv"),
    "doctor": Command(),
    "limits": Command(),
    "statusline": Command(reads_logs=False, stdin="prompt.json"),
    "alert": Command(reads_logs=False, stdin="prompt.json"),
    "advise": Command(),
    "whatif": Command("--compact-at 100k"),
    "apply": Command("--dry-run"),
    "undo": Command("--dry-run", reads_logs=False),
    "digest": Command("orders.csv", reads_logs=False),
    "hook install": Command("--agent claude-code", reads_logs=False),
    "hook run": Command("--agent claude-code", reads_logs=False, stdin="result.json"),
    "hook status": Command("--agent claude-code", reads_logs=False),
    "hook uninstall": Command("--agent claude-code", reads_logs=False),
    "proxy": Command("-- cat", reads_logs=False),
    "tools audit": Command(),
    "tools trim": Command("tools.json -o trimmed.json --usual-logs --budget 2k"),
    "rule": Command("--sample orders.csv", reads_logs=False),
    "budget allocate": Command(reads_logs=False),
    "budget check": Command("request.json", reads_logs=False),
    "verify": Command(),
    "trial init": Command("shop/new.toml --agent claude-code", creates="shop/new.toml"),
    "trial run": Command("shop/trial.toml --yes", reads_logs=False),
    "trial report": Command(
        "shop/trial.toml", reads_logs=False, after="trial run shop/trial.toml --yes"
    ),
    "tasks accept": Command("{task}"),
    "tasks compare": Command("--split {day} --verdicts verdicts.csv"),
    "tasks reject": Command("{task}"),
    "tasks reopen": Command("{task}", after="tasks accept {task}"),
    "tasks report": Command(),
    "demo": Command(reads_logs=False),
    "store forget": Command("--since {day} --dry-run", after="usage"),
    "store status": Command(after="usage"),
    "export": Command("-o team"),
    "completion": Command("bash", reads_logs=False),
}


class Home:
    """A scratch home that is also the working folder."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder, self.names = folder, dict[str, str]()
        self.environment = scratch_environment(folder, **install_client(folder))

    def run(self, line: str, stdin: str = "") -> Run:
        command = [CARRYCOST, *shlex.split(line.format(**self.names))]
        source = self.folder / stdin if stdin else None
        return timed(command, self.environment, source, folder=self.folder, may_fail=True)

    def empty(self) -> None:
        shutil.rmtree(self.environment["CARRYCOST_HOME"], ignore_errors=True)

    def first(self, name: str, command: Command) -> Run:
        self.empty()
        if command.after:
            self.run(command.after)
        return self.repeat(name, command)

    def repeat(self, name: str, command: Command) -> Run:
        if command.creates:
            (self.folder / command.creates).unlink(missing_ok=True)
        return self.run(f"{name} {command.arguments}", command.stdin)


def run(scratch: Path) -> list[Figure]:
    sample, large = furnished(scratch / "sample", 1), furnished(scratch / "large", LARGE_BYTES)
    return [*(command_row(name, sample, large) for name in COMMANDS), *shape_rows(scratch)]


def furnished(folder: Path, size: int) -> Home:
    """Return a home with a history, and with every file that a command names."""
    home = Home(folder)
    logs = build_history(folder / ".claude", size).rglob("*.jsonl")
    days = [one["name"] for one in json.loads(home.run("usage --json").stdout)["rows"]]
    sources = json.loads(home.run("profile --json").stdout)["sources"]
    tasks = [one["id"] for one in json.loads(home.run("tasks report --json").stdout)["tasks"]]
    source = next(one["id"] for one in sources if one["kind"] == "tool_result")
    home.names = {"day": days[len(days) // 2], "source": source, "task": tasks[0]}
    session = {"transcript_path": str(max(logs, key=lambda log: log.stat().st_size)), "cwd": "."}
    call = {"tool_name": "Bash", "tool_input": {"command": "python export.py"}}
    result = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": orders_csv(500)}}
    bill = "".join(f"{day},{MODEL},1.50\n" for day in days)
    files = {
        "bill.csv": f"usage_date_utc,model,cost_usd\n{bill}",
        "verdicts.csv": "task,accepted\n" + "".join(f"{task},yes\n" for task in tasks),
        "orders.csv": orders_csv(500),
        "prompt.json": json.dumps(session),
        "result.json": json.dumps(session | call | result),
        "tools.json": json.dumps([tool(name, f"Use it to {name}.") for name in ("Read", "Bash")]),
        "request.json": json.dumps(
            {"model": MODEL, "max_tokens": 10, "messages": [{"role": "user", "content": "hi"}]}
        ),
    }
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    write_plan(repository(folder / "shop") / "trial.toml", SOLVE)
    return home


def command_row(name: str, sample: Home, large: Home) -> Figure:
    command = COMMANDS[name]
    first = sample.first(name, command)
    bare, listing, text, as_json = fastest(
        lambda: timed(BARE_PYTHON, sample.environment),
        lambda: sample.run("--help"),
        lambda: sample.repeat(name, command),
        lambda: sample.repeat(f"{name} --json", command),
    )
    starts = (max(text.seconds, as_json.seconds) - listing.seconds) / bare.seconds
    on_large = (
        [large.first(name, command), large.repeat(name, command)] if command.reads_logs else []
    )
    large_first, large_repeat = map(_time, on_large) if on_large else ("", "")
    peak = max(one.peak_mb for one in (first, text, as_json, *on_large))
    return row(
        f"`{f'carrycost {name}'.strip()}`",
        {
            "first": _time(first),
            "repeat": _time(text),
            "with `--json`": _time(as_json),
            "beyond help": f"{starts:.1f}",
            "large: first": large_first,
            "large: repeat": large_repeat,
            "memory": f"{peak:.0f} MB",
        },
        at_most("beyond help", starts, MAX_STARTS, " starts"),
        at_most("memory", peak, MAX_MB, " MB"),
    )


def shape_rows(scratch: Path) -> Iterator[Figure]:
    home = Home(scratch / "shapes")
    writers = {layout.agent: layout.writer for layout in reversed(LAYOUTS)}
    for agent, writer in sorted(writers.items()):
        sessions = MANY_SESSIONS if writer is ClaudeCodeLog else SESSIONS
        flags = f"--mapping {shlex.quote(str(MAPPING))}" if agent == "mapped" else ""
        for what, write, size, requests in (
            (f"{sessions:,} tiny sessions", many_sessions, sessions, 2 * sessions),
            (f"one session of {REQUESTS:,} requests", one_session, REQUESTS, REQUESTS),
        ):
            for name, count in (("tenth", size // 10), ("whole", size)):
                shutil.rmtree(home.folder / name, ignore_errors=True)
                write(writer, home.folder / name, count)
            grow = partial(tiny_session, writer, home.folder / "whole", -1)
            yield _shape_row(f"{agent}: {what}", home, flags, requests, grow)
            if writer is ClaudeCodeLog:
                _replace_by_exports(home)
                yield _shape_row(f"exports: {what}", home, "", requests + 2, None)


def _replace_by_exports(home: Home) -> None:
    for name in ("tenth", "whole"):
        home.run(f"export {name} -o exported")
        shutil.rmtree(home.folder / name)
        (home.folder / "exported").rename(home.folder / name)


def _shape_row(
    what: str, home: Home, flags: str, requests: int, grow: Callable[[], None] | None
) -> Figure:
    tenth, whole = Command(f"tenth --json {flags}"), Command(f"whole --json {flags}")
    small, runs = home.first("profile", tenth), {"first": home.first("profile", whole)}
    totals = json.loads(runs["first"].stdout)["totals"]
    assert totals["requests"] + totals["requests_without_usage"] == requests, what
    runs["repeat"] = home.repeat("profile", whole)
    if grow:
        grow()
        runs["one more session"] = home.repeat("profile", whole)
    growth, peak = runs["first"].seconds / small.seconds, max(r.peak_mb for r in runs.values())
    times = dict.fromkeys(("first", "repeat", "one more session"), "")
    times |= {title: _time(one) for title, one in runs.items()}
    return row(
        what,
        {**times, "growth": f"{growth:.1f}×", "memory": f"{peak:.0f} MB"},
        at_most("growth", growth, MAX_GROWTH),
        at_most("memory", peak, MAX_MB, " MB"),
    )


def _time(one: Run) -> str:
    return f"{one.seconds:.2f} s"
