"""Which logs were found, what was left out, and whether the totals can be trusted."""

import os
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Unpack

from carrycost.diagnosis.checkup import Checkup, ClientTotals, Prices, Searched, Skipped
from carrycost.diagnosis.survey import is_text, survey
from carrycost.history.cache import catalog_stamp
from carrycost.history.forget import store_status
from carrycost.history.history import History, LogOptions, Paths, open_even_if_empty, path_names
from carrycost.history.store.remembered import remembered
from carrycost.replace.faults import hook_faults
from carrycost.settings.layers import setting_files


def doctor(paths: Paths = None, **options: Unpack[LogOptions]) -> Checkup:
    """Check the logs and the prices. A path that is one file, of any agent, is also surveyed."""
    with open_even_if_empty(paths, **options) as history:
        whole = ClientTotals()
        whole.meter = history.meter()
        for part in history.map(ClientTotals, cache=True):
            whole.merge(part)
    if history.selection.has_dates:  # a client's totals cover whole sessions
        whole.clients.clear()
    today = date.today()
    version, newest = remembered(
        "catalog",
        (catalog_stamp(), today),
        tuple[str, date],
        lambda: _catalog(today),
        keep=bool(history.store),
    )
    return Checkup(
        searched=[
            Searched(path=p.path, agent=p.agent or None, exists=os.path.exists(p.path), logs=p.logs)
            for p in history.found.places
        ],
        logs=dict(Counter(entry.agent for entry in history.entries)),
        totals=whole.meter.totals(),
        skipped=_skipped(history),
        sessions_checked=len(whole.clients),
        differences=whole.differences(),
        prices=Prices(
            version=version,
            newest_change=newest,
            age_days=(today - newest).days,
            unpriced_models=dict(whole.meter.unpriced),
        ),
        settings_files=setting_files(),
        files={path: survey(Path(path)) for path in path_names(paths) if _is_to_survey(path)},
        warnings=[*history.storage_warnings(), *whole.meter.warnings(in_full=True)],
        store=store_status() if history.store else None,
        exports=len(history.found.exports),
        hook_faults=hook_faults(),
    )


def _catalog(today: date) -> tuple[str, date]:
    """Return the prices' version and newest change. Loading them takes most of a repeat's time."""
    from carrycost.pricing.catalog import catalog_date, catalog_version

    return catalog_version(), catalog_date(today)


def _is_to_survey(path: str) -> bool:
    return os.path.isfile(path) and is_text(Path(path))


def _skipped(history: History) -> list[Skipped]:
    found = history.found
    return [
        *(
            Skipped(path=path, reason=reason, count=None, lines=[], damaged=True)
            for path, reason in sorted(found.unreadable)
        ),
        *(
            Skipped(
                path=entry.paths[skip.part],
                reason=skip.reason,
                count=skip.count,
                lines=skip.lines,
                damaged=skip.damaged,
            )
            for entry in history.entries
            for skip in entry.skipped
        ),
        *(
            Skipped(path=path, reason=reason, count=None, lines=[], damaged=False)
            for path, reason in sorted(found.ignored)
        ),
    ]
