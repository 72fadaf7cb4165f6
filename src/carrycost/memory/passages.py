"""Passages that the app retrieved itself."""

from collections.abc import Iterable
from math import isnan
from typing import NamedTuple, SupportsFloat

from carrycost.errors import InputError
from carrycost.memory.markup import element
from carrycost.memory.transcript import encodable


class Passage(NamedTuple):
    """A retrieved text. A higher score is better, so negate a distance."""

    text: str
    score: float
    source: str = ""


Passages = Iterable[Passage | tuple[str, float]]


def ranked(passages: Passages) -> list[str]:
    """Return each distinct passage as it is sent, best first."""
    checked = [_checked(given, number) for number, given in enumerate(passages, 1)]
    best: dict[str, Passage] = {}
    for passage in sorted(checked, key=lambda passage: -passage.score):
        if words := " ".join(passage.text.split()):
            best.setdefault(words, passage)
    return [encodable(element("passage", p.text, source=p.source)) for p in best.values()]


def _checked(given: object, number: int) -> Passage:
    match given:
        case (str(text), SupportsFloat() as score, *source) if len(source) < 2:
            if isnan(score):
                raise InputError(f"the score of passage {number} is not a number")
            return Passage(text, float(score), *map(str, source))
    raise InputError(f"passage {number} must be a Passage, or a pair of text and score")
