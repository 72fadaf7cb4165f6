"""From a tally to the ranked rows of a profile."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from carrycost.agents.signature import mcp_server
from carrycost.attribution.digests.saving import DigestSaving
from carrycost.attribution.labels import PARTS, label, part_of
from carrycost.attribution.sources import (
    BETWEEN_FACETS,
    Amount,
    SourceKey,
    Tally,
    facets_of,
    source_id,
)
from carrycost.history.totals import Totals
from carrycost.model.grouping import By, groupings, row_name
from carrycost.model.money import dollars
from carrycost.model.session import Kind

MIN_SHARE = 0.02  # of the bill; a smaller saving is lost in the replay's error
Sort = Literal["cost", "amplified"]


class Source(Struct, frozen=True, kw_only=True):
    """A group of items with one kind, shape, tool and signature; with `by`, a wider group.

    `tokens` is the items' size, and `amplified_tokens` that size summed over the requests that
    carried them. `cost` is for carrying them and, if the model wrote them, for `output_tokens`.
    `entered` is how far into their sessions they came in, from 0 to 1, weighted by size.
    """

    id: str
    name: str
    kind: str | None
    bulk: str | None
    tool: str | None
    signature: str | None
    count: int
    sessions: int
    tokens: int
    amplified_tokens: int
    output_tokens: int
    cost: Decimal | None  # None: no request that carried it has a price
    share: float | None  # of the total cost
    entered: float | None
    complete: bool  # False: a request has no price, or its output count is not final
    estimated: bool  # True: the log has no usage, so the tokens are estimates


class BillPart(Struct, frozen=True, kw_only=True):
    """One of fixed_prefix, answers, tool_results, user_text and other."""

    name: str
    cost: Decimal | None
    share: float | None
    amplified_tokens: int


class Profile(Struct, frozen=True, kw_only=True):
    """Where the money went. The parts sum to the total, and so do the sources unless cut."""

    totals: Totals
    parts: list[BillPart]
    sources: list[Source]
    by: str
    sort: str
    omitted: int  # sources left out by `top`
    omitted_cost: Decimal
    sessions: int
    first: datetime | None
    last: datetime | None
    warnings: list[str]
    digests: list[DigestSaving] = []  # for the first bulk sources, if asked for
    hook_settings: str | None = None  # with `bulk`: carrycost.toml for a hook on the largest


def key_of(source: Source) -> SourceKey:
    """Return the key of a row that was not regrouped."""
    kind = Kind(source.kind or "")
    return SourceKey(kind, source.bulk, source.tool or "", source.signature or "")


def parts(tally: Tally) -> list[BillPart]:
    sums = {name: Amount() for name in PARTS}
    for key, amount in tally.amounts.items():
        sums[part_of(SourceKey(*key[:4]))].merge(amount)
    return [
        BillPart(
            name=name,
            cost=_cost(amount),
            share=_share(amount, tally),
            amplified_tokens=amount.amplified,
        )
        for name, amount in sums.items()
    ]


class Group(NamedTuple):
    """What one row adds up. Only the rows that are shown need to become a Source."""

    id: str
    values: tuple[SourceKey | str, ...]  # one for each grouping
    amount: Amount

    @property
    def units(self) -> int:
        """Its cost in money units; 0 if that is not known."""
        return self.amount.cost if _has_cost(self.amount) else 0


def rank(tally: Tally, by: By | Sequence[By], sort: Sort, *, bulk: bool = False) -> list[Source]:
    """Return the groups, largest first. Unpriced ones follow, by amplified tokens."""
    chosen: tuple[By, ...] = groupings(by, get_args(By))
    return [source_of(one, chosen, tally) for one in ranked_groups(tally, chosen, sort, bulk=bulk)]


def ranked_groups(tally: Tally, by: Sequence[By], sort: Sort, *, bulk: bool) -> list[Group]:
    facets = facets_of(by)
    amounts: dict[tuple[SourceKey | str, ...], list[Amount]] = {}
    for (kind, shape, tool, signature, value), amount in tally.amounts.items():
        if shape or not bulk:
            key = SourceKey(kind, shape, tool, signature)
            named = dict[str, str](zip(facets, value.split(BETWEEN_FACETS), strict=False))
            values = tuple([_group(one, key, named.get(one, "")) for one in by])
            amounts.setdefault(values, []).append(amount)
    groups = [Group(_id(by, values), values, _sum(own)) for values, own in amounts.items()]
    if sort == "amplified":
        return sorted(groups, key=lambda one: (-one.amount.amplified, -one.units, one.id))
    return sorted(groups, key=lambda one: (-one.units, -one.amount.amplified, one.id))


def _sum(amounts: list[Amount]) -> Amount:
    if len(amounts) == 1:
        return amounts[0]
    whole = Amount()
    for amount in amounts:
        whole.merge(amount)
    return whole


def _id(by: Sequence[By], values: Sequence[SourceKey | str]) -> str:
    if len(values) == 1 and isinstance(key := values[0], SourceKey):
        return source_id(*key)
    return source_id(*by, *map(str, values))


def _group(by: By, key: SourceKey, value: str) -> SourceKey | str:
    match by:
        case "source":
            return key
        case "tool":
            return key.tool
        case "server":
            return mcp_server(key.tool)
        case "kind":
            return key.kind.value
    return value


def source_of(group: Group, by: Sequence[By], tally: Tally) -> Source:
    identity, values, amount = group
    names = [label(one) if isinstance(one, SourceKey) else one for one in values]
    name, named = row_name(by, names), dict(zip(by, names, strict=True))
    if len(values) == 1 and isinstance(key := values[0], SourceKey):
        kind, shape, tool, signature = key.kind.value, key.shape, key.tool, key.signature
    else:
        kind, shape, tool, signature = named.get("kind", ""), None, named.get("tool", ""), ""
    return Source(
        id=identity,
        name=name,
        kind=kind or None,
        bulk=shape,
        tool=tool or None,
        signature=signature or None,
        # A copied item counts in the session that brought it in, unless that one is filtered out.
        count=amount.count or amount.copied_count,
        sessions=len(amount.sessions),
        tokens=amount.tokens if amount.count else amount.copied_tokens,
        amplified_tokens=amount.amplified,
        output_tokens=amount.output,
        cost=_cost(amount),
        share=_share(amount, tally),
        entered=round(amount.entered / amount.tokens, 4) if amount.tokens else None,
        complete=not (amount.unpriced or amount.partial),
        estimated=amount.estimated,
    )


def _has_cost(amount: Amount) -> bool:
    return amount.priced or not amount.unpriced


def _cost(amount: Amount) -> Decimal | None:
    return dollars(amount.cost) if _has_cost(amount) else None


def _share(amount: Amount, tally: Tally) -> float | None:
    known = tally.meter.cost and _has_cost(amount)
    return round(amount.cost / tally.meter.cost, 6) if known else None
