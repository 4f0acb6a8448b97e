"""The catalog as one statement of one connection sees it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from analysis.catalog.schema import INTERNAL, Database, Table, View
from analysis.errors import Er, SqlError
from qe.system.registry import system_databases, system_tables

if TYPE_CHECKING:
    from qe.context import ConnectContext


def _canonical(database: str) -> str:
    return "information_schema" if database.lower() == "information_schema" else database


class CatalogView:
    """Temporary tables hide stored ones. The snapshot stays the same throughout."""

    def __init__(self, context: ConnectContext) -> None:
        self._context = context
        self.snapshot = context.server.store.snapshot

    def database(self, catalog: str, name: str) -> Database | None:
        self._require(catalog)
        return system_databases().get(_canonical(name)) or self.snapshot.get(Database, name)

    def relation(self, catalog: str, database: str, name: str) -> Table | View | None:
        self._require(catalog)
        if system := system_tables(_canonical(database)).get(name.lower()):
            return system.definition
        return (
            self._context.temporary_tables.get((database, name))
            or self.snapshot.get(Table, database, name)
            or self.snapshot.get(View, database, name)
        )

    def databases(self, catalog: str) -> Iterable[Database]:
        self._require(catalog)
        return [*system_databases().values(), *self.snapshot.all(Database)]

    def relations(self, catalog: str, database: str) -> Iterable[Table | View]:
        self._require(catalog)
        if system := system_tables(_canonical(database)):
            return [table.definition for table in system.values()]
        stored: list[Table | View] = [*self.snapshot.all(Table), *self.snapshot.all(View)]
        return [relation for relation in stored if relation.database == database]

    def new_id(self) -> int:
        return self._context.server.store.new_id()

    def _require(self, catalog: str) -> None:
        if catalog != INTERNAL:
            raise SqlError(Er.BAD_DB_ERROR, f"Unknown catalog '{catalog}'")
