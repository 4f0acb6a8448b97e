"""UPDATE. Rows change in place, so a scan gives them in the same order afterwards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from analysis.bound.expressions import ColumnRef, SortKey, reference
from analysis.bound.queries import Query, Select, With
from analysis.catalog.schema import PRIMARY, TableColumn
from analysis.statements.writes.bound import Assignment, BoundUpdate, UniqueKey, Updated
from qe.base.results import Done
from qe.engines.engine import Inputs
from qe.storage.arrays import (
    FirstSeen,
    differing,
    last_id,
    name_of,
    names_of,
    stored_type,
    with_column,
    without,
)
from qe.storage.locking_reads import ReadLocker
from qe.storage.locks import Mode
from qe.storage.transaction import Transaction
from qe.storage.writes.clashes import Clashes
from qe.storage.writes.report import Report
from qe.storage.writes.staging import label, staged, twin
from qe.storage.writes.table import WrittenTable


class Assigner:
    """Stores the columns that a SET clause assigns."""

    def __init__(self, table: WrittenTable, assignments: Sequence[Assignment]) -> None:
        self.table = table
        self.columns = [assignment.column for assignment in assignments]
        self.names = names_of(self.columns)
        self.keys = [key for key in table.target.keys if set(key.columns) & set(self.columns)]
        self._reported = names_of(each.column for each in assignments if each.reported)

    def note_reported_id(self, rows: pa.Table) -> None:
        if self._reported and rows.num_rows:
            self.table.report.reported_id = last_id(rows[self._reported[-1]])

    def write(self, row_ids: pa.ChunkedArray, rows: pa.Table) -> int:
        """Store changed rows that satisfy the constraints, and count them."""
        table = self.table
        table.require_values(rows, self.columns)
        broken = table.rule_breakers(rows)
        rows, row_ids = without(rows, broken), without(row_ids, broken)
        blocked = self._blocked(row_ids, rows)
        rows, row_ids = without(rows, blocked), without(row_ids, blocked)
        table.modify(row_ids, rows, self.names)
        return int(rows.num_rows)

    def _blocked(self, row_ids: pa.ChunkedArray, rows: pa.Table) -> list[int]:
        """Rows move one after another, so a key is free only if its holder has moved already."""
        clashes = Clashes(self.table, self.keys, rows, Mode.SHARED)
        blocked: list[tuple[int, UniqueKey]] = []
        for position, row_id in enumerate(row_ids.to_pylist() if clashes.positions else ()):
            keys = [key for key, owner in clashes.holders(position) if owner != row_id]
            if keys:
                blocked.append((position, keys[0]))
            else:
                clashes.vacate(row_id)
                clashes.admit(position)
        self.table.report_duplicates(rows, blocked)
        return [position for position, _ in blocked]


class _TableUpdate:
    def __init__(
        self, table: WrittenTable, updated: Updated, statement: BoundUpdate, locker: ReadLocker
    ) -> None:
        self._updated = updated
        table.is_named_twice = [t.id for t in statement.written_tables()].count(table.table.id) > 1
        self._assigner = Assigner(table, updated.assignments)
        self._first_seen = FirstSeen() if statement.joined else None
        # With few rows it is quicker to fetch them whole at once than their rest afterwards.
        self._wants_all = len(statement.tables) == 1 and locker.names_its_rows
        inner = dict(zip(table.table.columns, updated.old, strict=True))
        self.old = {column: twin(inner[column]) for column in self._needed()}
        self.old_values = [reference(inner[column]) for column in self.old]
        primary = [key for key in table.target.keys if key.name == PRIMARY and self._assigner.keys]
        self.key_order = [SortKey(reference(inner[c])) for key in primary for c in key.columns]

    def _needed(self) -> Sequence[TableColumn]:
        assigner = self._assigner
        lists = any(pa.types.is_list(stored_type(column.type)) for column in assigner.columns)
        whole = assigner.keys or assigner.table.target.rules or lists or self._wants_all
        return assigner.table.table.columns if whole else assigner.columns

    def run(self, chunk: pa.Table) -> None:
        assigner, row_id = self._assigner, label(self._updated.row_id)
        if self._first_seen is not None:
            chunk = chunk.filter(self._first_seen(chunk[row_id]))
        old = pa.table({name_of(column): chunk[label(out)] for column, out in self.old.items()})
        new, assignments = old, self._updated.assignments
        for each in assignments:
            assert isinstance(each.value, ColumnRef)
            values = chunk[label(each.value.column)].cast(stored_type(each.column.type))
            new = with_column(new, name_of(each.column), values)
        changes = differing(old, new, names_of(a.column for a in assignments if not a.implied))
        assigner.note_reported_id(new)
        report = assigner.table.report
        report.matched += chunk.num_rows
        if changes.any():
            report.changed += assigner.write(chunk[row_id].filter(changes), new.filter(changes))


def run_update(
    transaction: Transaction, statement: BoundUpdate, inputs: Inputs, locker: ReadLocker
) -> Done:
    report = Report(statement.ignore)
    updates = [
        _TableUpdate(WrittenTable(transaction, updated.target, report), updated, statement, locker)
        for updated in statement.tables
    ]
    query = _with_old_values(statement.rows, updates)
    chunks = staged(transaction, query, (), inputs)
    for updated in statement.tables:
        locker.lock_targets(updated.target.table, chunks, query.columns.index(updated.row_id))
    for chunk in chunks:
        report.collect(chunk.select([label(column) for column in statement.warnings]))
        for update in updates:
            update.run(chunk)
    info = f"Rows matched: {report.matched}  Changed: {report.changed}"
    return report.done(
        Done(report.changed, report.matched, report.reported_id, report.reported_id, info=info)
    )


def _with_old_values(query: Query, updates: Sequence[_TableUpdate]) -> Query:
    """Where a key changes, the order of the rows matters. InnoDB's is the primary key's."""
    if isinstance(query, With):
        inner = _with_old_values(query.query, updates)
        return replace(query, columns=inner.columns, query=inner)
    assert isinstance(query, Select)
    return replace(
        query,
        columns=(*query.columns, *(out for update in updates for out in update.old.values())),
        items=(*query.items, *(value for update in updates for value in update.old_values)),
        order_by=query.order_by or tuple(updates[0].key_order),
    )
