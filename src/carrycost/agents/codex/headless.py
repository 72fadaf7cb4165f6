"""`codex exec`, which prints one JSON event a line and ends with the turn's outcome."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from carrycost.agents.codex import AGENT
from carrycost.agents.controls import Setting, nested, toml_line
from carrycost.agents.headless import BrokenRun, Ending, Headless, Launch, Offline
from carrycost.files.json_edit import table_in

_FULL_WINDOW = "context window"  # the one failure of a turn that the work itself causes


class _Place(msgspec.Struct):
    cwd: str


class _Opening(msgspec.Struct):
    payload: _Place


def _launch(settings: Sequence[Setting], project: Path, folder: Path) -> Launch:
    """Each table goes whole, since `--config` splits a key at every dot, quoted or not."""
    arguments = ["exec", "--json"]
    for key, value in nested(settings).items():
        arguments += ["--config", toml_line(Setting((key,), value))]
    return Launch(arguments, {})


def _offline(url: str, home: Path) -> Offline:
    provider = {
        "name": "offline",
        "base_url": f"{url}/v1",
        "wire_api": "responses",
        "env_key": "OFFLINE_KEY",
        "request_max_retries": 0,
        "stream_max_retries": 0,
    }
    features = ("apps", "plugins", "daemon_auto_start", "unbounded_connection_retries")
    settings = [
        Setting(("model_provider",), "offline"),
        Setting(("model_providers", "offline"), provider),
        Setting(("check_for_update_on_startup",), False),
        Setting(("analytics", "enabled"), False),
        *(Setting(("features", feature), False) for feature in features),
    ]
    return Offline(settings, {"OFFLINE_KEY": "dummy", "CODEX_HOME": str(home / AGENT.folder)})


def _fault(ending: Ending) -> BrokenRun | None:
    last = [{}, *ending.events()][-1]
    if last.get("type") in ("turn.failed", "error"):  # the latter, while it tries again
        message = str((table_in(last, "error") or last).get("message") or ending.complaint())
        return None if _FULL_WINDOW in message else BrokenRun(message)
    return BrokenRun(ending.complaint()) if ending.code else None


def _logs(project: Path, began: float) -> list[Path]:
    """A subagent has a file of its own, and each file opens by naming its folder."""
    found = []
    for place in AGENT.usual_places():
        for path in Path(place).rglob("rollout-*.jsonl"):
            with suppress(OSError, ValueError, RecursionError):  # another run's, half written
                if path.stat().st_mtime >= int(began) and project.samefile(_folder_of(path)):
                    found.append(path)
    return found


def _folder_of(log: Path) -> str:
    with log.open("rb") as file:
        return msgspec.json.decode(file.readline(), type=_Opening).payload.cwd


HEADLESS = Headless(
    _launch,
    _offline,
    _fault,
    _logs,
    permissions={
        "edit": ("--sandbox", "workspace-write"),
        "all": ("--sandbox", "danger-full-access"),
    },
)
