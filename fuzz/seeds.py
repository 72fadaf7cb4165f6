"""Well-formed cases to start from: what the tests write, and what their builders make."""

import ast
import json
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import tomlkit

from carrycost.agents.controls import Setting, nested
from carrycost.history.discovery import discover
from carrycost.history.exports.schema import VERSION as EXPORT_VERSION
from carrycost.replace.hook.settings_file import HookedClient
from fuzz import cases
from fuzz.calls import GOOD_LOG
from tests.support import bulk_samples, conversations
from tests.support.apps import APIS, Chat
from tests.support.claude_log import table
from tests.support.pages import FORMATS, REPOSITORY
from tests.support.provider import Provider, Reply
from tests.support.tool_sets import choice, tool

WORK = REPOSITORY / ".fuzz"
_WRITTEN = WORK / "written"
_WRITERS = ("agents", "bills", "tasks", "pricing", "settings", "integrations/test_log.py")


def run_the_tests_once():
    """They write every oddity that the parsers know of, each in a home of its own."""
    if not _WRITTEN.exists():
        tests = [f"tests/{name}" for name in _WRITERS]
        with tempfile.TemporaryDirectory() as outside:  # in here, each home would be a checkout
            command = [sys.executable, "-m", "pytest", "-q", "--basetemp", outside, *tests]
            subprocess.run(command, cwd=REPOSITORY, check=False)
            for home in Path(outside).glob("home[0-9]*"):
                cases.save(cases.load(home), _WRITTEN / home.name)


@cache
def _homes():
    homes = {home: cases.load(home) for home in sorted(_WRITTEN.glob("home[0-9]*"))}
    return {home: files for home, files in homes.items() if 0 < len(files) < 30}


def logs(agent):
    return [files for home, files in _homes().items() if discover([str(home)], agent).files]


def folders(*patterns):
    """Return the tests' homes that hold such a file."""
    return [files for files in _homes().values() if any(_fits(name, patterns) for name in files)]


def written(*patterns, holding=b""):
    """Return each such file alone, from the tests' homes and the stored formats."""
    return [
        {Path(name).name: data}
        for files in [cases.load(FORMATS), *_homes().values()]
        for name, data in files.items()
        if _fits(name, patterns) and holding in data
    ]


def _fits(name, patterns):
    return any(map(Path(name).match, patterns))


def texts(values, name="input"):
    """Return a case for each text, and for each other value as JSON."""
    return [{name: (one if isinstance(one, str) else json.dumps(one)).encode()} for one in values]


def bulk():
    records = bulk_samples.orders(24)
    tables = [write(records) for _, write in bulk_samples.LAYOUTS.values()]
    levels = ("INFO", "WARN", "ERROR")
    log = "".join(f"2026-12-01T10:00:{n:02}Z {levels[n % 3]} took {n} ms\n" for n in range(60))
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1\nValueError: x\n'
    keyed = {str(number): record for number, record in enumerate(records)}
    by_column = {name: [record[name] for record in records] for name in records[0]}
    dressed = [{"day": f"{n}/2/2026 1:05 PM", "sum": f"€1.{n:03},50"} for n in range(1, 25)]
    others = [bulk_samples.numbered(tables[0]), bulk_samples.delimited(dressed, ";")]
    return texts([*tables, *others, keyed, by_column, log, log + trace + log])


def commands():
    from tests.agents.test_signature import __file__ as examples

    return texts(_literals(Path(examples)))


def _literals(path):
    nodes = ast.walk(ast.parse(path.read_text("utf-8")))
    values = {node.value for node in nodes if isinstance(node, ast.Constant)}
    return sorted(value for value in values if isinstance(value, str) and " " in value)


