"""Reading numbers from text as leniently as MySQL does, and printing them as it does."""

from __future__ import annotations

import decimal
import math
import re
import struct
import sys
from decimal import Decimal

from analysis.base.errors import Er, SqlError
from analysis.base.types import MAX_DECIMAL_DIGITS, Kind, SqlType

# Wide enough that the product of any two of our decimals is exact.
EXACT = decimal.Context(prec=200, rounding=decimal.ROUND_HALF_UP)
FLOAT_MAX = 3.4028234663852886e38
_MAX_EXPONENT = 400  # beyond every type's range, so a larger one need not be worked out
_FIXED_WIDTH = 22

_NUMBER = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+))(?:[eE]([-+]?\d+))?", re.ASCII)
_INTEGER = re.compile(r"[ \t]*([-+]?)0*(\d{1,40})", re.ASCII)


def leading_number(text: str) -> tuple[Decimal | None, str]:
    """The number that the text starts with, and what follows it apart from blanks."""
    match = _NUMBER.match(text)
    if match is None:
        return None, text.strip()
    number = Decimal(match[1])
    if match[2]:
        limit = _MAX_EXPONENT + len(match[1])
        number = Decimal(f"{match[1]}e{int(max(-limit, min(limit, float(match[2]))))}")
    return number, text[match.end() :].strip()


def leading_double(text: str) -> float:
    number, _ = leading_number(text)
    value = 0.0 if number is None else float(number)
    return math.copysign(sys.float_info.max, value) if math.isinf(value) else value


def leading_integer(text: str) -> int:
    """As CAST reads it: no fraction, no exponent, and within 64 bits of either kind."""
    match = _INTEGER.match(text)
    return max(-(2**63), min(2**64 - 1, int(match[1] + match[2]))) if match else 0


def exact(number: int | float | Decimal) -> Decimal:
    """A double counts as the shortest digits that name it."""
    return Decimal(repr(number)) if isinstance(number, float) else Decimal(number)


def rounded(number: Decimal, scale: int, rounding: str = decimal.ROUND_HALF_UP) -> Decimal:
    if number.adjusted() > EXACT.prec // 2:
        return number
    result = number.quantize(Decimal((0, (1,), -scale)), rounding, EXACT)
    return result if result else result.copy_abs()


def largest(type: SqlType) -> Decimal:
    """The largest value of a DECIMAL type."""
    return Decimal((0, (9,) * type.length, -type.scale))


def clamped(number: Decimal, type: SqlType) -> Decimal:
    """The nearest value of a DECIMAL type.

    One of 38 digits may stand for a wider one that would hold the number, so it refuses instead.
    """
    limit, nearest = largest(type), rounded(number, type.scale)
    if nearest.copy_abs() <= limit:
        return nearest
    if type.length == MAX_DECIMAL_DIGITS:
        message = f"DECIMAL value is out of range: Portico holds {MAX_DECIMAL_DIGITS} digits"
        raise SqlError(Er.DATA_OUT_OF_RANGE, message)
    return limit.copy_sign(nearest)


def single(value: float) -> float:
    """The nearest FLOAT."""
    return float(struct.unpack("f", struct.pack("f", value))[0])


def format_double(value: float) -> str:
    number = Decimal(repr(value)).normalize(EXACT)
    sign, digits, _ = number.as_tuple()
    point = number.adjusted() + 1
    if -15 < point <= 15 or 0 < point < len(digits):
        fixed = format(number, "f")
        if len(fixed) <= _FIXED_WIDTH:
            return fixed
    first, rest = digits[0], "".join(map(str, digits[1:]))
    return f"{'-' * sign}{first}{'.' if rest else ''}{rest}e{point - 1}"


def format_float(value: float, type: SqlType) -> str:
    """A FLOAT or a DOUBLE, with its declared number of decimals if it has one."""
    if type.display_width is not None:
        shortest = Decimal(repr(value))
        fits = shortest == rounded(shortest, type.scale)
        return format(shortest if fits else value, f".{type.scale}f")
    return format_double(float(f"{value:.6g}") if type.kind is Kind.FLOAT else value)
