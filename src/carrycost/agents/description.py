"""What carrycost knows about one agent. Each `agents/NAME/__init__.py` fills this in as `AGENT`.

The hook loads its agent's description after every tool call, so a description imports only the
standard library, and its functions import the rest when they are called. A NamedTuple
compiles each annotation that is a whole string, which is slow, so only inner types are quoted.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from pathlib import Path

    from carrycost.agents.controls import Controls
    from carrycost.agents.hook import Hook
    from carrycost.agents.live import Live
    from carrycost.agents.reader import ReadOptions
    from carrycost.model.session import Log
    from carrycost.wire.bill_form import BillForm

COMMON_RULE_FILE = "AGENTS.md"


class OutputCaps(NamedTuple):
    """How much of an MCP tool's result a client sends to the model, with its default settings."""

    # The head and the tail are kept. A client that we have not measured is taken to do as Codex
    # and Gemini CLI do, since assuming no cap would overstate every saving.
    chars: int = 40_000
    previews: tuple[tuple[int, int], ...] = ()  # above so many characters, only so many are sent

    def sent(self, chars: int) -> int:
        return next((n for above, n in self.previews if chars > above), min(chars, self.chars))


class BuiltInTools(NamedTuple):
    """The names of an agent's own tools, between spaces, by what their arguments hold."""

    command: str = ""  # given a shell script, though its result is not that of a plain shell
    file: str = ""
    agent: str = ""  # given the name of a subagent or a skill
    fetch: str = ""
    other: str = ""


class RequestKeys(Protocol):
    """The requests of one session."""

    @property
    def id(self) -> str: ...
    @property
    def keys(self) -> list[str]: ...
    @property
    def tokens(self) -> list[int]: ...


class Agent(NamedTuple):
    name: str  # the value of --agent; the folder has the same name, with underscores
    title: str
    program: str = ""  # the client's command

    # Its logs.
    version: int = 1  # raise it when the same file would be read differently
    patterns: tuple[str, ...] = ()  # the logs' file names, as globs
    usual_places: Callable[[], Sequence["str | Path"]] = tuple  # files and folders, existing or not
    recognises: Callable[["Path", bytes], bool] = lambda path, head: False  # by the first bytes
    side_files: Callable[[str], list["Path"]] = lambda log: []  # which `read` takes in as well
    # By log: a word that changes with whatever else `read` looks up for it, if there is any.
    outside_marks: Callable[[list[str]], dict[str, str]] = lambda logs: {}
    has_outside_usage: bool = False  # so `read` needs the stored log, in case that usage is gone
    reader: str = ""  # the module in its folder that has `read(path, options) -> Log`
    own_paths: str = ""  # a regex for the end of a path that only its logs have
    skipped_folders: str = ""  # likewise, for large folders that hold no log
    needs_mapping: bool = False  # the user's --mapping file describes the format
    logs_text: bool = True
    # For copies of one request under different keys: the key that stands for each of the others.
    synonyms: Callable[[Sequence[RequestKeys]], dict[str, str]] = lambda sessions: {}
    # Of each key, a part that its synonyms share. `synonyms` sees the sessions where one repeats.
    # The store keeps their hashes, so a change here needs a migration.
    stems: Callable[[list[str]], list[str]] = lambda keys: keys

    # Its settings and rule files.
    folder: str = ""  # the name of its own folder in a project
    settings_files: Callable[[str], dict[str, str]] = lambda project: {}  # by scope, weakest first
    has_status_line: bool = False
    rule_files: tuple[str, ...] = ()  # that it reads in a project; a new rule goes into the first
    fallback_rule_file: str = ""  # that it reads in a folder that has none of those
    rule_opening: str = ""  # without which it ignores the file `carrycost.*` among those

    # Its tools.
    shell_tools: tuple[str, ...] = ()
    tools: BuiltInTools = BuiltInTools()
    script_tool: str = ""  # runs a script of the model's, which calls other tools
    caps: OutputCaps = OutputCaps()
    no_hook: str = ""  # why its hooks cannot replace a result, where that is known

    # Its MCP servers.
    mcp_configs: Callable[[], Sequence["str | Path"]] = tuple  # weakest first
    mcp_client: str = ""  # how the name that it gives a server in `clientInfo` begins
    sends_structured: bool = False  # the model gets `structuredContent` in place of the text

    def read(self, path: "Path", options: "ReadOptions") -> "Log":
        """Read one log, never writing to it. Damage becomes a Skip, not an exception."""
        log: Log = _module(self.name, self.reader).read(path, options)
        return log

    @property
    def hook(self) -> "Hook | None":
        """`HOOK` in its `hook.py`, if its client lets a hook replace a tool's result."""
        return getattr(_module(self.name, "hook"), "HOOK", None)

    @property
    def live(self) -> "Live | None":
        """`LIVE` in its `live.py`, if its client has a prompt hook that carrycost can answer."""
        return getattr(_module(self.name, "live"), "LIVE", None)

    @property
    def controls(self) -> "Controls | None":
        """`CONTROLS` in its `controls.py`: the settings and commands behind each lever."""
        return getattr(_module(self.name, "controls"), "CONTROLS", None)

    @property
    def bill_form(self) -> "BillForm | None":
        """`FORM` in its `usage_export.py`, if its maker bills for the models and exports that."""
        return getattr(_module(self.name, "usage_export"), "FORM", None)

    @property
    def join(self) -> "Callable[[Sequence[Log]], None] | None":
        """`join` in its `join.py`, which hands that export's usage to the logs that lack it."""
        return getattr(_module(self.name, "join"), "join", None)

    def servers_off(
        self, config: "Path", names: Iterable[str], read: Callable[["Path"], dict[str, Any]]
    ) -> set[str]:
        """Ask its `mcp.py` which servers of a config are switched off outside their entries."""
        module = _module(self.name, "mcp")
        return set(module.servers_off(config, names, read) if module else ())


def listed_folders(variable: str) -> list[str]:
    """Return the folders in an environment variable, which may list several with commas."""
    names = (name.strip() for name in os.environ.get(variable, "").split(","))
    return [os.path.expanduser(name) for name in names if name]


def package_of(agent: str) -> str:
    return f"{__package__}.{agent.replace('-', '_')}"


@cache
def _module(agent: str, file: str) -> Any:
    name = f"{package_of(agent)}.{file}"
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name not in (name, package_of(agent)):
            raise
        return None
