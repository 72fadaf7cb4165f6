"""What the digest would have saved on a source's results."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from msgspec import Struct

from carrycost.attribution.sources import PricedItem
from carrycost.model.money import dollars
from carrycost.settings.sections import DigestSettings


class DigestTrial(NamedTuple):
    """One result with the size of its real digest: its own size, if it passes unchanged."""

    found: PricedItem
    estimate: int  # by the plain estimator, like Item.estimate
    weight: int  # by the finer one, like Item.weight
    has_call: bool  # the log holds the call that gave it


class DigestSaving(Struct, frozen=True, kw_only=True):
    """A source's results as they were, and as their digests would have been.

    Tokens are by the plain estimator on both sides. Each result's carried cost shrinks by its own
    ratio. Results beyond the `measured` ones count at the mean size of the measured digests.
    Nothing is taken off for drill-downs, which no log of the old calls can show.
    """

    source: str  # its id
    command: str | None  # None: not a shell command or a file, or the log is gone
    results: int
    measured: int
    tokens_before: int
    tokens_after: int
    cost_before: Decimal | None
    cost_after: Decimal | None
    saving: Decimal | None


def digest_saving(
    source: str,
    command: str | None,
    found: Sequence[PricedItem],
    trials: Sequence[DigestTrial],
    settings: DigestSettings,
) -> DigestSaving:
    sizes = {id(trial.found): trial.estimate for trial in trials}
    typical = sum(sizes.values()) // len(sizes) if sizes else settings.max_chars // 4
    before = after = cost = saved = small = 0
    for one in found:
        size = one.item.estimate
        is_small = one.item.chars < settings.min_chars
        digested = size if is_small else min(size, sizes.get(id(one), typical))
        before, after, small = before + size, after + digested, small + is_small
        if one.cost and size:
            cost, saved = cost + one.cost, saved + one.cost * (size - digested) // size
    is_priced = any(one.cost is not None for one in found)
    was, would, saving = [
        dollars(units) if is_priced else None for units in (cost, cost - saved, saved)
    ]
    return DigestSaving(
        source=source,
        command=command,
        results=len(found),
        measured=len(trials) + small,
        tokens_before=before,
        tokens_after=after,
        cost_before=was,
        cost_after=would,
        saving=saving,
    )
