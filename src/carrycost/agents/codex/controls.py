"""The settings and commands behind each lever in Codex. It has none for the cache's lifetime."""

import re

from carrycost.agents.codex import AGENT
from carrycost.agents.codex.headless import HEADLESS
from carrycost.agents.controls import (
    Control,
    Controls,
    Removable,
    Setting,
    Sign,
    choosing_model,
    in_settings,
    switching_off,
    tool_gone,
)
from carrycost.files.json_edit import table_in
from carrycost.files.settings_text import readable_settings

_EFFORTS = ("low", "medium", "high", "xhigh")
_SEEN = "2026-12-29"

# Only code mode has these tools in full, and its logs hold them. The sizes are for direct calls.
_TOOLS = {Removable("sleep"): (Setting(("features", "sleep_tool"), False), tool_gone("sleep"))}
_SUBAGENTS = Removable(
    "subagents",
    95,
    _SEEN,
    tools=(
        "followup_task",
        "interrupt_agent",
        "list_agent_models",
        "list_agents",
        "send_message",
        "spawn_agent",
        "wait_agent",
    ),
    texts=("multi agent role", "multi agent mode"),
)
_SKILLS = Removable("skills", texts=("skills",), used_if=r"SKILL\.md|command or skill prompt")
_FEATURES = {
    # `features.multi_agent` is accepted, and changes nothing.
    _SUBAGENTS: (Setting(("agents", "enabled"), False), tool_gone("list_agent_models")),
    _SKILLS: (Setting(("skills", "include_instructions"), False), Sign("<skills_instructions>")),
}


def _compact_at(tokens: int) -> Control:
    return in_settings(AGENT, Setting(("model_auto_compact_token_limit",), tokens))


def _drop_tools(servers: list[str]) -> Control:
    names = _configured_servers()
    off = (Setting(("mcp_servers", names.get(one, one), "enabled"), False) for one in servers)
    return in_settings(AGENT, *off)


def _configured_servers() -> dict[str, str]:
    """Return each server's name by the one in the logs, which has `my_db` for `my-db`."""
    tables = (table_in(readable_settings(file), "mcp_servers") for file in AGENT.mcp_configs())
    return {re.sub(r"\W", "_", name): name for servers in tables for name in servers}


def _effort(level: str, models: list[str]) -> Control | None:
    if level not in _EFFORTS:
        return None
    sign = Sign(f'"effort":"{level}"', appears=True)
    return in_settings(AGENT, Setting(("model_reasoning_effort",), level), signs=[sign])


CONTROLS = Controls(
    compact_command="/compact",
    hooks_command="/hooks",
    levers={
        "compact_at": _compact_at,
        "drop_tools": _drop_tools,
        "unused_tools": switching_off(AGENT, _TOOLS),
        "unused_features": switching_off(AGENT, _FEATURES),
        "effort": _effort,
        **dict.fromkeys(("model", "successor_model"), choosing_model(AGENT, "model")),
    },
    optional_tools=tuple(_TOOLS),
    features=tuple(_FEATURES),
    headless=HEADLESS,
    checked=("0.177.3", "2027-01-02"),
)
