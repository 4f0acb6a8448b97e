"""Bound expressions in DuckDB's SQL."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Mapping, Sequence

from analysis.base.types import SqlType
from analysis.bound.expressions import Literal, Parameter
from qe.engines.duckdb import functions
from qe.engines.duckdb.functions.aggregates import AGGREGATES
from qe.engines.duckdb.types import engine_type, literal_sql
from qe.engines.scalar import Blocks, Lowering, ScalarWriter


@functools.cache
def primitives() -> dict[str, Lowering]:
    table: dict[str, Lowering] = {}
    for module in pkgutil.walk_packages(functions.__path__, f"{functions.__name__}."):
        more = getattr(importlib.import_module(module.name), "PRIMITIVES", {})
        if twice := table.keys() & more.keys():
            raise RuntimeError(f"{module.name} defines {sorted(twice)} again")
        table.update(more)
    return table


class DuckScalarWriter(ScalarWriter):
    engine = "DuckDB"
    aggregates = AGGREGATES

    def __init__(self, blocks: Blocks) -> None:
        super().__init__(blocks)
        self.primitives = primitives()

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
