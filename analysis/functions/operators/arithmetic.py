"""Arithmetic operators."""

from __future__ import annotations

import decimal
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any, TypeAlias

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Expr, Literal
from analysis.bound.primitives import Folded, Primitive
from analysis.functions.building import cast
from analysis.functions.coercion import as_decimal, as_double, as_number
from analysis.functions.conversion.numbers import whole_digits
from analysis.functions.conversion.unifying import with_fixed_decimals
from analysis.functions.literals import literal_of
from analysis.functions.registry import apply, folds, function
from analysis.values import numbers

Number: TypeAlias = int | float | Decimal

_WORD = 9  # MySQL's decimals grow by nine digits at a time
_MOST_CARRIED = 18  # hidden digits give way here, to leave 20 before the point


@function("+")
def add(_: Analyzer, left: Expr, right: Expr | None = None) -> Expr:
    return left if right is None else _sum_or_product("+", left, right)


@function("-")
def subtract(analyzer: Analyzer, left: Expr, right: Expr | None = None) -> Expr:
    if right is None:
        numeric = left.type.is_number or left.type.kind in (Kind.BOOL, Kind.YEAR, Kind.BIT)
        return _negative(as_number(left) if numeric else as_double(left))
    signed = "NO_UNSIGNED_SUBTRACTION" in analyzer.environment.sql_mode
    return _sum_or_product("-", left, right, signed=signed)


@function("*")
def multiply(_: Analyzer, left: Expr, right: Expr) -> Expr:
    return _sum_or_product("*", left, right)


def _sum_or_product(name: Primitive, left: Expr, right: Expr, *, signed: bool = False) -> Expr:
    left, right = as_number(left), as_number(right)
    first, second = left.type, right.type
    if first.is_float or second.is_float:
        return _on_doubles(name, left, right)
    if name == "*":
        whole, scale = whole_digits(first) + whole_digits(second), first.scale + second.scale
        carried = first.carried_scale + second.carried_scale
    else:
        whole = max(whole_digits(first), whole_digits(second)) + 1
        scale = max(first.scale, second.scale)
        carried = max(first.carried_scale, second.carried_scale)
    if first.is_integer and second.is_integer:
        unsigned = (first.unsigned or second.unsigned) and not signed
        return _on_integers(name, left, right, whole, unsigned)
    type = _carrying(types.decimal(whole + scale, scale), carried)
    name = name if type.carried_scale == carried else "decimal_product"
    return apply(name, type, as_decimal(left), as_decimal(right))


def _carrying(type: SqlType, carried: int) -> SqlType:
    most = max(_MOST_CARRIED, type.scale + 1)
    return replace(type, hidden=max(min(carried, most) - type.scale, 0))


def _on_doubles(name: Primitive, left: Expr, right: Expr, more_decimals: int = 0) -> Expr:
    type = with_fixed_decimals(types.DOUBLE, [left.type, right.type], more_decimals)
    return apply(name, type, as_double(left), as_double(right))


def _on_integers(name: Primitive, left: Expr, right: Expr, digits: int, unsigned: bool) -> Expr:
    """Computed in a type that holds both operands, and then checked against the result's."""
    kinds = left.type.kind, right.type.kind
    result = SqlType(Kind.BIGINT, min(digits, 20 if unsigned else 19), unsigned=unsigned)
    if Kind.LARGEINT in kinds:
        result = types.LARGEINT
    wide = any(side.type.integer_range[1] >= 2**63 for side in (left, right))
    if wide or (unsigned and digits > 18):
        working = types.LARGEINT
    else:
        working = replace(result, unsigned=False)
    return cast(apply(name, working, _widened(left, working), _widened(right, working)), result)


def _widened(integer: Expr, type: SqlType) -> Expr:
    same = integer.type.kind is type.kind and not integer.type.unsigned
    return integer if same else cast(integer, type)


def _negative(number: Expr) -> Expr:
    source = number.type
    if isinstance(number, Literal) and isinstance(number.value, int) and source.length < 39:
        fits = 0 <= number.value <= 2**63
        return literal_of(-number.value if fits else Decimal(-number.value))
    if source.is_float:
        return apply("negate", with_fixed_decimals(types.DOUBLE, [source]), as_double(number))
    if not source.is_integer:
        return apply("negate", replace(source, unsigned=False, zerofill=False), number)
    return _on_integers("-", literal_of(0), number, whole_digits(source), unsigned=False)


