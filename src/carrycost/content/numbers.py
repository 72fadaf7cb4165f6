"""Read numbers as people write them, exactly, and refuse to guess what 1,234 means."""

import re
from collections.abc import Collection, Iterable
from decimal import Context, Decimal
from functools import cache
from math import inf
from typing import NamedTuple
from unicodedata import category, normalize

from carrycost.content.patterns import pattern
from carrycost.content.units import CURRENCY, MEASURE, NANOSECONDS

EXACT = Context(prec=400)  # holds any sum of the numbers that the patterns below admit
MARKS = ("point", "comma")
_MISSING = frozenset(
    ("", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "-", "--", "–", "—", "?", "\\n")
)

_MINUS = str.maketrans("−–—‐‒▲△", "-------")  # Japanese accounts write a loss as ▲500
_PLAIN = r"-?\d{1,40}+(?:\.\d{1,40}+)?+(?:[eE][-+]?\d\d?+)?+"
_ALL_PLAIN = pattern(rf"(?:{_PLAIN}\n)*+", re.ASCII)
_DRESSED = pattern(
    rf"(\(?)([-+]?) ?({CURRENCY}|) ?(-?)(\(?)"
    r"([.,]?\d[\d.,'’ ]{0,60}?(?:[eE][-+]?\d\d?)?)(-?)"
    rf"\s?({CURRENCY}|%|{MEASURE}|{'|'.join(NANOSECONDS)}|)(\)?)",
    re.ASCII,
)


class Number(NamedTuple):
    value: Decimal
    unit: str

    def in_unit(self, unit: str) -> "Number":
        """Return a duration in seconds or a part of one. Any other number stays as it is."""
        if self.unit not in NANOSECONDS or NANOSECONDS.get(unit, inf) > 10**9:
            return self
        nanoseconds = EXACT.multiply(self.value, NANOSECONDS[self.unit])
        return Number(EXACT.divide(nanoseconds, NANOSECONDS[unit]), unit)


def is_missing(text: str) -> bool:
    return text.strip().lower() in _MISSING


def read_number(text: str, mark: str | None, *, any_mark: bool = False) -> Number | None:
    """Read by this decimal mark; with `any_mark`, by the other if only that fits.

    Without a mark, a number is read only if it cannot be read in two ways.
    """
    if text.isascii() and text.isdigit() and len(text) <= 40:
        return Number(Decimal(text), "")
    if not (parts := _undress(text)):
        return None
    sign, digits, unit = parts
    if not (mark and _form(mark).fullmatch(digits)):
        marks = readings(text) if any_mark or not mark else []
        if not marks or is_ambiguous(text):
            return None
        mark = marks[0]
    bare = re.sub("[,'’ ]" if mark == "point" else "[.'’ ]", "", digits)
    return Number(Decimal(sign + bare.replace(",", ".")), unit)


def read_plain(texts: Collection[str], mark: str | None) -> dict[str, Decimal] | None:
    """Read many numbers at once, if all are written as programs write them."""
    joined = "\n".join(texts) + "\n"
    is_plain = joined.count("\n") == len(texts) and _ALL_PLAIN.fullmatch(joined)
    if is_plain and (mark == "point" or "." not in joined):
        return dict(zip(texts, map(Decimal, texts), strict=True))
    return None


@cache
def _form(mark: str) -> re.Pattern[str]:
    point, group = (r"\.", ",") if mark == "point" else (",", r"\.")
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{group}|['’ ])\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" * (mark == "point")
    return re.compile(rf"(?:\d*|{grouped}{lakhs})(?:{point}\d*)?(?:[eE][-+]?\d\d?)?")


def _undress(text: str) -> tuple[str, str, str] | None:
    """Return the sign, the digits and the unit."""
    if not text.isascii():
        if len(text) > 80 or "No" in map(category, text):  # 10² is not 102
            return None
        text = normalize("NFKC", text).translate(_MINUS)
    # Most cells are words or plain decimals, and the pattern is slow to compile.
    if text.isalpha():
        return None
    if len(text) <= 40 and text.isascii() and text.replace(".", "", 1).isdigit():
        return "", text, ""
    if not (match := _DRESSED.fullmatch(text.strip())):
        return None
    opened, sign, before, inner_sign, inner_opened, digits, late_sign, after, closed = (
        match.groups()
    )
    if len(opened + inner_opened) != len(closed):
        return None
    is_negative = closed or inner_sign or late_sign or sign == "-"
    return "-" * bool(is_negative), digits.strip(), f"{before} {after}".strip()


def readings(text: str) -> list[str]:
    """Return the decimal marks with which the text is a number."""
    parts = _undress(text)
    return [mark for mark in MARKS if parts and _form(mark).fullmatch(parts[1])]


def is_ambiguous(text: str) -> bool:
    """Whether this is one number with a decimal point and another with a decimal comma."""
    return re.search(r"\d[.,．，]\d", text) is not None and len(readings(text)) == 2


def decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the mark that the first telling value has: 1.5 and 1,234.5 tell, 1.234 does not."""
    for text in texts:
        if ("." in text or "," in text) and len(marks := readings(text)) == 1:
            return marks[0]
    return None


def plain(number: Decimal) -> str:
    return f"{number.normalize(EXACT):f}" if number else "0"
