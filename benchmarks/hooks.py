"""The hook is the installed command on a client's payload, with a settings file in the project,
against `python -c pass`; both start from compiled modules, and the best of 25 runs counts. The
proxy stands between the MCP SDK's client and server. Direct and proxied calls take turns, and
their medians are compared. Memory is the proxy's resident size, where one call in 50 returns a
new table.
"""

import json
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from benchmarks.measure import (
    BARE_PYTHON,
    CARRYCOST,
    Figure,
    at_most,
    fastest,
    scratch_environment,
    timed,
)
from tests.support.shop import SDK_SERVER, orders, orders_csv

CALLS = 10_000
WARM_CALLS = 1000
PROXY = [CARRYCOST, "proxy", "--", *SDK_SERVER]


def run(scratch: Path) -> list[Figure]:
    environment = scratch_environment(scratch, PYTHONPYCACHEPREFIX=str(scratch / "compiled"))
    del environment["CARRYCOST_HOME"]  # finding the usual home takes time too
    return [
        *hook(scratch, environment),
        *anyio.run(proxy_time, environment),
        proxy_memory(environment),
    ]


def hook(scratch: Path, environment: dict[str, str]) -> list[Figure]:
    (scratch / "carrycost.toml").write_text('[hook]\nskip = ["npm *"]\n')
    (scratch / "shop" / "chats").mkdir(parents=True)
    table, rows = orders_csv(3450), json.dumps(orders(1280))
    assert min(len(table), len(rows)) >= 100_000
    source = Path(json.decoder.__file__).read_text("utf-8")
    cases = [
        ("passes 100 characters", "claude-code", orders_csv(3), 3),
        ("passes 1,900 characters", "claude-code", orders_csv(67), 3),
        ("passes 1,900 characters", "gemini-cli", orders_csv(67), 3),
        ("reads and passes 12 KB of source code", "claude-code", source, None),
        ("digests 100 KB of CSV", "claude-code", table, 10),
        ("digests 100 KB of JSON", "claude-code", rows, 10),
        ("digests 100 KB of CSV", "gemini-cli", table, 10),
    ]
    contenders = [partial(timed, BARE_PYTHON, environment)]
    for number, (_, agent, text, _) in enumerate(cases):
        (path := scratch / f"{number}.json").write_text(json.dumps(payload(agent, text, scratch)))
        command = [CARRYCOST, "hook", "run", "--agent", agent]
        contenders.append(partial(timed, command, environment, path))
    bare, *runs = fastest(*contenders, rounds=25)
    figures = []
    for (what, agent, _, limit), one in zip(cases, runs, strict=True):
        assert bool(one.stdout) == what.startswith("digests"), what
        name, ratio = f"Hook {what} ({agent}), in bare Python starts", one.seconds / bare.seconds
        figures.append(at_most(name, ratio, limit) if limit else Figure(name, f"{ratio:.2f}×"))
    assert not list(scratch.rglob("faults.jsonl"))
    return figures


def payload(agent: str, text: str, scratch: Path) -> dict[str, object]:
    event, tool, response = "PostToolUse", "Bash", {"stdout": text, "stderr": ""}
    if agent == "gemini-cli":
        marked = f"<untrusted_context>\nOutput: {text}\nProcess Group PGID: 7\n</untrusted_context>"
        event, tool = "AfterTool", "run_shell_command"
        response = {"llmContent": marked, "returnDisplay": text}
    return {
        "session_id": "c02d8674-3a99-4eaf-b80e-07a5555f58dc",
        "transcript_path": str(scratch / "shop" / "chats" / "session.jsonl"),
        "cwd": str(scratch),
        "hook_event_name": event,
        "tool_name": tool,
        "tool_input": {"command": "python export.py"},
        "tool_response": response,
    }


async def proxy_time(environment: dict[str, str]) -> list[Figure]:
    def client(command: list[str]) -> Client:
        return Client(StdioServerParameters(command=command[0], args=command[1:], env=environment))

    times: tuple[list[float], list[float]] = [], []
    async with client(SDK_SERVER) as direct, client(PROXY) as proxied:
        for _ in range(30):
            for one, seconds in zip((direct, proxied), times, strict=True):
                for _ in range(100):
                    start = time.perf_counter()
                    await one.call_tool("add", {"a": 1, "b": 2})
                    seconds.append(time.perf_counter() - start)
    alone, behind = map(statistics.median, times)
    return [at_most("Time that the proxy adds to a small call", behind / alone - 1, 0.5)]


def proxy_memory(environment: dict[str, str]) -> Figure:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(PROXY, env=environment, text=True, bufsize=1, **pipes) as proxy:

        def ask(number: int, method: str, params: dict[str, object]) -> str:
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=proxy.stdin)
            return proxy.stdout.readline()

        about = {"clientInfo": {"name": "benchmark", "version": "1"}, "capabilities": {}}
        ask(0, "initialize", {"protocolVersion": "2025-11-25", **about})
        print('{"jsonrpc":"2.0","method":"notifications/initialized"}', file=proxy.stdin)
        sizes = []
        for number in range(1, WARM_CALLS + CALLS + 1):
            count = 3 if number % 50 else 500
            call = {"name": "export_orders", "arguments": {"count": count, "first_id": number}}
            assert ("[carrycost digest]" in ask(number, "tools/call", call)) == (count > 3)
            if number in (WARM_CALLS, WARM_CALLS + CALLS):
                sizes.append(int(subprocess.check_output(["ps", "-o", "rss=", str(proxy.pid)])))
    what = f"Proxy's memory after {CALLS:,} more calls, against {sizes[0] / 1000:.0f} MB when warm"
    return at_most(what, sizes[1] / sizes[0], 1.05)
