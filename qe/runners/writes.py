"""INSERT, REPLACE, UPDATE, DELETE and TRUNCATE."""

from __future__ import annotations

from dataclasses import replace

from analysis.catalog.schema import Storage
from analysis.catalog.snapshot import Edit
from analysis.statements.writes.bound import BoundWrite
from analysis.statements.writes.truncate import BoundTruncate
from qe.context import ConnectContext
from qe.dispatch import runs
from qe.lineage import recording
from qe.query_execution import inputs_for
from qe.results import Done
from qe.runners.transactions import require_writable


@runs(BoundWrite)
def run_write(statement: BoundWrite, context: ConnectContext) -> Done:
    if any(table.storage is not Storage.TEMPORARY for table in statement.written_tables()):
        require_writable(context)
    session = context.session
    with session.atomic():
        done = session.write(statement, inputs_for(statement, context))
        session.commit_with(recording.edits(statement, context), optional=True)
    if not done.info:
        return done
    return replace(
        done, info=f"{done.info}  Warnings: {len(context.warnings) + len(done.warnings)}"
    )


@runs(BoundTruncate)
def run_truncate(statement: BoundTruncate, context: ConnectContext) -> Done:
    table = statement.table
    unchanged = [Edit(table, table)] if table.storage is Storage.BASE else []
    with context.session.defining(unchanged) as work:
        if statement.deletion is None:
            work.truncate_table(table)
        else:
            work.write(statement.deletion, {})
    return Done()
