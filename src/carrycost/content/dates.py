"""Read dates and times as programs and people write them."""

import re
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from carrycost.content.patterns import pattern

# A year of two digits beyond next year may as well be in the last century.
NEAR_YEARS = range(2000, datetime.now(UTC).year + 2)
SERIAL = "serial"  # in place of a date order: the field counts days, as spreadsheets do

_SERIAL_EPOCH = datetime(1899, 12, 30)
_SERIAL_DAY = pattern(r"[345]\d{4}(?:\.\d{1,12})?", re.ASCII)
EPOCH = datetime(1970, 1, 1)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
# From 1995 to 2050. Outside it, a large number is more likely a size or an id.
_EPOCH_SECONDS = range(788_918_400, 2_524_608_000)
# Hours from UTC. CST, IST and AST are not here, since each is the name of several zones.
_ZONES = {
    "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2,
    "EET": 2, "SAST": 2, "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9,
    "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EDT": -4, "EST": -5, "CDT": -5,
    "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9, "HST": -10,
}  # fmt: skip
_ZONE_NAME = pattern(r"\d:\d\d(?:[.,]\d+)?(?:\s?[AP]M)? \(?([A-Z]{3,4})\b(?![-+])")

_ISO = pattern(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?")
_ALL_ISO = pattern(
    r"(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d++)?+)?+Z?+)?+\n)*+", re.ASCII
)
_CLOCK = (
    r"(?:(?:[T_:]|,? +(?:at )?)(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d)(?:[.,](?P<f>\d{1,9}))?)?"
    r"\s?(?P<half>[AP]M)? ?(?:(?P<zone>Z|UTC|GMT)?(?P<offset>[-+]\d\d(?::?\d\d)?)?)"
    r"(?: \(?(?P<name>[A-Z]{3,4})\)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_FORMS = (  # compiled on first use: most data is ISO or epoch
    rf"(?P<y>\d{{4}})[-/.年](?P<m>\d\d?)[-/.月](?P<d>\d\d?)日?{_CLOCK}",
    rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<y>\d{{4}}|\d\d){_CLOCK}",
    rf"{_WEEKDAY}(?P<d>\d\d?)\.?[-/ ](?P<m>[a-z]{{3,9}})\.?[-/ ](?P<y>\d{{4}}|\d\d){_CLOCK}",
    rf"{_WEEKDAY}(?P<m>[a-z]{{3,9}})\.? +(?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{{4}}){_CLOCK}",
    rf"{_WEEKDAY}(?P<m>[a-z]{{3}}) +(?P<d>\d\d?){_CLOCK} (?P<y>\d{{4}})",
)
_HAS_DATE = pattern(r"\d[-/.年]\d\d?[-/.月]\d|(?:" + "|".join(_MONTHS) + r")[a-z]*[-/ .]+\d", re.I)
_PERIOD = pattern(r"([12]\d{3})-(W?)(\d\d)")
_DAY_AND_MONTH = pattern(
    r"(?=\d\d?[-/]|\d\d\.\d\d\.\d\d\b)(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)"
)
_COUNTED = pattern(r"(\d{9,19})(?:\.(\d{1,9}))?")


class Moment(NamedTuple):
    instant: float  # seconds since 1970; a time without an offset counts as UTC
    wall: float  # the same by the clock that the record shows
    text: str


@lru_cache(maxsize=4096)
def read_time(
    text: str,
    order: str | None = None,
    *,
    counted: bool = False,
    years: range = NEAR_YEARS,
    zone: str = "",
) -> Moment | None:
    """Return the moment, or None. With `counted`, epoch times and 20261225 are times too.

    A year of two digits is one of `years`. A time in a zone whose offset is unknown is read only
    if that is `zone`, and then no other is, since the two could not be put in order.
    """
    if zone and unknown_zone(text) != zone:
        return None
    try:
        if _ISO.fullmatch(text):
            return _moment(datetime.fromisoformat(text), text)
        if order == SERIAL and is_serial_day(text):
            time = _SERIAL_EPOCH + timedelta(seconds=round(float(text) * 86400))
            return _moment(time, time.isoformat().removesuffix("T00:00:00"))
        if counted and text[:1].isdigit() and (moment := _from_digits(text)):
            return moment
        if period := _PERIOD.fullmatch(text):
            year, part = int(period[1]), int(period[3])
            start = (
                datetime.fromisocalendar(year, part, 1) if period[2] else datetime(year, part, 1)
            )
            return _moment(start, text)
        is_date = len(text) < 60 and _HAS_DATE.search(text) and unknown_zone(text) == zone
        return _from_words(text, order, years) if is_date else None
    except (ValueError, OverflowError):
        return None


