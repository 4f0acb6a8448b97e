"""SHOW LINEAGE FOR db.table[.column] [UPSTREAM | DOWNSTREAM] [DIRECT] [DEPTH n]
SHOW LINEAGE EVENTS [NAMESPACE 'name']
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.bound.expressions import Column
from analysis.catalog.privileges import Need, need
from analysis.catalog.schema import Table, View
from analysis.grammar import grammar
from analysis.statement import BoundStatement, Effect, Statement
from analysis.syntax.nodes import TableName
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_name, quote_string, spaced, to_sql

DIRECTIONS = ("UPSTREAM", "DOWNSTREAM")

_NAME = types.varchar(512)
EDGE_COLUMNS = {"target_table": _NAME, "target_column": _NAME, "source": _NAME, "kind": _NAME}
_COLUMNS = {
    **EDGE_COLUMNS,
    "direction": _NAME,
    "depth": types.BIGINT,
    "query_id": _NAME,
    "state": _NAME,
}


@dataclass(frozen=True, slots=True)
class BoundShowLineage(BoundStatement):
    columns: tuple[Column, ...]
    relation: Table | View
    column: str | None
    directions: tuple[str, ...]
    direct_only: bool = False
    depth: int | None = None

    @property
    def effect(self) -> Effect:
        return Effect.READ

    def needs(self) -> Iterable[Need]:
        return [replace(need(None, self.relation), or_auditor=True)]

    @property
    def result_columns(self) -> tuple[Column, ...]:
        return self.columns


@dataclass(frozen=True, slots=True)
class ShowLineageStmt(Statement):
    TYPE: ClassVar[str] = "SHOW"

    table: TableName
    column: str | None = None
    direction: str | None = None
    direct_only: bool = False
    depth: int | None = None

    def analyze(self, analyzer: Analyzer) -> BoundShowLineage:
        relation = analyzer.relation(self.table)
        if self.column is not None and not _has_column(relation, self.column):
            message = f"Unknown column '{self.column}' in '{relation.name}'"
            raise SqlError(Er.BAD_FIELD_ERROR, message)
        if self.depth == 0:
            raise SqlError(Er.WRONG_ARGUMENTS, "Incorrect arguments to DEPTH: it counts from 1")
        columns = tuple(map(analyzer.new_column, _COLUMNS, _COLUMNS.values()))
        directions = (self.direction,) if self.direction else DIRECTIONS
        return BoundShowLineage(
            columns, relation, self.column, directions, self.direct_only, self.depth
        )

    def to_sql(self) -> str:
        column = "" if self.column is None else f".{quote_name(self.column)}"
        return spaced(
            "SHOW LINEAGE FOR",
            to_sql(self.table) + column,
            self.direction or "",
            self.direct_only and "DIRECT",
            self.depth is not None and f"DEPTH {self.depth}",
        )


@dataclass(frozen=True, slots=True)
class BoundShowLineageEvents(BoundStatement):
    columns: tuple[Column, ...]
    namespace: str | None

    @property
    def effect(self) -> Effect:
        return Effect.READ

    def needs(self) -> Iterable[Need]:
        return ()

    @property
    def result_columns(self) -> tuple[Column, ...]:
        return self.columns


@dataclass(frozen=True, slots=True)
class ShowLineageEventsStmt(Statement):
    TYPE: ClassVar[str] = "SHOW"

    namespace: str | None = None

    def analyze(self, analyzer: Analyzer) -> BoundShowLineageEvents:
        if self.namespace == "":
            raise SqlError(Er.WRONG_ARGUMENTS, "Incorrect arguments to NAMESPACE: it is empty")
        columns = (analyzer.new_column("event", types.LONGTEXT),)
        return BoundShowLineageEvents(columns, self.namespace)

    def to_sql(self) -> str:
        named = self.namespace is not None and f"NAMESPACE {quote_string(self.namespace)}"
        return spaced("SHOW LINEAGE EVENTS", named)


def _has_column(relation: Table | View, name: str) -> bool:
    if isinstance(relation, Table):
        return relation.column(name) is not None
    return name.lower() in map(str.lower, relation.column_names)


@grammar("SHOW", "LINEAGE")
def _show_lineage(parser: Parser) -> ShowLineageStmt:
    parser.expect("SHOW", "LINEAGE", "FOR")
    names = parser.dotted_name(4)
    column = names.pop() if len(names) > 2 else None
    direction, direct_only = parser.accept_one(*DIRECTIONS), parser.accept("DIRECT")
    depth = parser.integer() if parser.accept("DEPTH") else None
    return ShowLineageStmt(TableName(*reversed(names)), column, direction, direct_only, depth)


@grammar("SHOW", "LINEAGE", "EVENTS")
def _show_lineage_events(parser: Parser) -> ShowLineageEventsStmt:
    parser.expect("SHOW", "LINEAGE", "EVENTS")
    return ShowLineageEventsStmt(parser.string() if parser.accept("NAMESPACE") else None)
