"""Run the real digest on results that a log holds."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from msgspec import msgpack

from carrycost.agents.reader import Call, ReadOptions
from carrycost.attribution.digests.command import digest_command
from carrycost.attribution.digests.saving import DigestSaving, DigestTrial, digest_saving
from carrycost.attribution.sources import PricedItem, costliest_first
from carrycost.attribution.texts import texts_of
from carrycost.content.estimate import estimate_tokens
from carrycost.content.weight import weigh
from carrycost.history.cache import code_stamp
from carrycost.history.entry import digest_of
from carrycost.history.history import History
from carrycost.history.store.results import ResultFile
from carrycost.settings.sections import digest_settings

_SPARE_TRIALS = 2000  # are kept beyond those that a run needs
_Sizes = dict[bytes, tuple[int, int, bool]]  # a DigestTrial's fields after `found`


def try_digests(chosen: Sequence[PricedItem], history: History) -> list[DigestTrial]:
    """Return the digest's size for each result whose text is at hand.

    A trial reads a log again, so its sizes are kept.
    """
    if not chosen:
        return []
    file = history.store and ResultFile("digests", digest_settings(), code_stamp().encode(), _Sizes)
    sizes, keys = (file and file.load()) or {}, list(map(_key, chosen))
    untried = [one for key, one in zip(keys, chosen, strict=True) if key not in sizes]
    if untried and (new := dict(_measured(untried, history.read_options))):
        sizes |= new
        if file:
            wanted = (*list(sizes)[-_SPARE_TRIALS:], *keys)
            file.save({key: sizes[key] for key in wanted if key in sizes})
    pairs = zip(chosen, map(sizes.get, keys), strict=True)
    return [DigestTrial(one, *size) for one, size in pairs if size]


def _measured(
    results: list[PricedItem], options: ReadOptions
) -> Iterator[tuple[bytes, tuple[int, int, bool]]]:
    from carrycost.digest.summarise import as_printed

    settings = digest_settings()
    sizes: dict[str, tuple[int, int]] = {}
    for one, loaded in zip(results, texts_of(results, options), strict=True):
        if not isinstance(loaded, str):
            if loaded.text not in sizes:
                made = as_printed(loaded.text, settings).text
                sizes[loaded.text] = estimate_tokens(made), weigh(made)
            estimate, weight = sizes[loaded.text]
            # Some clients wrap a result in lines of their own, which a digest would have too.
            wrapping = max(0, one.item.estimate - estimate_tokens(loaded.text))
            yield _key(one), (estimate + wrapping, weight + wrapping, loaded.call is not None)


def _key(one: PricedItem) -> bytes:
    return digest_of(msgpack.encode((one.paths[0], one.item)))


def price_digest(
    source_id: str,
    found: Sequence[PricedItem],
    history: History,
    *,
    most: int | None = None,
    log_bytes: int | None = None,
    hide_secrets: bool = False,
) -> DigestSaving:
    """Return what the digest would have saved on one source, and the command for it."""
    trials = try_digests(chosen_results(found, most, log_bytes), history)
    call = first_call(trials, history.read_options)
    command = digest_command(call, hide_secrets=hide_secrets) if call else None
    return digest_saving(source_id, command, found, trials, digest_settings())


def first_call(trials: Sequence[DigestTrial], options: ReadOptions) -> Call | None:
    """A call quotes a log, so it is never kept."""
    with_call = [trial.found for trial in trials if trial.has_call][:1]
    return next((t.call for t in texts_of(with_call, options) if not isinstance(t, str)), None)


def chosen_results(
    found: Sequence[PricedItem], most: int | None, log_bytes: int | None
) -> list[PricedItem]:
    """Return the costliest results. `most` bounds them, and `log_bytes` the logs that hold them."""
    min_chars = digest_settings().min_chars
    large = [one for one in found if one.item.chars >= min_chars]
    return list(islice(_within(costliest_first(large), log_bytes), most))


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
