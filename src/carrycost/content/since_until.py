"""Times as the user means them: the values of --since, --until and --split, and time zones."""

import re
from calendar import monthrange
from collections.abc import Callable
from datetime import date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from carrycost.content.dates import EPOCH, Moment, date_order, read_time
from carrycost.content.patterns import pattern
from carrycost.errors import InputError

EXAMPLES = "2026-12-01, 2026-12, Dec 3 2026, 2026-12-01T09:30Z, today, yesterday, 5h, 7d or 2w"

_DAY = 86_400
_QUARTER_HOUR_MS = 900_000  # every time zone's days begin on one
_YEAR_FIRST = pattern(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d{4})(\d\d)(\d\d)")
_AGO = pattern(r"(\d{1,4})(min|h|d|w)")
_UNIT_SECONDS = {"min": 60, "h": 3600, "d": _DAY, "w": 7 * _DAY}
_NAMED_DAYS = {"today": "0d", "yesterday": "1d"}
_HAS_OFFSET = re.compile(r"[T ]\d\d:.*[-+Z]").search
_CONVERTIBLE = 2 * _DAY, 376_000 * _DAY  # 1970 to 2999, which every system can convert


class TimeSpan(NamedTuple):
    """The whole of the year, month, week, day, minute or second that a value names.

    `start` and `end` (exclusive) are seconds since 1970: in UTC if the value has an offset, and
    else on the clock of whatever it is compared with.
    """

    text: str  # in ISO form
    start: float
    end: float
    has_offset: bool = False
    local_offset: float = 0  # for `5h`: that of a record whose time states none

    def time_of(self, record: Moment) -> float:
        """Return a record's time on the scale of `start` and `end`."""
        if not self.has_offset:
            return record.wall
        is_local = self.local_offset and not _HAS_OFFSET(record.text)
        return record.instant - self.local_offset if is_local else record.instant

    def milliseconds(self, zone: tzinfo | None) -> tuple[int, int]:
        """Return the start and the end as Unix times, reading a time without offset in `zone`."""
        start, end = (min(max(at, _CONVERTIBLE[0]), _CONVERTIBLE[1]) for at in self[1:3])
        if not self.has_offset:
            clock = EPOCH.replace(tzinfo=zone)
            start, end = ((clock + timedelta(seconds=at)).timestamp() for at in (start, end))
        return round(start * 1000), max(round(end * 1000), round(start * 1000) + 1)


def parse_range(
    since: str | date | None, until: str | date | None, zone: tzinfo | None = None
) -> tuple[TimeSpan | None, TimeSpan | None]:
    """Read --since and --until, which are both inclusive."""
    first = parse_period(since, "--since", zone) if since else None
    last = parse_period(until, "--until", zone) if until else None
    if first and last:
        is_reversed = first.start >= last.end
        if first.has_offset != last.has_offset:
            is_reversed = first.milliseconds(zone)[0] >= last.milliseconds(zone)[1]
        if is_reversed:
            raise InputError(f"--since {since} is after --until {until}; swap them")
    return first, last


def parse_period(value: str | date, flag: str, zone: tzinfo | None = None) -> TimeSpan:
    """Read one flag's value. `7d` is all of the day a week ago, and `5h` the minute 5 hours ago."""
    if isinstance(value, date):
        return _whole_day(value)
    text = value.strip()
    if ago := _AGO.fullmatch(_NAMED_DAYS.get(text.lower(), text.lower())):
        span, now = timedelta(seconds=int(ago[1]) * _UNIT_SECONDS[ago[2]]), datetime.now(zone)
        if ago[2] in ("d", "w"):
            return _whole_day(now.date() - span)
        start = (now.timestamp() - span.total_seconds()) // 60 * 60
        then = datetime.fromtimestamp(start, zone).astimezone(zone)
        offset = (then.utcoffset() or timedelta()).total_seconds()
        return TimeSpan(then.isoformat(timespec="minutes"), start, start + 60, True, offset)
    if found := _YEAR_FIRST.fullmatch(text):
        try:
            return _whole_day(date(*(int(part) for part in found.groups() if part)))
        except ValueError as error:
            raise InputError(f"{flag} {value!r} is not a date: {error}") from None
    is_year = len(text) == 4 and text.isdigit()
    if not (
        first := read_time(f"{text}-01" if is_year else text, date_order([text]), counted=True)
    ):
        raise InputError(f"{flag} {value!r} is not a date: write the year first, as in {EXAMPLES}")
    if "W" in (shown := first.text):
        length = 7.0 * _DAY
    elif len(shown) == len("2026-12"):
        year, month = int(shown[:4]), int(shown[5:])
        months = range(1, 13) if is_year else [month]
        length = _DAY * sum(monthrange(year, one)[1] for one in months)
    elif len(shown) == len("2026-12-01"):
        length = _DAY
    else:
        length = 60 if shown[16:17] != ":" else 1e-6 if "." in shown + text else 1
    start = first.instant
    return TimeSpan(text if is_year else shown, start, start + length, bool(_HAS_OFFSET(shown)))


def _whole_day(day: date) -> TimeSpan:
    start = (day.toordinal() - EPOCH.toordinal()) * _DAY
    return TimeSpan(date.isoformat(day), start, start + _DAY)


def time_zone(name: str | None) -> tzinfo | None:
    """Return the named zone, or None for the machine's own."""
    if not name:
        return None
    from zoneinfo import ZoneInfo, available_timezones

    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower():
                return ZoneInfo(known)
    raise InputError(f"unknown time zone {name!r}; use a name such as Asia/Tokyo or UTC")


def day_finder(zone: tzinfo | None) -> Callable[[int], date | None]:
    """Return a quick function from a request's time to its day; None where the log had none."""

    @lru_cache(maxsize=4096)
    def day(quarter_hour: int) -> date | None:
        start = moment(quarter_hour * _QUARTER_HOUR_MS, zone)
        return start.date() if start else None

    return lambda milliseconds: day(milliseconds // _QUARTER_HOUR_MS)


def moment(milliseconds: int, zone: tzinfo | None) -> datetime | None:
    """Return a request's time in the zone; None where the log had none."""
    if not milliseconds:
        return None
    local = datetime.fromtimestamp(milliseconds // 1000, zone)
    return local if zone else local.astimezone()
