"""The agents that carrycost knows. Adding one takes a folder and a line here."""

from functools import cache
from importlib import import_module
from types import ModuleType

from carrycost.agents.description import Agent, package_of
from carrycost.errors import InputError

# A log goes to the first agent that recognises it.
AGENTS = (
    "app",
    "copilot",
    "gemini-cli",
    "claude-code",
    "codex",
    "pi",
    "cline",
    "opencode",
    "cursor",
    "messages",
    "mapped",
)


def agent_named(name: str) -> Agent:
    """Return the agent that a user asked for. Raises InputError if there is none."""
    if name not in AGENTS:
        raise InputError(f"unknown agent {name!r}; use one of {', '.join(AGENTS)}")
    agent: Agent = _package(name).AGENT
    return agent


@cache
def _package(name: str) -> ModuleType:
    return import_module(package_of(name))


def agent_of(name: str) -> Agent:
    """Return the agent that a session names. An export may name one that is unknown here."""
    return agent_named(name) if name in AGENTS else Agent(name, name)


def all_agents() -> list[Agent]:
    return [agent_named(name) for name in AGENTS]


def hooked_agents() -> list[str]:
    return sorted(agent.name for agent in all_agents() if agent.hook)


def coding_agents() -> list[Agent]:
    """Return the agents that are clients with rule files of their own, in order of name."""
    return [agent for name in sorted(AGENTS) if (agent := agent_named(name)).rule_files]


@cache
def built_in_tools(*roles: str) -> frozenset[str]:
    """Return every agent's tools in lower case. A role is "shell" or a field of BuiltInTools."""
    tools = [{"shell": " ".join(one.shell_tools), **one.tools._asdict()} for one in all_agents()]
    names = (listed for one in tools for role, listed in one.items() if role in roles or not roles)
    return frozenset(" ".join(names).lower().split())
