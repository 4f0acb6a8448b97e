"""RECOVER, SHOW CATALOG RECYCLE BIN and DROP CATALOG RECYCLE BIN. All are for administrators."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import DatabaseError, Er, SqlError, unsupported
from analysis.binder.partitions import key_types
from analysis.catalog.keys import partitioning_of
from analysis.catalog.privileges import Need, Privilege
from analysis.catalog.schema import INTERNAL, Model, Partition, Recycled, Table, View
from analysis.catalog.snapshot import Edit
from analysis.ddl.doris import invalid
from analysis.ddl.names import (
    already_exists,
    changeable_table,
    check_name,
    home_of,
    permanent_relation,
)
from analysis.ddl.partitions.definition import with_partitions
from analysis.ddl.partitions.points import ranks
from analysis.ddl.tables import renamed
from analysis.grammar import grammar
from analysis.statement import Statement
from analysis.statements.ddl.bound import BoundDefinition, Move
from analysis.statements.ddl.databases import DatabaseName, database_exists
from analysis.statements.ddl.partitions import emptying
from analysis.statements.ddl.reports import BoundListing, Selection, selection
from analysis.statements.ddl.rows import copy_rows
from analysis.syntax.nodes import TableName
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_name, spaced, to_sql

_ADMIN = (Need(Privilege.ADMIN),)
_ID_COLUMNS = ("DbId", "TableId", "PartitionId")
_COLUMNS = {
    "Type": types.varchar(16),
    "Name": types.varchar(64),
    **dict.fromkeys(_ID_COLUMNS, types.BIGINT),
    "DropTime": types.datetime(),
    "RowCount": types.BIGINT,
}


def ids_of(entry: Recycled) -> tuple[int, int | None, int | None]:
    """Of its database, its table and its partition."""
    return entry.database.id, entry.table_id, entry.id if entry.type == "Partition" else None


@dataclass(frozen=True, slots=True)
class RecycleBinStmt(Statement):
    def analyze(self, analyzer: Analyzer) -> BoundDefinition:
        """A fault would tell what the bin holds, so it waits for the check of privileges."""
        try:
            if analyzer.environment.current_catalog != INTERNAL:
                raise unsupported("the recycle bin in an external catalog")
            return self.change(analyzer)
        except SqlError as error:
            return BoundDefinition(_ADMIN, refusal=error)

    @abstractmethod
    def change(self, analyzer: Analyzer) -> BoundDefinition: ...


@dataclass(frozen=True, slots=True)
class RecoverStmt(RecycleBinStmt):
    TYPE: ClassVar[str] = "RECOVER"

    kind: str  # DATABASE, TABLE or PARTITION
    name: str
    id: int | None = None
    new_name: str | None = None
    place: TableName | None = None  # the table itself, or the partition's

    def change(self, analyzer: Analyzer) -> BoundDefinition:
        name = self.name if self.new_name is None else self.new_name
        if self.place is None:
            return self._database(analyzer, name)
        if self.kind == "TABLE":
            return self._table(analyzer, replace(self.place, name=name))
        return self._partition(analyzer, changeable_table(analyzer, self.place), name)

    def _latest(
        self, analyzer: Analyzer, code: Er, belongs: Callable[[Recycled], bool]
    ) -> Recycled:
        entries = [
            entry
            for entry in analyzer.catalog.snapshot.all(Recycled)
            if (entry.type.upper(), entry.name) == (self.kind, self.name)
            and self.id in (None, entry.id)
            and belongs(entry)
        ]
        if not entries:
            which = f"'{self.name}'" if self.id is None else f"'{self.name}' with id {self.id}"
            message = f"The recycle bin has no {self.kind.lower()} {which}"
            if code is Er.BAD_DB_ERROR:
                raise DatabaseError(code, message, self.name)
            raise SqlError(code, message)
        return max(reversed(entries), key=lambda entry: entry.dropped)

    def _database(self, analyzer: Analyzer, name: str) -> BoundDefinition:
        entry = self._latest(analyzer, Er.BAD_DB_ERROR, lambda _: True)
        if DatabaseName(name).find_changeable(analyzer) is not None:
            raise database_exists(name)
        contents: list[Table | View] = [_rehomed(table, name) for table in entry.tables]
        contents += [replace(view, database=name) for view in entry.views]
        records = (replace(entry.database, name=name), *contents)
        return BoundDefinition(_ADMIN, (Edit(entry, None), *(Edit(None, each) for each in records)))

    def _table(self, analyzer: Analyzer, name: TableName) -> BoundDefinition:
        home = home_of(analyzer, name)
        entry = self._latest(analyzer, Er.BAD_TABLE_ERROR, lambda e: e.database.id == home.id)
        if permanent_relation(analyzer, home.catalog, home.name, name.name) is not None:
            raise already_exists(name.name)
        table = renamed(_rehomed(entry.tables[0], home.name), home.name, name.name)
        return BoundDefinition(_ADMIN, (Edit(home, home), Edit(entry, None), Edit(None, table)))

    def _partition(self, analyzer: Analyzer, table: Table, name: str) -> BoundDefinition:
        entry = self._latest(analyzer, Er.UNKNOWN_PARTITION, lambda e: e.table_id == table.id)
        [holder] = entry.tables
        if _layout(holder) != _layout(table):
            raise invalid(
                f"Table '{table.name}' has changed since partition '{self.name}' was dropped"
            )
        check_name("partition", name)
        new, moves = table, []
        if entry.partition is not None:
            new = _with_partition(table, replace(entry.partition, name=name))
        elif name != self.name:
            raise invalid("An automatic partition is named after its values")
        if partitioning_of(table).automatic:
            occupied = invalid(f"Table '{table.name}' has new rows in partition '{self.name}'")
            moves.append(replace(emptying(analyzer, new, [name]), refusal=occupied))
        moves.append(Move(copy_rows(analyzer, holder, new)))
        return BoundDefinition(_ADMIN, (Edit(table, new), Edit(entry, None)), moves=tuple(moves))

    def to_sql(self) -> str:
        place = to_sql(self.place) if self.place else None
        return spaced(
            f"RECOVER {self.kind}",
            place if self.kind == "TABLE" else quote_name(self.name),
            self.id is not None and str(self.id),
            self.new_name is not None and f"AS {quote_name(self.new_name)}",
            self.kind == "PARTITION" and f"FROM {place}",
        )


def _rehomed(table: Table, database: str) -> Table:
    """The table in its own database, which may have come back under another name."""
    keys = tuple(
        replace(key, parent_database=database) if key.parent_database == table.database else key
        for key in table.foreign_keys
    )
    return replace(table, database=database, foreign_keys=keys)


def _layout(table: Table) -> tuple[object, ...]:
    return {column.id for column in table.columns}, replace(partitioning_of(table), partitions=())


def _with_partition(table: Table, partition: Partition) -> Table:
    partitioning = partitioning_of(table)
    partitions = [*partitioning.partitions, partition]
    if table.model is Model.MYSQL and partitioning.method == "RANGE":
        partitions.sort(key=lambda each: ranks(each.upper, key_types(table, partitioning)))
    return with_partitions(table, partitions)


@grammar("RECOVER")
def _recover(parser: Parser) -> RecoverStmt:
    parser.expect("RECOVER")
    kind = parser.expect_one("DATABASE", "TABLE", "PARTITION")
    place = parser.table_name() if kind == "TABLE" else None
    name = place.name if place else parser.identifier()
    id = parser.integer() if parser.at_integer() else None
    new_name = parser.identifier() if parser.accept("AS") else None
    if kind == "PARTITION":
        parser.expect("FROM")
        place = parser.table_name()
    return RecoverStmt(kind, name, id, new_name, place)


@dataclass(frozen=True, slots=True)
class DropRecycleBinStmt(RecycleBinStmt):
    TYPE: ClassVar[str] = "DROP_RECYCLE_BIN"

    column: str
    id: int

    def change(self, analyzer: Analyzer) -> BoundDefinition:
        position = _ID_COLUMNS.index(self.column)
        entries = analyzer.catalog.snapshot.all(Recycled)
        edits = tuple(Edit(entry, None) for entry in entries if ids_of(entry)[position] == self.id)
        if not edits:
            raise invalid(f"The recycle bin has nothing with {self.column} {self.id}")
        return BoundDefinition(_ADMIN, edits)

    def to_sql(self) -> str:
        return f"DROP CATALOG RECYCLE BIN WHERE '{self.column}' = {self.id}"


@grammar("DROP", "CATALOG", "RECYCLE", "BIN")
def _drop(parser: Parser) -> DropRecycleBinStmt:
    parser.expect("DROP", "CATALOG", "RECYCLE", "BIN", "WHERE")
    column = {name.lower(): name for name in _ID_COLUMNS}.get(parser.token.text.lower())
    if column is None:
        raise parser.error(f"expected {' or '.join(_ID_COLUMNS)}")
    parser.advance()
    parser.expect("=")
    return DropRecycleBinStmt(column, parser.integer())


@dataclass(frozen=True, slots=True)
class BoundShowRecycleBin(BoundListing):
    pass


@dataclass(frozen=True, slots=True)
class ShowRecycleBinStmt(Statement):
    TYPE: ClassVar[str] = "SHOW"

    selection: Selection

    def analyze(self, analyzer: Analyzer) -> BoundShowRecycleBin:
        query = self.selection.bind(analyzer, "recycle_bin", _COLUMNS)
        return BoundShowRecycleBin(_ADMIN, query.columns, query)

    def to_sql(self) -> str:
        return spaced("SHOW CATALOG RECYCLE BIN", self.selection.to_sql())


@grammar("SHOW", "CATALOG", "RECYCLE", "BIN")
def _show(parser: Parser) -> ShowRecycleBinStmt:
    parser.expect("SHOW", "CATALOG", "RECYCLE", "BIN")
    return ShowRecycleBinStmt(selection(parser))
