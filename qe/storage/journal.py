"""What a transaction has done to rows, kept so that it can be done again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

import pyarrow as pa

from analysis.base.errors import Er, SqlError
from analysis.base.types import MAX_DECIMAL_DIGITS
from qe.engines.duckdb.cursor import Cursor
from qe.storage.spool import Spool

ROW_ID = "row_id"
_SMALL_BYTES = 4096
_MERGED_CHANGES = 2048
_HUGE_INTEGER = pa.decimal128(MAX_DECIMAL_DIGITS, 0)


class Action(Enum):
    APPEND = auto()
    MODIFY = auto()  # the last column is ROW_ID, and the others have the new values
    REMOVE = auto()  # the only column is ROW_ID


@dataclass(frozen=True, slots=True)
class Change:
    """Nothing in it is left to compute, so it can be repeated."""

    action: Action
    table_id: int
    rows: pa.Table

    def run(self, cursor: Cursor) -> None:
        if (values := _only_row(self.rows)) is not None:  # half the cost of scanning Arrow
            [(count,)] = cursor.rows(self._for_values(), values=values)
        else:
            [(count,)] = cursor.rows(self._for_relation(), {"change": self.rows})
        if count != self.rows.num_rows:
            message = f"Internal error: a write found {count} of its {self.rows.num_rows} rows"
            raise SqlError(Er.INTERNAL_ERROR, message)

    def _for_values(self) -> str:
        table, names = f"t{self.table_id}", self.rows.column_names
        if self.action is Action.APPEND:
            return (
                f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
            )
        if self.action is Action.REMOVE:
            return f"DELETE FROM {table} WHERE rowid = ?"
        return (
            f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in names[:-1])} WHERE rowid = ?"
        )

    def _for_relation(self) -> str:
        table = f"t{self.table_id}"
        if self.action is Action.APPEND:
            return f"INSERT INTO {table} BY NAME FROM change"
        if self.action is Action.REMOVE:
            return f"DELETE FROM {table} WHERE rowid IN (FROM change)"
        values = ", ".join(f"{name} = change.{name}" for name in self.rows.column_names[:-1])
        return f"UPDATE {table} SET {values} FROM change WHERE {table}.rowid = change.{ROW_ID}"


def _only_row(rows: pa.Table) -> list[object] | None:
    """Its values, if there is one row and Python holds them exactly."""
    if rows.num_rows != 1 or any(t.num_fields or t == _HUGE_INTEGER for t in rows.schema.types):
        return None
    try:
        return [column[0].as_py() for column in rows.columns]
    except (OverflowError, ValueError):  # the zero date
        return None


class Journal:
    def __init__(self, folder: Path) -> None:
        self._entries: list[tuple[Action, int]] = []
        self._rows = Spool(folder)

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, change: Change) -> None:
        self._rows.append(change.rows)
        self._entries.append((change.action, change.table_id))

    def changes(self) -> Iterator[Change]:
        """In order for each table, with runs of small appends merged."""
        runs: dict[int, list[Change]] = {}
        for (action, table_id), rows in zip(self._entries, self._rows, strict=True):
            run = runs.setdefault(table_id, [])
            merges = action is Action.APPEND and rows.get_total_buffer_size() < _SMALL_BYTES
            if run and not (
                merges and len(run) < _MERGED_CHANGES and rows.schema == run[0].rows.schema
            ):
                yield _merged(run)
                run.clear()
            if merges:
                run.append(Change(action, table_id, rows))
            else:
                yield Change(action, table_id, rows)
        yield from (_merged(run) for run in runs.values() if run)

    def truncate(self, length: int) -> None:
        del self._entries[length:]
        self._rows.truncate(length)

    def close(self) -> None:
        self._rows.close()


def _merged(run: list[Change]) -> Change:
    return replace(run[0], rows=pa.concat_tables(change.rows for change in run).combine_chunks())
