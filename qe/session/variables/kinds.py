"""The kinds of value that a system variable takes. Each checks a value and normalises it."""

from __future__ import annotations

import re
import zoneinfo
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import TypeAlias

from analysis.base import collations
from analysis.base.errors import Er, SqlError, unsupported
from analysis.environment import VariableValue
from qe.session.client_charsets import CLIENT_CHARSETS

Kind: TypeAlias = Callable[[str, object], VariableValue]

# In the order in which MySQL prints them.
_SQL_MODES = (
    *("REAL_AS_FLOAT", "PIPES_AS_CONCAT", "ANSI_QUOTES", "IGNORE_SPACE", "ONLY_FULL_GROUP_BY"),
    *("NO_UNSIGNED_SUBTRACTION", "NO_DIR_IN_CREATE", "ANSI", "NO_AUTO_VALUE_ON_ZERO"),
    *("NO_BACKSLASH_ESCAPES", "STRICT_TRANS_TABLES", "STRICT_ALL_TABLES", "NO_ZERO_IN_DATE"),
    *("NO_ZERO_DATE", "ALLOW_INVALID_DATES", "ERROR_FOR_DIVISION_BY_ZERO", "TRADITIONAL"),
    *("HIGH_NOT_PRECEDENCE", "NO_ENGINE_SUBSTITUTION", "PAD_CHAR_TO_FULL_LENGTH"),
    "TIME_TRUNCATE_FRACTIONAL",
)
_COMBINED_MODES = {
    "ANSI": _SQL_MODES[:5],
    "TRADITIONAL": (
        *("STRICT_TRANS_TABLES", "STRICT_ALL_TABLES", "NO_ZERO_IN_DATE", "NO_ZERO_DATE"),
        *("ERROR_FOR_DIVISION_BY_ZERO", "NO_ENGINE_SUBSTITUTION"),
    ),
}
_UNBUILT_MODES = {"PAD_CHAR_TO_FULL_LENGTH", "TIME_TRUNCATE_FRACTIONAL"}
_OFFSET = re.compile(r"([+-])(\d{1,2}):([0-5]?\d)")


def wrong_value(name: str, value: object) -> SqlError:
    shown = "NULL" if value is None else value
    message = f"Variable '{name}' can't be set to the value of '{shown}'"
    return SqlError(Er.WRONG_VALUE_FOR_VAR, message)


def _wrong_type(name: str) -> SqlError:
    return SqlError(Er.WRONG_TYPE_FOR_VAR, f"Incorrect argument type to variable '{name}'")


def text(name: str, value: object) -> str:
    if value is None:
        raise wrong_value(name, value)
    if not isinstance(value, str):
        raise _wrong_type(name)
    return value


def choice(*choices: str) -> Callable[[str, object], str]:
    def check(name: str, value: object) -> str:
        if isinstance(value, float | Decimal):
            raise _wrong_type(name)
        for position, candidate in enumerate(choices):
            if value == position or str(value).upper() == candidate.upper():
                return candidate
        raise wrong_value(name, value)

    return check


def switch(name: str, value: object) -> int:
    word = {"TRUE": "ON", "FALSE": "OFF"}.get(str(value).upper(), value)
    return int(choice("OFF", "ON")(name, word) == "ON")


def integer(low: int = 0, high: int = 2**64 - 1) -> Kind:
    def check(name: str, value: object) -> int:
        if not isinstance(value, int):
            raise _wrong_type(name)
        return max(low, min(high, value))

    return check


def seconds(name: str, value: object) -> float:
    if not isinstance(value, int | float | Decimal):
        raise _wrong_type(name)
    if not 0 <= value < 2**31:
        raise wrong_value(name, value)
    return float(value)


def only(kind: Kind, allowed: VariableValue) -> Kind:
    """For a variable whose other values would change answers in ways that are not built."""

    def check(name: str, value: object) -> VariableValue:
        if str(kind(name, value)).lower() != str(allowed).lower():
            raise unsupported(f"{name} = {value}")
        return allowed

    return check


def charset(name: str, value: object) -> str:
    return collations.charset(text(name, value)).name


def client_charset(name: str, value: object) -> str:
    named = charset(name, value)
    if named not in CLIENT_CHARSETS:
        raise wrong_value(name, named)
    return named


def results_charset(name: str, value: object) -> str | None:
    return None if value is None else client_charset(name, value)


def collation(name: str, value: object) -> str:
    return collations.collation(text(name, value)).name


def sql_mode(name: str, value: object) -> str:
    if value == 0:
        return ""
    modes = {mode.strip().upper() for mode in text(name, value).split(",")} - {""}
    # Dumps of MySQL 5.7 set it, and it only ever concerned GRANT.
    modes.discard("NO_AUTO_CREATE_USER")
    for mode in sorted(modes):
        if mode not in _SQL_MODES:
            raise wrong_value(name, mode)
        if mode in _UNBUILT_MODES:
            raise unsupported(f"sql_mode {mode}")
        modes.update(_COMBINED_MODES.get(mode, ()))
    return ",".join(mode for mode in _SQL_MODES if mode in modes)


@cache
def _zone_names() -> dict[str, str]:
    return {zone.lower(): zone for zone in zoneinfo.available_timezones()}


def time_zone(name: str, value: object) -> str:
    zone = text(name, value)
    if zone.upper() in ("SYSTEM", "UTC"):
        return zone.upper()
    if offset := _OFFSET.fullmatch(zone):
        minutes = int(offset[2]) * 60 + int(offset[3])
        if minutes <= (14 * 60 if offset[1] == "+" else 14 * 60 - 1):
            return f"{offset[1] if minutes else '+'}{minutes // 60:02}:{minutes % 60:02}"
    elif zone.lower() in _zone_names():
        return _zone_names()[zone.lower()]
    raise SqlError(Er.UNKNOWN_TIME_ZONE, f"Unknown or incorrect time zone: '{zone}'")
