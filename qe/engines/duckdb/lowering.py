"""Bound queries in DuckDB's SQL."""

from __future__ import annotations

from analysis.bound.expressions import Expr
from analysis.bound.queries import FIRST_ROW, GROUPING, Query, Unnest
from analysis.catalog.schema import Table, TableColumn
from qe.engines.duckdb.scalar import DuckScalarWriter
from qe.engines.lowering import QueryWriter, name_of

_AGGREGATES = {**DuckScalarWriter.aggregates, FIRST_ROW: "first({0})", GROUPING: "GROUPING({args})"}


class DuckQueryWriter(QueryWriter):
    def __init__(self) -> None:
        super().__init__()
        self.scalars = DuckScalarWriter(self)
        self.scalars.aggregates = _AGGREGATES

    def table_name(self, table: Table) -> str:
        return f"t{table.id}"

    def column_name(self, column: TableColumn) -> str:
        return f"c{column.id}"

    def row_id(self) -> str:
        return "rowid"

    def unnest(self, source: Unnest) -> str:
        element, position = name_of(source.element), name_of(source.position)
        return (
            f"LATERAL (SELECT unnest({element}s) AS {element}, "
            f"generate_subscripts({element}s, 1) AS {position} "
            f"FROM (SELECT {self.expression(source.array)} AS {element}s)) AS s{source.element.id}"
        )

    def interval(self, amount: str, unit: str) -> str:
        return (
            f"to_months(CAST({amount} AS INTEGER))"
            if unit == "MONTH"
            else f"to_microseconds({amount})"
        )

    def accumulated(self, cte_name: str) -> str:
        return f"recurring.{cte_name}"


def lower_query(query: Query) -> str:
    """Its outputs are named `v<id>`."""
    return DuckQueryWriter().query(query)


def lower_expression(expr: Expr) -> str:
    """An expression that stands in no query of ours; its columns are named `v<id>`."""
    return DuckQueryWriter().expression(expr)
