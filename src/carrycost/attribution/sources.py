"""Group items into sources, across sessions, so that the sources sum to the bill."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple, get_args

from msgspec import Struct

from carrycost.attribution.carry import Carry, carry
from carrycost.attribution.layout import Layout
from carrycost.attribution.sizing import UNJOINED, size_session
from carrycost.history.bill import Bill, has_placeholder_output
from carrycost.history.projects import project_of
from carrycost.history.totals import Meter
from carrycost.model.grouping import By, Facet
from carrycost.model.session import Item, Kind, Request, Role
from carrycost.pricing.names import model_name


class Term(NamedTuple):
    """So many tokens of one bucket at one rate, in money units per token."""

    bucket: str
    rate: int
    tokens: int


class PricedItem(Struct):
    """One item of the source, and what the paying requests were billed for it."""

    agent: str
    paths: list[str]
    session: str
    time: int
    item: Item
    tokens: int
    requests: int
    amplified: int
    cost: int | None  # money units
    terms: list[Term]
    project: str = ""


def costliest_first(found: list[PricedItem]) -> list[PricedItem]:
    return sorted(found, key=lambda f: (-(f.cost or 0), -f.amplified, f.paths, f.item.line))


class SourceKey(NamedTuple):
    kind: Kind
    shape: str | None
    tool: str
    signature: str


# A place in a session is a multiple of 1 / 2^16, so that sums are exact in any order.
_STEPS = 2**16
BETWEEN_FACETS = "\0"
_UNJOINED = SourceKey(Kind.UNLOGGED, None, "", UNJOINED)
WEB_SEARCH = SourceKey(Kind.FEE, None, "", "web search")


def source_key(item: Item) -> SourceKey:
    """A tool's calls are one source: what the model wrote depends on the tool, not the target."""
    signature = "" if item.kind is Kind.TOOL_CALL else item.signature
    return SourceKey(item.kind, item.shape, item.tool, signature)


@lru_cache(maxsize=65536)
def source_id(*key: str | None) -> str:
    """Return a short hash of a grouping key, the same on every run and machine."""
    text = "\0".join(part or "" for part in key)
    return blake2b(text.encode("utf-8", "replace"), digest_size=4).hexdigest()


class Amount(Struct, array_like=True):
    """What the items of one group add up to."""

    count: int = 0
    tokens: int = 0
    amplified: int = 0
    output: int = 0
    cost: int = 0  # money units
    entered: float = 0.0  # tokens x how far into its session each item entered, summed
    copied_count: int = 0  # items that another session brought in, and this one carried on
    copied_tokens: int = 0
    priced: bool = False
    unpriced: bool = False
    estimated: bool = False
    partial: bool = False  # the output count of a request that wrote one of them is not final
    sessions: set[str] = set()

    def merge(self, other: "Amount") -> None:
        self.count += other.count
        self.tokens += other.tokens
        self.amplified += other.amplified
        self.output += other.output
        self.cost += other.cost
        self.entered += other.entered
        self.copied_count += other.copied_count
        self.copied_tokens += other.copied_tokens
        self.priced |= other.priced
        self.unpriced |= other.unpriced
        self.estimated |= other.estimated
        self.partial |= other.partial
        self.sessions |= other.sessions


class Tally:
    """The amounts of many sessions by (source key, facet values), and their billed totals."""

    def __init__(self) -> None:
        self.amounts: dict[tuple[Kind, str | None, str, str, str], Amount] = {}
        self.meter = Meter()
        self.bulk: list[
            PricedItem
        ] = []  # each table and list, so that a digest of it can be priced

    def merge(self, other: "Tally") -> None:
        self.meter.merge(other.meter)
        self.bulk += other.bulk
        for key, amount in other.amounts.items():
            if (known := self.amounts.setdefault(key, amount)) is not amount:
                known.merge(amount)

    def add(self, bill: Bill, facets: Sequence[Facet] = ()) -> None:
        """`file`, if it is among the facets, must be the last."""
        placeholders = self.meter.placeholders
        self.meter.add_bill(bill)
        layout = size_session(bill.session)
        by_file = "file" in facets
        for value, paying in _paying_by(facets, bill).items():
            self._add_items(bill, layout, paying, value, by_file)
            if self.meter.placeholders > placeholders:
                self._mark_partial(bill, paying, value, by_file)
        for extra in extras(bill):
            value = _facet_values(facets, bill, extra.request, extra.model)
            priced = extra.cost is not None
            amount = Amount(int(extra.is_charge), extra.tokens, cost=extra.cost or 0)
            amount.priced, amount.unpriced = priced, not priced
            amount.sessions.add(bill.session.id)
            self.amounts.setdefault((*extra.key, value), Amount()).merge(amount)

    def _mark_partial(self, bill: Bill, paying: list[int], value: str, by_file: bool) -> None:
        requests, items = bill.session.requests, bill.session.items
        for index in paying:
            if has_placeholder_output(requests[index], items):
                for item in map(items.__getitem__, requests[index].outputs):
                    key = *source_key(item), value + item.file if by_file else value
                    if amount := self.amounts.get(key):
                        amount.partial = True

    def _add_items(
        self, bill: Bill, layout: Layout, paying: list[int], value: str, by_file: bool
    ) -> None:
        requests, amounts, session_id = bill.session.requests, self.amounts, bill.session.id
        charged = carry(layout, requests, paying, bill.rates)
        priced = priced_part(bill, layout, paying, charged)
        is_lower_bound = bool(self.meter.lacking) and any(
            (rates := bill.rates[index]) and rates.lacks for index in paying
        )
        is_shared_out = bool(bill.session.items) and any(
            (usage := requests[index].usage) and usage.itemized and usage.is_summed
            for index in paying
        )
        steps_per_request, copies = _STEPS / len(requests), bill.copies
        for index, (item, size, entry, times, amplified, cost, output, output_cost) in enumerate(
            zip(
                layout.items,
                layout.size,
                layout.entry,
                charged.requests,
                charged.amplified,
                charged.carried_cost,
                charged.output,
                charged.output_cost,
                strict=True,
            )
        ):
            if not times and output < 0:
                continue
            kind = item.kind  # the key is source_key(item), spelled out for speed
            signature = "" if kind is _TOOL_CALL else item.signature
            key = kind, item.shape, item.tool, signature, value + item.file if by_file else value
            if (amount := amounts.get(key)) is None:
                amount = amounts[key] = Amount()
            tokens = size if size >= 0 else output
            if item.shape:
                has_price = priced.requests[index] or priced.output[index] >= 0
                place = bill.session.agent, bill.paths, session_id, requests[entry].time
                paid_for = cost + output_cost if has_price else None
                self.bulk.append(PricedItem(*place, item, tokens, times, amplified, paid_for, []))
            if item.inherited or (copies and entry in copies):
                amount.copied_count += 1
                amount.copied_tokens += tokens
            else:
                amount.count += 1
                amount.tokens += tokens
                amount.entered += tokens * round(entry * steps_per_request) / _STEPS
            amount.amplified += amplified
            amount.cost += cost + output_cost
            amount.sessions.add(session_id)
            if output > 0:
                amount.output += output
            amount.partial |= is_lower_bound
            if is_shared_out:
                amount.estimated = True
            if priced is charged:
                amount.priced = True
            else:
                paid = priced.requests[index], priced.output[index]
                amount.priced |= paid != (0, -1)
                amount.unpriced |= paid != (times, output)
                amount.estimated |= requests[entry].usage is None


