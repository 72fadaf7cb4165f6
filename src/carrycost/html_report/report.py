"""One HTML file that a lead can open and send on."""

import os
import re
from pathlib import Path
from typing import Unpack

from msgspec import Struct

from carrycost.errors import InputError
from carrycost.files.atomic import write_file
from carrycost.history.history import LogOptions, PathName, Paths, open_history
from carrycost.history.totals import Totals
from carrycost.html_report.overview import overview_of
from carrycost.html_report.page import report_html
from carrycost.html_report.redaction import redacted
from carrycost.tasks.verdict_files import verdict_files

_HEAD_BYTES = 1024
# How every report begins: with a policy that allows only its own style, and then its title.
_OUR_PAGE = re.compile(
    rb"\s*<!doctype html>.*content=.default-src [^>]*sha256-[^>]*>\s*<title>carrycost: ", re.DOTALL
)


class Report(Struct, frozen=True, kw_only=True):
    """Where the page was written, and the totals that it shows."""

    path: Path
    bytes: int
    totals: Totals
    warnings: list[str]


def report(
    paths: Paths = None,
    *,
    output: PathName,
    ledger: PathName | None = None,
    git: bool = False,
    redact: bool = False,
    excerpts: bool = False,
    **options: Unpack[LogOptions],
) -> Report:
    """Write a self-contained HTML report to `output`.

    It holds no message text unless `excerpts` is set, and with `redact` no names or signatures
    either. With excerpts, only its owner can read the file.
    Cost per accepted task comes from `ledger`, or else from the verdicts on these logs.
    With `git`, a task is a branch, accepted once it is merged.
    """
    if redact and excerpts:
        raise InputError("--redact hides text and --excerpts shows it; give one of them")
    path = Path(output)
    _refuse_others_file(path)
    with open_history(paths, **options) as history:
        tasks = None
        if ledger is not None or git or verdict_files():  # no log judges its own tasks
            from carrycost.tasks.reporting import judged_report

            judged = history if ledger is None else ledger
            tasks = judged_report(judged, prices=options.get("prices"), git=git)
        overview = overview_of(history, options.get("agent"), tasks, excerpts)
        overview = redacted(overview) if redact else overview
        warnings = [*history.warnings(), *overview.profile.warnings]
    page = report_html(overview, keep=bool(history.store))
    _refuse_others_file(path)
    write_file(path, page.encode(), private=excerpts)
    return Report(
        path=path, bytes=len(page.encode()), totals=overview.profile.totals, warnings=warnings
    )


def _refuse_others_file(path: Path) -> None:
    if not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    if start.strip() and not _OUR_PAGE.match(start):
        raise InputError(f"{path} exists and is no carrycost report; name another file with -o")
    if not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only; make it writable or name another file")
