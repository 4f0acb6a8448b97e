"""CREATE, ALTER and DROP DATABASE."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base.errors import DatabaseError, Er, SqlError, unsupported
from analysis.base.tree import Node
from analysis.base.types import DEFAULT_COLLATION
from analysis.catalog.privileges import Need, Privilege
from analysis.catalog.schema import INTERNAL, Database, Properties, Recycled, Table, View
from analysis.catalog.snapshot import Edit
from analysis.ddl.foreign_keys import refuse_dropping_parents
from analysis.ddl.grammar import at_any, database_option, option_list
from analysis.ddl.names import check_name, refuse_system_database, tolerate
from analysis.ddl.nodes import Option, option_values, options_sql, properties_sql
from analysis.ddl.options import chosen_collation, merged, refuse_encryption
from analysis.grammar import grammar
from analysis.statement import Statement
from analysis.statements.ddl.bound import BoundDefinition
from analysis.syntax.nodes import TableName
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_name, spaced


@dataclass(frozen=True, slots=True)
class DatabaseName(Node):
    name: str
    catalog: str | None = None

    def to_sql(self) -> str:
        return ".".join(quote_name(part) for part in (self.catalog, self.name) if part is not None)

    def catalog_in(self, analyzer: Analyzer) -> str:
        return self.catalog or analyzer.environment.current_catalog

    def find_changeable(self, analyzer: Analyzer) -> Database | None:
        check_name("database", self.name)
        refuse_system_database(analyzer, self.catalog_in(analyzer), self.name)
        return analyzer.catalog.database(self.catalog_in(analyzer), self.name)


def database_name(parser: Parser) -> DatabaseName:
    first = parser.identifier()
    return DatabaseName(parser.identifier(), first) if parser.accept(".") else DatabaseName(first)


def database_exists(name: str) -> SqlError:
    message = f"Can't create database '{name}'; database exists"
    return DatabaseError(Er.DB_CREATE_EXISTS, message, name)


def _contents(analyzer: Analyzer, database: Database) -> list[Table | View]:
    return list(analyzer.catalog.relations(database.catalog, database.name))


@dataclass(frozen=True, slots=True)
class CreateDbStmt(Statement):
    TYPE: ClassVar[str] = "CREATE_DATABASE"

    name: DatabaseName
    if_not_exists: bool = False
    options: tuple[Option, ...] = ()
    properties: Properties = ()

    def analyze(self, analyzer: Analyzer) -> BoundDefinition:
        catalog, name = self.name.catalog_in(analyzer), self.name.name
        required = (Need(Privilege.CREATE, catalog, name),)
        if self.name.find_changeable(analyzer) is not None:
            tolerate(analyzer, database_exists(name), self.if_not_exists)
            return BoundDefinition(required, affected_rows=1)
        options = option_values(self.options)
        refuse_encryption(options)
        of_server = str(analyzer.environment.variable("collation_server"))
        collation = chosen_collation(
            options, of_server if catalog == INTERNAL else DEFAULT_COLLATION
        )
        database = Database(analyzer.catalog.new_id(), name, collation, self.properties, catalog)
        return BoundDefinition(required, (Edit(None, database),), catalog, affected_rows=1)

    def to_sql(self) -> str:
        return spaced(
            "CREATE DATABASE",
            self.if_not_exists and "IF NOT EXISTS",
            self.name.to_sql(),
            options_sql(self.options),
            properties_sql(self.properties),
        )


@grammar("CREATE", "DATABASE")
@grammar("CREATE", "SCHEMA")
def _create(parser: Parser) -> CreateDbStmt:
    parser.expect("CREATE")
    parser.advance()
    if_not_exists = parser.accept("IF", "NOT", "EXISTS")
    name, options = database_name(parser), option_list(parser, database_option)
    properties = parser.properties() if parser.at("PROPERTIES") else ()
    return CreateDbStmt(name, if_not_exists, options, properties)


@dataclass(frozen=True, slots=True)
class AlterDbStmt(Statement):
    TYPE: ClassVar[str] = "ALTER_DATABASE"

    name: DatabaseName | None
    options: tuple[Option, ...] = ()
    properties: Properties = ()

    def analyze(self, analyzer: Analyzer) -> BoundDefinition:
        name = self.name or DatabaseName(analyzer.qualify(TableName(""))[1])
        if (old := name.find_changeable(analyzer)) is None:
            raise DatabaseError(Er.NO_SUCH_DB, f"Database '{name.name}' doesn't exist", name.name)
        options = option_values(self.options)
        refuse_encryption(options)
        new = replace(
            old,
            collation=chosen_collation(options, old.collation),
            properties=merged(old.properties, self.properties),
        )
        required = (Need(Privilege.ALTER, old.catalog, old.name),)
        return BoundDefinition(required, (Edit(old, new),), old.catalog, affected_rows=1)

    def to_sql(self) -> str:
        return spaced(
            "ALTER DATABASE",
            self.name and self.name.to_sql(),
            options_sql(self.options),
            self.properties and f"SET {properties_sql(self.properties)}",
        )


@grammar("ALTER", "DATABASE")
@grammar("ALTER", "SCHEMA")
def _alter(parser: Parser) -> AlterDbStmt:
    parser.expect("ALTER")
    parser.advance()
    unnamed = at_any(parser, "DEFAULT", "CHARACTER", "CHARSET", "COLLATE", "ENCRYPTION", "READ")
    name = None if unnamed else database_name(parser)
    if parser.at("SET", "PROPERTIES"):
        parser.advance()
        return AlterDbStmt(name, properties=parser.properties())
    options = option_list(parser, database_option)
    if action := parser.accept_one("READ", "RENAME", "SET"):
        feature = {"READ": "READ ONLY", "SET": "SET QUOTA"}.get(action, action)
        raise unsupported(f"ALTER DATABASE ... {feature}")
    if not options:
        raise parser.error("expected CHARACTER SET, COLLATE or SET PROPERTIES")
    return AlterDbStmt(name, options)


@dataclass(frozen=True, slots=True)
class DropDbStmt(Statement):
    TYPE: ClassVar[str] = "DROP_DATABASE"

    name: DatabaseName
    if_exists: bool = False
    force: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundDefinition:
        catalog, name = self.name.catalog_in(analyzer), self.name.name
        required = (Need(Privilege.DROP, catalog, name),)
        if (database := self.name.find_changeable(analyzer)) is None:
            message = f"Can't drop database '{name}'; database doesn't exist"
            tolerate(analyzer, DatabaseError(Er.DB_DROP_EXISTS, message, name), self.if_exists)
            return BoundDefinition(required)
        contents = _contents(analyzer, database)
        tables = tuple(item for item in contents if isinstance(item, Table))
        refuse_dropping_parents(analyzer, tables)
        edits = [Edit(record, None) for record in (*contents, database)]
        if self.force:
            recycled = analyzer.catalog.snapshot.all(Recycled)
            edits += [Edit(entry, None) for entry in recycled if entry.database.id == database.id]
        elif catalog == INTERNAL:
            views = tuple(item for item in contents if isinstance(item, View))
            now = analyzer.environment.facts().now.timestamp()
            entry = Recycled(database.id, "Database", name, now, database, tables, views)
            edits.append(Edit(None, entry))
        return BoundDefinition(
            required, tuple(edits), catalog, force=self.force, affected_rows=len(contents)
        )

    def to_sql(self) -> str:
        return spaced(
            "DROP DATABASE",
            self.if_exists and "IF EXISTS",
            self.name.to_sql(),
            self.force and "FORCE",
        )


@grammar("DROP", "DATABASE")
@grammar("DROP", "SCHEMA")
def _drop(parser: Parser) -> DropDbStmt:
    parser.expect("DROP")
    parser.advance()
    if_exists = parser.accept("IF", "EXISTS")
    return DropDbStmt(database_name(parser), if_exists, parser.accept("FORCE"))
