"""Get the first request of a new session from an installed client, without spending a token."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from carrycost.agents.controls import Setting, controls_of, settings_text
from carrycost.agents.description import Agent
from carrycost.agents.precedence import precedence_of
from carrycost.agents.registry import agent_of
from carrycost.content.estimate import estimate_tokens
from carrycost.files.atomic import write_file
from carrycost.files.process_tree import ProcessTree
from carrycost.files.scratch import scratch_folder

if TYPE_CHECKING:
    from carrycost.advice.wire_check.stub import Stub

MAX_SECONDS = 60  # a client sends its first request after 1 to 5 seconds
_POLL_SECONDS = 0.02

# All that the client gets of the user's environment.
_INHERITED = ("PATH", "PATHEXT", "SHELL", "COMSPEC", "SYSTEMROOT", "CLAUDE_CODE_GIT_BASH_PATH")
_FOLDERS = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
# An empty repository and an empty .env, at which a client's searches of parent folders stop.
_PROJECT = {
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/objects/.keep": "",
    ".git/refs/.keep": "",
    ".git/info/exclude": ".env\n",
    ".env": "",
}
_IDS = ("metadata", "client_metadata", "prompt_cache_key", "id")  # no model reads these
_ENTRY = re.compile(r"^- ([\w.:-]+)(?:: | -> ).*(?:\n(?!- ).+)*", re.MULTILINE)


class NotRun(Exception):
    """The client sent no request. The message says why."""


class FirstPrompt(NamedTuple):
    text: str  # the request's path and body as compact JSON, the same in every run
    tokens: int
    sizes: dict[str, int]  # tokens by the name of each tool, and each listed skill and subagent


def first_prompt(agent: str, settings: Sequence[Setting] = ()) -> FirstPrompt:
    """Return what the client sends when these are all the settings that its user has."""
    client = agent_of(agent)
    if not (program := shutil.which(client.program)):
        raise NotRun(f"{client.title} is not installed")
    if _is_managed(client):
        raise NotRun("an administrator's settings could run hooks or reach a provider")
    try:
        from carrycost.advice.wire_check.stub import Stub  # a web server is slow to load

        with scratch_folder() as folder, Stub() as stub:
            home = Path(folder).resolve()
            _run(client, program, settings, home, stub)
    except OSError as error:
        raise NotRun(f"{client.title} did not start: {error}") from error
    if not stub.request:
        raise NotRun(f"{client.title} sent no request")
    request = _without_ids(stub.request)
    text = re.sub(re.sub("[^a-z0-9]", ".", home.name), "home", _compact(request))
    return FirstPrompt(text, estimate_tokens(text), dict(_sizes(request)))


def _is_managed(client: Agent) -> bool:
    """An administrator's files hold in any home, and beat the stub's address and the proxy."""
    own = os.path.dirname(client.settings_files("")["user"])
    folders = {os.path.dirname(file) for file in precedence_of(client.name).managed_files()}
    return any(map(os.path.isdir, folders - {own}))


def _run(
    client: Agent, program: str, settings: Sequence[Setting], home: Path, stub: "Stub"
) -> None:
    headless = controls_of(client.name).headless
    if not headless:
        raise NotRun(f"carrycost cannot start {client.title}")
    offline, project = headless.offline(stub.url, home), home / "project"
    name = os.path.basename(client.settings_files("")["user"])
    files = {project / path: text for path, text in _PROJECT.items()}
    files[home / client.folder / name] = settings_text(name, [*settings, *offline.settings])
    files[home / "prompt"] = "Hello."
    for path, text in files.items():
        write_file(path, text.encode(), sync=False)
    launch = headless.launch((), project, home)
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment |= dict.fromkeys(_FOLDERS, str(home)) | dict.fromkeys(_PROXIES, stub.url)
    environment |= {"NO_PROXY": "127.0.0.1", **launch.variables, **offline.variables}
    with (home / "prompt").open("rb") as prompt:
        tree = ProcessTree(
            [os.path.abspath(program), *launch.arguments, *headless.permissions["edit"]],
            cwd=project,
            env=environment,
            stdin=prompt,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    try:
        end = time.monotonic() + MAX_SECONDS
        while not stub.received.wait(_POLL_SECONDS):
            if tree.process.poll() is not None or time.monotonic() > end:
                break
    finally:
        tree.stop(0)


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _without_ids(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_ids(part) for key, part in value.items() if key not in _IDS}
    return [*map(_without_ids, value)] if isinstance(value, list) else value


def _sizes(value: object) -> Iterator[tuple[str, int]]:
    if isinstance(value, str):
        yield from ((entry[1], estimate_tokens(entry[0])) for entry in _ENTRY.finditer(value))
    elif isinstance(value, dict) and "name" in value and "tools" not in value:
        yield str(value["name"]), estimate_tokens(_compact(value))
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _sizes(part)
