"""The system tables, each a definition and a function that gives its rows."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa

from analysis.base.types import SqlType
from analysis.catalog.schema import INTERNAL, Database, Storage, Table, TableColumn
from qe.base.features import import_features

if TYPE_CHECKING:
    from qe.session.context import ConnectContext


class Request(dict[str, str]):
    """A query's `column = 'text'` conditions. A provider may use it to skip work."""

    columns: frozenset[str] = frozenset()  # those that the query mentions
    catalog = INTERNAL  # whose table it is


# Gives only what the connection's user may see: tuples, an Arrow table, or the engine's SQL.
Provider: TypeAlias = Callable[
    ["ConnectContext", Request], Iterable[Sequence[object]] | pa.Table | str
]


@dataclass(frozen=True, slots=True)
class SystemTable:
    definition: Table
    provider: Provider


_TABLES: dict[str, dict[str, SystemTable]] = {}


def _stable_id(name: str) -> int:
    return 2**40 + zlib.crc32(name.encode())  # beyond any stored object's


def system_table(
    database: str, name: str, columns: Mapping[str, SqlType]
) -> Callable[[Provider], Provider]:
    def register(provider: Provider) -> Provider:
        described = tuple(TableColumn(i, *column) for i, column in enumerate(columns.items(), 1))
        table_id = _stable_id(f"{database}.{name}")
        definition = Table(table_id, database, name, described, storage=Storage.SYSTEM)
        _TABLES.setdefault(database, {})[name.lower()] = SystemTable(definition, provider)
        return provider

    return register


@functools.cache
def system_databases() -> Mapping[str, Database]:
    import_features()
    return {name: Database(_stable_id(name), name) for name in _TABLES}


def system_tables(database: str) -> Mapping[str, SystemTable]:
    """By lower-case name; none unless it is a system database."""
    return _TABLES[database] if database in system_databases() else {}
