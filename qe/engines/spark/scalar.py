"""Bound expressions in Spark's SQL.

Each has exactly the Spark type that stands for its own. Left to find one type for two wide
decimals, Spark would drop digits.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from analysis.base.errors import Er, SqlError
from analysis.base.tree import find
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import (
    ZERO_DATE,
    Aggregate,
    Call,
    Cast,
    Expr,
    Let,
    Literal,
    Parameter,
)
from analysis.bound.primitives import FRAMELESS
from analysis.bound.queries import Query
from analysis.functions.registry import is_volatile
from qe.engines.scalar import ScalarWriter
from qe.engines.spark.errors import refusal
from qe.engines.spark.functions.aggregates import AGGREGATES
from qe.engines.spark.templates import raising
from qe.engines.spark.types import engine_type, literal_sql
from qe.engines.templates import Template, lowerings_in

_DECIMAL_DIGITS = 38


class SparkScalarWriter(ScalarWriter):
    engine = "Spark"
    primitives = lowerings_in("qe.engines.spark.functions")
    aggregates = AGGREGATES

    def type(self, type: SqlType) -> str:
        return engine_type(type)

    def literal(self, literal: Literal) -> str:
        value, type = literal.value, literal.type
        if value == ZERO_DATE and type.is_temporal:
            return f"CAST({raising(refusal('the zero date'))} AS {engine_type(type)})"
        if isinstance(value, int) and abs(value) >= 10**_DECIMAL_DIGITS:
            raise refusal("an integer of 39 digits")
        return literal_sql(value, type)

    def parameter(self, parameter: Parameter) -> str:
        raise refusal("a parameter without a value")

    def function(self, parameters: Sequence[str], body: str) -> str:
        names = ", ".join(parameters)
        return f"({names}) -> {body}" if len(parameters) > 1 else f"{names} -> {body}"

    def let(self, values: Mapping[str, str], body: str) -> str:
        if len(values) == 1:
            [(name, value)] = values.items()
            return f"transform(array({value}), {name} -> {body})[0]"
        for name in values:  # from a struct, since a value may use an outer one's name
            body = self.let({name: f"shared.{name}"}, body)
        fields = ", ".join(f"'{name}', {value}" for name, value in values.items())
        return self.let({"shared": f"named_struct({fields})"}, body)

    def write(self, expr: Expr) -> str:
        match expr:
            case Cast():
                return self._cast(expr)
            case Call(name="printed", arguments=(text,)):  # a number's type, but already text
                return self.write(text)
            case Let() if _must_repeat(expr.values):
                values = [self.write(value) for value in expr.values]
                outer, self._shared = self._shared, values
                body, self._shared = self.write(expr.body), outer
                return body
        return super().write(expr)

    def _computed_once(
        self, template: Template, arguments: Sequence[Expr], written: Sequence[str]
    ) -> set[int]:
        computed = super()._computed_once(template, arguments, written)
        return set() if computed and _must_repeat(arguments) else computed

    def _cast(self, cast: Cast) -> str:
        source, type = cast.operand.type, cast.type
        value = self.write(cast.operand)
        if source.is_string and type.is_string and source.is_binary == type.is_binary:
            return value  # which keeps the collation of a key
        whole = type.is_integer or type.kind in (Kind.BIT, Kind.YEAR)
        if whole and (source.carried_scale or source.is_float):
            value = f"round({value})"  # Spark would cut it off
        if type.is_integer and type.unsigned and not _within(source, type):
            return self._checked_unsigned(value, type)
        return f"CAST({value} AS {engine_type(type)})"

    def _checked_unsigned(self, value: str, type: SqlType) -> str:
        fault = raising(SqlError(Er.DATA_OUT_OF_RANGE, "BIGINT UNSIGNED value is out of range"))
        checked = f"CASE WHEN n NOT BETWEEN 0 AND {type.integer_range[1]} THEN {fault} ELSE n END"
        return f"CAST({self.let({'n': value}, checked)} AS {engine_type(type)})"

    def _aggregate(self, aggregate: Aggregate) -> str:
        """The sort keys become its last arguments, since few of Spark's take an ORDER BY."""
        over = aggregate.over
        if over is not None and aggregate.name in FRAMELESS:
            over = replace(over, frame=None)
        arguments = (*aggregate.arguments, *(key.expr for key in aggregate.order_by))
        return super()._aggregate(replace(aggregate, arguments=arguments, over=over))

    def _fill(
        self, template: Template, call: Call | Aggregate, arguments: Sequence[str], **more: str
    ) -> str:
        sql, type = super()._fill(template, call, arguments, **more), call.type
        if type.is_string or type.kind in (Kind.BOOL, Kind.NULL, Kind.JSON):
            return sql
        return f"CAST({sql} AS {engine_type(type)})"


def _must_repeat(values: Sequence[Expr]) -> bool:
    """Spark takes no subquery in or beside a lambda. It runs equal ones only once."""
    has_subquery = any(any(find(value, Query)) for value in values)
    return has_subquery and not any(map(is_volatile, values))


def _within(source: SqlType, type: SqlType) -> bool:
    if not source.is_integer:
        return source.kind in (Kind.NULL, Kind.BOOL, Kind.BIT, Kind.YEAR)
    return source.unsigned and source.integer_range[1] <= type.integer_range[1]
