"""Put the hook into a client's settings, and take it out again."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from carrycost.errors import InputError, require_one_of
from carrycost.integrations.file_change import FileChange, read_file
from carrycost.integrations.hook.clients import ALTERNATIVES, CLIENTS, HOOK_NAME, SCOPES, Client
from carrycost.integrations.hook.program import own_command
from carrycost.integrations.hook.settings_file import EMPTY, SettingsFile
from carrycost.jobs.hook_status import agent_status, can_start, hook_places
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
    folder: Folder = ".",
    command: str | None = None,
    write: bool = True,
) -> HookChange:
    """Add the hook to the agent's `user`, `project` or `local` settings, changing nothing else.

    `command` is how the client starts carrycost; by default, this installation's full path.
    Without it, an entry that works stays as it is, unless it names another installation.
    Raises InputError if the settings cannot be read.
    """
    if not (client := _client(agent, scope)):
        return _alternative(agent)
    if command and HOOK_NAME not in command.lower():
        raise InputError(f"the command must contain {HOOK_NAME}, by which uninstalling knows it")
    path = client.settings_file(scope, Path(folder).absolute())
    before, group = read_file(path), client.group(command or own_command())
    file = SettingsFile(client, path, _or_empty(before))
    change = FileChange(path, before, before)
    if not (file.has_only(group) or (not command and _is_in_order(file))):
        earlier = _receipt(path) if file.commands() else None
        after, inserted = file.without_ours(earlier.inserted if earlier else "").with_group(group)
        change = FileChange(path, before, after)
        if write:
            blank = before if before is not None and not before.strip() else None
            first = Installed(0, str(path), "", blank, before is None, not path.parent.exists())
            hook_records.write(
                (earlier or first)._replace(time=hook_records.now(), inserted=inserted)
            )
            change.write()
    status = agent_status(client, Path(folder).absolute())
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
    agent: str, *, scope: str = "project", folder: Folder = ".", write: bool = True
) -> HookChange:
    """Take the hook out. The file is then as before the install, with every later edit kept."""
    if not (client := _client(agent, scope)):
        return HookChange(agent, None, False, "")
    project = Path(folder).absolute()
    path = client.settings_file(scope, project)
    before = read_file(path)
    file = SettingsFile(client, path, _or_empty(before))
    warnings = [
        f"the hook is still in {place.path}; to take that out, use --scope {place.scope}"
        for place in hook_places(client, project)[0]
        if place.path != str(path)
    ]
    if not file.commands():
        return HookChange(agent, str(path), False, "", warnings)
    receipt = _receipt(path)
    after: str | None = file.without_ours(receipt.inserted if receipt else "").text
    if receipt and "".join(str(after).split()) == "{}":
        after = None if receipt.made_file else after if receipt.blank is None else receipt.blank
    change = FileChange(path, before, after)
    if write:
        change.write()
        if receipt and receipt.made_folder:
            with suppress(OSError):  # it holds other files by now
                path.parent.rmdir()
    return HookChange(agent, str(path), True, change.diff(), warnings)


def present_agents(scope: str, folder: Folder = ".") -> list[str]:
    """Return the agents that can take the hook and are in use here."""
    project = Path(folder).absolute()
    agents = [
        agent
        for agent, client in CLIENTS.items()
        if scope in client.scopes
        and (
            shutil.which(client.program)
            or any(client.settings_file(one, project).parent.is_dir() for one in client.scopes)
        )
    ]
    if not agents:
        raise InputError(f"found no agent that takes a hook; name one: --agent {'|'.join(AGENTS)}")
    return agents


def _client(agent: str, scope: str) -> Client | None:
    require_one_of("agent", agent, AGENTS)
    require_one_of("scope", scope, SCOPES)
    return CLIENTS.get(agent)


def _is_in_order(file: SettingsFile) -> bool:
    """A team's shared command, or a user's own matcher or time limit, is not ours to undo."""
    if len(commands := file.commands()) != 1 or not can_start(commands[0]):
        return False
    return commands[0].startswith(own_command()) or not os.path.isabs(commands[0].lstrip("'\""))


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
        f"  carrycost rule {rule_file} --sample DATA_FILE --write",
    ]
    return HookChange(agent, None, False, "", instead=instead)
