"""A literal as a column would hold it, spelled as MySQL prints it: for defaults and bounds."""

from __future__ import annotations

import datetime as dt
from decimal import Decimal

from analysis.base import collations
from analysis.base.types import BINARY, Kind, SqlType
from analysis.bound.expressions import ZERO_DATE, Value
from analysis.syntax.nodes import Expr, Literal, LiteralKind, Unary
from analysis.values import numbers, temporal
from analysis.values.storing import Destination, Given, stored
from analysis.values.text import decode_or_fail
from analysis.values.zones import UTC

_NUMBERS = {
    LiteralKind.BOOLEAN: int,
    LiteralKind.INTEGER: Decimal,
    LiteralKind.DECIMAL: Decimal,
    LiteralKind.FLOAT: float,
}


class Misfit(ValueError):
    """The type cannot hold the value."""


def given_value(node: Expr) -> Given | None:
    match node:
        case Literal(LiteralKind.NULL):
            return None
        case Literal(kind, text, str(name)) if name != BINARY:
            plain = given_value(Literal(kind, text))
            data = plain if isinstance(plain, bytes) else text.encode()
            return decode_or_fail(data, collations.charset(name).name)
        case Literal(LiteralKind.HEX, digits):
            return bytes.fromhex(digits.zfill(len(digits) + len(digits) % 2))
        case Literal(LiteralKind.BITS, digits):
            return int(digits or "0", 2).to_bytes((len(digits) + 7) // 8)
        case Literal(kind, text) if kind in _NUMBERS:
            number: Given = _NUMBERS[kind](text)
            return number
        case Literal(text=text):
            return text
        case Unary("-", Literal(kind, text)) if kind in _NUMBERS:
            return given_value(Literal(kind, f"-{text}"))
    raise Misfit


def _is_numeric(type: SqlType) -> bool:
    return type.is_number or type.kind in (Kind.BIT, Kind.YEAR)


def held(value: Given, type: SqlType, *, zero_dates: bool = False, zone: str = UTC) -> Value:
    if type.kind in (Kind.ARRAY, Kind.BITMAP) or (type.members and isinstance(value, Decimal)):
        raise Misfit
    if isinstance(value, bytes) and _is_numeric(type):
        value = int.from_bytes(value)
    result, fault = stored(value, Destination("", type, True, zero_dates, zone))
    if fault is not None and not fault.harmless:
        raise Misfit
    return result


def canonical(value: Given, type: SqlType, *, zero_dates: bool = False, zone: str = UTC) -> str:
    return value_text(held(value, type, zero_dates=zero_dates, zone=zone), type)


def value_text(value: Value, type: SqlType) -> str:
    """Bytes become hexadecimal digits."""
    match value:
        case bytes():
            return value.hex().upper()
        case dt.datetime():
            return temporal.format_datetime(value, type.scale)
        case int() if type.kind is Kind.TIME:
            return temporal.format_time(value, type.scale)
        case float():
            return numbers.format_double(value)
        case Decimal():
            return f"{value:.{type.scale}f}"
    if value == ZERO_DATE and type.kind in (Kind.DATETIME, Kind.TIMESTAMP):
        return f"{ZERO_DATE} {temporal.format_time(0, type.scale)}"
    return str(value)


def literal_for(text: str, type: SqlType) -> Expr:
    """The literal that stands for a canonical value exactly."""
    if _is_numeric(type):
        digits = text.removeprefix("-")
        kind = LiteralKind.DECIMAL if "." in digits else LiteralKind.INTEGER
        number = Literal(LiteralKind.FLOAT if "e" in digits else kind, digits)
        return number if digits == text else Unary("-", number)
    return Literal(LiteralKind.HEX if type.is_binary else LiteralKind.STRING, text)
