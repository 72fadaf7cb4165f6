"""What the digest would have saved on a source's results."""

from typing import NamedTuple

from carrycost.analysis.found import Found
from carrycost.readers.reader import Call


class Trial(NamedTuple):
    """One result with the size of its real digest: its own size, if it passes unchanged."""

    found: Found
    estimate: int  # by the plain estimator, like Item.estimate
    weight: int  # by the finer one, like Item.weight
    call: Call | None
