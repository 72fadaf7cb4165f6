"""`gemini` with its input piped, which prints one JSON event a line and ends with a `result`."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from carrycost.agents.controls import Setting, value_over
from carrycost.agents.gemini_cli import AGENT
from carrycost.agents.headless import BrokenRun, Ending, Headless, Launch, Offline
from carrycost.agents.values import Total
from carrycost.files.atomic import write_file
from carrycost.files.change import read_file
from carrycost.files.json_edit import table_in
from carrycost.files.settings_text import SettingsText
from carrycost.model.usage import Usage

_OUT_OF_TURNS = 53  # an exit status
_RETRY = re.compile(r"^Attempt \d+ failed.*", re.MULTILINE)


class _Counts(msgspec.Struct):
    """Each holds the one before it."""

    cached: Total
    input_tokens: Total
    total_tokens: Total

    def __post_init__(self) -> None:
        if not self.cached <= self.input_tokens <= self.total_tokens:
            raise ValueError("the counts contradict each other")


def _launch(settings: Sequence[Setting], project: Path, folder: Path) -> Launch:
    """No flag takes settings, and the variable for a file would displace an administrator's."""
    if settings:
        file = project / AGENT.folder / "settings.json"
        own = SettingsText(str(file), read_file(file) or "")
        for setting in settings:
            own = own.with_value(setting.keys, value_over(own.get(setting.keys), setting))
        file.unlink(missing_ok=True)  # it may be a link that leads out of the project
        write_file(file, own.text.encode("utf-8", "surrogateescape"), sync=False)
    return Launch(["--output-format", "stream-json"], {"GEMINI_CLI_TRUST_WORKSPACE": "true"})


def _offline(url: str, home: Path) -> Offline:
    settings = [
        Setting(("security", "auth", "selectedType"), "gemini-api-key"),
        Setting(("privacy", "usageStatisticsEnabled"), False),
        Setting(("telemetry", "enabled"), False),
        Setting(("general", "enableAutoUpdate"), False),
        Setting(("general", "enableAutoUpdateNotification"), False),
        Setting(("general", "maxAttempts"), 1),
    ]
    variables = {
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": "dummy",
        "GEMINI_CLI_HOME": str(home),
        "GEMINI_FORCE_FILE_STORAGE": "true",  # keeps it out of the keychain
    }
    return Offline(settings, variables)


def _fault(ending: Ending) -> BrokenRun | None:
    last = [{}, *ending.events()][-1]
    if ending.code is None:
        is_waiting = last.get("type") == "tool_result" or last.get("role") == "user"
        retries = _RETRY.findall(ending.stderr)
        return BrokenRun(retries[-1]) if is_waiting and retries else None
    if ending.code in (0, _OUT_OF_TURNS):
        return None
    return BrokenRun(str(table_in(last, "error").get("message") or ending.complaint()))


def _logs(project: Path, began: float) -> list[Path]:
    found = []
    for place in AGENT.usual_places():
        for mark in Path(place).glob("*/.project_root"):
            with suppress(OSError, ValueError):  # a project that is gone, or a damaged mark
                if project.samefile(os.fsdecode(mark.read_bytes().strip())):
                    found.append(mark.parent)
    return found


def _totals(ending: Ending) -> dict[str, Usage]:
    """Routing and compaction calls are counted only here. The total has the thoughts too."""
    stats = table_in([{}, *ending.events()][-1], "stats")
    try:
        models = msgspec.convert(table_in(stats, "models"), dict[str, _Counts])
    except msgspec.ValidationError:
        return {}  # the run keeps its warning that calls went unlogged
    return {
        model: Usage(
            uncached_input=counts.input_tokens - counts.cached,
            cache_read=counts.cached,
            output=counts.total_tokens - counts.input_tokens,
        )
        for model, counts in models.items()
    }


HEADLESS = Headless(
    _launch,
    _offline,
    _fault,
    _logs,
    permissions={"edit": ("--approval-mode", "auto_edit"), "all": ("--approval-mode", "yolo")},
    totals=_totals,
)
