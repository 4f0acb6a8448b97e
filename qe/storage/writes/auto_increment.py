"""AUTO_INCREMENT values for one statement, reserved in ranges as InnoDB reserves them."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.base.errors import Er, SqlError
from analysis.catalog.schema import TableColumn
from analysis.statements.writes.bound import Numbering
from qe.storage.arrays import last_id, name_of, with_column
from qe.storage.writes.table import WrittenTable

_LARGEST_RANGE = 65_535
_EXACT_IN_FLOAT = 2**24


class AutoIncrement:
    def __init__(self, table: WrittenTable, column: TableColumn, numbering: Numbering) -> None:
        self.name = name_of(column)
        self.first_generated = 0  # of the rows that went in
        self.last = 0
        self._generated: pa.ChunkedArray | None = None
        self._table = table
        self._column = column
        self._numbering = numbering
        self._highest = column.type.integer_range[1] if column.type.is_integer else _EXACT_IN_FLOAT
        self._next = self._end = 0  # the reserved range
        self._ranges = 0
        self._rows_left = 0  # of those that the first range was reserved for

    def start(self, rows: pa.Table, *, defer: bool) -> pa.Table:
        """Number the rows that ask for it. If all do, that may be left to `finish`."""
        values = rows[self.name]
        if self._numbering.for_zero and values.null_count < len(values):
            zero = pc.equal(values, pa.scalar(0, values.type))
            values = pc.if_else(zero, pa.scalar(None, values.type), values)
            rows = with_column(rows, self.name, values)
        if not values.null_count:
            return rows
        if defer and values.null_count == len(values):
            self._reserve()  # MySQL draws a value before it knows whether the row will go in
            return rows
        rows = self._numbered(rows)
        self._generated = rows[self.name].filter(values.is_null())
        return rows

    def finish(self, rows: pa.Table) -> pa.Table:
        """Take the rows that do go in."""
        if not rows.num_rows:
            return rows
        if rows[self.name].null_count:
            rows = self._numbered(rows)
            self.first_generated = self.first_generated or int(rows[self.name][0].as_py())
        else:
            self._table.note_values(rows)
            if not self.first_generated and self._generated is not None:
                values = rows[self.name]
                generated = values.filter(pc.is_in(values, self._generated))
                self.first_generated = int(generated[0].as_py()) if len(generated) else 0
        self.note_last(rows)
        return rows

    def note_last(self, rows: pa.Table) -> None:
        self.last = last_id(rows[self.name])

    def _numbered(self, rows: pa.Table) -> pa.Table:
        given = rows[self.name]
        if given.null_count == len(given):
            values = pa.array(np.concatenate(self._take(len(given))))
        else:
            values = pa.array([self._value_for(value) for value in given.to_pylist()], given.type)
        return with_column(rows, self.name, values.cast(given.type))

    def _reserve(self) -> None:
        if self._next < self._end:
            return
        numbering, transaction = self._numbering, self._table.transaction
        if not self._ranges and numbering.row_count:
            self._rows_left = numbering.row_count
        size = self._rows_left if self._rows_left > 0 else min(2**self._ranges, _LARGEST_RANGE)
        self._ranges = min(self._ranges + 1, 16)
        with transaction.store.counters.lock:
            self._next = self._aligned(max(self._next, transaction.next_value(self._table.table)))
            self._end = min(self._next + size * numbering.step, self._highest + 1)
            if self._next > self._highest:
                raise self._exhausted()
            transaction.advance(self._table.table, self._end)

    def _take(self, count: int) -> list[np.ndarray]:
        ranges = []
        while count:
            self._reserve()
            taken = range(self._next, self._end, self._numbering.step)[:count]
            steps = np.arange(len(taken), dtype=np.uint64) * np.uint64(taken.step)
            ranges.append(steps + np.uint64(taken.start))
            self._next = taken[-1] + taken.step
            self._rows_left -= len(taken)
            count -= len(taken)
        return ranges

    def _value_for(self, given: int | None) -> int:
        if given is None:
            self._reserve()
            given = self._next
        self._next = max(self._next, self._aligned(int(given) + 1))
        self._rows_left -= 1
        return given

    def _aligned(self, value: int) -> int:
        return value + (self._numbering.offset - value) % self._numbering.step

    def _exhausted(self) -> SqlError:
        key = next((key for key in self._table.target.keys if key.columns == (self._column,)), None)
        if key is not None and self._highest < 2**64 - 1:
            return SqlError(Er.DUP_ENTRY, self._table.duplicate_message(key, str(self._highest)))
        message = "Failed to read auto-increment value from storage engine"
        return SqlError(Er.AUTOINC_READ_FAILED, message)
