"""SELECT, and the other statements that are a query."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError
from analysis.base.tree import find
from analysis.binder.assignments import Assigning, bind_assigning
from analysis.binder.ctes import CommonTables
from analysis.binder.projection import row_count
from analysis.binder.scope import Scope, empty_scope
from analysis.bound.expressions import Column, Expr
from analysis.bound.queries import Query
from analysis.catalog.privileges import Need
from analysis.grammar import grammar
from analysis.statement import BoundStatement, Effect, Statement
from analysis.syntax import nodes
from analysis.syntax.parser import Parser
from analysis.syntax.printer import to_sql


@dataclass(frozen=True, slots=True)
class BoundQuery(BoundStatement):
    query: Query  # what the client gets, and then a last column for each of `assigned`
    into: tuple[str, ...] = ()
    assigned: tuple[str, ...] = ()  # the user variables that keep the last row's values
    derived: tuple[Assigning, ...] = ()  # the derived tables that assign to variables
    found_rows: Query | None = None  # counts the rows that there would be without LIMIT
    has_limit: bool = False  # its text has a LIMIT, even one too large to cut anything

    @property
    def effect(self) -> Effect:
        return Effect.READ

    def needs(self) -> Iterable[Need]:
        return ()

    @property
    def plain(self) -> bool:
        """Whether sending the query's rows is all there is to do."""
        return not (self.into or self.assigned or self.derived or self.found_rows)

    @property
    def outputs(self) -> tuple[Column, ...]:
        return self.query.columns[: len(self.query.columns) - len(self.assigned)]

    @property
    def result_columns(self) -> tuple[Column, ...]:
        return () if self.into else self.outputs

    def variable_flows(self) -> Iterator[tuple[str, Expr]]:
        for assigning in (*self.derived, Assigning(self.query, self.into + self.assigned)):
            yield from assigning.flows()


@dataclass(frozen=True, slots=True)
class QueryStmt(Statement):
    TYPE: ClassVar[str] = "SELECT"

    query: nodes.Query

    def to_sql(self) -> str:
        return to_sql(self.query)

    def analyze(self, analyzer: Analyzer) -> BoundQuery:
        scope = empty_scope(analyzer)
        node, first = _without_statement_clauses(self.query)
        main, *derived = _bind(node, scope)
        query, assigned = main.query, main.names
        width = len(query.columns) - len(assigned)
        if first.into and len(first.into) != width:
            raise SqlError(
                Er.WRONG_NUMBER_OF_COLUMNS_IN_SELECT,
                "The used SELECT statements have a different number of columns",
            )
        found_rows = row_count(analyzer, query) if first.calc_found_rows else None
        return BoundQuery(query, first.into, assigned, tuple(derived), found_rows, _has_limit(node))


def _without_statement_clauses(node: nodes.Query) -> tuple[nodes.Query, nodes.Select]:
    """The query without INTO and SQL_CALC_FOUND_ROWS, and its first SELECT with them."""
    match node:
        case nodes.Select() if node.into or node.calc_found_rows:
            return replace(node, into=(), calc_found_rows=False), node
        case nodes.With() | nodes.Ordered():
            inner, first = _without_statement_clauses(node.query)
            return replace(node, query=inner), first
        case nodes.SetOperation():
            inner, first = _without_statement_clauses(node.inputs[0])
            return replace(node, inputs=(inner, *node.inputs[1:])), first
    return node, nodes.Select(())


def _has_limit(node: nodes.Query) -> bool:
    if isinstance(node, nodes.With):
        return _has_limit(node.query)
    return isinstance(node, nodes.Select | nodes.Ordered) and node.limit is not None


def _bind(node: nodes.Query, scope: Scope) -> list[Assigning]:
    if isinstance(node, nodes.With):
        tables = CommonTables(node.clause, scope)
        queries = _bind(node.query, tables.scope)
        return [replace(each, query=tables.around(each.query)) for each in queries]
    if isinstance(node, nodes.Select) and next(find(node, nodes.Assign), None):
        return bind_assigning(node, scope)
    return [Assigning(scope.query(node), ())]


@grammar("SELECT")
@grammar("WITH")
@grammar("(")
@grammar("VALUES")
@grammar("TABLE")
def query_statement(parser: Parser) -> QueryStmt:
    return QueryStmt(parser.query())
