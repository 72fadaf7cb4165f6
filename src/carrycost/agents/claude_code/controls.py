"""The settings and commands behind each lever in Claude Code."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from carrycost.agents.claude_code import AGENT
from carrycost.agents.claude_code.headless import HEADLESS
from carrycost.agents.claude_code.plugin import USERS_WORDS_TOOLS, plugin_files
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
from carrycost.agents.signature import server_tools
from carrycost.files.json_edit import list_in, table_in
from carrycost.files.settings_text import readable_settings

_BUFFER = 33_000  # tokens of its window that it keeps free for the answer and the summary
_DEFAULT_SUBAGENT = "general-purpose"  # a call that names no subagent gets this one
_NOT_CONFIGURED = ("plugin_", "claude_ai_")  # servers whose real names the logs do not show
_EFFORTS = ("low", "medium", "high", "xhigh")
_SEEN = "2026-12-29"  # logs from before this day show what was sent only if they hold definitions
_MODEL = choosing_model(AGENT, "model")


def _denied(*rules: str) -> Setting:
    return Setting(("permissions", "deny"), list(rules), adds=True)


# A deferred tool costs only its name, so it is not worth a rule.
_TOOLS = {
    tool: (_denied(tool.name), tool_gone(tool.name))
    for tool in (
        Removable("Agent", 1374, _SEEN, texts=("subagents",), used_if="^Task "),
        Removable("ListAgents", 505, _SEEN),
        Removable("ReportFindings", 658, _SEEN),
        Removable("ScheduleWakeup", 1200, _SEEN),
        Removable("Workflow", 1466, _SEEN),
    )
}
_FEATURES = {
    Removable("auto memory", 535, _SEEN, used_if=r"(?i)\bmemory[/\\.]"): (
        Setting(("autoMemoryEnabled",), False),
        Sign(r"# Memory\n"),
    ),
    Removable("git instructions", 527, _SEEN, used_if=r"^(Bash|PowerShell) .*\b(git|gh)\b"): (
        Setting(("includeGitInstructions",), False),
        Sign(r"# Git\n"),
    ),
}


def _compact_at(tokens: int) -> Control:
    note = f"Claude Code compacts {_BUFFER:,} tokens short of its window."
    return in_settings(AGENT, Setting(("autoCompactWindow",), tokens + _BUFFER), note=note)


def _clear_results(tokens: int) -> Control:
    action = "This sets Claude Code's window, and installs a small plugin:"
    command = "carrycost apply --only clear_results"
    return _compact_at(tokens)._replace(action=action, command=command, files=plugin_files)


def _ttl(ttl: str, subagent_ttl: str | None) -> Control | None:
    if ttl not in ("5m", "1h"):
        return None
    for_subagents = Setting(("subagentPromptCacheTtl",), subagent_ttl or ttl)
    sign = Sign('"ttl":"1h"', appears=ttl == "1h")
    return in_settings(AGENT, Setting(("promptCacheTtl",), ttl), for_subagents, signs=[sign])


def _drop_tools(servers: list[str]) -> Control:
    """The rule hides any server's tools. Denied by its name, it sends no instructions either."""
    settings = [_denied(*(f"mcp__{server}" for server in servers))]
    if named := [{"serverName": one} for one in servers if not one.startswith(_NOT_CONFIGURED)]:
        settings.append(Setting(("deniedMcpServers",), named, adds=True))
    return in_settings(AGENT, *settings)


def _unused_skills(names: list[str]) -> Control | None:
    """The model can still call a skill by its name. The client ignores this for a plugin's."""
    if any(":" in name for name in names):
        return None
    settings = (Setting(("skillOverrides", name), "name-only") for name in names)
    return in_settings(AGENT, *settings, signs=map(_description_gone, names))


def _unused_subagents(names: list[str]) -> Control | None:
    if _DEFAULT_SUBAGENT in names:
        return None
    rules = _denied(*(f"Agent({name})" for name in names))
    return in_settings(AGENT, rules, signs=map(_description_gone, names))


def _description_gone(name: str) -> Sign:
    return Sign(rf"\n- {name}: ", name=name)


def _effort(level: str, models: list[str]) -> Control | None:
    """The client ignores a plain `effortLevel`. Only a variable sets it for all models."""
    if level not in _EFFORTS:
        return None
    sign = Sign(f'"effort":"{level}"', appears=True)
    if not models:
        return in_settings(AGENT, Setting(("env", "CLAUDE_CODE_EFFORT_LEVEL"), level), signs=[sign])
    settings = (Setting(("modelSettings", model, "effortLevel"), level) for model in models)
    signs = (sign._replace(model=model, name=model) for model in models)
    return in_settings(AGENT, *settings, signs=signs)


def _successor_model(model: str) -> Control:
    """Only its own line moves: that line's alias, and the user's choice if it is of the line."""
    if not (found := re.search("fable|opus|sonnet|haiku", model)):
        return _MODEL(model)
    line, chosen = found[0], _chosen_model()
    settings = [Setting(("env", f"ANTHROPIC_DEFAULT_{line.upper()}_MODEL"), model)]
    if "claude" in chosen and line in chosen:
        window = "[1m]" if chosen.endswith("[1m]") else ""
        settings.append(Setting(("model",), model + window))
    sign = Sign(f'"model":"{model}"', appears=True, model=line)
    return in_settings(AGENT, *settings, signs=[sign])


def _chosen_model() -> str:
    chosen = readable_settings(AGENT.settings_files("")["user"]).get("model")
    return chosen if isinstance(chosen, str) else ""


def _relied_on(documents: list[dict[str, Any]]) -> Iterator[str]:
    """Memory outlives a project's logs, and a hook calls a server with no call in the log."""
    folder = Path(AGENT.settings_files("")["user"]).parent
    if any(folder.glob("projects/*/memory/*.md")) or any(
        "autoMemoryDirectory" in one for one in documents
    ):
        yield "auto memory"
    for events in (table_in(document, "hooks") for document in documents):
        groups = (
            one for event in events for one in list_in(events, event) if isinstance(one, dict)
        )
        for hook in (hook for group in groups for hook in list_in(group, "hooks")):
            if isinstance(hook, dict) and hook.get("type") == "mcp_tool":
                yield server_tools(str(hook.get("server")))


CONTROLS = Controls(
    compact_command="/compact",
    hooks_command="/hooks",
    never_cleared=USERS_WORDS_TOOLS,
    levers={
        "compact_at": _compact_at,
        "clear_results": _clear_results,
        "ttl": _ttl,
        "drop_tools": _drop_tools,
        "unused_tools": switching_off(AGENT, _TOOLS),
        "unused_skills": _unused_skills,
        "unused_subagents": _unused_subagents,
        "unused_features": switching_off(AGENT, _FEATURES),
        "effort": _effort,
        "model": _MODEL,
        "successor_model": _successor_model,
    },
    optional_tools=tuple(_TOOLS),
    features=tuple(_FEATURES),
    relied_on=_relied_on,
    host_variables=tuple(f"CLAUDE_CODE_USE_{one}" for one in ("BEDROCK", "VERTEX", "FOUNDRY")),
    headless=HEADLESS,
    checked=("2.1.358", "2027-01-02"),
)
