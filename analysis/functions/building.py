"""Small pieces that type rules are put together from."""

from __future__ import annotations

import datetime as dt
import itertools
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

from analysis.base import types
from analysis.base.errors import Er
from analysis.base.tree import walk
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import (
    Call,
    Case,
    Cast,
    ColumnRef,
    Expr,
    Let,
    Literal,
    Parameter,
    Shared,
    Value,
)
from analysis.bound.primitives import Primitive
from analysis.functions.literals import FALSE, TRUE, literal_of
from analysis.functions.registry import apply, is_volatile
from analysis.values import numbers, temporal

_FEW_NODES = 16


def cast(expr: Expr, type: SqlType) -> Expr:
    """A plain cast: to a wider type, to fewer decimals, or to another name for the same value."""
    type = type.with_nullable(expr.type.nullable)
    if type == expr.type and not has_mixed_scales(expr):
        return expr
    if isinstance(expr, Literal) and _fits(value := _cast_value(expr.value, type), type):
        return Literal(type, value)
    return Cast(type, expr)


def has_mixed_scales(expr: Expr) -> bool:
    """A CASE of decimals prints each result with its own number of decimals."""
    if isinstance(expr, Let):
        return has_mixed_scales(expr.body)
    if not isinstance(expr, Case) or expr.type.kind is not Kind.DECIMAL:
        return False
    return any(
        each.type.scale != expr.type.scale or has_mixed_scales(each) for each in expr.results
    )


def with_results(case: Case, type: SqlType, convert: Callable[[Expr], Expr]) -> Case:
    """The same choice among converted results."""
    branches = tuple((when, convert(then)) for when, then in case.branches)
    return Case(type.with_nullable(case.type.nullable), branches, convert(case.otherwise))


def is_null_literal(expr: Expr) -> bool:
    return isinstance(expr, Literal) and expr.value is None


def _cast_value(value: Value, type: SqlType) -> Value:
    if isinstance(value, dt.date):
        moment = temporal.midnight(value)
        return moment.date() if type.kind is Kind.DATE else moment
    if not isinstance(value, int | float | Decimal):
        return value
    if type.is_float:
        return numbers.single(float(value)) if type.kind is Kind.FLOAT else float(value)
    if type.kind is Kind.DECIMAL:
        return numbers.rounded(Decimal(value), type.carried_scale)
    whole = value if isinstance(value, int) else numbers.rounded(Decimal(value), 0)
    return str(int(whole)) if type.is_string else int(whole)


def _fits(value: Value, type: SqlType) -> bool:
    if isinstance(value, Decimal):
        return not value or value.adjusted() + type.carried_scale < types.MAX_DECIMAL_DIGITS
    if isinstance(value, int) and type.is_integer:
        low, high = type.integer_range
        return low <= value <= high
    return True


def share(values: Sequence[Expr], build: Callable[..., Expr]) -> Expr:
    """`build(*values)`, which may use each many times but must not hand them to `share` again."""
    costly = [index for index, value in enumerate(values) if _is_costly(value)]
    if not costly:
        return build(*values)
    names = list(values)
    for slot, index in enumerate(costly):
        names[index] = Shared(values[index].type, slot)
    body = build(*names)
    return Let(body.type, tuple(values[index] for index in costly), body)


def _is_costly(expr: Expr) -> bool:
    if isinstance(expr, Literal | ColumnRef | Parameter):
        return False
    if isinstance(expr, Call) and expr.name == "json_extract_one":  # which parses a document
        return True
    return any(itertools.islice(walk(expr), _FEW_NODES, None)) or is_volatile(expr)


def fail(type: SqlType, code: Er, message: Expr | str) -> Expr:
    """An expression that raises an error for any row that reaches it."""
    text = literal_of(message) if isinstance(message, str) else message
    return Call(type, "fail", (literal_of(code.number), text))


def conjunction(conditions: Iterable[Expr]) -> Expr:
    return _connect("and", conditions, TRUE)


def disjunction(conditions: Iterable[Expr]) -> Expr:
    return _connect("or", conditions, FALSE)


def _connect(name: Primitive, conditions: Iterable[Expr], neutral: Literal) -> Expr:
    flat: list[Expr] = []
    for each in conditions:
        flat.extend(each.arguments if isinstance(each, Call) and each.name == name else [each])
    if len(flat) < 2:
        return flat[0] if flat else neutral
    return apply(name, types.BOOL, *flat)


def negation(condition: Expr) -> Expr:
    return apply("not", types.BOOL, condition)


def is_null(expr: Expr) -> Expr:
    return apply("is_null", types.BOOL, expr, nullable=False)


def first_present(type: SqlType, *exprs: Expr) -> Expr:
    """COALESCE of expressions that already have the type."""
    return apply("coalesce", type, *exprs, nullable=all(each.type.nullable for each in exprs))
