"""Time zones, by name or by offset."""

from __future__ import annotations

import bisect
import datetime as dt
import functools
import itertools
import re
import zoneinfo
from typing import NamedTuple

from analysis.base.errors import Er, SqlError

UTC = "+00:00"
_OFFSET = re.compile(r"([-+])(\d{1,2}):([0-5]?\d)", re.ASCII)
_STEP = 3 * 86400  # seconds; no zone has changed its clocks twice within them since 1969


@functools.lru_cache(maxsize=256)
def time_zone(name: str) -> dt.timezone | zoneinfo.ZoneInfo:
    if name.upper() in ("SYSTEM", "UTC"):
        return dt.UTC
    if match := _OFFSET.fullmatch(name):
        minutes = (int(match[2]) * 60 + int(match[3])) * (-1 if match[1] == "-" else 1)
        if -14 * 60 < minutes <= 14 * 60:
            return dt.timezone(dt.timedelta(minutes=minutes))
    elif known := _zone_names().get(name.lower()):
        return zoneinfo.ZoneInfo(known)
    raise SqlError(Er.UNKNOWN_TIME_ZONE, f"Unknown or incorrect time zone: '{name}'")


@functools.cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}


def shifted(value: dt.datetime, source: str, target: str) -> dt.datetime | None:
    """What clocks in `target` show when those in `source`, or at its own offset, show `value`."""
    if value.tzinfo is None and source == target:
        return value
    try:
        instant = value if value.tzinfo else _instant(value, time_zone(source))
        return instant.astimezone(time_zone(target)).replace(tzinfo=None)
    except OverflowError:
        return None


def is_skipped(value: dt.datetime, zone: str) -> bool:
    """Whether the zone's clocks jump over the value."""
    return value.tzinfo is None and _jump(value.replace(tzinfo=time_zone(zone))) > 0


def _jump(local: dt.datetime) -> int:
    """The seconds by which clocks are put forward around this time."""
    before, after = (local.replace(fold=fold).utcoffset() or dt.timedelta() for fold in (0, 1))
    return int((after - before).total_seconds())


def _instant(value: dt.datetime, rules: dt.tzinfo) -> dt.datetime:
    """As in MySQL, a repeated time is the earlier one, and a skipped one is that of the jump."""
    local = value.replace(tzinfo=rules, fold=0)
    if (jump := _jump(local)) <= 0:
        return local
    latest = int(local.replace(microsecond=0).timestamp())
    change = _change(rules, latest - jump, latest)
    return dt.datetime.fromtimestamp(change, dt.UTC).replace(microsecond=value.microsecond)


def _offset(rules: dt.tzinfo, seconds: int) -> int:
    offset = dt.datetime.fromtimestamp(seconds, rules).utcoffset() or dt.timedelta()
    return int(offset.total_seconds())


def _change(rules: dt.tzinfo, start: int, end: int) -> int:
    """The first second that has another offset than `start`."""
    old = _offset(rules, start)
    return start + bisect.bisect(range(start, end), False, key=lambda s: _offset(rules, s) != old)


class Period(NamedTuple):
    start: int  # seconds since 1970
    offset: int | None  # seconds east of UTC; None for local times that are skipped


def periods(zone: str, start: int, end: int, *, local: bool) -> list[Period]:
    """The zone's offsets in turn, each from a time in UTC or, if `local`, on its own clocks."""
    rules = time_zone(zone)
    samples = ((at, _offset(rules, at)) for at in range(start, end + _STEP, _STEP))
    found = [Period(start, _offset(rules, start))]
    for (earlier, old), (later, new) in itertools.pairwise(samples):
        if old != new:
            change = _change(rules, earlier, later)
            if local and new > old:
                found.append(Period(change + old, None))
            found.append(Period(change + max(old, new) if local else change, new))
    return found
