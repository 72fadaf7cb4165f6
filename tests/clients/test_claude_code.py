import json
import re

from carrycost.replace.savings.matching import hook_savings
from tests.clients.checks import UNLISTED_ROW, drill_command, is_digest, shrinkage
from tests.support.shop import CARRYCOST, SDK_SERVER

PROGRAM = "claude"


def bash(command):
    return "Bash", {"command": command}


def claude(desk, *steps, server=None, **variables):
    desk.write("mcp.json", {"mcpServers": {"shop": server} if server else {}})
    command = [PROGRAM, "--mcp-config", desk.home / "mcp.json", "--model", "claude-sonnet-4-6"]
    command += ["--allowedTools", "Bash,Read,mcp__shop", "--permission-mode", "dontAsk"]
    return desk.session(
        [*command, "-p", "Look into the orders."],
        steps,
        ANTHROPIC_BASE_URL=desk.model.url,
        ANTHROPIC_API_KEY="dummy",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        DISABLE_TELEMETRY="1",
        DISABLE_AUTOUPDATER="1",
        **variables,
    )


def test_digest_is_on_the_wire_and_the_profile_shows_the_source_smaller(desk):
    [table] = claude(desk, bash("cat orders.csv"))
    before = desk.take_logs(".claude/projects", "before")
    desk.run("carrycost", "hook", "install", "--agent", "claude-code")
    digest, drilled, long, read, raw, failed = claude(
        desk,
        bash("cat orders.csv"),
        lambda results: bash(drill_command(results[0], f"--where order_id={UNLISTED_ROW}")),
        bash("cat all_orders.csv"),
        ("Read", {"file_path": str(desk.project / "orders.csv"), "limit": 500}),
        bash("python -c \"print(open('orders.csv').read())\" # carrycost:raw"),
        bash("python -c \"print(open('orders.csv').read()[:9000]); exit(3)\""),
    )
    after = desk.take_logs(".claude/projects", "after")

    assert UNLISTED_ROW in table
    assert is_digest(digest, 900)
    assert "450.5" in drilled
    assert is_digest(long, 4000)  # the client handed over only the first 30,000 characters
    assert "persisted-output" not in long
    assert UNLISTED_ROW in read
    assert UNLISTED_ROW in raw
    assert "10200," in failed
    assert shrinkage(before, after, "Bash", "cat orders.csv") >= 0.9
    savings = hook_savings(after)
    assert (savings.results, savings.follow_ups, savings.extra_requests) == (2, 2, 2)
    assert savings.net_saving < savings.saving
    status = json.loads(desk.run("carrycost", "hook", "status", "--agent=claude-code", "--json"))
    assert (status["agents"][0]["version"], status["faults"]) == ("2.1.358", [])


def test_hook_digests_mcp_results_of_every_size_and_form(desk):
    desk.run("carrycost", "hook", "install", "--agent", "claude-code", "--scope", "user")
    calls = [("search_orders", 500), ("list_orders", 500), ("search_orders", 700)]
    calls += [("search_orders", 3000), ("list_orders", 3000)]
    steps = [(f"mcp__shop__{tool}", {"count": count}) for tool, count in calls]
    server = {"command": SDK_SERVER[0], "args": SDK_SERVER[1:]}
    *results, chart = claude(desk, *steps, ("mcp__shop__chart", {"count": 500}), server=server)

    for result, (_, count) in zip(results, calls, strict=True):
        assert is_digest(result, count)
    assert UNLISTED_ROW in chart


def test_digest_of_a_result_that_the_client_cut_and_did_not_keep_says_so(desk):
    desk.run("carrycost", "hook", "install", "--agent", "claude-code")
    [digest] = claude(
        desk,
        ("mcp__shop__search_orders", {"count": 3000}),
        server={"command": SDK_SERVER[0], "args": SDK_SERVER[1:]},
        ENABLE_MCP_LARGE_OUTPUT_FILES="false",
    )

    assert digest.startswith("[carrycost digest]")
    assert "cut off" in digest
    assert "The part that was read: " in digest


def test_proxy_and_hook_together_digest_once(desk):
    desk.run("carrycost", "hook", "install", "--agent", "claude-code", "--scope", "local")
    server = {"command": CARRYCOST[0], "args": [*CARRYCOST[1:], "proxy", "--", *SDK_SERVER]}
    digest, raw = claude(
        desk,
        ("mcp__shop__list_orders", {"count": 500}),
        lambda results: (
            "mcp__shop__carrycost_drill",
            {"id": re.search(r"[0-9a-f]{16}", results[0])[0], "raw": True},
        ),
        server=server,
    )

    assert is_digest(digest, 500)
    assert UNLISTED_ROW in raw
    savings = hook_savings(desk.home / ".claude/projects")
    assert [(source.by, source.results) for source in savings.sources] == [("proxy", 1)]
    assert savings.net_saving < 0  # the agent read it all after all
