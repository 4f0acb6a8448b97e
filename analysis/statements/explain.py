"""EXPLAIN, for each stage of compiling a statement."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er, SqlError, unsupported
from analysis.bound.expressions import Column
from analysis.bound.queries import Derived, Query
from analysis.catalog.privileges import Need, Privilege, need
from analysis.grammar import grammar, read_statement
from analysis.inspection.access import sources
from analysis.inspection.lineage.statements import defined_views
from analysis.statement import BoundStatement, Effect, Statement
from analysis.statements.ddl.bound import BoundDefinition
from analysis.statements.lineage import EDGE_COLUMNS
from analysis.statements.query import BoundQuery
from analysis.statements.show.grammar import describe
from analysis.statements.writes.bound import BoundWrite
from analysis.syntax.parser import Parser
from analysis.syntax.printer import spaced


class Stage(StrEnum):
    AST = "AST"
    ANALYZED = "ANALYZED"
    LOGICAL = "LOGICAL"
    PHYSICAL = "PHYSICAL"
    DEPENDENCY = "DEPENDENCY"
    VECTORIZATION = "VECTORIZATION"
    ANALYZE = "ANALYZE"
    LINEAGE = "LINEAGE"


_STAGES = {stage.value: stage for stage in Stage} | {
    # Doris's names
    "PARSED": Stage.AST,
    "REWRITTEN": Stage.LOGICAL,
    "OPTIMIZED": Stage.PHYSICAL,
    "DISTRIBUTED": Stage.DEPENDENCY,
}
_VERBOSE = ("VERBOSE", "EXTENDED")
_NOT_BUILT = ("SHAPE", "MEMO", "ALL", "GRAPH", "DUMP", "PROCESS")
_OPTIONS = {*_STAGES, *_VERBOSE, *_NOT_BUILT, "FORMAT", "TREE", "PLAN"}
_STATEMENTS = {"SELECT", "WITH", "(", "VALUES", "TABLE"}
_STATEMENTS |= {"INSERT", "REPLACE", "UPDATE", "DELETE", "CREATE", "ALTER"}


@dataclass(frozen=True, slots=True)
class BoundExplain(BoundStatement):
    columns: tuple[Column, ...]
    stage: Stage
    verbose: bool
    as_json: bool
    statement: BoundStatement | None = None
    views: tuple[Derived, ...] = ()  # those that it defines
    syntax: Statement | None = None  # in place of `statement`, for the stage before analysis

    @property
    def effect(self) -> Effect:
        return Effect.READ

    @property
    def runs(self) -> bool:
        return self.stage is Stage.ANALYZE

    def needs(self) -> Iterator[Need]:
        """A plan shows what lies behind a view."""
        if self.statement is not None:
            yield from self.statement.needs()
            for source, _ in sources(self):
                if isinstance(source, Derived) and source.view is not None:
                    yield need(Privilege.SHOW_VIEW, source.view)

    @property
    def result_columns(self) -> tuple[Column, ...]:
        return self.columns

    @property
    def write(self) -> BoundWrite | None:
        statement = self.statement
        statement = statement.load if isinstance(statement, BoundDefinition) else statement
        return statement if isinstance(statement, BoundWrite) else None

    @property
    def query(self) -> Query:
        """All that the statement reads."""
        if isinstance(self.statement, BoundQuery):
            return self.statement.query
        if self.write is not None:
            return self.write.rows
        if self.views:
            return self.views[0].query
        raise unsupported("EXPLAIN of a statement that has no query")


@dataclass(frozen=True, slots=True)
class ExplainStmt(Statement):
    TYPE: ClassVar[str] = "EXPLAIN"

    statement: Statement
    stage: Stage = Stage.PHYSICAL
    verbose: bool = False
    as_json: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundExplain:
        is_table = self.stage is Stage.LINEAGE and not self.as_json
        shape = EDGE_COLUMNS if is_table else {"Explain String": types.LONGTEXT}
        columns = tuple(map(analyzer.new_column, shape, shape.values()))
        options = (columns, self.stage, self.verbose, self.as_json)
        if self.stage is Stage.AST:
            return BoundExplain(*options, syntax=self.statement)
        bound = self.statement.analyze(analyzer)
        if self.stage is Stage.ANALYZE and not isinstance(bound, BoundQuery):
            raise unsupported("EXPLAIN ANALYZE of a statement that changes something")
        return BoundExplain(*options, bound, defined_views(analyzer, bound))

    def to_sql(self) -> str:
        return spaced(
            "EXPLAIN",
            self.stage is not Stage.PHYSICAL and self.stage.value,
            self.verbose and "VERBOSE",
            self.as_json and "FORMAT=JSON",
            self.statement.to_sql(),
        )


@grammar("EXPLAIN")
@grammar("DESC")
@grammar("DESCRIBE")
def _explain(parser: Parser) -> Statement:
    if not _explains_a_statement(parser):
        return describe(parser)
    parser.advance()
    stage, verbose, as_json = None, False, False
    while parser.token.key not in _STATEMENTS:
        if parser.token.key not in _OPTIONS or (stage and parser.token.key in _STAGES):
            raise parser.error("expected a query, INSERT, UPDATE, DELETE or CREATE")
        word = parser.advance().key
        if word in _NOT_BUILT:
            raise unsupported(f"EXPLAIN {word}")
        stage = _STAGES.get(word, stage)
        verbose |= word in _VERBOSE
        if word == "FORMAT":
            as_json = _is_json(parser)
    return ExplainStmt(read_statement(parser), stage or Stage.PHYSICAL, verbose, as_json)


def _explains_a_statement(parser: Parser) -> bool:
    """A table may be named like an option, but then no other option or statement follows."""
    first, second = parser.peek(1).key, parser.peek(2).key
    return first in _STATEMENTS or (first in _OPTIONS and second in {"=", *_OPTIONS, *_STATEMENTS})


def _is_json(parser: Parser) -> bool:
    parser.expect("=")
    name = parser.name_or_string()
    if name.upper() not in ("JSON", "TREE", "TRADITIONAL"):
        raise SqlError(Er.UNKNOWN_EXPLAIN_FORMAT, f"Unknown EXPLAIN format name: '{name}'")
    return name.upper() == "JSON"
