"""The statements that answer with rows about definitions."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from analysis.analyzer import Analyzer
from analysis.base.errors import Er
from analysis.catalog.keys import HASHED
from analysis.catalog.schema import Distribution, Recycled, Storage, Table
from analysis.ddl.display import create_table_sql
from analysis.ddl.partitions.display import doris_values
from analysis.statements.ddl.maintenance import BoundMaintenance, Subject
from analysis.statements.ddl.recycle_bin import BoundShowRecycleBin, ids_of
from analysis.statements.ddl.reports import BoundListing, BoundRows
from analysis.statements.ddl.show import BoundShowCreateTable, BoundShowPartitions
from analysis.values.zones import time_zone
from qe.base.results import Rows
from qe.engines.arrow import record_batch
from qe.planning.dispatch import runs
from qe.planning.environment import ConnectionEnvironment
from qe.planning.execution import fetch, inputs_for, row_count, rows_of
from qe.planning.partitions import census

if TYPE_CHECKING:
    from qe.session.context import ConnectContext

_NOTES = {
    "optimize": "The engine keeps the table compact by itself; nothing was done",
    "repair": "The storage engine for the table doesn't support repair",
}


@runs(BoundRows)
def known_rows(statement: BoundRows, _: ConnectContext) -> Rows:
    return rows_of(statement.columns, statement.rows)


@runs(BoundShowCreateTable)
def show_create_table(statement: BoundShowCreateTable, context: ConnectContext) -> Rows:
    table = statement.table
    numbered = table.storage is not Storage.EXTERNAL and any(
        c.auto_increment for c in table.columns
    )
    next_value = context.session.next_auto_increment(table) if numbered else 1
    return rows_of(statement.columns, [(table.name, create_table_sql(table, next_value))])


def _listing(
    statement: BoundListing, rows: Iterable[Sequence[object]], context: ConnectContext
) -> Rows:
    listed, session = statement.listed, context.session
    batch = record_batch(
        [f"c{c.id}" for c in listed.columns], [c.type for c in listed.columns], rows
    )
    inputs = {**inputs_for(statement.query, context), listed.id: pa.Table.from_batches([batch])}
    return Rows(statement.columns, session.fetch(session.lower(statement.query), inputs))


@runs(BoundShowRecycleBin)
def show_recycle_bin(statement: BoundShowRecycleBin, context: ConnectContext) -> Rows:
    zone = time_zone(Analyzer(ConnectionEnvironment(context)).time_zone)
    entries = sorted(context.server.store.snapshot.all(Recycled), key=lambda entry: entry.dropped)
    rows = (
        (
            entry.type,
            entry.name,
            *ids_of(entry),
            dt.datetime.fromtimestamp(int(entry.dropped), zone).replace(tzinfo=None),
            sum(map(context.session.row_count, entry.tables)),
        )
        for entry in entries
    )
    return _listing(statement, rows, context)


@runs(BoundShowPartitions)
def show_partitions(statement: BoundShowPartitions, context: ConnectContext) -> Rows:
    return _listing(statement, _partition_rows(statement.table, context), context)


def _partition_rows(table: Table, context: ConnectContext) -> Iterator[Sequence[object]]:
    distribution = table.distribution or Distribution()
    spread = (", ".join(distribution.columns) or "RANDOM", distribution.buckets)
    if table.partitioning is None:  # as in Doris, the table is its own one partition
        yield table.id, table.name, "NORMAL", "", "", *spread, row_count(table, context)
        return
    found = census(table, context)
    keys = ", ".join(table.partitioning.expressions).replace("`", "")
    for partition in found.partitions:
        values = "" if table.partitioning.method in HASHED else doris_values(table, partition)
        rows = None if found.rows is None else found.rows[partition.name]
        yield partition.id or None, partition.name, "NORMAL", keys, values, *spread, rows


@runs(BoundMaintenance)
def maintain(statement: BoundMaintenance, context: ConnectContext) -> Rows:
    rows = [
        (subject.name, statement.operation, *message)
        for subject in statement.subjects
        for message in _messages(statement.operation, subject, context)
    ]
    return rows_of(statement.columns, rows)


def _messages(operation: str, subject: Subject, context: ConnectContext) -> list[tuple[str, str]]:
    if (fault := subject.fault) is not None:
        broken = fault.code is Er.VIEW_INVALID
        verdict = ("error", "Corrupt") if broken else ("status", "Operation failed")
        return [("Error", fault.message), verdict]
    if subject.scan is not None:
        for _ in fetch(subject.scan, context):
            context.check_interrupted()
    if operation == "analyze" and subject.table and subject.table.storage is Storage.BASE:
        context.session.refresh_statistics(subject.table)
    note = [("note", _NOTES[operation])] if operation in _NOTES else []
    return note if operation == "repair" else [*note, ("status", "OK")]
