"""Window frames. An INTERVAL offset is brought to months or to microseconds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal

from analysis.base import types
from analysis.base.errors import Er, unsupported
from analysis.base.types import Kind
from analysis.binder.clauses.window_errors import window_error
from analysis.binder.expressions import bind_expression
from analysis.binder.scope import Scope
from analysis.bound.expressions import Expr, Frame, FrameBound, Literal, Parameter, Window
from analysis.functions.coercion import coerce, common_type
from analysis.syntax import nodes

_SIDES = ("PRECEDING", "CURRENT", "FOLLOWING")
_MONTHS = {"YEAR": 12, "QUARTER": 3, "MONTH": 1}
_MICROSECONDS = {
    "WEEK": 604_800_000_000,
    "DAY": 86_400_000_000,
    "HOUR": 3_600_000_000,
    "MINUTE": 60_000_000,
    "SECOND": 1_000_000,
    "MICROSECOND": 1,
}
_FIELDS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "MICROSECOND")
_MAX_ROWS = 2**62


def framed(
    window: Window, node: nodes.Frame, order: Sequence[Expr], name: str, scope: Scope
) -> Window:
    """`order` has the values that the window is ordered by, before they became sort keys."""
    if node.start == nodes.FrameBound("FOLLOWING"):
        raise window_error(Er.WINDOW_FRAME_START_ILLEGAL, name)
    if node.end == nodes.FrameBound("PRECEDING"):
        raise window_error(Er.WINDOW_FRAME_END_ILLEGAL, name)
    if _SIDES.index(node.start.side) > _SIDES.index(node.end.side):
        raise window_error(Er.WINDOW_FRAME_ILLEGAL, name)
    bounds = [_bind_bound(bound, node.unit, name, scope) for bound in (node.start, node.end)]
    if node.unit == "RANGE" and any(bound.offset for bound in bounds):
        if len(order) != 1:
            raise window_error(Er.WINDOW_RANGE_FRAME_ORDER_TYPE, name)
        measure = _measure_time if order[0].type.is_temporal else _measure_number
        key, bounds = measure(order[0], bounds, name)
        window = replace(window, order_by=(replace(window.order_by[0], expr=key),))
    return replace(window, frame=Frame(node.unit, *bounds))


def _bind_bound(node: nodes.FrameBound, unit: str, name: str, scope: Scope) -> FrameBound:
    if node.offset is None:
        return FrameBound(node.side)
    interval = node.offset if isinstance(node.offset, nodes.Interval) else None
    if interval and unit == "ROWS":
        raise window_error(Er.WINDOW_ROWS_INTERVAL_USE, name)
    offset = bind_expression(interval.value if interval else node.offset, scope)
    if isinstance(offset, Parameter):  # the statement is being described, not run
        offset = _integer(0)
    if not isinstance(offset, Literal):
        raise window_error(Er.WINDOW_RANGE_BOUND_NOT_CONSTANT, name)
    if offset.value is None or str(offset.value).lstrip().startswith("-"):
        raise window_error(Er.WINDOW_FRAME_ILLEGAL, name)
    if interval:
        return _interval_bound(node.side, str(offset.value), interval.unit)
    if not offset.type.is_number or (unit == "ROWS" and not offset.type.is_integer):
        raise window_error(Er.WINDOW_FRAME_ILLEGAL, name)
    if unit == "ROWS":
        offset = _integer(min(int(str(offset.value)), _MAX_ROWS))
    return FrameBound(node.side, offset)


def _integer(value: int) -> Literal:
    return Literal(types.BIGINT.with_nullable(False), value)


def _interval_bound(side: str, text: str, unit: str) -> FrameBound:
    first, _, last = unit.partition("_")
    sizes = _MONTHS if first in _MONTHS else _MICROSECONDS
    if last:
        fields = _FIELDS[_FIELDS.index(first) : _FIELDS.index(last) + 1]
        parts = re.findall(r"\d+", text)
        if last == "MICROSECOND" and len(parts) > 1:
            parts[-1] = parts[-1].ljust(6, "0")
        pairs = zip(reversed(parts), reversed(fields), strict=False)
        amount = Decimal(sum(int(part) * sizes[field] for part, field in pairs))
    else:
        number = re.match(r"\s*\d*\.?\d+", text)
        amount = Decimal(number[0] if number else 0)
        amount = sizes[unit] * (amount if unit == "SECOND" else amount.to_integral(ROUND_HALF_UP))
    return FrameBound(side, _integer(int(amount)), "MONTH" if sizes is _MONTHS else "MICROSECOND")


def _measure_time(key: Expr, bounds: list[FrameBound], name: str) -> tuple[Expr, list[FrameBound]]:
    if any(bound.offset and not bound.unit for bound in bounds):
        raise window_error(Er.WINDOW_RANGE_FRAME_TEMPORAL_TYPE, name)
    if key.type.kind is not Kind.TIME:
        return key, bounds
    if any(bound.unit == "MONTH" for bound in bounds):
        raise unsupported("a frame of months over TIME values")
    return key, [replace(bound, unit=None) for bound in bounds]  # a TIME is its microseconds


def _measure_number(
    key: Expr, bounds: list[FrameBound], name: str
) -> tuple[Expr, list[FrameBound]]:
    if not key.type.is_number and key.type.kind not in (Kind.BOOL, Kind.YEAR, Kind.BIT):
        raise window_error(Er.WINDOW_RANGE_FRAME_ORDER_TYPE, name)
    if any(bound.unit for bound in bounds):
        raise window_error(Er.WINDOW_RANGE_FRAME_NUMERIC_TYPE, name)
    common = common_type([key, *(bound.offset for bound in bounds if bound.offset)])
    if common.kind in types.FLOATS:
        wide = types.DOUBLE
    else:  # wide and signed, so that the frame's ends cannot overflow
        wide = types.decimal(types.MAX_DECIMAL_DIGITS, common.scale)
    return coerce(key, wide), [
        replace(bound, offset=coerce(bound.offset, wide)) if bound.offset else bound
        for bound in bounds
    ]
