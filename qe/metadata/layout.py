"""Declaring a metadata table: its columns in a few words, and the function that lists its rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from analysis.base import types
from analysis.base.types import Kind, SqlType
from qe.catalogs.provider import ScanRequest
from qe.metadata.selection import Selection
from qe.planning.system_tables import system_table
from qe.session.execution import Execution

Row: TypeAlias = Sequence[object]
Listing: TypeAlias = Callable[[Selection], Iterable[Row]]

CATALOG_NAME = "def"

# As in MySQL on Linux, the case of a database's or a table's name counts, and a column's does not.
_ANY_CASE = "utf8mb3_general_ci"
_TYPES = {
    "name": types.varchar(64, "utf8mb3_bin"),
    "word": types.varchar(64, _ANY_CASE),
    "phrase": types.varchar(2048, _ANY_CASE),
    "line": types.varchar(2048),
    "text": types.LONGTEXT,
    "int": types.INT,
    "position": SqlType(Kind.INT, 10, unsigned=True),
    "bigint": types.BIGINT,
    "count": types.UNSIGNED_BIGINT,
    "double": types.DOUBLE,
    "time": types.datetime(),
    "null": types.NULL,
    "json": types.JSON,
}

LISTINGS: dict[str, Listing] = {}  # by the table's name


def _columns(layout: str) -> dict[str, SqlType]:
    """Read words such as `TABLE_NAME ENGINE:word? VERSION:int`. With `?` it may be NULL."""
    columns = {}
    for column in layout.split():
        name, _, type_name = column.rstrip("?").partition(":")
        columns[name] = _TYPES[type_name or "name"].with_nullable(column.endswith("?"))
    return columns


def listing(
    name: str, layout: str, database: str = "information_schema"
) -> Callable[[Listing], Listing]:
    def register(rows: Listing) -> Listing:
        def provide(request: ScanRequest, execution: Execution) -> Iterable[Row]:
            required, catalog = request.required, request.table.catalog
            schema = required.get("TABLE_SCHEMA") or required.get("CONSTRAINT_SCHEMA")
            table = required.get("TABLE_NAME")
            return rows(Selection(execution, catalog, schema, table, columns=request.columns))

        system_table(database, name, _columns(layout))(provide)
        LISTINGS[name] = rows
        return rows

    return register


def empty(name: str, layout: str, database: str = "information_schema") -> None:
    listing(name, layout, database)(lambda _: ())


def yes_or_no(fact: object) -> str:
    return "YES" if fact else "NO"
