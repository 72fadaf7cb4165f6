"""Run the real digest on results that a log holds."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from msgspec import structs

from carrycost.agents.reader import Call, ReadOptions
from carrycost.attribution.digests.command import digest_command
from carrycost.attribution.digests.saving import DigestSaving, DigestTrial, digest_saving
from carrycost.attribution.sources import PricedItem, costliest_first
from carrycost.attribution.texts import log_stamps, texts_of
from carrycost.content.estimate import estimate_tokens
from carrycost.content.weight import weigh
from carrycost.history.history import History
from carrycost.history.store.remembered import remembered
from carrycost.settings.sections import digest_settings


class _Kept(NamedTuple):
    saving: DigestSaving  # without its command
    place: int | None  # among the tried results, of the one whose call gives the command


def try_digests(
    found: Sequence[PricedItem],
    options: ReadOptions,
    *,
    most: int | None = None,
    log_bytes: int | None = None,
) -> list[DigestTrial]:
    """Return the digest's size for each result whose text is at hand, costliest first.

    Each log is read once. `most` bounds the results, and `log_bytes` the logs that are read.
    """
    from carrycost.digest.summarise import as_printed

    settings, chosen = digest_settings(), chosen_results(found, most, log_bytes)
    sizes: dict[str, tuple[int, int]] = {}
    trials = []
    for one, loaded in zip(chosen, texts_of(chosen, options), strict=True):
        if not isinstance(loaded, str):
            if loaded.text not in sizes:
                made = as_printed(loaded.text, settings).text
                sizes[loaded.text] = estimate_tokens(made), weigh(made)
            estimate, weight = sizes[loaded.text]
            # Some clients wrap a result in lines of their own, which a digest would have too.
            wrapping = max(0, one.item.estimate - estimate_tokens(loaded.text))
            trials.append(DigestTrial(one, estimate + wrapping, weight + wrapping, loaded.call))
    return trials


def price_digest(
    source_id: str,
    found: Sequence[PricedItem],
    history: History,
    *,
    most: int | None = None,
    log_bytes: int | None = None,
    hide_secrets: bool = False,
) -> DigestSaving:
    """Return what the digest would have saved on one source, and the command for it.

    The figures are kept while the logs are unchanged. The command quotes a log, so it is not.
    """
    options, settings = history.read_options, digest_settings()
    chosen = chosen_results(found, most, log_bytes)
    calls: dict[int, Call] = {}  # by place among the chosen

    def measure() -> _Kept:
        trials = try_digests(chosen, options)
        with_calls = ((chosen.index(trial.found), trial.call) for trial in trials if trial.call)
        calls.update(islice(with_calls, 1))
        saving = digest_saving(source_id, None, found, trials, settings)
        return _Kept(saving, min(calls, default=None))

    facts = source_id, costliest_first(list(found)), chosen, log_stamps(chosen), settings
    saving, place = remembered("savings", facts, _Kept, measure, keep=bool(history.store))
    call = None if place is None else calls.get(place) or _call_of(chosen[place], options)
    command = digest_command(call, hide_secrets=hide_secrets) if call else None
    return structs.replace(saving, command=command)


def chosen_results(
    found: Sequence[PricedItem], most: int | None, log_bytes: int | None
) -> list[PricedItem]:
    min_chars = digest_settings().min_chars
    large = [one for one in found if one.item.chars >= min_chars]
    return list(islice(_within(costliest_first(large), log_bytes), most))


def _call_of(result: PricedItem, options: ReadOptions) -> Call | None:
    (loaded,) = texts_of([result], options)
    return None if isinstance(loaded, str) else loaded.call


def _within(found: list[PricedItem], log_bytes: int | None) -> Iterator[PricedItem]:
    admitted: dict[str, bool] = {}
    for one in found:
        if (path := one.paths[0]) not in admitted:
            admitted[path] = False
            with suppress(OSError):  # the agent has deleted it, and the store remembers
                size = os.path.getsize(path)
                admitted[path] = log_bytes is None or size <= log_bytes
                if log_bytes is not None and admitted[path]:
                    log_bytes -= size
        if admitted[path]:
            yield one
