"""Bound expressions in DuckDB's SQL."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import IntEnum

from analysis.base.errors import Er, too_large
from analysis.base.tree import Node, rewrite
from analysis.base.types import BIGINT, LARGEINT, Kind, SqlType
from analysis.bound.expressions import (
    Aggregate,
    Call,
    Cast,
    ColumnRef,
    Expr,
    Lambda,
    Literal,
    Parameter,
    SortKey,
)
from analysis.bound.queries import Query
from qe.engines.duckdb.callers import STAND_IN
from qe.engines.duckdb.functions.aggregates import AGGREGATES
from qe.engines.duckdb.functions.collations import quick_equality, unordered
from qe.engines.duckdb.functions.decimals import decimal_quotient, is_wide, narrow_if_possible
from qe.engines.duckdb.functions.json_reading import with_quick_reading
from qe.engines.duckdb.growth import growth_of, guarded
from qe.engines.duckdb.long_lists import PackedColumn, packed
from qe.engines.duckdb.templates import KEYWORDS, error
from qe.engines.duckdb.types import engine_type, literal_sql
from qe.engines.scalar import ScalarWriter
from qe.engines.templates import Template, lowerings_in

# Users' text in a template has its braces doubled.
_PYTHON_CALL = re.compile(r"\{(?:rare_)?py\}(?:\w+|\{name\})\(")
MOST_OPERATIONS = 150_000  # the engine takes kilobytes to plan each


class PythonUse(IntEnum):
    """From the quickest to the slowest."""

    NEVER = 0
    RARE_VALUES = 1
    ALWAYS = 2


class DuckScalarWriter(ScalarWriter):
    engine = "DuckDB"
    primitives = lowerings_in("qe.engines.duckdb.functions")
    aggregates = AGGREGATES
    errors_written = 0  # the places so far at which the SQL raises an error of ours
    _written = 0
    _in_lambda = False

    def type(self, type: SqlType) -> str:
        return engine_type(type)

    def literal(self, literal: Literal) -> str:
        return literal_sql(literal.value, literal.type)

    def parameter(self, parameter: Parameter) -> str:
        return f"CAST(${parameter.index + 1} AS {engine_type(parameter.type)})"

    def function(self, parameters: Sequence[str], body: str) -> str:
        return f"lambda {', '.join(parameters)}: {body}"

    def let(self, values: Mapping[str, str], body: str) -> str:
        return f"invoke({self.function(list(values), body)}, {', '.join(values.values())})"

    def error(self, code: Er, message: str) -> str:
        self.errors_written += 1
        return error(code, message).format(**KEYWORDS)

    def write(self, expr: Expr) -> str:
        self._written += 1
        if self._written > MOST_OPERATIONS:
            raise too_large(f"it comes to over {MOST_OPERATIONS} operations and operands")
        if not isinstance(expr, Lambda):
            return super().write(expr)
        outer, self._in_lambda = self._in_lambda, True
        sql = super().write(expr)
        self._in_lambda = outer
        return sql

    def _call(self, call: Call) -> str:
        if not self._in_lambda and (columns := packed(call)):
            return self._in_packed(columns)
        if quick := quick_equality(call):
            return self._applied(*quick)
        call = with_quick_reading(call)
        template = self._template(call)
        if (growth := growth_of(call, template)) is None:
            return self._applied(template, call)
        # DuckDB computes constants even in a branch that is never taken.
        opaque = [
            index
            for index, argument in enumerate(call.arguments)
            if not isinstance(argument, ColumnRef)
            and (index == growth.factor or not _is_short_literal(argument))
        ]
        return self._applied(guarded(call, growth, template, self._written), call, opaque)

    def _in_packed(self, columns: Sequence[PackedColumn]) -> str:
        keys = ", ".join(self.write(column.key) for column in columns)
        outer, items = self._shared, []
        for index, column in enumerate(columns):
            self._shared = [f"item{index}"]
            items.append(self.write(column.item))
        self._shared = outer
        values = ", ".join(f"{each.values} AS item{index}" for index, each in enumerate(columns))
        return f"(({keys}) IN (SELECT {', '.join(items)} FROM (SELECT {values})))"

    def _aggregate(self, aggregate: Aggregate) -> str:
        if aggregate.name == "count" and aggregate.distinct:
            aggregate = replace(aggregate, arguments=tuple(map(unordered, aggregate.arguments)))
        if aggregate.name == "row_number" and aggregate.over:
            order_by = tuple(map(_signed, aggregate.over.order_by))
            aggregate = replace(aggregate, over=replace(aggregate.over, order_by=order_by))
        return super()._aggregate(aggregate)

    def _cast(self, cast: Cast) -> str:
        """To drop decimals is to divide."""
        operand, type = cast.operand, cast.type
        is_decimal = type.kind is Kind.DECIMAL
        if is_decimal and isinstance(operand, Call) and operand.name == "decimal_quotient":
            return self._applied(decimal_quotient(operand), replace(operand, type=type))
        divides = type.is_integer or (
            is_decimal and type.carried_scale < operand.type.carried_scale
        )
        if not (divides and operand.type.kind is Kind.DECIMAL and is_wide(operand.type)):
            return super()._cast(cast)
        template = narrow_if_possible(operand.type, "CAST({0} AS {type})")
        return self._applied(template, Call(type, "any_value", (operand,)))

    def _fill(
        self, template: Template, call: Call | Aggregate, arguments: Sequence[str], **more: str
    ) -> str:
        self.errors_written += template.fields["error"]
        return super()._fill(_naming_caller(template), call, arguments, **KEYWORDS, **more)


def _is_short_literal(expr: Expr) -> bool:
    return isinstance(expr, Literal) and expr.type.length < 1024


def _naming_caller(template: Template) -> Template:
    """Every Python function takes its caller as a first argument."""
    if "py" not in template.fields and "rare_py" not in template.fields:
        return template
    return Template(_PYTHON_CALL.sub(rf"\g<0>{STAND_IN}, ", template.text), template.fields)


def _signed(key: SortKey) -> SortKey:
    """DuckDB finds each partition's first row three times as fast by a signed number."""
    type = key.expr.type
    if not (isinstance(key.expr, ColumnRef) and type.is_integer and type.unsigned):
        return key
    return replace(key, expr=Cast(LARGEINT if type.kind is Kind.BIGINT else BIGINT, key.expr))


def as_written(expr: Expr) -> Expr:
    """With the calls that the writer makes of it. Subqueries are left as they are."""

    def replacement(node: Node) -> Node | None:
        quick = with_quick_reading(node) if isinstance(node, Call) else node
        if quick is node:
            return node if isinstance(node, Query) else None
        assert isinstance(quick, Call)
        return replace(quick, arguments=tuple(map(as_written, quick.arguments)))

    return rewrite(expr, replacement)


def python_use(call: Call) -> PythonUse:
    """Of the call itself, whatever its arguments do."""
    lowering = DuckScalarWriter.primitives.get(call.name, "")
    fields = Template.of(lowering if isinstance(lowering, str) else lowering(call)).fields
    if "py" in fields:
        return PythonUse.ALWAYS
    return PythonUse.RARE_VALUES if "rare_py" in fields else PythonUse.NEVER
