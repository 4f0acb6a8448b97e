"""Reading dates and times from text and numbers as leniently as MySQL does."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import dataclass
from decimal import Decimal

from analysis.bound.expressions import ZERO_DATE
from analysis.values import zones

SECOND = 1_000_000
_DAY = 86400 * SECOND
MAX_TIME = (838 * 3600 + 59 * 60 + 59) * SECOND

_MARK = r"[!-/:-@\[-`{-~]"
_DELIMITED = re.compile(
    rf"(\d+){_MARK}+(\d+){_MARK}+(\d+)"
    rf"(?:(?:T|(?:\s|{_MARK})+)(?:(\d+)(?:{_MARK}+(?:(\d+)(?:{_MARK}+(\d+)?)?)?)?)?)?",
    re.ASCII,
)
_COMPACT = re.compile(r"(\d+)(?:T(\d*))?(?=(?:\.\d*)?\s*$|[^\d!-/:-@\[-`{-~])", re.ASCII)
_TAIL = re.compile(r"(?:\.(\d*))?([-+].*)?\s*", re.ASCII | re.DOTALL)
_OFFSET = re.compile(r"\d[-+]\d\d:\d\d\s*$", re.ASCII)
# Where a time is wanted, MySQL sees a date before it only by a space, or if all is digits.
_DATE_FIRST = re.compile(r"[0-9T]{12,}(?:\.[0-9]*)?\s*$|\S+\s+\S")
_DATE_AND_HOUR = re.compile(r"[0-9]+-[0-9]+-[0-9]+ [0-9]")
_TIME = re.compile(
    r"(-?)\s*(?:(\d{1,10})\s+(?=\d.))?(\d{0,20})(?::(\d+)(?::(\d+))?)?(?:\.(\d*))?\s*", re.ASCII
)


@dataclass(frozen=True, slots=True)
class Moment:
    value: dt.datetime | str  # aware if the text has an offset; or ZERO_DATE
    scale: int = 0
    has_time: bool = False
    clean: bool = True  # nothing followed it


@dataclass(frozen=True, slots=True)
class Span:
    micros: int
    scale: int = 0
    clean: bool = True  # it was in range, and nothing followed it


@dataclass(frozen=True, slots=True)
class Fields:
    """A date as it is written, in which any part may be zero."""

    year: int
    month: int
    day: int
    micros: int  # since midnight
    offset: dt.timezone | None
    scale: int
    has_time: bool
    clean: bool


def read_fields(text: str) -> Fields | None:
    text = text.lstrip()
    if match := _COMPACT.match(text):
        fields = _compact_fields(match[1], match[2] or "")
    elif match := _DELIMITED.match(text):
        fields = [field for field in match.groups() if field]
    else:
        return None
    tail = _TAIL.match(text, match.end())
    if tail is None or not 3 <= len(fields) <= 6 or max(map(len, fields)) > 9:
        return None
    clean = tail.end() == len(text)
    if 3 < len(fields) < 6 and not clean and tail[0].isspace():
        return None
    year, month, day, hour, minute, second = [*map(int, fields), 0, 0, 0][:6]
    fraction = (tail[1] or "") if len(fields) == 6 else ""
    micros = (hour * 3600 + minute * 60 + second) * SECOND + _micros(fraction)
    if len(fields[0]) == 2 and (year or month or day or micros):
        year += 2000 if year < 70 else 1900
    if year > 9999 or month > 12 or day > 31 or hour > 23 or minute > 59 or second > 59:
        return None
    offset = None
    if tail[2] and (offset := _offset(tail[2].rstrip())) is None:
        return None
    return Fields(year, month, day, micros, offset, min(len(fraction), 6), len(fields) > 3, clean)


def _offset(text: str) -> dt.timezone | None:
    if not re.fullmatch(r"[-+]\d\d:[0-5]\d", text, re.ASCII) or text == "-00:00":
        return None
    offset = dt.timedelta(hours=int(text[:3]), minutes=int(text[0] + text[4:]))
    return dt.timezone(offset) if abs(offset) <= dt.timedelta(hours=14) else None


def parse_datetime(text: str) -> Moment | None:
    """None if the text is no date that a column can hold."""
    read = read_fields(text)
    if read is None:
        return None
    is_zero = not (read.year or read.month or read.day or read.micros)
    value = ZERO_DATE if is_zero else _on_calendar(read, read.year)
    return Moment(value, read.scale, read.has_time, read.clean) if value else None


def in_year_zero(text: str) -> str | None:
    """A date of that year, which an engine can compute with and Python cannot, spelled in full."""
    read = read_fields(text)
    value = _on_calendar(read, 1) if read and not read.year and not read.offset else None
    return f"{value.year - 1:04}{format_datetime(value, 6)[4:]}" if value else None


def _on_calendar(read: Fields, year: int) -> dt.datetime | None:
    try:
        day = dt.datetime(year, read.month, read.day, tzinfo=read.offset)
        return day + dt.timedelta(microseconds=read.micros)
    except (ValueError, OverflowError):
        return None


def _compact_fields(digits: str, time: str) -> list[str]:
    year = 4 if len(digits) in (4, 8) or len(digits + time) >= 14 else 2
    digits += time
    return [digits[:year], *(digits[at : at + 2] for at in range(year, len(digits), 2))]


def _micros(fraction: str) -> int:
    return (int(fraction[:7].ljust(7, "0")) + 5) // 10


def spelled_out(number: Decimal) -> str:
    """A number is read as YYMMDD, YYYYMMDD, YYMMDDhhmmss or YYYYMMDDhhmmss."""
    if not 0 <= number < 10**14 or 1 <= number < 101:
        return ""
    whole, _, fraction = format(abs(number), "f").partition(".")
    whole = whole.zfill(next(size for size in (6, 8, 12, 14) if len(whole) <= size))
    return f"{whole}.{fraction}"


def number_as_datetime(number: Decimal) -> Moment | None:
    return parse_datetime(spelled_out(number))


def value_of(moment: Moment | None, zero_dates: bool) -> dt.datetime | str | None:
    """A moment with an offset is given in UTC."""
    if moment is None or isinstance(moment.value, str):
        return moment.value if moment and zero_dates else None
    return zones.shifted(moment.value, zones.UTC, zones.UTC)


def in_zone(text: str, zone: str) -> str:
    """Text that has an offset, as the zone's clocks show it. Any other is as it was."""
    moment = parse_datetime(text) if _OFFSET.search(text) else None
    if moment is None or isinstance(moment.value, str) or moment.value.tzinfo is None:
        return text
    value = zones.shifted(moment.value, zone, zone)
    spelled = format_datetime(value, moment.scale) if value else text
    return spelled.replace(" ", "T") if "T" in text else spelled


