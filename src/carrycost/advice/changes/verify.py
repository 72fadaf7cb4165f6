"""Did the changes work: those that `apply` made, and a digest in place of a bulk source?"""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Unpack

from msgspec import structs

from carrycost.advice import journal
from carrycost.advice.changes.result import ChangeCheck, VerifyResult
from carrycost.errors import InputError
from carrycost.history.history import LogOptions, PathName, Paths, open_even_if_empty, open_history
from carrycost.replace.rule.write import read_sample
from carrycost.replace.verify.run import Sample, verify_digest

SAMPLE_MODEL = "claude-sonnet-4-6"
SAMPLE_REQUESTS = 50


def verify(
    paths: Paths = None,
    *,
    source: str | None = None,
    sample: PathName | None = None,
    encoding: str = "utf-8",
    model: str = SAMPLE_MODEL,
    requests: int = SAMPLE_REQUESTS,
    rule_files: Iterable[PathName] = (),
    **options: Unpack[LogOptions],
) -> VerifyResult:
    """Check each applied change in the later logs, and the four conditions of a finished digest.

    `source` is a row of the profile, by default the costliest bulk one. Its real results are
    measured, and so is the file `sample`, priced as if `requests` to `model` carried it. The rule
    is looked for in `rule_files`, or else in the source's project and the working directory.
    Once a change is applied, the conditions count only if one of those three is given, or a rule
    or a hook is in place. No setting is changed.
    """
    if requests < 1:
        raise InputError(f"--requests is {requests}; it must be at least 1")
    data = None
    if sample is not None:
        data = Sample(os.fspath(sample), read_sample(sample, encoding), model, requests)
    files = list(rule_files)
    if missing := [file for file in files if not os.path.exists(file)]:
        raise InputError(f"--rules {missing[0]}: no such file")
    with (open_history if paths else open_even_if_empty)(paths, **options) as history:
        digest = verify_digest(history, source, data, files)
        changes = []
        if journal.applied_changes():
            from carrycost.advice.changes.check import check_changes  # loads the whole replay

            changes = check_changes(history, options.get("agent"))
    _note_losses(changes)
    is_ruled = any(one.name == "ruled" and one.passed for one in digest.conditions)
    checks_digest = bool(not changes or source or sample or files or digest.rules or is_ruled)
    passed = (digest.passed or not checks_digest) and all(change.passed for change in changes)
    fields: dict[str, Any] = structs.asdict(digest) | {"passed": passed}
    return VerifyResult(**fields, changes=changes, checks_digest=checks_digest)


def _note_losses(checks: list[ChangeCheck]) -> None:
    """So that the advice can say so, if it gives a change again after it was undone."""
    known = journal.applied_changes()
    by_key = {(c.agent, c.lever, c.title, c.scope, c.project or ""): c for c in checks if c.saving}

    def noted(one: journal.AppliedChange) -> journal.AppliedChange:
        check = by_key.get((one.agent, one.lever, one.title, one.scope, one.project))
        if one.undone or not (check and check.saving):
            return one
        return structs.replace(one, lost=-check.saving if check.status == "lost_money" else None)

    if (changes := list(map(noted, known))) != known:
        with suppress(InputError, OSError), journal.locked(expected=known):
            journal.save(changes)
