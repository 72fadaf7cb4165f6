import json

from carrycost.agents.controls import controls_of
from carrycost.replace.savings.matching import hook_savings
from tests.clients.advised import watch
from tests.clients.checks import UNLISTED_ROW, drill_command, is_digest, shrinkage
from tests.support.shop import SDK_SERVER

PROGRAM = "gemini"
SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "mcpServers": {"shop": {"command": SDK_SERVER[0], "args": SDK_SERVER[1:]}},
}


def shell(command):
    return "run_shell_command", {"command": command}


def gemini(desk, *steps):
    return desk.session(
        [
            PROGRAM,
            "--model",
            "gemini-2.5-pro",
            "--approval-mode",
            "yolo",
            "-p",
            "Look into orders.",
        ],
        steps,
        GOOGLE_GEMINI_BASE_URL=desk.model.url,
        GEMINI_API_KEY="dummy",
        GEMINI_CLI_TRUST_WORKSPACE="true",
    )


def test_digest_is_on_the_wire_and_the_profile_shows_the_source_smaller(desk):
    desk.write(".gemini/settings.json", SETTINGS)
    [table] = gemini(desk, shell("cat orders.csv"))
    before = desk.take_logs(".gemini/tmp", "before")
    (desk.project / ".gitignore").write_text("*.txt\n")  # must not hide the digest's file
    desk.run("carrycost", "hook", "install", "--agent", "gemini-cli")
    digest, drilled, listed, searched, failed = gemini(
        desk,
        shell("cat orders.csv"),
        lambda results: shell(drill_command(results[0], f"--where order_id={UNLISTED_ROW}")),
        ("mcp_shop_list_orders", {"count": 500}),
        ("mcp_shop_search_orders", {"count": 3000}),
        shell("python -c \"print(open('orders.csv').read()); exit(3)\""),
    )
    after = desk.take_logs(".gemini/tmp", "after")

    assert UNLISTED_ROW in table
    for result, records in ((digest, 900), (listed, 500), (searched, 3000)):
        assert is_digest(result, records)
        assert result.startswith("<untrusted_context>\n")  # and so no error
        assert "\n</untrusted_context>\nFull data: " in result
    assert "450.5" in drilled
    assert UNLISTED_ROW in failed
    assert shrinkage(before, after, "run_shell_command", "cat orders.csv") >= 0.9
    savings = hook_savings(after)
    assert (savings.results, savings.follow_ups, savings.unmatched) == (3, 1, 0)
    assert savings.net_saving > 0


def test_observing_changes_nothing_and_is_priced_from_the_log(desk):
    desk.write(".gemini/settings.json", SETTINGS)
    desk.write("shop/carrycost.toml", '[hook]\nmode = "observe"\n')
    desk.run("carrycost", "hook", "install", "--agent", "gemini-cli", "--scope", "user")
    results = gemini(desk, shell("cat orders.csv"), ("mcp_shop_search_orders", {"count": 460}))

    assert all(UNLISTED_ROW in result for result in results)
    savings = hook_savings(desk.home / ".gemini/tmp")
    assert (savings.results, savings.observed_results, savings.unmatched) == (0, 2, 0)
    assert savings.observed_saving > 0


def test_subagent_that_cannot_read_files_keeps_its_output(desk):
    desk.write(".gemini/settings.json", SETTINGS)
    desk.write(
        ".gemini/agents/counter.md",
        "---\nname: counter\ndescription: Counts.\ntools: [run_shell_command]\n---\nCount.\n",
    )
    desk.run("carrycost", "hook", "install", "--agent", "gemini-cli")
    seen = []

    def finish(results):
        seen.extend(results)
        return "complete_task", {"result": "900"}

    *_, digest = gemini(
        desk,
        ("invoke_agent", {"agent_name": "counter", "prompt": "Count the orders."}),
        shell("cat orders.csv"),
        finish,
        shell("cat all_orders.csv"),
    )

    assert UNLISTED_ROW in seen[0]
    assert is_digest(digest, 4000)


def test_advised_setting_takes_an_unused_servers_tools_off_the_wire(desk):
    unused = controls_of("gemini-cli").levers["drop_tools"](["shop"])
    sent = watch(desk.model)
    for advised in ({}, json.loads(unused.command)):
        desk.write(".gemini/settings.json", SETTINGS | advised)
        gemini(desk)

    assert "mcp_shop_list_orders" in json.dumps(sent[0])
    assert "mcp_shop_list_orders" not in json.dumps(sent[-1])
