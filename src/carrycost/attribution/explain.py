"""The evidence for one row of a profile."""

import json
from collections import Counter
from datetime import datetime, tzinfo
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import Unpack

from msgspec import Struct

from carrycost.agents.reader import Call, ReadOptions
from carrycost.attribution.digests.saving import DigestSaving
from carrycost.attribution.evidence import find
from carrycost.attribution.profile import tally_of
from carrycost.attribution.ranking import Source, key_of, rank
from carrycost.attribution.sources import PricedItem, Term, costliest_first
from carrycost.attribution.texts import Text, texts_of
from carrycost.content.printable import printable
from carrycost.content.shape import judge
from carrycost.content.since_until import moment
from carrycost.errors import InputError
from carrycost.history.history import History, LogOptions, Paths, open_history
from carrycost.history.pool import batches
from carrycost.model.money import dollars
from carrycost.model.session import Kind


class ArithmeticLine(Struct, frozen=True, kw_only=True):
    """One line of the arithmetic: tokens of one bucket, times one rate."""

    bucket: str
    tokens: int
    dollars_per_million: Decimal
    cost: Decimal


class Occurrence(Struct, frozen=True, kw_only=True):
    """One item of a source. `tokens` is its share of the bill; `estimate` is from its text."""

    path: str
    line: int
    session: str
    time: datetime | None
    chars: int
    estimate: int
    tokens: int
    requests: int  # how many carried it
    amplified_tokens: int
    cost: Decimal | None
    arithmetic: list[ArithmeticLine]
    call: str | None
    excerpt: str | None
    bulk_reason: str | None  # why it was or was not judged bulk
    no_text_reason: str | None  # why there is no excerpt


class Explanation(Struct, frozen=True, kw_only=True):
    """A source with its evidence. `arithmetic` covers all occurrences, the omitted ones too."""

    source: Source
    arithmetic: list[ArithmeticLine]
    occurrences: list[Occurrence]
    omitted: int
    warnings: list[str]
    digest: DigestSaving | None = None  # where a digest would have made the results smaller


_EXCERPT_CHARS = 400
_CALL_CHARS = 2000
_CANDIDATES_SHOWN = 8
_DIGESTED_RESULTS = 100
_LOGS_AT_ONCE = 16

_Ranked = dict[int, PricedItem]  # one log's occurrences, by their places among all


def explain(
    source: str, paths: Paths = None, *, top: int | None = None, **options: Unpack[LogOptions]
) -> Explanation:
    """Return the occurrences behind a source, costliest first, or with `top` the first few.

    `source` is a row's id or its start, or the row's name or signature. Unlike a profile, the
    result holds text from the logs.
    """
    with open_history(paths, **options) as history:
        whole = tally_of(history)
        row = pick_source(source, rank(whole, "source", "cost"))
        found = occurrences_of(history, row)
        shown = found[:top]
        return Explanation(
            source=row,
            arithmetic=_steps([term for one in found for term in one.terms]),
            occurrences=_with_evidence(shown, history),
            omitted=len(found) - len(shown),
            warnings=[*history.warnings(), *whole.meter.warnings()],
            digest=_digest(history, row, found),
        )


def _digest(history: History, source: Source, found: list[PricedItem]) -> DigestSaving | None:
    if not source.bulk:
        return None
    from carrycost.attribution.digests.trial import price_digest

    return price_digest(source.id, found, history, most=_DIGESTED_RESULTS)


def pick_source(wanted: str, sources: list[Source]) -> Source:
    """Return the one source that a user's id, name or signature means."""
    word = wanted.strip().lower()
    matches = (
        [source for source in sources if len(word) >= 3 and source.id.startswith(word)]
        or [s for s in sources if word in (s.name.lower(), (s.signature or s.name).lower())]
        or [source for source in sources if word in source.name.lower()]
    )
    if len(matches) == 1:
        return matches[0]
    if not matches:
        raise InputError(
            f"no source {wanted!r} in these logs; `carrycost profile` lists the ids, "
            "given the same paths and filters"
        )
    listed = "".join(
        f"\n  {source.id}  {source.name}{f' ({source.bulk})' if source.bulk else ''}"
        for source in matches[:_CANDIDATES_SHOWN]
    )
    raise InputError(f"{wanted!r} fits {len(matches):,} sources; give one id:{listed}")


def occurrences_of(history: History, source: Source) -> list[PricedItem]:
    parts = history.map(partial(find, key=key_of(source)), cache=True)
    return costliest_first([one for part in parts for one in part])


def _steps(terms: list[Term]) -> list[ArithmeticLine]:
    tokens: Counter[tuple[str, int]] = Counter()
    for term in terms:
        tokens[term.bucket, term.rate] += term.tokens
    steps = [
        ArithmeticLine(
            bucket=bucket,
            tokens=count,
            dollars_per_million=dollars(rate * 1_000_000),
            cost=dollars(rate * count),
        )
        for (bucket, rate), count in tokens.items()
    ]
    return sorted(steps, key=lambda step: (-step.cost, step.bucket, step.dollars_per_million))


def _with_evidence(found: list[PricedItem], history: History) -> list[Occurrence]:
    """The logs are read again on every core, and only a few logs' texts are held at a time."""
    by_log: dict[str, _Ranked] = {}
    for place, one in enumerate(found):
        by_log.setdefault(one.paths[0], {})[place] = one
    work = batches(list(by_log.values()), lambda _: 1, _LOGS_AT_ONCE)
    describe = partial(_occurrences, options=history.read_options, zone=history.zone)
    by_place = dict(chain.from_iterable(history.spread(describe, work)))
    return [by_place[place] for place in range(len(found))]


def _occurrences(
    logs: list[_Ranked], options: ReadOptions, zone: tzinfo | None
) -> list[tuple[int, Occurrence]]:
    return [
        (place, _occurrence(log[place], text, options, zone))
        for log in logs
        for place, text in zip(log, texts_of(list(log.values()), options), strict=True)
    ]


def _occurrence(
    found: PricedItem, text: Text | str, options: ReadOptions, zone: tzinfo | None
) -> Occurrence:
    loaded = None if isinstance(text, str) else text
    item = found.item
    judged = loaded and item.kind in (Kind.TOOL_RESULT, Kind.USER)
    return Occurrence(
        path=found.paths[item.part],
        line=item.line,
        session=found.session,
        time=moment(found.time, zone),
        chars=item.chars,
        estimate=item.estimate,
        tokens=found.tokens,
        requests=found.requests,
        amplified_tokens=found.amplified,
        cost=None if found.cost is None else dollars(found.cost),
        arithmetic=_steps(found.terms),
        call=_call(loaded.call) if loaded and loaded.call else None,
        excerpt=printable(loaded.text[:_EXCERPT_CHARS]) if loaded else None,
        bulk_reason=judge(loaded.text, options.bulk_min_chars).reason
        if loaded and judged
        else None,
        no_text_reason=text if isinstance(text, str) else None,
    )


def _call(call: Call) -> str:
    command = call.arguments.get("command")
    written = (
        command if isinstance(command, str) else json.dumps(call.arguments, ensure_ascii=False)
    )
    return printable(f"{call.tool}: {written[:_CALL_CHARS]}")
