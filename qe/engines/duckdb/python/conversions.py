"""The odd values that DuckDB's own casts would read differently from MySQL's."""

from __future__ import annotations

import decimal
import functools
from decimal import Decimal

import msgspec

from analysis.base import types
from analysis.base.collations import CHARSETS
from analysis.base.errors import Er, SqlError
from analysis.bound.expressions import ZERO_DATE, Value
from analysis.values import numbers, temporal, text
from analysis.values.storing import Destination, Given, Stored, stored
from qe.engines.duckdb.python_functions import python_function


def _spelled(value: Value) -> str | None:
    """Text that DuckDB casts back to the value."""
    if isinstance(value, Decimal):
        return format(value, "f")
    return None if value is None else "-infinity" if value is ZERO_DATE else str(value)


@python_function("VARCHAR")
def decimal_arithmetic(operator: str, left: str, right: str, scale: int) -> str | None:
    compute = numbers.EXACT.divide if operator == "/" else numbers.EXACT.multiply
    result = compute(Decimal(left), Decimal(right))
    return _spelled(numbers.rounded(result, scale, decimal.ROUND_DOWN))


@python_function("BLOB")
def bytes_bitwise(operator: str, left: bytes, right: bytes | int) -> bytes:
    bits, value = 8 * len(left), int.from_bytes(left)
    if isinstance(right, int):
        shift = min(right, bits)
        result = value << shift if operator == "<<" else value >> shift
    elif len(left) == len(right):
        other = int.from_bytes(right)
        result = {"&": value & other, "|": value | other, "^": value ^ other, "~": ~value}[operator]
    else:
        message = "Binary operands of bitwise operators must be of equal length"
        raise SqlError(Er.INVALID_BITWISE_OPERANDS_SIZE, message)
    return (result & (1 << bits) - 1).to_bytes(len(left))


@python_function("VARCHAR")
def text_to_integer(value: str) -> str:
    return str(numbers.leading_integer(value))


@python_function("VARCHAR")
def text_to_decimal(value: str, precision: int, scale: int) -> str | None:
    number = numbers.leading_number(value)[0] or Decimal(0)
    return _spelled(numbers.clamped(number, types.decimal(precision, scale)))


@python_function("VARCHAR")
def text_to_size(value: str, size: int, charset: str) -> str:
    """The whole characters within `size` bytes."""
    whole = text.encode(value, charset)[:size].decode(CHARSETS[charset].codec, "ignore")
    return value[: size if CHARSETS[charset].max_bytes == 1 else len(whole)]


@python_function("VARCHAR")
def text_to_datetime(value: str, zero_dates: bool) -> str | None:
    moment = temporal.value_of(temporal.parse_datetime(value), zero_dates)
    return _spelled(moment) or temporal.in_year_zero(value)


@python_function("VARCHAR")
def number_to_datetime(value: str, zero_dates: bool) -> str | None:
    return _spelled(temporal.value_of(temporal.number_as_datetime(Decimal(value)), zero_dates))


@python_function("BIGINT")
def text_to_time(value: str) -> int | None:
    return span.micros if (span := temporal.parse_time(value)) else None


@python_function("BIGINT")
def number_to_time(value: str) -> int | None:
    return span.micros if (span := temporal.number_as_time(Decimal(value))) else None


@python_function("VARCHAR")
def text_to_year(value: str) -> str | None:
    year, fault = stored(str(numbers.leading_integer(value)), Destination("", types.YEAR, False))
    return None if fault or numbers.leading_number(value)[0] is None else str(year)


@functools.lru_cache(maxsize=256)
def _destination(described: str) -> Destination:
    return msgspec.json.decode(described, type=Destination)


def _stored(value: Given, is_number: bool, column: Destination) -> Stored:
    return stored(Decimal(value) if is_number and isinstance(value, str) else value, column)


def _accepted(value: Given, is_number: bool, described: str, row: int) -> Value:
    column = _destination(described)
    result, fault = _stored(value, is_number, column)
    if fault is not None and column.strict and not fault.harmless:
        raise SqlError(fault.code, fault.message(column.name, row))
    return result


@python_function("VARCHAR")
def stored_text(value: Given, is_number: bool, column: str, row: int) -> str | None:
    return _spelled(_accepted(value, is_number, column, row))


@python_function("VARCHAR")
def stored_warning(value: Given, is_number: bool, described: str, row: int) -> str | None:
    column = _destination(described)
    _, fault = _stored(value, is_number, column)
    if fault is None:
        return None
    return f"{fault.code.number}:{fault.message(column.name, row)}"


python_function("DOUBLE", name="text_to_double")(numbers.leading_double)
python_function("VARCHAR", name="double_to_text")(numbers.format_double)
python_function("BLOB", name="text_to_bytes")(text.encode)
python_function("VARCHAR", name="bytes_to_text")(text.decode_or_fail)
python_function("VARCHAR", name="bytes_to_text_or_null")(text.decode)
python_function("VARCHAR", name="text_to_charset")(text.restricted)
python_function("VARCHAR", name="collation_weights")(text.weights)
python_function("BLOB", name="stored_bytes")(_accepted)
