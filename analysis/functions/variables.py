"""The few types that a variable can hold."""

from dataclasses import replace

from analysis.base import types
from analysis.base.types import FLOATS, Kind
from analysis.bound.expressions import Call, Expr, ScalarSubquery
from analysis.bound.queries import Select
from analysis.functions.coercion import as_text, coerce, presented


def as_variable(value: Expr) -> Expr:
    """An integer, a decimal, a double or a string: MySQL keeps anything else as text."""
    kind = value.type.kind
    if kind is Kind.NULL:
        return value
    if kind in FLOATS:
        return coerce(value, types.DOUBLE)
    if _is_average(value):  # it keeps the digits that it does not show
        type = value.type
        return coerce(value, types.decimal(type.length + type.hidden, type.carried_scale))
    if kind in (Kind.DECIMAL, Kind.LARGEINT):
        return presented(coerce(value, replace(value.type, zerofill=False)))
    if value.type.is_integer or kind in (Kind.BOOL, Kind.BIT, Kind.YEAR):
        unsigned = value.type.unsigned or kind is Kind.BIT
        return coerce(value, types.UNSIGNED_BIGINT if unsigned else types.BIGINT)
    if value.type.members:
        return coerce(value, replace(value.type, kind=Kind.VARCHAR, members=()))
    return value if value.type.is_string else as_text(value)


def _is_average(value: Expr) -> bool:
    match value:
        case ScalarSubquery(query=Select(items=(item,))):
            return _is_average(item)
    return isinstance(value, Call) and value.name == "decimal_quotient"