def _exchanges():
    for api in APIS:
        provider, chat = Provider(), Chat(api).say("hi")
        body = chat.body()
        reply = Reply("Looking.", [("search", {"q": 1})], 20)
        chat.take(response := provider.answer(api, body, provider.bill(api, body), reply), "found")
        chat.say("and this?")
        picture = conversations.image(api, conversations.png(28, 56))
        chat.messages[-1]["parts" if api == "gemini" else "content"] = [picture]
        yield chat.body(), response


def requests():
    return texts(body for body, _ in _exchanges())


def responses():
    from tests.wire.test_usage import ANTHROPIC, BEDROCK

    passes = {**ANTHROPIC, "iterations": [{"type": "compaction", **ANTHROPIC}]}
    bodies = [*(body for _, body in _exchanges()), {"usage": BEDROCK}, {"usage": passes}]
    return texts(
        "".join(
            json.dumps(event) + "\n"
            for event in (
                {"type": "message_start", "message": body},
                {"type": "message_delta", "metadata": body, **body},
                {"type": "response.completed", "response": body},
            )
        )
        for body in bodies
    )


def tool_sets():
    from tests.wire.test_tools import FORMS

    about = "List the orders. Use this tool to list the orders (e.g. open ones).\n\n- `state`: it"
    shared = {"type": "object", "properties": {"n": {"type": "integer", "default": 1}}}
    rich = tool(
        "rows",
        about,
        required=("state",),
        state=choice("open", "paid", description="The state: open or paid. Default: open."),
        page={"anyOf": [{"$ref": "#/$defs/a"}, {"type": "null"}], "title": "Page"},
        ids={"type": "array", "items": shared, "description": "The ids.", "examples": [[1]]},
        more={"$defs": {"a": shared}, "additionalProperties": False, "allOf": [shared]},
    )
    calls = texts([json.dumps({"name": "rows", "arguments": {"state": "open"}})], "calls")[0]
    sets = [*FORMS.values(), [rich], [rich | {"name": f"rows_{n}"} for n in range(4)]]
    return [files | calls for files in texts(sets, "tools.json")]


def mcp_configs():
    from tests.tools.test_mcp_config import CONFIGS

    remote = {"url": "https://example.com/sse", "headers": {"K": "$K"}, "cwd": "~/a"}
    more = {"remote.json": json.dumps({"mcp": {"servers": {"db": remote}}})}
    return [{name: text.encode()} for name, text in (CONFIGS | more).items()]


def hook_payloads():
    from tests.replace.hook import payloads
    from tests.support.compactions import Compaction

    blocks = [{"type": "text", "text": table()}]
    claude = [payloads.bash(table()), payloads.mcp(blocks), payloads.mcp(table())]
    gemini = [payloads.gemini_shell(table()), payloads.gemini([{"text": table()}], "mcp_shop_rows")]
    return texts([*claude, *gemini, Compaction("s1.jsonl").steps(12, 250).payload])


def client_settings():
    client = HookedClient.of("claude-code")
    theirs = {"matcher": "Edit", "hooks": [{"type": "command", "command": "lint"}]}
    ours = client.group(client.command("carrycost"))
    documents = [{}, {"hooks": {}}, {"a": [1], "hooks": {"PostToolUse": [theirs, ours, theirs]}}]
    plain = [json.dumps(one, indent=indent) for one in documents for indent in (None, 2)]
    return texts(plain + [text.replace("\n", " // a\r\n/* b */") for text in plain])


_OWN_SETTINGS = {
    "claude-code": {
        "model": "claude-sonnet-4-6",
        "autoCompactWindow": 150_000,
        "promptCacheTtl": "5m",
        "env": {"CLAUDE_CODE_USE_BEDROCK": "0", "ANTHROPIC_MODEL": "sonnet"},
        "permissions": {"allow": ["mcp__jira__find"], "deny": ["Read(.env)"]},
        "deniedMcpServers": [{"serverName": "wiki"}],
        "hooks": {"Stop": [{"hooks": [{"type": "mcp_tool", "server": "a", "tool": "b"}]}]},
    },
    "codex": {
        "profile": "work",
        "model_auto_compact_token_limit": 900_000,
        "profiles": {"work": {"model": "gpt-5"}},
        "mcp_servers": {"jira": {"command": "jira", "enabled": True}},
        "projects": {"/shop": {"trust_level": "trusted"}},
    },
    "gemini-cli": {
        "model": {"name": "gemini-2.5-pro", "compressionThreshold": 0.9},
        "tools": {"exclude": ["web_fetch"]},
        "mcp": {"excluded": []},
        "modelConfigs": {"customOverrides": [{"match": {"model": "a"}}]},
    },
}


