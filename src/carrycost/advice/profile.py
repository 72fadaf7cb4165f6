"""`profile`: the ranking, with what the digest and the hook could make of its bulk rows."""

from collections.abc import Iterator, Sequence
from typing import Unpack, get_args

from msgspec import structs

from carrycost.attribution.digests.saving import DigestSaving
from carrycost.attribution.profile import profile_of, tally_of
from carrycost.attribution.ranking import Profile, Sort, Source, key_of, rank
from carrycost.attribution.sources import Tally, source_key
from carrycost.errors import InputError, require_one_of
from carrycost.history.history import History, LogOptions, Paths, open_history
from carrycost.model.grouping import By, groupings

# Bounds that keep the trial of the digest to a moment, however long the history is.
_DIGESTED_SOURCES = 3
_DIGESTED_RESULTS = 8
_DIGESTED_LOG_BYTES = 12 * 2**20


def profile(
    paths: Paths = None,
    *,
    by: By | Sequence[By] = "source",
    sort: Sort = "cost",
    bulk: bool = False,
    top: int | None = None,
    digests: bool = False,
    **options: Unpack[LogOptions],
) -> Profile:
    """Rank what the agent's context costs, from the logs under `paths` or in the usual places.

    `bulk` keeps only tables and lists, and `top` only the first rows; the totals stay whole.
    With `digests`, the digest is tried on a few results of the first bulk sources. That reads
    some logs again, and quotes the logged commands, less what could be a secret.
    Raises InputError for a bad argument or when no log is found.
    """
    chosen: tuple[By, ...] = groupings(by or "source", get_args(By))
    require_one_of("sort", sort, get_args(Sort))
    if top is not None and top < 0:
        raise InputError(f"top is {top}; it cannot be negative")
    with open_history(paths, **options) as history:
        whole = tally_of(history, *chosen)
        result = profile_of(history, whole, by=chosen, sort=sort, bulk=bulk, top=top)
        if digests:
            result.digests.extend(_digests(history, whole, result.sources))
    if bulk and result.by == "source":
        from carrycost.replace.hook.proposal import propose_hook, replaced_shares

        sources = rank(whole, chosen, "cost", bulk=True)
        proposal = propose_hook(sources, replaced_shares(sources, whole.bulk, history.read_options))
        return structs.replace(result, hook_settings=proposal.settings if proposal else None)
    return result


def _digests(history: History, whole: Tally, sources: list[Source]) -> Iterator[DigestSaving]:
    for source in [source for source in sources if source.bulk][:_DIGESTED_SOURCES]:
        from carrycost.attribution.digests.trial import price_digest

        key = key_of(source)
        found = [one for one in whole.bulk if source_key(one.item) == key]
        yield price_digest(
            source.id,
            found,
            history,
            most=_DIGESTED_RESULTS,
            log_bytes=_DIGESTED_LOG_BYTES,
            hide_secrets=True,
        )
