"""Rows that add other rows up. Counted as records, they would double every sum."""

import re
from itertools import filterfalse, islice

_WORD = (
    r"(?:(?:grand|sub|sous)[ -]?)?tota(?:ls?|le|al|ux)|(?:zwischen|gesamt)?summe|sum|summa|suma"
    r"|(?:ins)?gesamt(?:ergebnis)?|razem|итого|всего|[合総小总]計|[合总小]计|합계|소계"
)
_TOTAL = re.compile(rf"(?:{_WORD})(?: g[eé]n[eé]ral| geral)?(?: ?\(.*\))? ?:?", re.IGNORECASE)
_NAMES_A_TOTAL = re.compile(
    rf"(?:{_WORD})\b.*|.*\b(?:{_WORD}) ?:?|.*[合総小]計|(?:average|mean|avg|平均):?", re.IGNORECASE
)
_FIGURE = re.compile(r"\D{0,4}\d[\d\s.,'’]*\D{0,4}|\W*|[A-Z]{3}")
_LABEL_CHARS = 60


def is_total(label: str) -> bool:
    """Whether the label says "total" and nothing else."""
    return _TOTAL.fullmatch(label) is not None


def names_a_total(label: str) -> bool:
    """North Total does, but so does Total Energies."""
    return len(label) <= _LABEL_CHARS and _NAMES_A_TOTAL.fullmatch(label) is not None


def is_summary_row(cells: list[str], above: list[str]) -> bool:
    """Whether a row has a total's label, figures, and gaps where the record above has none."""
    words = list(islice(filterfalse(_FIGURE.fullmatch, filter(None, cells)), 3))
    if not 1 <= len(words) <= 2 or not any(map(names_a_total, words)):
        return False
    gaps = sum(bool(upper and not cell) for upper, cell in zip(above or cells, cells, strict=False))
    if any(map(is_total, words)):
        return gaps > 0 or (not above and "" in cells)
    return gaps > 0 and len(words) == 1
