"""The values that bound a partition: their types, their order, and folding them to constants."""

from __future__ import annotations

import datetime as dt
import operator
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from analysis.base.collations import collation_of
from analysis.base.errors import Er, SqlError
from analysis.base.tree import N, Node, rewrite
from analysis.base.types import SqlType, datetime
from analysis.binder.constants import canonical, given_value, held, value_text
from analysis.bound.expressions import Value
from analysis.catalog.schema import Point
from analysis.syntax.nodes import Binary, Call, Expr, Literal, LiteralKind, Unary
from analysis.syntax.printer import to_sql
from analysis.values.storing import Given
from analysis.values.temporal import midnight
from analysis.values.text import weights
from analysis.values.zones import time_zone

Rank: TypeAlias = tuple[int, Any]  # sorts as the value does
LOWEST: Rank = (0, 0)  # NULL
HIGHEST: Rank = (2, 0)  # MAXVALUE

_TICK = dt.timedelta.resolution
_DAYS_BEFORE_YEAR_ONE = 365
_SECONDS_BEFORE_1970 = 719528 * 86400


def _unix_time(moment: dt.datetime) -> int:
    return int(moment.replace(tzinfo=dt.UTC).timestamp())


# A later moment never gives a smaller number, so a range of moments maps to a range.
RISING_FUNCTIONS: dict[str, Callable[[dt.datetime], int]] = {
    "YEAR": lambda moment: moment.year,
    "TO_DAYS": lambda moment: moment.toordinal() + _DAYS_BEFORE_YEAR_ONE,
    "TO_SECONDS": lambda moment: _unix_time(moment) + _SECONDS_BEFORE_1970,
    "UNIX_TIMESTAMP": _unix_time,
}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def rank(text: str | None, type: SqlType) -> Rank:
    if text is not None and type.is_temporal:
        return value_rank(held(text, type, zero_dates=True), type)
    return value_rank(text, type)


def value_rank(value: Value, type: SqlType) -> Rank:
    """A date counts as its number of days."""
    if value is None:
        return LOWEST
    if isinstance(value, dt.date):
        return 1, Fraction((midnight(value) - dt.datetime.min) // _TICK, dt.timedelta(1) // _TICK)
    if type.is_temporal:  # the zero date
        return 1, -1
    if type.is_string:
        text, collation = value_text(value, type), collation_of(type)
        return 1, weights(text, collation.name) if collation.ignores_case else text
    return 1, Fraction(str(value))


def ranks(point: Point | None, types: Sequence[SqlType]) -> tuple[Rank, ...]:
    """None is the lower bound of a range that has none."""
    if point is None:
        return (LOWEST,) * len(types)
    return (*map(rank, point, types), *(HIGHEST,) * (len(types) - len(point)))


def moment_of(value: Given) -> dt.datetime:
    return dt.datetime.fromisoformat(canonical(value, datetime(6)))


def with_unix_times(definition: N, zone: str) -> N:
    """UNIX_TIMESTAMP of a literal is worked out first, as it alone depends on the time zone."""

    def worked_out(node: Node) -> Node | None:
        match node:
            case Call("UNIX_TIMESTAMP", (Literal(text=text),)):
                seconds = int(moment_of(text).replace(tzinfo=time_zone(zone)).timestamp())
                return Literal(LiteralKind.INTEGER, str(seconds))
        return None

    return rewrite(definition, worked_out)


def fold(node: Expr) -> Given | None:
    match node:
        case Literal() | Unary("-", Literal()):
            return given_value(node)
        case Call(name, (argument,)) if name in RISING_FUNCTIONS and (value := fold(argument)):
            return Decimal(RISING_FUNCTIONS[name](moment_of(value)))
        case Binary(symbol, left, right) if symbol in _ARITHMETIC:
            first, second = fold(left), fold(right)
            if isinstance(first, Decimal) and isinstance(second, Decimal):
                return Decimal(_ARITHMETIC[symbol](first, second))
    allowed = f"literals, + - * and {', '.join(RISING_FUNCTIONS)}"
    message = f"A partition's value is made of {allowed}, unlike {to_sql(node)}"
    raise SqlError(Er.WRONG_EXPR_IN_PARTITION_FUNC_ERROR, message)
