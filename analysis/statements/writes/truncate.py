"""TRUNCATE, of a table or, as in Doris, of some of its partitions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError
from analysis.binder.partitions import fits
from analysis.binder.scope import Scope
from analysis.bound.expressions import Expr
from analysis.catalog.privileges import Need, Privilege, need
from analysis.catalog.schema import Table
from analysis.functions.literals import literal_of
from analysis.grammar import grammar
from analysis.statement import BoundStatement, Effect, Statement
from analysis.statements.writes.bound import BoundDelete
from analysis.statements.writes.delete import bind_delete_where
from analysis.statements.writes.filters import partition_names
from analysis.syntax import nodes
from analysis.syntax.parser import Parser
from analysis.syntax.printer import name_list, spaced, to_sql


@dataclass(frozen=True, slots=True)
class BoundTruncate(BoundStatement):
    table: Table
    deletion: BoundDelete | None = None  # of the named partitions

    @property
    def effect(self) -> Effect:
        return Effect.DEFINE

    def needs(self) -> Iterable[Need]:
        return [need(Privilege.DROP, self.table)]

    def written_tables(self) -> Iterable[Table]:
        return (self.table,)


@dataclass(frozen=True, slots=True)
class TruncateStmt(Statement):
    TYPE: ClassVar[str] = "TRUNCATE"

    table: nodes.TableName
    partitions: tuple[str, ...] = ()

    def analyze(self, analyzer: Analyzer) -> BoundTruncate:
        table = analyzer.relation(self.table)
        if not isinstance(table, Table):
            raise SqlError(Er.NO_SUCH_TABLE, f"Table '{table.database}.{table.name}' doesn't exist")
        if not self.partitions:
            return BoundTruncate(table)

        def in_partitions(scope: Scope) -> Expr:
            values = {field.name: field.expr for field in scope.namespace.fields}
            return fits(analyzer, table, values, self.partitions) or literal_of(True)

        return BoundTruncate(table, bind_delete_where(analyzer, table, in_partitions))

    def to_sql(self) -> str:
        partitions = bool(self.partitions) and f"PARTITION {name_list(self.partitions)}"
        return spaced("TRUNCATE TABLE", to_sql(self.table), partitions)


@grammar("TRUNCATE")
def _truncate(parser: Parser) -> TruncateStmt:
    parser.expect("TRUNCATE")
    parser.accept("TABLE")
    return TruncateStmt(parser.table_name(), partition_names(parser))
