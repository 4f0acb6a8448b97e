"""The audit log as a relation of DuckDB, which reads the JSON lines where they lie."""

from __future__ import annotations

import glob
from collections.abc import Iterable, Sequence
from pathlib import Path

_NAMES = "VARCHAR[]"

# The fields of a record, in their order.
FIELDS = {
    "time": "TIMESTAMP",
    "query_id": "VARCHAR",
    "connection_id": "BIGINT",
    "client_ip": "VARCHAR",
    "user": "VARCHAR",
    "catalog": "VARCHAR",
    "db": "VARCHAR",
    "stmt_index": "BIGINT",
    "stmt_type": "VARCHAR",
    "is_query": "BOOLEAN",
    "state": "VARCHAR",
    "error_code": "BIGINT",
    "error_message": "VARCHAR",
    "query_time": "DOUBLE",
    "return_rows": "BIGINT",
    "affected_rows": "BIGINT",
    "slow": "BOOLEAN",
    "sql_hash": "VARCHAR",
    "sql_digest": "VARCHAR",
    "stmt": "VARCHAR",
    "stmt_truncated": "BOOLEAN",
    "executed_stmt": "VARCHAR",
    "tables_read": _NAMES,
    "columns_read": _NAMES,
    "tables_written": _NAMES,
    "columns_written": _NAMES,
    "phases": "MAP(VARCHAR, DOUBLE)",
}


def lines_sql(files: Sequence[Path]) -> str:
    """A row for each line. One that is not a record, such as a torn one, has no time."""
    if not files:
        nulls = ", ".join(f'NULL::{type} AS "{name}"' for name, type in FIELDS.items())
        return f"(SELECT {nulls} WHERE false)"
    paths = ", ".join(text_literal(glob.escape(str(path))) for path in files)
    options = "format = 'newline_delimited', ignore_errors = true, hive_partitioning = false"
    return f"read_json([{paths}], columns = {FIELDS}, {options})"


def records_sql(files: Sequence[Path]) -> str:
    return f"(SELECT * FROM {lines_sql(files)} WHERE time IS NOT NULL)"


def confined_sql(records: str, user: str, prefixes: Iterable[str]) -> str:
    """One user's records, less the names of tables and columns that begin in any other way."""
    shown = " OR ".join(f"starts_with(name || '.', {text_literal(each)})" for each in prefixes)
    lists = ", ".join(
        f"[name FOR name IN {field} IF {shown or 'false'}] AS {field}"
        for field, type in FIELDS.items()
        if type == _NAMES
    )
    return f'(SELECT * REPLACE ({lists}) FROM {records} WHERE "user" = {text_literal(user)})'


def text_literal(text: str) -> str:
    """Spelt in hexadecimal, which no quote or NUL in the text can end."""
    return f"decode(unhex('{text.encode(errors='replace').hex()}'))"
