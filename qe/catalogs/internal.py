"""The catalog `internal`: the data folder's tables. They are written through `qe.storage`."""

from collections.abc import Iterable

from analysis.catalog.schema import Database, Table, View
from analysis.catalog.snapshot import Snapshot
from qe.catalogs.provider import CatalogProvider
from qe.storage.session import Session


class InternalProvider(CatalogProvider):
    TITLE = "internal"

    def __init__(self, snapshot: Snapshot, storage: Session) -> None:
        self.engine = storage.engine
        self._snapshot = snapshot
        self._storage = storage

    def databases(self) -> Iterable[Database]:
        return self._snapshot.all(Database)

    def database(self, name: str) -> Database | None:
        return self._snapshot.get(Database, name)

    def relations(self, database: str) -> Iterable[Table | View]:
        stored: list[Table | View] = [*self._snapshot.all(Table), *self._snapshot.all(View)]
        return [relation for relation in stored if relation.database == database]

    def relation(self, database: str, name: str) -> Table | View | None:
        return self._snapshot.get(Table, database, name) or self._snapshot.get(View, database, name)

    def row_count(self, table: Table) -> int:
        return self._storage.row_count(table)
