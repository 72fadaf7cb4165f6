"""Put the hook into a client's settings, and take it out again."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from carrycost.errors import InputError, require_one_of
from carrycost.integrations.file_change import FileChange, read_file
from carrycost.integrations.hook.clients import ALTERNATIVES, CLIENTS, SCOPES, Client
from carrycost.integrations.hook.program import own_command
from carrycost.integrations.hook.settings_file import EMPTY, SettingsFile
from carrycost.jobs.hook_status import agent_status
from carrycost.store import hook_records
from carrycost.store.hook_records import Installed

AGENTS = (*CLIENTS, *ALTERNATIVES)

Folder = str | os.PathLike[str]


class HookChange(Struct, frozen=True):
    """What installing or uninstalling did, or with `write=False` would do, for one agent.

    For an agent that cannot take the hook, `path` is None and `instead` says what to do.
    """

    agent: str
    path: str | None
    changed: bool
    diff: str
    warnings: list[str] = []
    instead: list[str] = []


def install_hook(
    agent: str,
    *,
    scope: str = "project",
    project: Folder = ".",
    command: str | None = None,
    write: bool = True,
) -> HookChange:
    """Add the hook to the agent's `user`, `project` or `local` settings, changing nothing else.

    `command` is how the client starts carrycost; by default, this installation's full path.
    Raises InputError if the settings cannot be read.
    """
    if not (client := _client(agent, scope)):
        return _alternative(agent)
    path = client.settings_file(scope, Path(project).absolute())
    before, group = read_file(path), client.group(command or own_command())
    file = SettingsFile(client, path, _or_empty(before))
    change = FileChange(path, before, before)
    if not file.has_only(group):
        earlier = _receipt(path) if file.commands() else None
        after, inserted = file.without_ours(earlier.inserted if earlier else "").with_group(group)
        change = FileChange(path, before, after)
        if write:
            made_file = earlier.made_file if earlier else before is None
            made_folder = earlier.made_folder if earlier else not path.parent.exists()
            now = hook_records.now()
            hook_records.write(Installed(now, str(path), inserted, made_file, made_folder))
            change.write()
    status = agent_status(client, Path(project).absolute())
    warnings = status.problems
    if status.version is None:
        warnings.append(f"{client.title} is not on the PATH; it must be {client.least_version}+")
    if file.has_other_hooks():
        warnings.append(
            f"{path} has other {client.event} hooks; if one of them hides secrets in a result, "
            "note that the digest is made from the original"
        )
    if scope == "project" and not command and change.changed:
        warnings.append(
            "the hook names this machine's carrycost; before you commit the file, "
            "install again with --command carrycost"
        )
    return HookChange(agent, str(path), change.changed, change.diff(), warnings)


def uninstall_hook(
    agent: str, *, scope: str = "project", project: Folder = ".", write: bool = True
) -> HookChange:
    """Take the hook out. The file is then as before the install, with every later edit kept."""
    if not (client := _client(agent, scope)):
        return HookChange(agent, None, False, "")
    path = client.settings_file(scope, Path(project).absolute())
    before = read_file(path)
    file = SettingsFile(client, path, _or_empty(before))
    if not file.commands():
        return HookChange(agent, str(path), False, "")
    receipt = _receipt(path)
    after = file.without_ours(receipt.inserted if receipt else "").text
    is_only_ours = receipt and receipt.made_file and after.split() in (["{}"], ["{", "}"])
    change = FileChange(path, before, None if is_only_ours else after)
    if write:
        change.write()
        if is_only_ours and receipt and receipt.made_folder:
            with suppress(OSError):  # the client has put files there since
                path.parent.rmdir()
    return HookChange(agent, str(path), True, change.diff())


def present_agents(scope: str, project: Folder = ".") -> list[str]:
    """Return the agents that can take the hook and are in use here."""
    folder = Path(project).absolute()
    agents = [
        agent
        for agent, client in CLIENTS.items()
        if scope in client.scopes
        and (
            shutil.which(client.program)
            or any(client.settings_file(one, folder).parent.is_dir() for one in client.scopes)
        )
    ]
    if not agents:
        raise InputError(f"found no agent that takes a hook; name one: --agent {'|'.join(AGENTS)}")
    return agents


def _client(agent: str, scope: str) -> Client | None:
    require_one_of("agent", agent, AGENTS)
    require_one_of("scope", scope, SCOPES)
    return CLIENTS.get(agent)


def _or_empty(text: str | None) -> str:
    return text if text and text.strip() else EMPTY


def _receipt(path: Path) -> Installed | None:
    receipts = [one for one in hook_records.read(Installed) if one and one.path == str(path)]
    return receipts[-1] if receipts else None


def _alternative(agent: str) -> HookChange:
    reason, mcp_settings, rule_file = ALTERNATIVES[agent]
    instead = [
        reason,
        f"For MCP results, put the proxy before the server's command in {mcp_settings}:",
        "  carrycost proxy --name NAME -- SERVER COMMAND...",
        "For shell results, add the rule that asks the agent to use the digest:",
        f"  carrycost rule {rule_file} --write",
    ]
    return HookChange(agent, None, False, "", instead=instead)