def parse_time(text: str) -> Span | None:
    text = text.lstrip()
    text = in_zone(text, zones.UTC) if _DATE_FIRST.match(text) else text
    read = read_fields(text) if len(text) >= 12 and _DATE_FIRST.match(text) else None
    if read is not None and read.has_time:
        whole = not (read.month and read.day) or _on_calendar(read, read.year or 1)
        return Span(read.micros % _DAY, read.scale, read.clean) if whole else None
    match = None if _DATE_AND_HOUR.match(text) else _TIME.match(text)
    if match is None or not (match[3] or match[6]):
        return None
    sign, days, first, minutes, seconds, fraction = match.groups("")
    if not days and not minutes:
        first, minutes, seconds = first[:-4], first[-4:-2], first[-2:]
    hour, minute, second = (int(field[:20] or 0) for field in (first, minutes, seconds))
    if minute > 59 or second > 59 or hour >= 2**32:
        return None
    micros = ((int(days or 0) * 24 + hour) * 3600 + minute * 60 + second) * SECOND
    micros += _micros(fraction)
    clean = match.end() == len(text) and micros <= MAX_TIME
    return Span(min(micros, MAX_TIME) * (-1 if sign else 1), min(len(fraction), 6), clean)


def number_as_time(number: Decimal) -> Span | None:
    if number >= 10**10 and (moment := number_as_datetime(number)):
        return Span(time_of_day(moment.value), moment.scale)
    if abs(number) >= 8385960:
        return None
    return parse_time(format(number, "f"))


def time_of_day(value: dt.date | str) -> int:
    if not isinstance(value, dt.datetime):
        return 0
    return (value.hour * 3600 + value.minute * 60 + value.second) * SECOND + value.microsecond


def midnight(value: dt.date) -> dt.datetime:
    """A date as a datetime."""
    return value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())


def round_time(micros: int, scale: int) -> int:
    unit: int = 10 ** (6 - scale)
    return (abs(micros) + unit // 2) // unit * unit * (-1 if micros < 0 else 1)


def round_datetime(value: dt.datetime, scale: int) -> dt.datetime | None:
    """None if it rounds past the year 9999."""
    change = round_time(value.microsecond, scale) - value.microsecond
    try:
        return value + dt.timedelta(microseconds=change) if change else value
    except OverflowError:
        return None


def _fraction(micros: int, scale: int) -> str:
    return f".{micros:06}"[: scale + 1] if scale else ""


def format_time(micros: int, scale: int) -> str:
    seconds, fraction = divmod(abs(micros), SECOND)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return ("-" if micros < 0 else "") + clock + _fraction(fraction, scale)


def format_datetime(value: dt.datetime, scale: int) -> str:
    return value.isoformat(" ", "seconds") + _fraction(value.microsecond, scale)


def digits_of(text: str) -> Decimal:
    """A printed date or time as the number that MySQL takes it for."""
    return Decimal(text[0] + re.sub("[- :]", "", text[1:]))
