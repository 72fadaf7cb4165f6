"""Is the replacement of a bulk source finished, and does the agent use it?"""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Unpack

from carrycost.analysis import verification
from carrycost.analysis.adoption import Adoption, Seen, adoption, candidates
from carrycost.analysis.found import Found
from carrycost.analysis.ranking import Source, key_of, rank
from carrycost.analysis.verification import RatioCheck, RuleLine, SampleSaving, Verification
from carrycost.content.estimate import estimate_tokens
from carrycost.content.shape import bulk_shape
from carrycost.digest import ratio
from carrycost.digest.configured import as_printed
from carrycost.errors import InputError
from carrycost.jobs.digest_trial import price_digest
from carrycost.jobs.explain import occurrences_of, pick_source
from carrycost.jobs.history import (
    History,
    LogOptions,
    PathName,
    Paths,
    open_even_if_empty,
    open_history,
)
from carrycost.jobs.hook_savings import savings_of
from carrycost.jobs.profile import tally_of
from carrycost.jobs.rule import find_rules, read_sample
from carrycost.jobs.texts import texts_of
from carrycost.model.money import dollars
from carrycost.model.usage import Usage
from carrycost.pricing.book import PriceBook
from carrycost.settings.digest import digest_settings

SAMPLE_MODEL = "claude-sonnet-4-6"
SAMPLE_REQUESTS = 50

_DIGESTED_RESULTS = 1000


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
) -> Verification:
    """Check the four conditions of a finished replacement: listed, measured, guarded and ruled.

    `source` is a row of the profile, by default the costliest bulk one. Its real results are
    measured, and so is the file `sample`, priced as if `requests` to `model` carried it. The rule
    is looked for in `rule_files`, or else in the working directory. Nothing is changed.
    """
    if requests < 1:
        raise InputError(f"--requests is {requests}; it must be at least 1")
    text = None if sample is None else read_sample(sample, encoding)
    rules = _rules(list(rule_files))
    with (open_history if paths else open_even_if_empty)(paths, **options) as history:
        whole = tally_of(history)
        sources = rank(whole, "source", "cost")
        row = pick_source(source, sources) if source else _costliest_bulk(sources, text)
        saving = used = on_sample = None
        if row:
            found = occurrences_of(history, row)
            saving = price_digest(row.id, found, history.read_options, most=_DIGESTED_RESULTS)
            used = _adoption(history, row, found, rules)
        if sample is not None and text is not None:
            on_sample = _sample(os.fspath(sample), text, model, requests, history.prices)
        hook = savings_of(history)
        warnings = [*history.warnings(), *whole.meter.warnings(), *(hook.warnings if hook else ())]
    if on_sample and on_sample.cost_before is None:
        warnings.append(f"no price for --model {model}; give its rates with --prices")
    check = _ratio_check()
    conditions = [
        verification.listed(row, sources, hook),
        verification.measured(saving, on_sample, hook),
        verification.guarded(check),
        verification.ruled(rules),
    ]
    passed = all(condition.passed for condition in conditions)
    return Verification(
        passed, conditions, row, saving, on_sample, check, rules, used, hook, warnings
    )


def _costliest_bulk(sources: list[Source], sample: str | None) -> Source | None:
    """Prefer a source of the sample's shape."""
    bulk, shape = [source for source in sources if source.bulk], bulk_shape(sample or "")
    return min(bulk, key=lambda source: source.bulk != shape, default=None)


def _rules(files: list[PathName]) -> list[RuleLine]:
    if missing := [file for file in files if not os.path.exists(file)]:
        raise InputError(f"--rules {missing[0]}: no such file")
    return [
        RuleLine(str(path), line, *(figures[:2] if figures else (None, None)))
        for path, line, figures in find_rules(".", files)
    ]


def _ratio_check() -> RatioCheck:
    settings = digest_settings()
    capped = ratio.measure(lambda text: as_printed(text, settings).text)
    return RatioCheck(*capped, ratio.measure(ratio.uncapped).after, ratio.MAX_RATIO)


def _sample(path: str, text: str, model: str, requests: int, prices: PriceBook) -> SampleSaving:
    before, after = estimate_tokens(text), estimate_tokens(as_printed(text, digest_settings()).text)
    costs = []
    for tokens in (before, after):
        written = prices.cost(model, 0, Usage(cache_write=tokens))
        read = prices.cost(model, 0, Usage(cache_read=tokens))
        is_priced = written is not None and read is not None
        costs.append(dollars((written or 0) + (read or 0) * (requests - 1)) if is_priced else None)
    return SampleSaving(path, before, after, model, requests, *costs)


def _adoption(
    history: History, source: Source, old: list[Found], rules: list[RuleLine]
) -> Adoption | None:
    key = key_of(source)
    found = [one for part in history.map(partial(candidates, key=key)) for one in part]
    seen = [
        Seen(one, loaded.text, loaded.call)
        for one, loaded in zip(found, texts_of(found, history.read_options), strict=True)
        if not isinstance(loaded, str)
    ]
    ruled_at = min((Path(rule.path).stat().st_mtime_ns // 10**6 for rule in rules), default=None)
    return adoption(key, old, seen, ruled_at, history.zone)