def read_iso(texts: Collection[str]) -> list[Moment] | None:
    """Read many times at once, if all are ISO and either all in UTC or all without an offset."""
    joined = "\n".join(texts) + "\n"
    if joined.count("\n") != len(texts) or not _ALL_ISO.fullmatch(joined):
        return None
    epoch = EPOCH.replace(tzinfo=UTC) if "Z" in joined else EPOCH
    try:
        seconds = [(time - epoch).total_seconds() for time in map(datetime.fromisoformat, texts)]
    except (ValueError, TypeError):
        return None
    return list(map(tuple.__new__, repeat(Moment), zip(seconds, seconds, texts, strict=True)))


def unknown_zone(text: str) -> str:
    """Return the name of the time's zone, if that does not tell its offset."""
    found = _ZONE_NAME.search(text)
    return found[1] if found and found[1] not in _ZONES else ""


def is_serial_day(text: str) -> bool:
    """Whether this could be a spreadsheet's number for a day from 1982 to 2064."""
    return _SERIAL_DAY.fullmatch(text) is not None


def _moment(time: datetime, text: str) -> Moment:
    if (offset := time.utcoffset()) is None:
        wall = (time - EPOCH).total_seconds()
        return Moment(wall, wall, text)
    instant = time.timestamp()
    return Moment(instant, instant + offset.total_seconds(), text)


def _from_digits(text: str) -> Moment | None:
    if len(text) in (8, 14) and text.isdigit() and text[:2] in ("19", "20"):
        time = datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
        return _moment(time, time.isoformat()[: 10 if len(text) == 8 else None])
    if not (match := _COUNTED.fullmatch(text)):
        return None
    for unit in (1, 10**3, 10**6, 10**9):
        if (seconds := int(match[1]) // unit) in _EPOCH_SECONDS:
            shown = datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
            return Moment(float(text) / unit, float(text) / unit, shown)
    return None


def _from_words(text: str, order: str | None, years: range) -> Moment | None:
    match = next(filter(None, (re.fullmatch(form, text, re.IGNORECASE) for form in _FORMS)), None)
    if not match:
        return None
    parts = match.groupdict()
    if "mark" in parts:
        if parts["mark"] == "." and len(parts["y"]) == 2 and len(parts["a"] + parts["b"]) < 4:
            return None  # a version, such as 1.2.10
        if not (order := order or ("dmy" if parts["mark"] == "." else None)):
            return None
        parts.update(zip(order, (parts["a"], parts["b"], parts["y"]), strict=True))
    year = int(parts["y"])
    if len(parts["y"]) < 4 and (year := years.start + (year - years.start) % 100) not in years:
        return None
    shown = f"{year:04}-{month_number(parts['m']):02}-{int(parts['d']):02}{_clock(parts)}"
    return _moment(datetime.fromisoformat(shown), shown)


def month_number(text: str) -> int:
    return int(text) if text.isdigit() else _MONTHS.index(text[:3].lower()) + 1


def _clock(parts: dict[str, str]) -> str:
    if not parts["H"]:
        return ""
    hour = int(parts["H"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    seconds = f":{parts['S']}" * bool(parts["S"]) + f".{parts['f']}" * bool(parts["f"])
    hours = _ZONES.get((parts["name"] or "").upper(), 0 if parts["zone"] else None)
    named = "" if hours is None else f"{hours:+03}:00" if hours else "Z"
    return f"T{hour:02}:{parts['M']}{seconds}{parts['offset'] or named}"


def week_of(moment: Moment) -> str:
    year, week, _ = (EPOCH + timedelta(seconds=moment.wall)).isocalendar()
    return f"{year}-W{week:02}"


def needs_order(text: str) -> bool:
    return _DAY_AND_MONTH.match(text) is not None


def may_begin_with_year(texts: Iterable[str]) -> bool:
    """Whether dates such as 26/01/29 could as well be year, month and day.

    They could not if one would be no date, or if they vary as days do only at their start.
    """
    matches = filter(None, map(_DAY_AND_MONTH.match, texts))
    found = list(dict.fromkeys(tuple(map(int, match.groups())) for match in matches))
    if not found or not all(month <= 12 and 0 < day <= 31 for _, month, day in found):
        return False
    starts, months, ends = map(set, zip(*found, strict=True))
    is_sorted = sorted(found) in (found, found[::-1]) and len(found) > len(starts) > 1 < len(months)
    return len(starts) < 2 * len(ends) or is_sorted


def date_order(texts: Iterable[str]) -> str | None:
    """Return the order that the first telling date has: 25/12/2026 tells, 01/02/2026 does not."""
    for match in filter(None, map(_DAY_AND_MONTH.match, texts)):
        if "." in match[0]:  # nobody who writes dots puts the month first
            return "dmy"
        if (int(match[1]) > 12) != (int(match[2]) > 12):
            return "dmy" if int(match[1]) > 12 else "mdy"
    return None
