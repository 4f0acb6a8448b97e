"""ANALYZE, OPTIMIZE, CHECK and REPAIR TABLE."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import SqlError, unsupported
from analysis.binder.projection import select_items
from analysis.binder.tables import scan_whole
from analysis.binder.views import expand_view
from analysis.bound.expressions import reference
from analysis.bound.queries import Query
from analysis.catalog.privileges import Need, Privilege
from analysis.catalog.schema import Table, View
from analysis.ddl.grammar import accept_phrase, names
from analysis.ddl.names import base_table
from analysis.grammar import grammar
from analysis.statement import Statement
from analysis.statements.ddl.reports import BoundReport, report_columns
from analysis.syntax.nodes import TableName
from analysis.syntax.parser import Parser
from analysis.syntax.printer import comma_separated

_COLUMNS = {
    "Table": types.varchar(128),
    "Op": types.varchar(10),
    "Msg_type": types.varchar(10),
    "Msg_text": types.TEXT,
}
_OPTIONS = ("FOR UPGRADE", "QUICK", "FAST", "MEDIUM", "EXTENDED", "CHANGED", "USE_FRM", "WITH SYNC")


@dataclass(frozen=True, slots=True)
class Subject:
    name: str
    fault: SqlError | None = None
    table: Table | None = None
    scan: Query | None = None  # reads every stored value, so that the engine verifies its checksums


@dataclass(frozen=True, slots=True)
class BoundMaintenance(BoundReport):
    operation: str
    subjects: tuple[Subject, ...]


@dataclass(frozen=True, slots=True)
class MaintainTableStmt(Statement):
    TYPE: ClassVar[str] = "MAINTAIN_TABLE"

    operation: str
    names: tuple[TableName, ...]

    def analyze(self, analyzer: Analyzer) -> BoundMaintenance:
        privileges = [Privilege.SELECT] + ([] if self.operation == "CHECK" else [Privilege.INSERT])
        places = [analyzer.qualify(name) for name in self.names]
        return BoundMaintenance(
            tuple(Need(privilege, *place) for place in places for privilege in privileges),
            report_columns(analyzer, _COLUMNS),
            self.operation.lower(),
            tuple(self._subject(analyzer, name) for name in self.names),
        )

    def _subject(self, analyzer: Analyzer, name: TableName) -> Subject:
        label = ".".join(analyzer.qualify(name)[1:])
        try:
            if self.operation != "CHECK":
                return Subject(label, table=base_table(analyzer, name))
            if isinstance(relation := analyzer.relation(name), View):
                expand_view(analyzer, relation)
                return Subject(label)
        except SqlError as error:
            return Subject(label, error)
        scan = scan_whole(analyzer, relation)
        return Subject(label, scan=select_items(analyzer, scan, map(reference, scan.columns)))

    def to_sql(self) -> str:
        return f"{self.operation} TABLE {comma_separated(self.names)}"


@grammar("ANALYZE")
@grammar("OPTIMIZE")
@grammar("CHECK")
@grammar("REPAIR")
def _maintain(parser: Parser) -> MaintainTableStmt:
    operation = parser.advance().key
    parser.accept_one("NO_WRITE_TO_BINLOG", "LOCAL")
    parser.expect_one("TABLE", "TABLES")
    statement = MaintainTableStmt(operation, parser.comma_list(parser.table_name))
    if parser.peek(1).key == "HISTOGRAM":
        raise unsupported("histograms")
    if operation == "ANALYZE" and parser.at("("):
        names(parser)  # Doris's choice of columns; all are analyzed
    while accept_phrase(parser, *_OPTIONS):
        pass
    return statement
