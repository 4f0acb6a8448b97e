"""What a transaction has done to rows, kept so that it can be done again."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from qe.engines.duckdb.spool import Spool

ROW_ID = "row_id"
_MERGED_ROWS = 2048


@dataclass(frozen=True, slots=True)
class Change:
    """A statement over the rows called `change`. It computes nothing, so it is repeatable."""

    table_id: int
    sql: str
    rows: pa.Table

    @property
    def only_adds(self) -> bool:
        return self.sql.startswith("INSERT")


def append(table_id: int, rows: pa.Table) -> Change:
    return Change(table_id, f"INSERT INTO t{table_id} BY NAME FROM change", rows)


def modify(table_id: int, rows: pa.Table) -> Change:
    """Give the rows that ROW_ID names the values of the other columns."""
    values = ", ".join(f"{name} = change.{name}" for name in rows.column_names if name != ROW_ID)
    sql = f"UPDATE t{table_id} t SET {values} FROM change WHERE t.rowid = change.{ROW_ID}"
    return Change(table_id, sql, rows)


def remove(table_id: int, row_ids: pa.Array | pa.ChunkedArray) -> Change:
    sql = f"DELETE FROM t{table_id} WHERE rowid IN (FROM change)"
    return Change(table_id, sql, pa.table({ROW_ID: row_ids}))


class Journal:
    def __init__(self, folder: Path) -> None:
        self._statements: list[tuple[int, str]] = []
        self._rows = Spool(folder)

    def __len__(self) -> int:
        return len(self._statements)

    def add(self, change: Change) -> None:
        self._rows.append(change.rows)
        self._statements.append((change.table_id, sys.intern(change.sql)))

    def changes(self) -> Iterator[Change]:
        """In order for each table, with runs of small inserts merged."""
        runs: dict[int, list[Change]] = {}
        for (table_id, sql), rows in zip(self._statements, self._rows, strict=True):
            change = Change(table_id, sql, rows)
            run = runs.setdefault(table_id, [])
            mergeable = change.only_adds and rows.nbytes < 4096
            if run and not (
                mergeable and len(run) < _MERGED_ROWS and rows.schema == run[0].rows.schema
            ):
                yield _merged(run)
                run.clear()
            if mergeable:
                run.append(change)
            else:
                yield change
        yield from (_merged(run) for run in runs.values() if run)

    def truncate(self, length: int) -> None:
        del self._statements[length:]
        self._rows.truncate(length)

    def close(self) -> None:
        self._rows.close()


def _merged(run: list[Change]) -> Change:
    rows = pa.concat_tables([change.rows for change in run]).combine_chunks()
    return Change(run[0].table_id, run[0].sql, rows)
