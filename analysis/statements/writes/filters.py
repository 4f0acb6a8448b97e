"""What UPDATE and DELETE have in common: the clauses that choose their rows."""

from __future__ import annotations

from dataclasses import dataclass

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError
from analysis.base.tree import Node, find
from analysis.binder.targets import Target, TargetRows
from analysis.bound.expressions import ColumnRef
from analysis.bound.queries import Join, Query, Select, With
from analysis.syntax import nodes
from analysis.syntax.parser import Parser
from analysis.syntax.printer import order_by_sql, spaced, to_sql


@dataclass(frozen=True, slots=True)
class RowFilter(Node):
    where: nodes.Expr | None = None
    order_by: tuple[nodes.OrderItem, ...] = ()
    limit: nodes.Limit | None = None

    def rows(
        self, analyzer: Analyzer, source: nodes.Source, with_clause: nodes.WithClause | None
    ) -> TargetRows:
        return TargetRows(analyzer, source, self.where, self.order_by, self.limit, with_clause)

    def to_sql(self) -> str:
        return spaced(
            self.where and f"WHERE {to_sql(self.where)}",
            order_by_sql(self.order_by),
            self.limit and to_sql(self.limit),
        )


def row_filter(parser: Parser, *, ordered: bool = True) -> RowFilter:
    where = parser.expression() if parser.accept("WHERE") else None
    if not ordered:
        return RowFilter(where)
    order_by = parser.order_by()
    if parser.at("LIMIT") and parser.peek(2).key in (",", "OFFSET"):
        parser.advance()
        parser.advance()
        raise parser.error()
    return RowFilter(where, order_by, parser.limit())


def main_block(query: Query) -> Select:
    while isinstance(query, With):
        query = query.query
    assert isinstance(query, Select)
    return query


def require_safe_update(analyzer: Analyzer, target: Target, query: Query) -> None:
    """With sql_safe_updates, a statement needs a LIMIT or a condition on the start of a key."""
    block = main_block(query)
    if block.limit is not None or not analyzer.environment.variable("sql_safe_updates"):
        return
    table = target.table
    leading = {index.parts[0].column for index in table.indexes} | set(table.model_keys[:1])
    conditions = [block.where, *(join.condition for join in find(block, Join))]
    origins = (ref.column.origin for c in conditions if c for ref in find(c, ColumnRef))
    if not any(o and o.table.id == table.id and o.column.name in leading for o in origins):
        raise SqlError(
            Er.UPDATE_WITHOUT_KEY_IN_SAFE_MODE,
            "You are using safe update mode and you tried to update a table without a WHERE "
            "that uses a KEY column.",
        )


def is_joined(query: Query) -> bool:
    source = main_block(query).source
    return source is not None and any(find(source, Join))


def partition_names(parser: Parser) -> tuple[str, ...]:
    """PARTITION (a, b), or Doris's PARTITION a and PARTITIONS (a, b)."""
    if not parser.at("PARTITION") and not parser.at("PARTITIONS", "("):
        return ()
    parser.advance()
    return parser.parenthesized(parser.identifier) if parser.at("(") else (parser.identifier(),)
