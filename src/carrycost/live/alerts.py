"""Decide what to tell the person before a prompt is sent. Each thing is said once.

This runs on every prompt, so whatever it takes to word an alert, to parse settings or to read a
whole history is loaded only when that is needed.
"""

from __future__ import annotations

import json
import os

from carrycost.history import cache
from carrycost.live.follow import follow, is_path, stamp_of
from carrycost.live.progress import Progress, now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    # Its kind, what tells it from others of that kind, until when it counts as said, its facts.
    Alert = tuple[str, str, int, tuple[Any, ...]]

_UNITS_PER_DOLLAR = 10**18  # as in model/money.py, which imports decimal
_MONTH = 30 * 86_400_000
_OTHERS_HOLD = 300_000  # milliseconds for which what the other sessions used is not read again
_OWN_LIMITS = ("session", "day", "window")


def alert(payload: dict[str, Any]) -> dict[str, str]:
    """Return the reply to a client's UserPromptSubmit payload; an empty one says nothing.

    The reply is for the person alone. It blocks the prompt only under `[alerts] hard_cap`.
    """
    log, folder = _places(payload)
    settings = _settings(folder)
    if "fault" in settings:
        return _reply([("fault", settings["fault"], now() + _MONTH, (settings["fault"],))], False)
    log = os.path.realpath(os.path.expanduser(log)) if log else ""
    logs = settings["logs"]
    progress = follow(log, logs["prices_file"], logs["bulk_min_chars"], keep=logs["store"])
    due = [*_own_limits(progress, log, settings), *_context(progress, log, settings)]
    return _reply(due, settings["hard_cap"]) if due else {}


def _places(payload: object) -> tuple[str, str]:
    """Return the session's log, which a client may not have yet, and its folder."""
    if isinstance(payload, dict) and is_path(log := payload.get("transcript_path") or ""):
        return log, payload["cwd"] if is_path(payload.get("cwd")) else "."
    from carrycost.errors import InputError

    raise InputError("the prompt's payload is no JSON object with a path as its transcript_path")


def _context(progress: Progress, log: str, settings: dict[str, Any]) -> Iterator[Alert]:
    until, expires = now() + _MONTH, progress.cache_expires
    if (
        settings["cold_cache"]
        and 0 < expires < now()
        and progress.context >= settings["cold_tokens"]
    ):
        yield "cold_cache", f"{log} {expires}", until, (progress, now())
    if settings["compact"] and (compaction := progress.compaction()):
        yield "compact", f"{log} {progress.compactions}", until, (progress, *compaction)


def _own_limits(progress: Progress, log: str, settings: dict[str, Any]) -> Iterator[Alert]:
    cost = progress.cost or 0
    if (limit := settings["session_usd"]) and cost >= limit * _UNITS_PER_DOLLAR:
        yield "session", f"{log} {limit}", now() + _MONTH, (progress, limit)
    if not (settings["day_usd"] or settings["window_percent"]):
        return
    others = _others(progress, log, settings)
    today = others["today"] + cost
    if (limit := settings["day_usd"]) and today >= limit * _UNITS_PER_DOLLAR:
        yield "day", str(limit), others["midnight"], (today, limit)
    if limit := settings["window_percent"]:
        from carrycost.history.limits import recorded_limits

        agent = others["agent"]
        recorded = [one[2] for one in recorded_limits(latest_only=True)[0] if one.agent == agent]
        readings: list[Any] = [*others["limits"], *map(list, recorded), *progress.limits(log)]
        readings.sort(key=list)
        for time, minutes, used, resets_at, name, _ in {(r[1], r[4]): r for r in readings}.values():
            if used >= limit and now() < (until := resets_at or time + minutes * 60_000):
                yield (
                    "window",
                    f"{agent} {name} {minutes} {limit}",
                    until,
                    (minutes, used, until, limit),
                )


def _others(progress: Progress, log: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Return what the other sessions cost today, and the last limits that any of them saw."""
    key = f"{log} {settings}"
    others: dict[str, Any] = json.loads(cache.recall("others", key) or "{}")
    if not others or now() >= min(others["time"] + _OTHERS_HOLD, others["midnight"]):
        from carrycost.live.today import read_today

        others = read_today(log, progress.agent, settings["logs"]) | {"time": now()}
        others["today"] -= progress.cost or 0  # so that this session's growth counts at once
        cache.remember("others", key, json.dumps(others).encode())
    return others


def _reply(due: list[Alert], hard_cap: bool) -> dict[str, str]:
    blocking = [one for one in due if hard_cap and one[0] in _OWN_LIMITS]
    said: dict[str, int] = json.loads(cache.recall("alerts", "said") or "{}")
    said = {key: until for key, until in said.items() if until > now()}
    if not (new := blocking or [one for one in due if f"{one[0]} {one[1]}" not in said]):
        return {}
    from carrycost.live.alert_text import alert_text

    text = alert_text(new, blocks=bool(blocking))
    if blocking:
        return {"decision": "block", "reason": text}
    said |= {f"{kind} {key}": until for kind, key, until, _ in new}
    cache.remember("alerts", "said", json.dumps(said).encode())
    return {"systemMessage": text}


def _settings(folder: str) -> dict[str, Any]:
    """Return [alerts], with [logs] under "logs". Parsing TOML takes as long as a Python start."""
    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith("CARRYCOST_"))
    key = f"{os.path.abspath(folder)} {variables}"
    kept = json.loads(cache.recall("settings", key) or "{}")
    if not kept or stamp_of(*kept["files"]) != kept["stamp"]:
        from carrycost.errors import InputError
        from carrycost.settings.alerts import alert_settings
        from carrycost.settings.home import home
        from carrycost.settings.layers import load, possible_files
        from carrycost.settings.sections import LogSettings

        kept = {"files": (files := possible_files(folder)), "stamp": stamp_of(*files)}
        try:
            if alert_settings(home()).hard_cap:  # which no repository's file may lift or break
                folder = home()
            logs = load("logs", LogSettings(), folder)._asdict()
            kept["values"] = alert_settings(folder)._asdict() | {"logs": logs}
        except InputError as error:
            kept["values"] = {"fault": str(error)}
        cache.remember("settings", key, json.dumps(kept).encode())
    values: dict[str, Any] = kept["values"]
    return values
