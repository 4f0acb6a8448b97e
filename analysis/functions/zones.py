"""Moving a datetime between UTC, in which a TIMESTAMP is stored, and a time zone."""

from __future__ import annotations

import datetime as dt

from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Call, Cast, Expr
from analysis.bound.primitives import Primitive
from analysis.functions.literals import literal_of
from analysis.functions.registry import apply, folds
from analysis.values.zones import UTC, is_skipped, shifted, time_zone


def from_utc(expr: Expr, zone: str) -> Expr:
    return _moved(expr, zone, "utc_to_zone", 1)


def to_utc(expr: Expr, zone: str, *, exact: bool = False) -> Expr:
    """If `exact`, a time that the zone's clocks skip gives NULL."""
    return stored_instant(expr) or _moved(expr, zone, "zone_to_utc", -1, literal_of(exact))


def stored_instant(expr: Expr) -> Expr | None:
    """The value in UTC, if the expression only shows a TIMESTAMP in the connection's zone."""
    match expr if expr.type.kind is Kind.TIMESTAMP else None:
        case Call(name="utc_to_zone" | "datetime_offset", arguments=(instant, _)):
            return instant
        case Cast(operand=operand) if inner := stored_instant(operand):
            return Cast(expr.type, inner)
    return None


def _moved(expr: Expr, zone: str, primitive: Primitive, direction: int, *more: Expr) -> Expr:
    rules = time_zone(zone)
    if not isinstance(rules, dt.timezone):
        return apply(primitive, expr.type, expr, literal_of(rules.key), *more)
    minutes = rules.utcoffset(None) // dt.timedelta(minutes=1) * direction
    return apply("datetime_offset", expr.type, expr, literal_of(minutes)) if minutes else expr


@folds("utc_to_zone")
def _utc_to_zone(_: SqlType, value: dt.datetime, zone: str) -> dt.datetime | None:
    return shifted(value, UTC, zone)


@folds("zone_to_utc")
def _zone_to_utc(_: SqlType, value: dt.datetime, zone: str, exact: bool) -> dt.datetime | None:
    return None if exact and is_skipped(value, zone) else shifted(value, zone, UTC)


@folds("datetime_offset")
def _datetime_offset(_: SqlType, value: dt.datetime, minutes: int) -> dt.datetime | None:
    return shifted(value.replace(tzinfo=dt.timezone(dt.timedelta(minutes=-minutes))), UTC, UTC)
