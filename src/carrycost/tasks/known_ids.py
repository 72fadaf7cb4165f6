"""Check that a verdict names a task of the agents' logs, whichever way they are grouped."""

import os
import re
from collections.abc import Sequence

from carrycost.errors import InputError
from carrycost.files.git import repository_name
from carrycost.history.history import Paths, open_even_if_empty, path_names
from carrycost.history.store.database import Store
from carrycost.settings.sections import task_settings
from carrycost.tasks import from_logs
from carrycost.tasks.from_logs import Segment
from carrycost.tasks.verdicts import MIN_PREFIX


def require_logged(names: Sequence[str], logs: Paths) -> None:
    """Look in `logs`, or else in the usual places and then in other logs that were read before."""
    missing = _not_in(_segments(path_names(logs)), names)
    if missing and not logs:
        elsewhere = list(filter(os.path.exists, Store().temporary_paths()))
        missing = _not_in(_segments(elsewhere), missing) if elsewhere else missing
    if missing:
        hint = "`carrycost tasks report` lists the tasks"
        hint += "" if logs else "; name logs elsewhere with --logs, or a ledger with --ledger"
        raise InputError(*(f"no log holds a task called {name!r}" for name in missing), hint)


def _segments(paths: list[str]) -> list[Segment]:
    with open_even_if_empty(paths) as history:
        return from_logs.segments_of(history)


def _not_in(segments: list[Segment], names: Sequence[str]) -> list[str]:
    repositories = {folder: repository_name(folder) for folder in {one.project for one in segments}}
    ids = {id for one in segments for id in _ids(one, repositories[one.project])}
    sessions = {one.session for one in segments}
    titles = "\n".join({title for one in segments for title in (one.branch, one.named_task)})
    return [
        name
        for name in names
        if name not in ids
        and not (len(name) >= MIN_PREFIX and any(one.startswith(name) for one in sessions))
        and not _is_ticket(name, titles)
    ]


def _ids(segment: Segment, repository: str) -> tuple[str, ...]:
    number = segment.pull_request.rpartition("#")[2]
    branches = segment.branch, f"{repository}:{segment.branch}"
    return (
        segment.session,
        segment.named_task,
        *branches,
        segment.pull_request,
        number,
        f"#{number}",
    )


def _is_ticket(name: str, titles: str) -> bool:
    """A later report may bring any --pattern, so any whole part of a title with a digit will do."""
    is_ticket_like = task_settings().pattern or any(map(str.isdigit, name))
    whole = rf"(?<![^\W_]){re.escape(name)}(?![^\W_])"
    return bool(is_ticket_like and re.search(whole, titles, re.IGNORECASE))
