"""ON DUPLICATE KEY UPDATE, with the result that MySQL gets by going row by row.

Each incoming row is given the row that it lands on. All first arrivals are then computed
together, then all second ones, and so on. That holds while no update changes a key.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from analysis.bound.expressions import Column
from analysis.statements.writes.bound import Upsert
from qe.engines.duckdb.cursor import relations_of
from qe.engines.duckdb.lowering import lower_expression
from qe.engines.duckdb.writes.arrays import differing, names_of, take, without
from qe.engines.duckdb.writes.clashes import Clashes, Owner
from qe.engines.duckdb.writes.report import Report
from qe.engines.duckdb.writes.staging import label
from qe.engines.duckdb.writes.table import WrittenTable
from qe.engines.duckdb.writes.update import Assigner
from qe.engines.engine import Inputs


@dataclass(frozen=True, slots=True)
class Outcome:
    new_rows: pa.Table  # still to be appended
    last_updated: pa.Table | None = None


class Upserter:
    def __init__(
        self, table: WrittenTable, upsert: Upsert, columns: Sequence[Column], inputs: Inputs
    ) -> None:
        self._relations = {
            name: rows
            for name, rows in relations_of(inputs).items()
            if not isinstance(rows, pa.RecordBatchReader)
        }
        self._table = table
        self._upsert = upsert
        self._assigner = Assigner(table, upsert.assignments)
        self._labels = [label(column) for column in (*upsert.existing.columns, *columns)]
        self._key_names = names_of(c for key in self._assigner.keys for c in key.columns)

    def apply(self, rows: pa.Table) -> Outcome | None:
        """Update what is hit. None, with nothing done, if the rows must be taken in parts."""
        table = self._table
        own = rows.select(table.column_names)
        hits = self._hits(own)
        if not hits:
            return Outcome(own)
        owners = sorted(hits, key=lambda owner: -len(hits[owner]))  # so each round is a prefix
        before = table.rows_of(owners, own)
        report = Report(table.report.ignore)
        after = self._fold(before, rows, [hits[owner] for owner in owners], report)
        if after is None:
            return None
        stored = pa.array([owner >= 0 for owner in owners])
        changed = pa.array(differing(before, after, self._assigner.names))
        to_write = pc.and_(stored, changed)
        row_ids = pa.chunked_array([pa.array(owners, pa.int64()).filter(to_write)])
        refused = len(row_ids) - self._assigner.write(row_ids, after.filter(to_write))
        table.report.matched += report.matched - refused
        table.report.changed += report.changed - refused
        table.report.warnings += report.warnings
        updated_new = {~owner: own.num_rows + i for i, owner in enumerate(owners) if owner < 0}
        landed = [position for positions in hits.values() for position in positions]
        kept = without(pa.array(range(own.num_rows)), landed).to_pylist()
        new_rows = take(pa.concat_tables([own, after]), (updated_new.get(p, p) for p in kept))
        last = max(range(len(owners)), key=lambda i: hits[owners[i]][-1])
        reported = report.changed > refused or self._upsert.reports_id
        return Outcome(new_rows, after.slice(last, 1) if reported else None)

    def _hits(self, rows: pa.Table) -> dict[Owner, list[int]]:
        clashes = Clashes(self._table, self._table.target.keys, rows)
        hits: dict[Owner, list[int]] = defaultdict(list)
        for position in clashes.positions:
            if holder := next(clashes.holders(position), None):
                hits[holder[1]].append(position)
            else:
                clashes.admit(position)
        return hits

    def _fold(
        self, state: pa.Table, rows: pa.Table, hits: list[list[int]], report: Report
    ) -> pa.Table | None:
        table, assigner = self._table, self._assigner
        alone = rows.num_rows == 1
        if not alone and table.report.ignore and table.target.rules:
            return None
        finished: list[pa.Table] = []
        for round_ in range(len(hits[0])):
            while len(hits[-1]) <= round_:
                hits.pop()
            if len(hits) < state.num_rows:
                finished.append(state.slice(len(hits)))
            old = state.slice(0, len(hits))
            new = self._evaluate(old, take(rows, (each[round_] for each in hits)), report)
            if not alone and differing(old, new, self._key_names).any():
                return None
            changes = assigner.changes(old, new)
            if not alone:
                table.require_values(new, (c for c in assigner.columns if not c.auto_increment))
                table.rule_breakers(new)
            report.matched += len(changes)
            report.changed += changes.true_count
            chosen = (
                i if change else i + len(hits) for i, change in enumerate(changes.to_pylist())
            )
            state = take(pa.concat_tables([new, old]), chosen)
        return pa.concat_tables([state, *reversed(finished)])

    def _evaluate(self, old: pa.Table, incoming: pa.Table, report: Report) -> pa.Table:
        """Row for row: a join for a subquery may shuffle them, hence the sort."""
        values = [assignment.value for assignment in self._upsert.assignments]
        items = ", ".join(map(lower_expression, (*values, *self._upsert.warnings)))
        pairs = pa.table([*old.columns, *incoming.columns], names=self._labels)
        pairs = pairs.append_column("position", pa.array(range(pairs.num_rows)))
        sql = f"SELECT {items} FROM pairs ORDER BY position"
        computed = self._table.transaction.table(sql, {**self._relations, "pairs": pairs})
        report.collect(computed.select(range(len(values), computed.num_columns)))
        return self._assigner.assigned(old, computed.columns[: len(values)])
