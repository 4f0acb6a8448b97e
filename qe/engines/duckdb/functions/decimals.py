"""Exact arithmetic. DuckDB keeps 18 digits in 64 bits, and divides 128 bits far more slowly.

Types are mostly far wider than their values. So what divides or rounds looks at each value, and
takes the narrowest way that holds it.
"""

from __future__ import annotations

from dataclasses import dataclass

from analysis.base.types import MAX_DECIMAL_DIGITS, Kind, SqlType
from analysis.bound.expressions import Call
from analysis.functions.conversion.numbers import whole_digits
from qe.engines.duckdb.templates import rarely
from qe.engines.duckdb.types import engine_type
from qe.engines.templates import Lowerings

NARROW = 18
_EXACT_IN_DOUBLE = 14  # digits that survive a conversion and a multiplication


@dataclass(frozen=True, slots=True)
class AttemptedQuotient(Call):
    """One that may fail beyond 38 digits, and is the quicker to plan for that."""


def is_wide(type: SqlType) -> bool:
    """Whether DuckDB holds it in 128 bits."""
    if type.kind is Kind.DECIMAL:
        return type.length + type.hidden > NARROW
    return type.kind is Kind.LARGEINT


def _beyond(operand: str, type: SqlType, whole: int) -> list[str]:
    """The test that it has more digits before the point, unless its type rules that out."""
    if min(whole_digits(type), MAX_DECIMAL_DIGITS + type.is_integer - type.carried_scale) <= whole:
        return []
    if whole < 0:
        return [f"{operand} IS NOT NULL"]
    limit = 10**whole - 1
    if type.is_integer:  # of which the lowest has no absolute value
        return [f"{operand} NOT BETWEEN {0 if type.unsigned else -limit} AND {limit}"]
    if whole >= NARROW:  # beside a HUGEINT, it would be compared as a double
        return [f"abs({operand}) > CAST({limit} AS {engine_type(type)})"]
    return [f"abs({operand}) > {limit}"]


def _operands_beyond(call: Call, room: tuple[int, int]) -> list[str]:
    left, right = (argument.type for argument in call.arguments)
    return _beyond("{0}", left, room[0]) + _beyond("{1}", right, room[1])


def _unless(tests: list[str], unusual: str, usual: str) -> str:
    return f"CASE WHEN {' OR '.join(tests)} THEN {unusual} ELSE {usual} END" if tests else usual


def narrow_if_possible(source: SqlType, template: str) -> str:
    """A template of {0}, to which a wide value is handed in 64 bits if it fits them."""
    scale = source.carried_scale
    if not is_wide(source) or scale >= NARROW - 1:
        return template
    narrow = "BIGINT" if source.is_integer else f"DECIMAL({NARROW},{scale})"
    quick = template.replace("{0}", f"CAST({{0}} AS {narrow})")
    return _unless(_beyond("{0}", source, NARROW - scale), template, quick)


def arithmetic(call: Call) -> str:
    """A sum, difference or product. DuckDB would keep that of narrow operands narrow."""
    if not is_wide(call.type):
        return "({0} {name} {1})"
    scale = (call.arguments[0] if call.name == "*" else call).type.carried_scale
    return f"(CAST({{0}} AS DECIMAL(38,{scale})) {{name}} {{1}})"


def _whole_quotient(call: Call) -> str:
    if not is_wide(call.type):
        return "({0} // {1})"
    narrow = "CAST(CAST({0} AS BIGINT) // CAST({1} AS BIGINT) AS HUGEINT)"
    return _unless(_operands_beyond(call, (NARROW, NARROW)), "({0} // {1})", narrow)


def _shifts(call: Call) -> tuple[int, int]:
    """The zeros after each operand's digits, so that their whole quotient has the result's."""
    dividend, divisor = (argument.type.carried_scale for argument in call.arguments)
    shift = call.type.carried_scale + divisor - dividend
    return max(shift, 0), max(-shift, 0)


