"""One step that changes rows in the engine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import pyarrow as pa

from analysis.base.errors import Er, SqlError
from analysis.base.types import MAX_DECIMAL_DIGITS
from qe.engines.duckdb.cursor import Cursor
from qe.storage.delta import FIRST_NEW, ROW_ID, Pieces

# The engine goes straight to one row id, but reads all that lies between two.
FEW_ROWS = 16
_HUGE_INTEGER = pa.decimal128(MAX_DECIMAL_DIGITS, 0)


class Action(Enum):
    APPEND = auto()
    MODIFY = auto()  # the last column is ROW_ID, and the others have the new values
    REMOVE = auto()  # the only column is ROW_ID


@dataclass(frozen=True, slots=True)
class Change:
    action: Action
    table_id: int
    rows: pa.Table | Pieces  # of pieces, the new rows are appended in the order of their ids
    clustering: Sequence[str] = ()  # or first in that of these columns

    @property
    def is_one_statement(self) -> bool:
        return self.action is Action.APPEND or (
            isinstance(self.rows, pa.Table) and len(self.rows) == 1
        )

    def run(self, cursor: Cursor) -> None:
        table = f"t{self.table_id}"
        if isinstance(self.rows, Pieces):
            rows = f"SELECT * EXCLUDE {ROW_ID} FROM change WHERE {ROW_ID} >= {FIRST_NEW}"
            order = ", ".join([*self.clustering, ROW_ID])
            cursor.rows(f"INSERT INTO {table} {rows} ORDER BY {order}", {"change": self.rows})
            return
        if not len(self.rows):
            return
        if (few := _as_values(self.rows)) is None:
            [(count,)] = cursor.rows(self._for_relation(table), {"change": self.rows})
        elif self.action is Action.APPEND:
            names = self.rows.column_names
            slots = ", ".join([f"({', '.join('?' * len(names))})"] * len(few))
            sql = f"INSERT INTO {table} ({', '.join(names)}) VALUES {slots}"
            [(count,)] = cursor.rows(sql, values=[value for row in few for value in row])
        else:
            count = sum(cursor.rows(self._for_row(table), values=row)[0][0] for row in few)
        if count != len(self.rows):
            message = f"Internal error: a write found {count} of its {len(self.rows)} rows"
            raise SqlError(Er.INTERNAL_ERROR, message)

    def _for_row(self, table: str) -> str:
        if self.action is Action.REMOVE:
            return f"DELETE FROM {table} WHERE rowid = ?"
        values = ", ".join(f"{name} = ?" for name in self.rows.schema.names[:-1])
        return f"UPDATE {table} SET {values} WHERE rowid = ?"

    def _for_relation(self, table: str) -> str:
        if self.action is Action.APPEND:
            return f"INSERT INTO {table} BY NAME FROM change"
        if self.action is Action.REMOVE:
            return f"DELETE FROM {table} WHERE rowid IN (FROM change)"
        values = ", ".join(f"{name} = change.{name}" for name in self.rows.schema.names[:-1])
        return f"UPDATE {table} SET {values} FROM change WHERE {table}.rowid = change.{ROW_ID}"


def _as_values(rows: pa.Table) -> list[tuple[object, ...]] | None:
    """If they are few and Python holds them exactly. That halves the cost of scanning Arrow."""
    if len(rows) > FEW_ROWS or any(t.num_fields or t == _HUGE_INTEGER for t in rows.schema.types):
        return None
    try:
        return list(zip(*(column.to_pylist() for column in rows.columns), strict=True))
    except (OverflowError, ValueError):  # the zero date
        return None
