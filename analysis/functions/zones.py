"""Moving a datetime between UTC, in which a TIMESTAMP is stored, and a time zone."""

from __future__ import annotations

import datetime as dt

from analysis.base.types import SqlType
from analysis.bound.expressions import Expr
from analysis.bound.primitives import Primitive
from analysis.functions.literals import literal_of
from analysis.functions.registry import apply, folds
from analysis.values.zones import UTC, shifted, time_zone


def from_utc(expr: Expr, zone: str) -> Expr:
    return _moved(expr, zone, "utc_to_zone", 1)


def to_utc(expr: Expr, zone: str) -> Expr:
    return _moved(expr, zone, "zone_to_utc", -1)


def _moved(expr: Expr, zone: str, primitive: Primitive, direction: int) -> Expr:
    rules = time_zone(zone)
    if not isinstance(rules, dt.timezone):
        return apply(primitive, expr.type, expr, literal_of(rules.key))
    minutes = rules.utcoffset(None) // dt.timedelta(minutes=1) * direction
    return apply("datetime_offset", expr.type, expr, literal_of(minutes)) if minutes else expr


@folds("utc_to_zone")
def _utc_to_zone(_: SqlType, value: dt.datetime, zone: str) -> dt.datetime | None:
    return shifted(value, UTC, zone)


@folds("zone_to_utc")
def _zone_to_utc(_: SqlType, value: dt.datetime, zone: str) -> dt.datetime | None:
    return shifted(value, zone, UTC)


@folds("datetime_offset")
def _datetime_offset(_: SqlType, value: dt.datetime, minutes: int) -> dt.datetime | None:
    return shifted(value.replace(tzinfo=dt.timezone(dt.timedelta(minutes=-minutes))), UTC, UTC)