def _divisor(analyzer: Analyzer, number: Expr) -> Expr:
    """NULL instead of zero, until `strict_arithmetic` makes that an error."""
    if isinstance(number, Literal) and number.value != 0:
        return number
    if "ERROR_FOR_DIVISION_BY_ZERO" not in analyzer.environment.sql_mode:
        return apply("unless_zero", number.type, number, nullable=True)
    if isinstance(number, Literal):
        analyzer.warn(Er.DIVISION_BY_ZERO, "Division by 0")
    return apply("divisor", number.type, number, nullable=True)


def precision_increment(analyzer: Analyzer) -> int:
    return int(analyzer.environment.variable("div_precision_increment") or 0)


@function("/")
def divide(analyzer: Analyzer, left: Expr, right: Expr) -> Expr:
    left, right = as_number(left), as_number(right)
    if analyzer.doris_dialect and left.type.is_integer and right.type.is_integer:
        left = as_double(left)
    increment = precision_increment(analyzer)
    if left.type.is_float or right.type.is_float:
        return _on_doubles("/", left, _divisor(analyzer, right), increment)
    type = quotient_type(left.type, right.type, increment)
    # One digit past those shown settles the rounding.
    type = replace(type, hidden=min(type.hidden, 1))
    exact = apply("decimal_quotient", type, left, _divisor(analyzer, right))
    return cast(exact, replace(type, hidden=0))


def quotient_type(dividend: SqlType, divisor: SqlType, increment: int) -> SqlType:
    """Its hidden digits are those that MySQL works out beyond the ones that it shows."""
    scale = min(dividend.scale + increment, types.MAX_DECIMAL_SCALE)
    scales = dividend.carried_scale, divisor.carried_scale
    words = max(sum(-(-each // _WORD) for each in scales), -(-(sum(scales) + increment) // _WORD))
    type = types.decimal(whole_digits(dividend) + divisor.carried_scale + scale, scale)
    return _carrying(type, words * _WORD)


@function("DIV")
def divide_whole(analyzer: Analyzer, left: Expr, right: Expr) -> Expr:
    left, right = as_number(left), as_number(right)
    unsigned = left.type.unsigned or right.type.unsigned
    if left.type.is_integer and right.type.is_integer:
        digits = whole_digits(left.type)
        return _on_integers("DIV", left, _divisor(analyzer, right), digits, unsigned)
    result = types.UNSIGNED_BIGINT if unsigned else types.BIGINT
    if left.type.is_float or right.type.is_float:
        left, right = (as_double(each) if each.type.is_float else each for each in (left, right))
        quotient = apply("double_whole_quotient", types.LARGEINT, left, _divisor(analyzer, right))
        return cast(quotient, result)
    whole = types.decimal(types.MAX_DECIMAL_DIGITS, 0)
    return cast(apply("decimal_quotient", whole, left, _divisor(analyzer, right)), result)


@function("%", "MOD")
def remainder(analyzer: Analyzer, left: Expr, right: Expr) -> Expr:
    left, right = as_number(left), _divisor(analyzer, as_number(right))
    first, second = left.type, right.type
    if first.is_float or second.is_float:
        return _on_doubles("%", left, right)
    whole = max(whole_digits(first), whole_digits(second))
    if first.is_integer and second.is_integer:
        return _on_integers("%", left, right, whole, first.unsigned)
    scale = max(first.scale, second.scale)
    hidden = max(first.carried_scale, second.carried_scale) - scale
    type = replace(types.decimal(whole + scale, scale), hidden=hidden)
    return apply("%", type, cast(left, type), cast(right, type))


def _checked(type: SqlType, value: Number) -> Number:
    """A folded value. One that is out of range is left for the engine to refuse."""
    if isinstance(value, Decimal):
        value = numbers.rounded(value, type.carried_scale, decimal.ROUND_DOWN)
        fits = not value or value.adjusted() + type.carried_scale < types.MAX_DECIMAL_DIGITS
    elif isinstance(value, int):
        fits = type.integer_range[0] <= value <= type.integer_range[1]
    else:
        fits = math.isfinite(value)
    if not fits:
        raise SqlError(Er.DATA_OUT_OF_RANGE, "value is out of range")
    return value


def _folder(name: Folded, compute: Callable[..., Any]) -> None:
    @folds(name)
    def fold(type: SqlType, *values: Number) -> Number:
        with decimal.localcontext(numbers.EXACT):
            return _checked(type, compute(*values))


_OPERATIONS: dict[Folded, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "negate": operator.neg,
    "decimal_product": operator.mul,
    "decimal_quotient": lambda left, right: Decimal(left) / right,
}
for _name, _compute in _OPERATIONS.items():
    _folder(_name, _compute)
