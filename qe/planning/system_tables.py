"""The system tables, each a definition and a function that gives its rows."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias, TypeVar

import pyarrow as pa

from analysis.base.types import SqlType
from analysis.catalog.schema import INTERNAL, Database, Storage, Table, TableColumn
from qe.catalogs.provider import CatalogProvider, ScanRequest
from qe.engines.arrow import arrow_table
from qe.session.execution import Execution, supplied

# Only what the connection's user may see: tuples, an Arrow table, or the engine's SQL.
SystemRows: TypeAlias = Iterable[Sequence[object]] | pa.Table | str
F = TypeVar("F", bound=Callable[..., SystemRows])
S = TypeVar("S", Database, Table)

_INFORMATION_SCHEMA = "information_schema"
_IDS_PER_CATALOG = 2**44  # beyond those of any other table

_TABLES: dict[str, dict[str, Table]] = {}  # by database and lower-case name
_ROWS: dict[tuple[str, ...], Callable[[ScanRequest, Execution], SystemRows]] = {}


def system_table(database: str, name: str, columns: Mapping[str, SqlType]) -> Callable[[F], F]:
    """The function takes a `ScanRequest`, and then what it needs, as a runner does."""

    def register(rows: F) -> F:
        described = tuple(TableColumn(i, *column) for i, column in enumerate(columns.items(), 1))
        id = _stable_id(f"{database}.{name}")
        table = Table(id, database, name, described, storage=Storage.SYSTEM)
        _TABLES.setdefault(database, {})[name.lower()] = table
        _ROWS[table.key] = supplied(rows)
        return rows

    return register


def no_rows(request: ScanRequest) -> SystemRows:
    return ()


def _stable_id(name: str) -> int:
    return 2**40 + zlib.crc32(name.encode())  # beyond any stored object's


def _canonical(database: str) -> str:
    return _INFORMATION_SCHEMA if database.lower() == _INFORMATION_SCHEMA else database


def is_system_database(catalog: str, database: str) -> bool:
    """Each catalog has an information_schema of its own."""
    database = _canonical(database)
    return database in _TABLES if catalog == INTERNAL else database == _INFORMATION_SCHEMA


class SystemProvider(CatalogProvider):
    """The system databases of one catalog."""

    TITLE = "system"

    def __init__(self, execution: Execution, catalog: str = INTERNAL, catalog_id: int = 0) -> None:
        self._execution = execution
        self._catalog = catalog
        self._catalog_id = catalog_id

    def databases(self) -> Iterable[Database]:
        return [self.database(name) for name in _TABLES if is_system_database(self._catalog, name)]

    def database(self, name: str) -> Database:
        return self._own(Database(_stable_id(_canonical(name)), _canonical(name)))

    def relations(self, database: str) -> Iterable[Table]:
        return [self._own(table) for table in _TABLES[_canonical(database)].values()]

    def relation(self, database: str, name: str) -> Table | None:
        table = _TABLES[_canonical(database)].get(name.lower())
        return table and self._own(table)

    def scan(self, request: ScanRequest) -> pa.Table | str:
        rows = _ROWS[request.table.key](request, self._execution)
        if isinstance(rows, str | pa.Table):
            return rows
        return arrow_table([column.type for column in request.table.columns], rows)

    def _own(self, system: S) -> S:
        id = system.id + self._catalog_id * _IDS_PER_CATALOG
        return replace(system, id=id, catalog=self._catalog)
