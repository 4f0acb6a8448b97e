"""Writing to the tables of an external catalog."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from analysis.statements.writes.bound import BoundInsert
from analysis.statements.writes.truncate import BoundTruncate
from qe.base.results import Done
from qe.catalogs.refusals import on_spark
from qe.catalogs.registry import session_for
from qe.dml.literals.reading import with_literals_read
from qe.dml.transfer import brought_in
from qe.engines.engine import Batches
from qe.lineage import recording
from qe.planning.execution import engine_for
from qe.storage.writes.report import Report

if TYPE_CHECKING:
    from qe.session.context import ConnectContext


def insert_external(insert: BoundInsert, context: ConnectContext) -> Done:
    if context.session.in_transaction or not context.session.autocommit:
        raise on_spark("transactions (SET autocommit = 1 to write)")
    return load_external(insert, context)


def load_external(insert: BoundInsert, context: ConnectContext) -> Done:
    _check(insert)
    spark = session_for(insert.table.catalog, context)
    if engine_for(insert.rows, context) is spark and not insert.warnings:
        done = spark.write(insert, {})
    else:
        report = Report(insert.ignore)
        with closing(_converted_rows(insert, report, context)) as batches:
            done = report.done(spark.upload(insert, batches))
    if edits := recording.edits(insert, context):
        with context.session.defining(()):
            context.session.commit_with(edits, optional=True)
    if insert.numbering.row_count == 1:
        return done
    warnings = len(context.warnings) + len(done.warnings)
    return replace(done, info=f"Records: {done.affected_rows}  Duplicates: 0  Warnings: {warnings}")


def _check(insert: BoundInsert) -> None:
    asked = {
        "REPLACE": insert.replaces,
        "ON DUPLICATE KEY UPDATE": insert.upsert,
        "WITH LABEL": insert.label is not None,
        "writing to named partitions, or WITH CHECK OPTION": insert.target.rules
        or (insert.overwrite and insert.overwrite.condition),
    }
    for feature, is_asked in asked.items():
        if is_asked:
            raise on_spark(feature)


def _converted_rows(insert: BoundInsert, report: Report, context: ConnectContext) -> Batches:
    width = len(insert.table.columns)
    insert, literals = with_literals_read(insert, context)
    with brought_in(insert, context) as (local, inputs):
        sql = context.session.lower(local.rows)
        with closing(context.session.fetch(sql, {**inputs, **literals})) as batches:
            for batch in batches:
                report.collect(batch.select(range(width, batch.num_columns)))
                yield batch.select(range(width))


def truncate_external(statement: BoundTruncate, context: ConnectContext) -> Done:
    if statement.deletion is not None:
        raise on_spark("TRUNCATE of partitions")
    session_for(statement.table.catalog, context).truncate(statement.table)
    return Done()
