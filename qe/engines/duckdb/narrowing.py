"""A first attempt at a query, which computes in 64 bits whatever has operands of 64 bits.

DECIMAL(15,2) times DECIMAL(15,2) may need 30 digits, but hardly ever does, and to test each row
costs more than it saves. DuckDB refuses an overflow, so the attempt gives the exact rows or fails.
It must fail before a row has left, and so covers only what is complete by then.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from analysis.base import types
from analysis.base.tree import Node, find, rewrite
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Aggregate, Call, Cast, Expr, Literal
from analysis.bound.primitives import VOLATILE
from analysis.bound.queries import Query, Select, With
from analysis.functions.building import cast
from analysis.functions.conversion.numbers import whole_digits
from qe.engines.duckdb.functions.decimals import NARROW, AttemptedQuotient, is_wide, narrow_room

N = TypeVar("N", bound=Node)

FEW_ROWS = 10_000  # a result that is held back whole, in case the attempt fails
_LEAST_ROOM = 7  # with fewer digits before the point, an attempt would fail too often

_DIVISORS = frozenset({"divisor", "strict_divisor", "unless_zero"})
_OF_ONE_SIZE = _DIVISORS | {"negate", "abs"}
_ROUNDING = frozenset({"round", "truncate", "floor", "ceil"})
_ARITHMETIC = frozenset({"+", "-", "*", "%", "DIV", "decimal_quotient"})


def has_few_rows(query: Query) -> bool:
    match query:
        case With():
            return has_few_rows(query.query)
        case Select(limit=int(limit)) if limit <= FEW_ROWS:
            return True
        case Select(grouping=grouping) if grouping:
            return not (grouping.keys or grouping.sets)
    return False


def first_attempt(query: Query) -> Query | None:
    """None if there is nothing to gain, or if the query may not run twice."""
    attempt = _narrowed(query) if has_few_rows(query) else _with_narrow_groups(query)
    if attempt is query or any(call.name in VOLATILE for call in find(query, Call)):
        return None
    return attempt


def _with_narrow_groups(query: Query) -> Query:
    """No group is given out until all rows have been read."""
    if isinstance(query, With):
        inner = _with_narrow_groups(query.query)
        return query if inner is query.query else replace(query, query=inner)
    if not (isinstance(query, Select) and query.grouping and query.grouping.aggregates):
        return query
    before = {"source": query.source, "where": query.where, "grouping": query.grouping}
    after = {name: node and _narrowed(node) for name, node in before.items()}
    if all(after[name] is node for name, node in before.items()):
        return query
    return replace(query, **after)  # type: ignore[arg-type]


def _narrowed(root: N) -> N:
    """Each expression keeps its type: a narrow result is cast back, and a user undoes the cast."""

    def replacement(node: Node) -> Node | None:
        if not isinstance(node, Cast | Call | Aggregate):
            return None
        below = rewrite(node, lambda each: None if each is node else _narrowed(each))
        if narrow := _narrow_operation(below):
            return narrow
        if isinstance(below, Call) and below.name == "decimal_quotient":
            return AttemptedQuotient(below.type, below.name, below.arguments)
        return below

    return rewrite(root, replacement)


def _narrow_operation(expr: Expr) -> Expr | None:
    match expr:
        case Aggregate(name="sum", arguments=(number,)) if is_wide(number.type):
            operand = _in_64_bits(number)
            return operand and replace(expr, arguments=(operand,))
        case Cast(operand=number) if is_wide(number.type) and _is_exact(expr.type):
            operand = _in_64_bits(number)
            return operand and _widened(Cast(_narrow(expr.type), operand), expr.type)
        case Call(arguments=(number, *rest)) if expr.name in _OF_ONE_SIZE | _ROUNDING:
            operand = _in_64_bits(number) if is_wide(number.type) else None
            if operand is None or (expr.name not in _DIVISORS and operand.type.is_integer):
                return None
            type = operand.type if expr.name in _OF_ONE_SIZE else _narrow(expr.type)
            return _widened(Call(type, expr.name, (operand, *rest)), expr.type)
        case Call(arguments=(left, right)) if expr.name in _ARITHMETIC and is_wide(expr.type):
            first, second = _in_64_bits(left), _in_64_bits(right)
            return first and second and _arithmetic(replace(expr, arguments=(first, second)))
    return None


def _arithmetic(call: Call) -> Expr | None:
    type, scale = _narrow(call.type), call.type.carried_scale
    if type.is_integer:
        operands = tuple(cast(each, type) for each in call.arguments)
        return _widened(Call(type, call.name, operands), call.type)
    if call.name == "decimal_quotient":
        room = narrow_room(call)
    elif call.name == "*":
        left, right = (NARROW - each.type.carried_scale for each in call.arguments)
        room = left, right
    else:
        room = NARROW - 1 - scale, NARROW - 1 - scale
    if min(*room, NARROW - scale) < _LEAST_ROOM:
        return None
    is_divided = call.name == "decimal_quotient"  # which takes integers as they are
    pairs = zip(call.arguments, room, strict=True)
    operands = tuple(_limited(each, whole, is_divided=is_divided) for each, whole in pairs)
    return _widened(Call(type, call.name, operands), call.type)


def _limited(number: Expr, whole: int, *, is_divided: bool) -> Expr:
    """As a decimal with at most so many digits before the point."""
    if (number.type.kind is Kind.DECIMAL or is_divided) and whole_digits(number.type) <= whole:
        return number
    scale = number.type.carried_scale
    return Cast(types.decimal(min(whole, whole_digits(number.type)) + scale, scale), number)


def _in_64_bits(number: Expr) -> Expr | None:
    """The same value in a narrow type, if it has one or was only widened from one."""
    if not is_wide(number.type):
        return number
    if isinstance(number, Literal) and isinstance(number.value, int) and abs(number.value) < 2**63:
        return Literal(types.BIGINT, number.value)
    if isinstance(number, Cast) and _is_exact(source := number.operand.type):
        same_scale = source.carried_scale == number.type.carried_scale
        if same_scale and not is_wide(source):
            return number.operand
    return None


def _is_exact(type: SqlType) -> bool:
    return type.is_integer or type.kind is Kind.DECIMAL


def _narrow(type: SqlType) -> SqlType:
    """The type with the same decimals in 64 bits, if that leaves room enough."""
    if not is_wide(type) or NARROW - type.carried_scale < _LEAST_ROOM:
        return type
    return types.BIGINT if type.is_integer else types.decimal(NARROW, type.carried_scale)


def _widened(number: Expr, type: SqlType) -> Expr:
    return number if number.type == type else Cast(type, number)
