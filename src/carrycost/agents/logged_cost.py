"""What the cost that a client logged tells about a request whose counts are ambiguous.

The logged cost is never billed itself. It only decides between readings of the counts.
"""

from msgspec import structs

from carrycost.model.money import UNITS_PER_DOLLAR
from carrycost.model.usage import Usage
from carrycost.pricing.book import published_book

_ROUNDING = 1e-6  # dollars
_FAR_ABOVE = 1.5  # times; a gateway's fee or a region's rate adds much less
_NEARLY_WHOLE = 0.02  # tokens


def fits(cost: float, model: str, time: int, usage: Usage) -> bool:
    """Say whether this is what the usage costs at the model's published rates."""
    listed = _dollars(model, time, usage)
    return listed is not None and abs(listed - cost) <= _ROUNDING


def is_far_above(cost: float, model: str, time: int, usage: Usage) -> bool:
    """Say whether the usage cannot explain this cost at the model's published rates."""
    listed = _dollars(model, time, usage)
    return listed is not None and cost > _FAR_ABOVE * listed + _ROUNDING


def with_writes(cost: float, model: str, time: int, usage: Usage, among: str) -> Usage | None:
    """Return the usage with the cache writes that were counted in the bucket `among` taken out.

    That is the one split which gives the cost. A gateway's own rates or fee give none.
    """
    mixed: int = getattr(usage, among)

    def split(writes: int) -> Usage:
        moved = {among: mixed - writes, "cache_write": usage.cache_write + writes}
        return structs.replace(usage, **moved)

    least, most = _dollars(model, time, usage), _dollars(model, time, split(mixed))
    if least is not None and abs(cost - least) <= _ROUNDING:
        return usage
    if least is None or most is None or not least < cost <= most + _ROUNDING:
        return None
    if cost >= most - _ROUNDING:
        return split(mixed)
    writes = mixed * (cost - least) / (most - least)
    return split(round(writes)) if abs(writes - round(writes)) <= _NEARLY_WHOLE else None


def _dollars(model: str, time: int, usage: Usage) -> float | None:
    units = published_book().cost(model, time, usage)
    return None if units is None else units / UNITS_PER_DOLLAR