def own_settings(agent):
    write = tomlkit.dumps if agent == "codex" else json.dumps
    return texts([write({}), write(_OWN_SETTINGS[agent])])


def status_payloads():
    with tempfile.TemporaryDirectory() as folder:
        log = str(GOOD_LOG.save(folder).relative_to(folder))
    window = {"used_percentage": 24.5, "resets_at": int(time.time()) + 3600}
    limits = {"five_hour": window, "seven_day": window}
    paid = {"cwd": ".", "cost": {"total_cost_usd": 1.5}, "rate_limits": limits}
    return texts({"transcript_path": path, **paid} for path in (log, "new.jsonl"))


def client_output():
    counts = {"total_tokens": 120, "input_tokens": 100, "cached": 50}
    events = [
        {"type": "result", "terminal_reason": "api_error", "result": "401"},
        {"type": "system", "subtype": "api_retry", "error_status": 529, "error": "overloaded"},
        {"type": "turn.failed", "error": {"message": "context window"}},
        {"type": "session_meta", "payload": {"cwd": "."}},
        {"type": "result", "error": {"message": "no"}, "stats": {"models": {"a": counts}}},
    ]
    return texts([*events, "Attempt 1 failed with status 429\n", "."])


def mcp_messages():
    rows = [{"id": number, "total": number + 0.10} for number in range(400)]
    listed = {"tools": [tool("rows", "List the orders.") | {"outputSchema": {"type": "object"}}]}
    text = [{"type": "text", "text": json.dumps({"rows": rows})}]
    answer = {"content": text, "structuredContent": {"rows": rows}}
    messages = [
        {"method": "tools/list", "params": {"clientInfo": {"name": "codex"}}, "result": listed},
        {"method": "tools/call", "params": {"name": "rows", "arguments": {}}, "result": answer},
    ]
    return texts(["".join(json.dumps(message) + "\n" for message in messages)])


def samples(pattern):
    """Return each such folder of the stored formats."""
    return [cases.load(folder) for folder in sorted(FORMATS.glob(pattern))]


def journals():
    """The sample as it is, and with its settings file in place, so that edits are worked out."""
    journal = json.loads((FORMATS / "changes-v1.json").read_bytes())
    found, settings = texts([journal], "changes.json"), []
    for change in journal["changes"]:
        change["time"], change["files"][0]["path"] = 1, "settings.json"
        settings += (Setting(one["keys"], one["new"]) for one in change["files"][0]["settings"])
    in_place = texts([journal], "changes.json")[0] | texts([nested(settings)], "settings.json")[0]
    return [*found, in_place]


def export_rows():
    import duckdb

    sample = FORMATS / f"export-v{EXPORT_VERSION}.parquet"
    with duckdb.connect() as database:
        rows = database.execute("SELECT to_json(one) FROM read_parquet(?) one", [str(sample)])
        return texts(["".join(f"{row}\n" for (row,) in rows.fetchall())], "rows.jsonl")


def checkouts():
    config = b'[core]\n\tbare = false\n[remote "origin"]\n\turl = git@example.com:a/shop.git\n'
    link = {"shop/.git": b"gitdir: ../a/.git/worktrees/shop\n"}
    worktree = link | {"a/.git/worktrees/shop/commondir": b"../..\n", "a/.git/config": config}
    return [{"shop/.git/config": config}, worktree]
