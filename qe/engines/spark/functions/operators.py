"""Arithmetic, comparisons and logic."""

from __future__ import annotations

import re

from analysis.base.errors import Er
from analysis.base.types import MAX_DECIMAL_DIGITS, Kind
from analysis.bound.expressions import Call
from analysis.functions.arguments import constant
from qe.engines.spark.errors import refusal
from qe.engines.spark.templates import error, known, let, matches, only_if, text
from qe.engines.templates import (
    Lowerings,
    placeholders,
)

_DOUBLE_OVERFLOW = error(Er.DATA_OUT_OF_RANGE, "DOUBLE value is out of range")
_DIVISION_BY_ZERO = error(Er.DIVISION_BY_ZERO, "Division by 0")
_WIDE = "DECIMAL(38,0)"


def finite(value: str, fault: str = _DOUBLE_OVERFLOW) -> str:
    """To Spark, NaN is greater than infinity."""
    return f"CASE WHEN abs({value}) >= double('inf') THEN {fault} ELSE {value} END"


def _arithmetic(call: Call) -> str:
    plain = f"({{0}} {call.name} {{1}})"
    return finite(plain) if call.type.is_float else plain


def _last_digit(scale: int) -> str:
    if scale > MAX_DECIMAL_DIGITS:
        raise refusal(f"arithmetic with more than {MAX_DECIMAL_DIGITS} decimals")
    return f"CAST('1e-{scale}' AS DECIMAL({max(scale, 1)},{scale}))"


def _decimal_quotient(call: Call) -> str:
    """Cut off at the result's scale. Spark would round, so the remainder is taken away first."""
    scale = call.type.carried_scale
    multiple_scale = scale + call.arguments[1].type.carried_scale
    _last_digit(multiple_scale)
    multiple = f"{{0}} - {{0}} % ({{1}} * {_last_digit(scale)})"
    return f"(CAST({multiple} AS DECIMAL(38,{multiple_scale})) / {{1}})"


def _decimal_product(call: Call) -> str:
    _last_digit(sum(argument.type.carried_scale for argument in call.arguments))
    return f"({{0}} * {{1}} - {{0}} * {{1}} % {_last_digit(call.type.carried_scale)})"


def _whole_quotient(call: Call) -> str:
    """Spark's own gives 64 bits."""
    return "(({0} - {0} % {1}) / {1})" if call.type.kind is Kind.LARGEINT else "({0} DIV {1})"


def as_bits(unsigned: str) -> str:
    """The signed BIGINT with the same 64 bits."""
    wrapped = f"CASE WHEN {unsigned} >= {2**63} THEN {unsigned} - {2**64} ELSE {unsigned} END"
    return f"CAST({wrapped} AS BIGINT)"


def from_bits(signed: str) -> str:
    return f"pmod(CAST({signed} AS {_WIDE}), {2**64})"


def _shift(function: str) -> str:
    shifted = from_bits(f"{function}({as_bits('{0}')}, CAST({{1}} AS INT))")
    return f"CASE WHEN {{1}} < 64 THEN {shifted} WHEN {{0}} + {{1}} IS NOT NULL THEN 0 END"


def _like_escaped(call: Call) -> str:
    """Spark refuses an escape before an ordinary character, or at the end."""
    if known(call, 2) != "\\":
        raise refusal("LIKE ... ESCAPE with a pattern that is not a constant")
    needless = r"(\\[%_\\])|\\(.)"
    pattern = constant(call.arguments[1])
    if isinstance(pattern, str):
        plain = re.sub(needless, r"\1\2", pattern, flags=re.DOTALL)
        return f"({{0}} LIKE {text(plain)})"
    dangling = text(r"(?s)(\\.)|(\\)\z")
    closed = f"regexp_replace({{1}}, {dangling}, '$1$2$2')"
    return f"({{0}} LIKE regexp_replace({closed}, {text('(?s)' + needless)}, '$1$2'))"


def _like(call: Call) -> str:
    """Here a backslash is an ordinary character."""
    return r"({0} LIKE replace({1}, '\\', '\\\\'))"


def _extreme(call: Call) -> str:
    """Spark's own skip NULL."""
    present = " AND ".join(f"{name} IS NOT NULL" for name in placeholders(call))
    return f"CASE WHEN {present} THEN {call.name}({{args}}) END"


PRIMITIVES: Lowerings = {
    **dict.fromkeys(("+", "-", "*", "/"), _arithmetic),
    "<=>": "({0} <=> {1})",
    **dict.fromkeys(("&", "|", "^"), from_bits(f"{as_bits('{0}')} {{name}} {as_bits('{1}')}")),
    "~": f"({2**64 - 1} - {{0}})",
    "<<": _shift("shiftleft"),
    ">>": _shift("shiftrightunsigned"),
    "DIV": _whole_quotient,
    "decimal_quotient": _decimal_quotient,
    "decimal_product": _decimal_product,
    # MySQL divides the decimals that the doubles are printed as.
    "double_whole_quotient": let(
        "q",
        "{0} / {1}",
        only_if(
            "q IS NULL OR abs(q) < 1e15 AND (abs(q - rint(q)) > 1e-9 * abs(q)"
            " OR {0} = rint({0}) AND {1} = rint({1}) AND abs({0}) < 1e15)",
            "CAST(q AS BIGINT)",
            "DIV of doubles whose quotient is nearly whole",
        ),
    ),
    "unless_zero": "CASE WHEN {0} <> 0 THEN {0} END",
    "divisor": "CASE WHEN {0} <> 0 THEN {0} END",
    "strict_divisor": f"CASE WHEN {{0}} = 0 THEN {_DIVISION_BY_ZERO} ELSE {{0}} END",
    "in": lambda call: f"({{0}} IN ({', '.join(placeholders(call)[1:])}))",
    "like": _like,
    "like_escaped": _like_escaped,
    "matching": lambda call: (
        f"CASE WHEN NOT {matches('{0}', known(call, 1))} THEN {{2}} ELSE {{0}} END"
    ),
    "greatest": _extreme,
    "least": _extreme,
    "fail": "CAST(raise_error('portico:' || {0} || ':' || coalesce({1}, '')) AS {type})",
}
