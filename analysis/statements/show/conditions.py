"""SHOW WARNINGS and SHOW ERRORS."""

from __future__ import annotations

from dataclasses import dataclass

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.bound.expressions import Column
from analysis.grammar import grammar
from analysis.statement import ConnectionStatement, Statement
from analysis.syntax.parser import Parser
from analysis.syntax.printer import spaced

_COLUMNS = {
    "Level": types.varchar(7),
    "Code": types.SqlType(types.Kind.INT, 4, unsigned=True),
    "Message": types.varchar(512),
}


@dataclass(frozen=True, slots=True)
class BoundShowConditions(ConnectionStatement):
    columns: tuple[Column, ...]
    errors_only: bool
    counted: bool
    offset: int
    limit: int | None

    @property
    def result_columns(self) -> tuple[Column, ...]:
        return self.columns


@dataclass(frozen=True, slots=True)
class ShowConditionsStmt(Statement):
    TYPE = "SHOW"
    DIAGNOSTIC = True

    errors_only: bool
    counted: bool = False
    offset: int = 0
    limit: int | None = None

    def analyze(self, analyzer: Analyzer) -> BoundShowConditions:
        count = f"@@session.{'error' if self.errors_only else 'warning'}_count"
        layout = {count: types.UNSIGNED_BIGINT} if self.counted else _COLUMNS
        columns = tuple(analyzer.new_column(n, t.with_nullable(False)) for n, t in layout.items())
        return BoundShowConditions(columns, self.errors_only, self.counted, self.offset, self.limit)

    def to_sql(self) -> str:
        return spaced(
            "SHOW",
            self.counted and "COUNT(*)",
            "ERRORS" if self.errors_only else "WARNINGS",
            self.limit is not None and f"LIMIT {self.offset}, {self.limit}",
        )


@grammar("SHOW", "WARNINGS")
@grammar("SHOW", "ERRORS")
@grammar("SHOW", "COUNT")
def _show_conditions(parser: Parser) -> Statement:
    parser.expect("SHOW")
    counted = parser.accept("COUNT", "(", "*", ")")
    errors_only = parser.expect_one("WARNINGS", "ERRORS") == "ERRORS"
    if counted or not parser.accept("LIMIT"):
        return ShowConditionsStmt(errors_only, counted)
    offset, limit = 0, parser.integer()
    if parser.accept(","):
        offset, limit = limit, parser.integer()
    elif parser.accept("OFFSET"):
        offset = parser.integer()
    return ShowConditionsStmt(errors_only, counted, offset, limit)