def narrow_room(quotient: Call) -> tuple[int, int]:
    """How many digits each operand may have before the point, to be divided in 64 bits."""

    def room(type: SqlType, shift: int) -> int:
        scale = type.carried_scale
        return min(NARROW - shift, max(NARROW - scale, _EXACT_IN_DOUBLE)) - scale

    (dividend, divisor), (up, down) = quotient.arguments, _shifts(quotient)
    as_it_is = divisor.type.kind is Kind.BIGINT and not (divisor.type.unsigned or down)
    return room(dividend.type, up), MAX_DECIMAL_DIGITS if as_it_is else room(divisor.type, down)


def _digits(operand: str, type: SqlType, shift: int) -> str:
    """Without the point, as a BIGINT."""
    scale = type.carried_scale
    if NARROW - scale < _EXACT_IN_DOUBLE:
        operand = f"CAST({operand} AS DOUBLE)"
    elif is_wide(type) and not type.is_integer:
        operand = f"CAST({operand} AS DECIMAL({NARROW},{scale}))"
    if scale:
        operand = f"{operand} * {10**scale}"
    return f"(CAST({operand} AS BIGINT){f' * {10**shift}' if shift else ''})"


def _last_place(scale: int) -> str:
    return f".{1:0{scale}}" if scale else "1"


def _narrow_quotient(call: Call) -> str:
    (dividend, divisor), (up, down) = call.arguments, _shifts(call)
    digits = f"{_digits('{0}', dividend.type, up)} // {_digits('{1}', divisor.type, down)}"
    point = _last_place(call.type.carried_scale)
    return f"CAST(CAST({digits} AS DECIMAL({NARROW},0)) * {point} AS {{type}})"


def _wide_quotient(call: Call, common_scale: int) -> str:
    """`decimal_division` rounds, so the remainder is taken off first."""
    scale, common = call.type.carried_scale, f"DECIMAL(38,{common_scale})"
    dividend = f"CAST({{0}} AS {common})"
    divisor = f"CAST({{1}} AS DECIMAL(38,{call.arguments[1].type.carried_scale}))"
    remainder = f"{dividend} % CAST({divisor} * {_last_place(scale)} AS {common})"
    return f"CAST(decimal_division({dividend} - {remainder}, {divisor}, {scale}) AS {{type}})"


def _in_python(call: Call, operator: str) -> str:
    """For where the digits on the way pass DuckDB's 38."""
    operands = "CAST({0} AS VARCHAR), CAST({1} AS VARCHAR)"
    exact = f"{{py}}decimal_arithmetic('{operator}', {operands}, {call.type.carried_scale})"
    return f"CASE WHEN {{0}} IS NOT NULL AND {{1}} IS NOT NULL THEN CAST({exact} AS {{type}}) END"


def decimal_quotient(call: Call) -> str:
    """Cut off at the result's scale. DuckDB's own `/` is a double's."""
    common_scale = call.arguments[0].type.carried_scale + _shifts(call)[0]
    if common_scale >= MAX_DECIMAL_DIGITS:
        return _in_python(call, "/")
    whole = MAX_DECIMAL_DIGITS - common_scale
    room = whole, whole + call.type.carried_scale
    too_wide = [] if isinstance(call, AttemptedQuotient) else _operands_beyond(call, room)
    wide = _unless(too_wide, rarely(_in_python(call, "/")), _wide_quotient(call, common_scale))
    room = narrow_room(call)
    if min(room) < 1:
        return wide
    return _unless(_operands_beyond(call, room), wide, _narrow_quotient(call))


def _decimal_product(call: Call) -> str:
    """A product with more decimals than the result keeps."""
    left, right = (argument.type.carried_scale for argument in call.arguments)
    if left + right >= MAX_DECIMAL_DIGITS:
        return _in_python(call, "*")
    product = f"CAST({{0}} AS DECIMAL(38,{left})) * {{1}}"
    native = f"CAST(trunc({product}, {call.type.carried_scale}) AS {{type}})"
    return f"COALESCE({{try}}({native}), {rarely(_in_python(call, '*'))})"


PRIMITIVES: Lowerings = {
    "DIV": _whole_quotient,
    "decimal_quotient": decimal_quotient,
    "decimal_product": _decimal_product,
}
