"""CREATE, DROP, REFRESH and SHOW of catalogs, and SWITCH."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.catalog.external import ExternalCatalog
from analysis.catalog.privileges import NOTHING, Need, Privilege
from analysis.catalog.schema import INTERNAL, Properties
from analysis.ddl.nodes import properties_sql
from analysis.grammar import grammar
from analysis.statement import ConnectionStatement, Statement
from analysis.statements.ddl.reports import BoundReport, report_columns
from analysis.statements.security.base import BoundAdministration
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_name, quote_string, spaced

_ADMIN = (Need(Privilege.ADMIN),)
_NAME = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)
_TEXT = types.varchar(2048)
_LISTED = {
    "CatalogId": types.BIGINT,
    **dict.fromkeys(("CatalogName", "Type", "IsCurrent"), types.varchar(64)),
    "CreateTime": types.datetime(),
    "Comment": _TEXT,
}

# Catalogs are looked up when a statement runs, so that only those with rights learn of them.


@dataclass(frozen=True, slots=True)
class BoundCreateCatalog(BoundAdministration):
    catalog: ExternalCatalog
    if_not_exists: bool


@dataclass(frozen=True, slots=True)
class CreateCatalogStmt(Statement):
    TYPE: ClassVar[str] = "CREATE_CATALOG"

    name: str
    properties: Properties
    comment: str = ""
    if_not_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundCreateCatalog:
        if not _NAME.fullmatch(self.name) or self.name.lower() == INTERNAL:
            raise SqlError(Er.WRONG_DB_NAME, f"Incorrect catalog name '{self.name}'")
        now = analyzer.environment.facts().now.timestamp()
        id = analyzer.catalog.new_id()
        catalog = ExternalCatalog(id, self.name, self.properties, self.comment, now)
        return BoundCreateCatalog(_ADMIN, catalog, self.if_not_exists)

    def to_sql(self) -> str:
        return spaced(
            "CREATE CATALOG",
            self.if_not_exists and "IF NOT EXISTS",
            quote_name(self.name),
            self.comment and f"COMMENT {quote_string(self.comment)}",
            properties_sql(self.properties),
        )


@grammar("CREATE", "CATALOG")
def _create(parser: Parser) -> CreateCatalogStmt:
    parser.expect("CREATE", "CATALOG")
    if_not_exists = parser.accept("IF", "NOT", "EXISTS")
    name = parser.identifier()
    comment = parser.string() if parser.accept("COMMENT") else ""
    return CreateCatalogStmt(name, parser.properties(), comment, if_not_exists)


@dataclass(frozen=True, slots=True)
class BoundDropCatalog(BoundAdministration):
    name: str
    if_exists: bool


@dataclass(frozen=True, slots=True)
class DropCatalogStmt(Statement):
    TYPE: ClassVar[str] = "DROP_CATALOG"

    name: str
    if_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundDropCatalog:
        if self.name == INTERNAL:
            raise SqlError(Er.WRONG_ARGUMENTS, "The catalog 'internal' cannot be dropped")
        return BoundDropCatalog(_ADMIN, self.name, self.if_exists)

    def to_sql(self) -> str:
        return spaced("DROP CATALOG", self.if_exists and "IF EXISTS", quote_name(self.name))


@grammar("DROP", "CATALOG")
def _drop(parser: Parser) -> DropCatalogStmt:
    parser.expect("DROP", "CATALOG")
    if_exists = parser.accept("IF", "EXISTS")
    return DropCatalogStmt(parser.identifier(), if_exists)


@dataclass(frozen=True, slots=True)
class BoundRefreshCatalog(ConnectionStatement):
    name: str

    def needs(self) -> Iterable[Need]:
        return _ADMIN


@dataclass(frozen=True, slots=True)
class RefreshCatalogStmt(Statement):
    TYPE: ClassVar[str] = "REFRESH_CATALOG"

    name: str

    def analyze(self, analyzer: Analyzer) -> BoundRefreshCatalog:
        return BoundRefreshCatalog(self.name)

    def to_sql(self) -> str:
        return f"REFRESH CATALOG {quote_name(self.name)}"


@grammar("REFRESH", "CATALOG")
def _refresh(parser: Parser) -> RefreshCatalogStmt:
    parser.expect("REFRESH", "CATALOG")
    return RefreshCatalogStmt(parser.identifier())


@dataclass(frozen=True, slots=True)
class BoundSwitch(ConnectionStatement):
    name: str

    def needs(self) -> Iterable[Need]:
        return [need_to_see(self.name)]


def need_to_see(catalog: str) -> Need:
    return NOTHING if catalog == INTERNAL else Need(None, catalog)


@dataclass(frozen=True, slots=True)
class SwitchStmt(Statement):
    TYPE: ClassVar[str] = "SWITCH"

    name: str

    def analyze(self, analyzer: Analyzer) -> BoundSwitch:
        return BoundSwitch(self.name)

    def to_sql(self) -> str:
        return f"SWITCH {quote_name(self.name)}"


@grammar("SWITCH")
def _switch(parser: Parser) -> SwitchStmt:
    parser.expect("SWITCH")
    return SwitchStmt(parser.identifier())


@dataclass(frozen=True, slots=True)
class BoundShowCatalogs(BoundReport):
    pass


@dataclass(frozen=True, slots=True)
class ShowCatalogsStmt(Statement):
    TYPE: ClassVar[str] = "SHOW"

    def analyze(self, analyzer: Analyzer) -> BoundShowCatalogs:
        return BoundShowCatalogs((), report_columns(analyzer, _LISTED))

    def to_sql(self) -> str:
        return "SHOW CATALOGS"


@grammar("SHOW", "CATALOGS")
def _show(parser: Parser) -> ShowCatalogsStmt:
    parser.expect("SHOW", "CATALOGS")
    return ShowCatalogsStmt()


@dataclass(frozen=True, slots=True)
class BoundShowCreateCatalog(BoundReport):
    name: str


@dataclass(frozen=True, slots=True)
class ShowCreateCatalogStmt(Statement):
    TYPE: ClassVar[str] = "SHOW"

    name: str

    def analyze(self, analyzer: Analyzer) -> BoundShowCreateCatalog:
        columns = report_columns(analyzer, {"Catalog": _TEXT, "CreateCatalog": _TEXT})
        return BoundShowCreateCatalog(_ADMIN, columns, self.name)

    def to_sql(self) -> str:
        return f"SHOW CREATE CATALOG {quote_name(self.name)}"


@grammar("SHOW", "CREATE", "CATALOG")
def _show_create(parser: Parser) -> ShowCreateCatalogStmt:
    parser.expect("SHOW", "CREATE", "CATALOG")
    return ShowCreateCatalogStmt(parser.identifier())
