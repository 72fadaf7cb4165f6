"""What `explain` returns."""

from datetime import datetime
from decimal import Decimal

from msgspec import Struct

from carrycost.analysis.digest_saving import DigestSaving
from carrycost.analysis.ranking import Source


class Step(Struct, frozen=True):
    """One line of the arithmetic: tokens of one bucket, times one rate."""

    bucket: str
    tokens: int
    dollars_per_million: Decimal
    cost: Decimal


class Occurrence(Struct, frozen=True):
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
    arithmetic: list[Step]
    call: str | None
    excerpt: str | None
    bulk_reason: str | None  # why it was or was not judged bulk
    no_text_reason: str | None  # why there is no excerpt


class Explanation(Struct, frozen=True):
    """A source with its evidence. `arithmetic` covers all occurrences, the omitted ones too."""

    source: Source
    arithmetic: list[Step]
    occurrences: list[Occurrence]
    omitted: int
    warnings: list[str]
    digest: DigestSaving | None = None  # where a digest would have made the results smaller
