"""Bound expressions in DuckDB's SQL."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import IntEnum

from analysis.base.errors import Er
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Aggregate, Call, Cast, Literal, Parameter
from qe.engines.duckdb.functions.aggregates import AGGREGATES
from qe.engines.duckdb.functions.collations import quick_equality, unordered
from qe.engines.duckdb.functions.decimals import is_wide, narrow_if_possible
from qe.engines.duckdb.functions.json_reading import with_quick_reading
from qe.engines.duckdb.templates import KEYWORDS, error
from qe.engines.duckdb.types import engine_type, literal_sql
from qe.engines.scalar import ScalarWriter
from qe.engines.templates import Template, lowerings_in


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

    def _call(self, call: Call) -> str:
        if quick := quick_equality(call):
            return self._applied(*quick)
        return super()._call(with_quick_reading(call))

    def _aggregate(self, aggregate: Aggregate) -> str:
        if aggregate.name == "count" and aggregate.distinct:
            aggregate = replace(aggregate, arguments=tuple(map(unordered, aggregate.arguments)))
        return super()._aggregate(aggregate)

    def _cast(self, cast: Cast) -> str:
        """To drop decimals is to divide."""
        source, type = cast.operand.type, cast.type
        exact = type.is_integer or type.kind is Kind.DECIMAL
        if not (is_wide(source) and exact and type.carried_scale < source.carried_scale):
            return super()._cast(cast)
        template = narrow_if_possible(source, "CAST({0} AS {type})")
        return self._applied(template, Call(type, "any_value", (cast.operand,)))

    def _fill(
        self, template: Template, call: Call | Aggregate, arguments: Sequence[str], **more: str
    ) -> str:
        self.errors_written += template.fields["error"]
        return super()._fill(template, call, arguments, **KEYWORDS, **more)


def python_use(call: Call) -> PythonUse:
    """Of the call itself, whatever its arguments do."""
    lowering = DuckScalarWriter.primitives.get(call.name, "")
    fields = Template.of(lowering if isinstance(lowering, str) else lowering(call)).fields
    if "py" in fields:
        return PythonUse.ALWAYS
    return PythonUse.RARE_VALUES if "rare_py" in fields else PythonUse.NEVER
