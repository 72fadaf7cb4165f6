"""Dates as spreadsheets save them. One that can be read in two ways is never guessed."""

import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

_RULE = "write a date such as 2026-12-01 or 2026-12-01T09:30:00Z"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    r"[t\s,]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*([ap]m)?\s*(z|utc|gmt|[-+]\d\d:?\d\d)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[日.]?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)")
_NAMED_MONTH = re.compile(rf"({'|'.join(_MONTHS)})[a-z]*")
_SERIAL_DAYS = range(36_526, 73_051)  # the years 2000 to 2099, as spreadsheets count days
_SERIAL_ZERO = datetime(1899, 12, 30)
_UNIX_SECONDS = range(10**9, 10**10)
_MAX_CHARS = 64


def moment(value: object, order: Callable[[], str]) -> datetime:
    """`order` gives "dmy" or "mdy" for a date such as 01/02/2026, or "" if nothing tells."""
    text = str(value).strip()[: _MAX_CHARS + 1]
    try:
        if not text.isdecimal() or len(text) == len("20261201"):
            return datetime.fromisoformat(text)
    except ValueError:
        pass
    text = unicodedata.normalize("NFKC", text).lower()
    if re.fullmatch(r"\d+(?:[.,]\d+)?", text):
        return _numbered(float(text.replace(",", ".")))
    clock = _CLOCK.search(text)
    year, month, day = _day(text[: clock.start()] if clock else text, order)
    hour, minute, second, half, zone = clock.groups("") if clock else ("0", "0", "", "", "")
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    offset = "Z" if zone.isalpha() else zone
    try:
        return datetime.fromisoformat(
            f"{year + 2000 * (year < 100)}-{month:02}-{day:02}"
            f"T{hours:02}:{minute:0>2}:{second:0>2}{offset}"
        )
    except ValueError as error:
        raise ValueError(f"{error}; {_RULE}") from None


def proven_order(text: str) -> str:
    """Return the order of day and month that this date proves, if it proves one."""
    if not (found := _YEAR_LAST.match(text.strip())):
        return ""
    if int(found[3]) > 12:
        return "mdy"
    return "dmy" if int(found[1]) > 12 or found[2] == "." else ""


def _numbered(number: float) -> datetime:
    if int(number) in _SERIAL_DAYS:
        return _SERIAL_ZERO + timedelta(seconds=round(number * 86_400))
    for seconds in (number, number / 1000):
        if int(seconds) in _UNIX_SECONDS:
            return datetime.fromtimestamp(seconds, UTC)
    raise ValueError(_RULE)


def _day(text: str, order: Callable[[], str]) -> tuple[int, int, int]:
    if found := _YEAR_FIRST.fullmatch(text):
        return int(found[1]), int(found[2]), int(found[3])
    if found := _YEAR_LAST.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if not (known := order() or proven_order(text)) and first != second:
            raise ValueError("day or month first? Pass --dates dmy or mdy, or write the year first")
        return (year, second, first) if known == "dmy" else (year, first, second)
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    if (found := _NAMED_MONTH.search(text)) and len(numbers) == 2:
        day, year = numbers if numbers[0] <= 31 else reversed(numbers)
        return year, _MONTHS.index(found[1]) + 1, day
    raise ValueError(_RULE)
