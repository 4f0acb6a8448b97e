"""Time zones, by name or by offset."""

from __future__ import annotations

import datetime as dt
import functools
import re
import zoneinfo

from analysis.base.errors import Er, SqlError

UTC = "+00:00"
_OFFSET = re.compile(r"([-+])(\d{1,2}):([0-5]?\d)", re.ASCII)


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
    if value.tzinfo is None:
        if source == target:
            return value
        value = value.replace(tzinfo=time_zone(source))
    try:
        return value.astimezone(time_zone(target)).replace(tzinfo=None)
    except OverflowError:
        return None
