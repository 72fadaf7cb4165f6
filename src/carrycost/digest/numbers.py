"""Read numbers as people write them, exactly, and refuse to guess what 1,234 means."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from decimal import Context, Decimal
from functools import cache
from typing import NamedTuple
from unicodedata import normalize

EXACT = Context(prec=400)  # holds any sum of the numbers that the patterns below admit
MISSING = frozenset({"na", "n/a", "#n/a", "nan", "null", "none", "nil", "-", "--", "—", "?", "\\n"})

CURRENCY_CODES = (
    "USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "NZD", "CNY", "INR", "KRW", "SEK", "NOK",
    "DKK", "PLN", "CZK", "BRL", "MXN", "SGD", "HKD", "ZAR",
)  # fmt: skip

_UNIT = "|".join([r"(?:R|US|C|A)?\$|[€£¥₹₩₽₺]|kr\.?|zł|Kč", *CURRENCY_CODES])
_PLAIN = r"-?\d{1,40}+(?:\.\d{1,40}+)?+(?:[eE][-+]?\d\d?+)?+"
_ALL_PLAIN = re.compile(rf"(?:{_PLAIN}\n)*+", re.ASCII)
_DRESSED = re.compile(
    rf"(\(?)([-+−]?)({_UNIT}|) ?([-−]?)(\(?)"
    r"([.,]?\d[\d.,'’ ]{0,60}?(?:[eE][-+]?\d\d?)?)(-?)"
    rf"\s?({_UNIT}|[%円元]|ms|)(\)?)",
    re.ASCII,
)
_NUMERIC_SHARE = 0.8
_POINT_UNITS = ("$", "£", "¥", "₹", "円")
_HABIT_VALUES = 50  # of so many fractions, 199 in 200 samples would have a shorter one


class NumberStyle(NamedTuple):
    decimal: str  # "point" or "comma"
    unit: str = ""

    def read(self, text: str) -> Decimal | None:
        if not (parts := _undress(text)) or parts[2] not in ("", self.unit):
            return None
        sign, digits, _ = parts
        if not _form(self.decimal).fullmatch(digits):
            return None
        mark = "." if self.decimal == "point" else ","
        bare = "".join(char for char in digits if char.isalnum() or char in (mark, "+", "-"))
        return Decimal(sign + bare.replace(mark, "."))

    def read_all(self, texts: Collection[str]) -> dict[str, Decimal]:
        """Return the number for each of the texts that is one."""
        if _are_plain(texts) and (self.decimal == "point" or "." not in "".join(texts)):
            return dict(zip(texts, map(Decimal, texts), strict=True))
        return {text: number for text in texts if (number := self.read(text)) is not None}


def _are_plain(texts: Collection[str]) -> bool:
    joined = "\n".join(texts) + "\n"
    return joined.count("\n") == len(texts) and _ALL_PLAIN.fullmatch(joined) is not None


@cache
def _form(decimal: str) -> re.Pattern[str]:
    mark, group = (r"\.", ",") if decimal == "point" else (",", r"\.")
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{group}|['’ ])\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" * (decimal == "point")
    return re.compile(rf"(?:\d*|{grouped}{lakhs})(?:{mark}\d*)?(?:[eE][-+]?\d\d?)?")


def _undress(text: str) -> tuple[str, str, str] | None:
    """Return the sign, the digits and the unit."""
    if not (match := _DRESSED.fullmatch(text if text.isascii() else normalize("NFKC", text))):
        return None
    opened, sign, before, inner_sign, inner_opened, digits, late_sign, after, closed = (
        match.groups()
    )
    if len(opened + inner_opened) != len(closed):
        return None
    return (
        "-" * bool(closed or inner_sign or late_sign or sign.strip("+")),
        digits.strip(),
        before or after,
    )


def _readings(text: str) -> list[str]:
    parts = _undress(text)
    return [style for style in ("point", "comma") if parts and _form(style).fullmatch(parts[1])]


def are_numbers(texts: Collection[str]) -> bool:
    """Whether a field with these distinct values holds numbers, a few strays aside."""
    if _are_plain(texts):
        return True
    present = [text for text in texts if text.lower() not in MISSING][:200]
    found = sum(bool(_readings(text)) for text in present)
    return found > 0 and (found >= _NUMERIC_SHARE * len(present) or found >= len(present) - 1 > 1)


def unit_of(texts: Iterable[str]) -> str:
    units = Counter(parts[2] for parts in map(_undress, texts) if parts and parts[2])
    return max(units, key=units.__getitem__, default="")


def decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the mark that the first telling value has: 1.5 and 1,234.5 tell, 1.234 does not."""
    for text in texts:
        if ("." in text or "," in text) and len(readings := _readings(text)) == 1:
            return readings[0]
    return None


def mark_by_habit(texts: Collection[str]) -> str | None:
    """Return the mark of a column in which no single value tells, if the whole column does.

    Dollars and yen have a decimal point. And 512 among many values with exactly three digits
    after their mark is a number too small to be grouped: a fraction would be written 512.000.
    """
    marked = [text for text in texts if "." in text or "," in text]
    if unit_of(marked[:50]) in _POINT_UNITS:
        return "point"
    has_bare = any(text.isdigit() and len(text) <= 3 and text != "0" for text in texts)
    if has_bare and len(marked) >= _HABIT_VALUES:
        return "point" if "," in marked[0] else "comma"
    return None


def doubtful(texts: Iterable[str]) -> str | None:
    """Return a value that is one number with a decimal point and another with a decimal comma."""
    return next((t for t in texts if ("." in t or "," in t) and len(_readings(t)) == 2), None)


def plain(number: Decimal) -> str:
    return f"{number.normalize(EXACT):f}" if number else "0"