_TOOL_CALL = Kind.TOOL_CALL


def tally(bills: Iterable[Bill], facets: Sequence[Facet] = ()) -> Tally:
    result = Tally()
    for bill in bills:
        result.add(bill, facets)
    return result


def priced_part(bill: Bill, layout: Layout, paying: Sequence[int], charged: Carry) -> Carry:
    """Return the part of `charged` that had rates: the same object if all of it had."""
    priced = [index for index in paying if bill.rates[index]]
    if len(priced) == len(paying):
        return charged
    return carry(layout, bill.session.requests, priced, bill.rates)


class Extra(NamedTuple):
    """A charge that belongs to no item: a fee, a surcharge for media, or a server-side pass."""

    key: SourceKey
    request: Request
    model: str
    tokens: int
    cost: int | None
    is_charge: bool = True  # else it is what whole-numbered rates leave over of a stated cost


def extras(bill: Bill) -> Iterator[Extra]:
    requests = bill.session.requests
    for index in bill.paying:
        request = requests[index]
        if request.usage and request.usage.web_searches:
            rates = bill.rates[index]
            fee = request.usage.web_searches * rates.web_search if rates else None
            yield Extra(WEB_SEARCH, request, request.model, 0, fee)
        if request.usage and request.usage.itemized and (rates := bill.rates[index]):
            for name, added in rates.itemized_costs(request.usage):
                if added and request.usage.is_summed and request.usage.prompt:
                    items = bill.session.items
                    key = source_key(items[request.outputs[0]]) if request.outputs else _UNJOINED
                    yield Extra(key, request, request.model, 0, added, is_charge=False)
                elif added:
                    key = SourceKey(Kind.FEE, None, "", name.replace("_", " "))
                    yield Extra(key, request, request.model, 0, added)
        for one in request.passes:
            key = SourceKey(Kind.SERVER_PASS, None, "", one.name)
            cost = bill.prices.cost(one.model, request.time, one.usage, request.terms)
            yield Extra(key, request, one.model, one.usage.prompt + one.usage.output, cost)


def _paying_by(facets: Sequence[Facet], bill: Bill) -> dict[str, list[int]]:
    requests = bill.session.requests
    if {"branch", "model", "subagent"}.isdisjoint(facets):
        return {_facet_values(facets, bill, requests[0], ""): bill.paying}
    groups: dict[str, list[int]] = {}
    for index in bill.paying:
        value = _facet_values(facets, bill, requests[index], requests[index].model)
        groups.setdefault(value, []).append(index)
    return groups


def facets_of(by: Sequence[By]) -> tuple[Facet, ...]:
    """Return what a tally must tell apart for these groupings, with `file` last."""
    return tuple(facet for facet in get_args(Facet) if facet in by)


def _facet_values(facets: Sequence[Facet], bill: Bill, request: Request, model: str) -> str:
    return BETWEEN_FACETS.join([facet_value(facet, bill, request, model) for facet in facets])


def facet_value(facet: str, bill: Bill, request: Request, model: str) -> str:
    match facet:
        case "session":
            return bill.session.id
        case "project":
            return project_of(bill.session)
        case "folder":
            return bill.session.project
        case "subagent":
            return request.subagent or ("(unnamed)" if request.role is Role.SUBAGENT else "")
        case "agent":
            return bill.session.agent
        case "person":
            return bill.session.person
        case "branch":
            return request.branch
        case "model":
            return model_name(model)
    return ""
