"""INSERT, REPLACE, UPDATE, DELETE and TRUNCATE."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from analysis.base.errors import Er, SqlError
from analysis.binder.assignments import Assigning
from analysis.catalog.schema import Storage
from analysis.catalog.snapshot import Edit
from analysis.statement import BoundStatement
from analysis.statements.writes.bound import BoundDelete, BoundInsert, BoundUpdate, BoundWrite
from analysis.statements.writes.truncate import BoundTruncate
from qe.base.results import Done
from qe.catalogs.refusals import is_external
from qe.control.transactions import require_writable
from qe.dml.external import insert_external, truncate_external
from qe.dml.literals.reading import with_literals_read
from qe.dml.query import final_values
from qe.dml.transfer import brought_in
from qe.engines.engine import Inputs
from qe.lineage import recording
from qe.loading.labels import labelled
from qe.planning.dispatch import runs
from qe.planning.execution import inputs_for
from qe.session.context import ConnectContext


def run_write(statement: BoundWrite, context: ConnectContext) -> Done:
    _check_writable(statement, context)
    return _write(statement, statement, inputs_for(statement, context), context)


runs(BoundDelete)(run_write)


@runs(BoundUpdate)
def run_update(statement: BoundUpdate, context: ConnectContext) -> Done:
    with _assigning(statement.assigning, context):
        return run_write(statement, context)


@contextmanager
def _assigning(assigning: Assigning | None, context: ConnectContext) -> Iterator[None]:
    """The variables change last, since a statement that is run again must not see them."""
    values = final_values(assigning, context) if assigning else {}
    yield
    for name, value in values.items():
        context.set_user_variable(name, value)


@runs(BoundInsert)
def run_insert(statement: BoundInsert, context: ConnectContext) -> Done:
    with _assigning(statement.assigning, context):
        return _insert(statement, context)


def _insert(statement: BoundInsert, context: ConnectContext) -> Done:
    _check_writable(statement, context)
    if is_external(statement.table):
        return insert_external(statement, context)
    statement, literals = with_literals_read(statement, context)
    with (
        labelled(context, statement.table.database, statement.label),
        brought_in(statement, context) as (local, inputs),
    ):
        done = _write(statement, local, {**inputs, **literals}, context)
    if statement.label is None:
        return done
    status = "PREPARE" if context.session.in_transaction else "VISIBLE"
    return replace(done, info=f"{{'label':{statement.label!r}, 'status':'{status}'}}")


def _check_writable(statement: BoundStatement, context: ConnectContext) -> None:
    for table in statement.written_tables():
        if table.storage is Storage.SYSTEM:
            message = f"Table '{table.database}.{table.name}' is read only"
            raise SqlError(Er.OPEN_AS_READONLY, message)
        if table.storage is not Storage.TEMPORARY:
            require_writable(context)


def _write(
    statement: BoundWrite, local: BoundWrite, inputs: Inputs, context: ConnectContext
) -> Done:
    """`local` is what the embedded engine runs: the statement, less any part that a cluster did."""
    session = context.session
    with session.atomic():
        done = session.write(local, inputs)
        session.commit_with(recording.edits(statement, context), optional=True)
    warnings = len(context.warnings) + len(done.warnings)
    return replace(done, info=f"{done.info}  Warnings: {warnings}") if done.info else done


@runs(BoundTruncate)
def run_truncate(statement: BoundTruncate, context: ConnectContext) -> Done:
    _check_writable(statement, context)
    table = statement.table
    if is_external(table):
        return truncate_external(statement, context)
    unchanged = [Edit(table, table)] if table.storage is Storage.BASE else []
    with context.session.defining(unchanged) as work:
        if statement.deletion is None:
            work.truncate_table(table)
        else:
            work.write(statement.deletion, {})
    return Done()
