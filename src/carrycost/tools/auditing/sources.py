"""Gather tool sets from files, agents' configs and running servers."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from carrycost.agents.registry import agent_of, all_agents
from carrycost.errors import InputError
from carrycost.history.discovery import discover
from carrycost.tools.auditing.costs import ToolSet
from carrycost.tools.auditing.mcp_config import (
    Server,
    configured_server,
    named_server,
    server_table,
)
from carrycost.tools.files import read_document
from carrycost.wire.tools import read_tools


class Sources:
    """What the user named. A source that fails becomes a fault, and the others go on."""

    def __init__(self) -> None:
        self.sets: list[ToolSet] = []
        self.logs: list[str] = []
        self.faults: list[str] = []
        self.not_started: list[str] = []
        self._configured: dict[str, Server | None] = {}

    def add_path(self, path: str) -> None:
        """Take a folder or a file for what its content is: logs, a config or definitions."""
        try:
            if os.path.isdir(path) or path.lower().endswith(".jsonl") or discover([path]).files:
                self.logs.append(path)
            elif not self._add_servers(document := read_document(path), Path(path)):
                self.sets.append(ToolSet(Path(path).stem, "file", read_tools(document, path)))
        except InputError as error:
            self.faults += error.faults

    def add_config(self, name: str) -> None:
        """Take a config file, or the usual ones of an agent."""
        usual = [] if os.path.isfile(name) else [*map(Path, agent_of(name).mcp_configs())]
        paths = [path for path in usual if path.is_file()] if usual else [Path(name).expanduser()]
        try:
            if not sum(self._add_servers(read_document(path), path) for path in paths):
                places = ", ".join(map(str, usual or paths))
                self.faults.append(f"no MCP servers are configured in {places}")
        except InputError as error:
            self.faults += error.faults

    def ask_servers(
        self,
        named: Iterable[str],
        start: bool | Collection[str],
        headers: Mapping[str, str],
        timeout: float,
    ) -> None:
        """List the tools of the named servers, and of the configured ones that `start` picks."""
        configured = {name: server for name, server in self._configured.items() if server}
        wanted = set(configured if start is True else start or ())
        if unknown := sorted(wanted - configured.keys()):
            known = ", ".join(configured) or "none"
            raise InputError(
                f"no server {unknown[0]!r} is switched on in the config; it has {known}"
            )
        self.not_started = [name for name in configured if name not in wanted]
        servers = [named_server(text, dict(headers)) for text in named]
        servers += [server for name, server in configured.items() if name in wanted]
        if not servers:
            return
        from carrycost.tools.auditing.mcp_listing import list_tools  # loads asyncio

        for server, tools, fault in list_tools(servers, timeout):
            try:
                if fault:
                    raise InputError(f"server {server.name}: {fault}")
                listed = read_tools(tools, f"server {server.name}")
                self.sets.append(ToolSet(server.name, "server", listed))
            except InputError as error:
                self.faults += error.faults

    def _add_servers(self, document: object, path: Path) -> bool:
        if (table := server_table(document)) is None:
            return False
        off = set[str]()
        for agent in all_agents():
            off |= agent.servers_off(path.absolute(), table, _settings)
        for name, entry in table.items():
            if name in off:  # the user's own server of that name still runs
                self._configured.setdefault(name, None)
            else:
                self._configured[name] = configured_server(name, entry)
        return True


def _settings(path: Path) -> dict[str, Any]:
    document = read_document(path) if path.is_file() and path.stat().st_size else None
    return document if isinstance(document, dict) else {}
