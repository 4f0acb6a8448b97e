"""The catalog as one statement of one connection sees it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from analysis.catalog.schema import INTERNAL, Database, Table, View
from qe.catalogs.registry import catalog_named, session_for
from qe.planning.system_tables import SystemTable, system_databases, system_tables

if TYPE_CHECKING:
    from qe.catalogs.spark.metadata import Metadata
    from qe.session.context import ConnectContext

S = TypeVar("S", Database, Table)

_INFORMATION_SCHEMA = "information_schema"
_IDS_PER_CATALOG = 2**44  # beyond those of any other table


def _canonical(database: str) -> str:
    return _INFORMATION_SCHEMA if database.lower() == _INFORMATION_SCHEMA else database


class CatalogView:
    """Temporary tables hide stored ones. The snapshot stays the same throughout."""

    def __init__(self, context: ConnectContext) -> None:
        self._context = context
        self.snapshot = context.server.store.snapshot

    def database(self, catalog: str, name: str) -> Database | None:
        if catalog == INTERNAL:
            return system_databases().get(_canonical(name)) or self.snapshot.get(Database, name)
        if _canonical(name) == _INFORMATION_SCHEMA:
            return self._within(catalog, system_databases()[_INFORMATION_SCHEMA])
        return self._external(catalog).database(name)

    def relation(self, catalog: str, database: str, name: str) -> Table | View | None:
        if system := self._system_tables(catalog, database):
            found = system.get(name.lower())
            return self._within(catalog, found.definition) if found else None
        if catalog != INTERNAL:
            return self._external(catalog).table(database, name)
        return (
            self._context.temporary_tables.get((database, name))
            or self.snapshot.get(Table, database, name)
            or self.snapshot.get(View, database, name)
        )

    def databases(self, catalog: str) -> Iterable[Database]:
        if catalog == INTERNAL:
            return [*system_databases().values(), *self.snapshot.all(Database)]
        system = self._within(catalog, system_databases()[_INFORMATION_SCHEMA])
        return itertools.chain([system], self._external_databases(catalog))

    def _external_databases(self, catalog: str) -> Iterator[Database]:
        """Lazily, so that checking a catalog's name does not need its cluster."""
        yield from self._external(catalog).databases().values()

    def relations(self, catalog: str, database: str) -> Iterable[Table | View]:
        """External tables come without their columns."""
        if system := self._system_tables(catalog, database):
            return [self._within(catalog, table.definition) for table in system.values()]
        if catalog != INTERNAL:
            return self._external(catalog).outlines(database).values()
        stored: list[Table | View] = [*self.snapshot.all(Table), *self.snapshot.all(View)]
        return [relation for relation in stored if relation.database == database]

    def new_id(self) -> int:
        return self._context.server.store.new_id()

    def _system_tables(self, catalog: str, database: str) -> Mapping[str, SystemTable]:
        database = _canonical(database)
        exists = catalog == INTERNAL or database == _INFORMATION_SCHEMA
        return system_tables(database) if exists else {}

    def _within(self, catalog: str, system: S) -> S:
        """Each catalog has an information_schema of its own."""
        if catalog == INTERNAL:
            return system
        id = system.id + catalog_named(catalog, self._context).id * _IDS_PER_CATALOG
        return replace(system, id=id, catalog=catalog)

    def _external(self, catalog: str) -> Metadata:
        return session_for(catalog, self._context).metadata
