"""Statements that answer with rows about definitions, and their WHERE, ORDER BY and LIMIT."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from analysis.analyzer import Analyzer
from analysis.base.tree import Node
from analysis.base.types import SqlType
from analysis.binder.expressions import bind_condition, bind_expression
from analysis.binder.projection import select_items
from analysis.binder.scope import given_scope
from analysis.bound.expressions import Column, SortKey, reference
from analysis.bound.queries import GivenRows, Select
from analysis.catalog.privileges import Need
from analysis.functions.coercion import sort_key
from analysis.statement import BoundStatement, Effect
from analysis.syntax import nodes
from analysis.syntax.parser import Parser
from analysis.syntax.printer import order_by_sql, spaced, to_sql


@dataclass(frozen=True, slots=True)
class BoundReport(BoundStatement):
    required: tuple[Need, ...]
    columns: tuple[Column, ...]

    @property
    def effect(self) -> Effect:
        return Effect.READ

    @property
    def result_columns(self) -> tuple[Column, ...]:
        return self.columns

    def needs(self) -> Iterable[Need]:
        return self.required


@dataclass(frozen=True, slots=True)
class BoundRows(BoundReport):
    """Its rows are known from the catalog alone."""

    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class BoundListing(BoundReport):
    """Its runner hands in the rows, and `query` picks from them."""

    query: Select


def report_columns(analyzer: Analyzer, columns: Mapping[str, SqlType]) -> tuple[Column, ...]:
    return tuple(analyzer.new_column(name, type) for name, type in columns.items())


@dataclass(frozen=True, slots=True)
class Selection(Node):
    where: nodes.Expr | None = None
    order_by: tuple[nodes.OrderItem, ...] = ()
    limit: int | None = None

    def bind(self, analyzer: Analyzer, name: str, columns: Mapping[str, SqlType]) -> Select:
        scan = GivenRows(name, report_columns(analyzer, columns))
        row = {column.name: reference(column) for column in scan.columns}
        where, order = (given_scope(analyzer, scan, f"{c} clause") for c in ("where", "order"))
        order_by = tuple(
            SortKey(
                sort_key(bind_expression(item.expr, order)), item.descending, not item.descending
            )
            for item in self.order_by
        )
        return replace(
            select_items(analyzer, scan, row.values()),
            where=bind_condition(self.where, where) if self.where else None,
            order_by=order_by,
            limit=self.limit,
        )

    def to_sql(self) -> str:
        return spaced(
            self.where and f"WHERE {to_sql(self.where)}",
            order_by_sql(self.order_by),
            self.limit is not None and f"LIMIT {self.limit}",
        )


def selection(parser: Parser) -> Selection:
    where = parser.expression() if parser.accept("WHERE") else None
    return Selection(where, parser.order_by(), parser.integer() if parser.accept("LIMIT") else None)
