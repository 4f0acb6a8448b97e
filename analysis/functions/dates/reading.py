"""STR_TO_DATE, for one value. It is as lenient as MySQL's, and ignores what is left over."""

from __future__ import annotations

import datetime as dt
import functools
import re

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SHORTHANDS = {"%r": ("%h", ":", "%i", ":", "%s", "%p"), "%T": ("%H", ":", "%i", ":", "%s")}
_NAMES = {
    "%M": ("month", _MONTHS),
    "%b": ("month", [name[:3] for name in _MONTHS]),
    "%W": ("weekday", _DAYS),
    "%a": ("weekday", [name[:3] for name in _DAYS]),
}
# The field that a number goes to, and the most digits that it has.
_NUMBERS = {
    "%Y": ("year", 4),
    "%y": ("year", 2),
    **dict.fromkeys(["%m", "%c"], ("month", 2)),
    **dict.fromkeys(["%d", "%e", "%D"], ("day", 2)),
    **dict.fromkeys(["%H", "%k"], ("hour", 2)),
    **dict.fromkeys(["%h", "%I", "%l"], ("hour_of_12", 2)),
    "%i": ("minute", 2),
    **dict.fromkeys(["%s", "%S"], ("second", 2)),
    "%f": ("microsecond", 6),
    "%j": ("day_of_year", 3),
    "%w": ("weekday", 1),
    **{f"%{letter}": (letter, 2) for letter in "UuVv"},
    **{f"%{letter}": (letter, 4) for letter in "Xx"},
}
_SKIPPED = {"%.": r"[!-/:-@\[-`{-~]*", "%@": "[A-Za-z]*", "%#": "[0-9]*"}


@functools.lru_cache(maxsize=256)
def pieces_of(format: str) -> tuple[str, ...]:
    """Specifiers such as %Y, and the runs of text between them."""
    return tuple(re.findall(r"%.?|[^%]+", format, re.DOTALL))


@functools.lru_cache(maxsize=256)
def _steps(format: str) -> list[str]:
    tokens = re.findall(r"%.|\S", format, re.DOTALL)
    return [step for token in tokens for step in _SHORTHANDS.get(token, (token,))]


def _fields(text: str, format: str) -> dict[str, int]:
    """Raises ValueError where the text does not fit."""
    fields: dict[str, int] = {}
    for step in _steps(format):
        text = text.lstrip()
        if not text:
            break
        text = text[_read_step(text, step, fields) :]
    if "hour_of_12" in fields:
        if not 1 <= fields["hour_of_12"] <= 12:
            raise ValueError
        fields["hour"] = fields["hour_of_12"] % 12 + fields.get("afternoon", 0)
    return fields


def _start(pattern: str, text: str) -> str:
    match = re.match(pattern, text)
    if match is None:
        raise ValueError
    return match[0]


def _read_step(text: str, step: str, fields: dict[str, int]) -> int:
    """How many characters the step takes."""
    if step in _NUMBERS:
        field, width = _NUMBERS[step]
        digits = _start(r"\+?[0-9]+", text[:width])
        fields[field] = int(digits.ljust(6, "0") if step == "%f" else digits)
        if field == "year" and len(digits) <= 2:
            fields[field] += 2000 if fields[field] < 70 else 1900
        if step == "%w":
            fields[field] = range(7).index(fields[field]) or 7  # 0 is Sunday
        return len(digits) + (2 if step == "%D" else 0)
    if step in _NAMES:
        field, names = _NAMES[step]
        word = _start("[A-Za-z]+", text).lower()
        (fields[field],) = (number for number, name in enumerate(names, 1) if name.startswith(word))
        return len(word)
    if step == "%p" and "hour_of_12" in fields:
        fields["afternoon"] = 12 * ["am", "pm"].index(text[:2].lower())
        return 2
    if len(step) > 1 and step not in _SKIPPED:
        raise ValueError
    return len(_start(_SKIPPED.get(step) or re.escape(step), text))


def _time(fields: dict[str, int]) -> dt.time:
    hour, minute, second = (fields.get(name, 0) for name in ("hour", "minute", "second"))
    return dt.time(hour, minute, second, fields.get("microsecond", 0))


def _date(fields: dict[str, int]) -> dt.date:
    weeks = [letter for letter in "UuVv" if letter in fields]
    if weeks and "weekday" in fields:
        return _day_of_week(fields, weeks[-1])
    if fields.get("day_of_year"):
        return dt.date(fields["year"], 1, 1) + dt.timedelta(fields["day_of_year"] - 1)
    return dt.date(fields["year"], fields["month"], fields["day"])


def _day_of_week(fields: dict[str, int], letter: str) -> dt.date:
    """Capital letters count weeks from the first Sunday, small ones as ISO 8601 does."""
    year = fields[{"V": "X", "v": "x"}.get(letter, "year")]
    if not (letter in "Vv") <= fields[letter] <= 53:
        raise ValueError
    if letter.islower():
        first = dt.date.fromisocalendar(year, 1, fields["weekday"])
    else:
        new_year = dt.date(year, 1, 1)
        first = new_year + dt.timedelta(-new_year.isoweekday() % 7 + fields["weekday"] % 7)
    return first + dt.timedelta(weeks=fields[letter] - 1)


def read_moment(text: str, format: str) -> dt.datetime | None:
    try:
        fields = _fields(text, format)
        return dt.datetime.combine(_date(fields), _time(fields))
    except (ValueError, KeyError, OverflowError):
        return None


def read_time(text: str, format: str) -> int | None:
    try:
        fields = _fields(text, format)
        time = _time(fields)
    except ValueError:
        return None
    hours = fields.get("day", 0) * 24 + time.hour
    return ((hours * 60 + time.minute) * 60 + time.second) * 10**6 + time.microsecond
