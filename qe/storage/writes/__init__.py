"""Running bound writes. Rows are computed once, checked in our hands, and only then applied."""

from analysis.base.errors import Er, SqlError
from analysis.bound.queries import Lock
from analysis.catalog.schema import Table
from analysis.statement import BoundStatement
from analysis.statements.writes.bound import BoundDelete, BoundInsert, BoundUpdate
from qe.base.results import Done
from qe.engines.engine import Inputs
from qe.storage.clustering import ROW_GROUP, clustering_columns
from qe.storage.delta import FIRST_NEW
from qe.storage.locking_reads import ReadLocker
from qe.storage.transaction import Transaction
from qe.storage.writes.delete import run_delete
from qe.storage.writes.insert import run_insert
from qe.storage.writes.update import run_update


def run_write(
    transaction: Transaction, statement: BoundStatement, inputs: Inputs, implied: Lock | None = None
) -> Done:
    """`implied` is the lock on what it only reads."""
    assert isinstance(statement, BoundInsert | BoundUpdate | BoundDelete)
    locker = ReadLocker(transaction, statement, inputs, implied)
    transaction.keep_row_ids()
    transaction.open(locker.tables)
    if references := statement.references:
        transaction.open(target.table for target in references.targets.values())
        transaction.undoes_parts = statement.ignore
    for table in (*statement.written_tables(), *(references.cascaded if references else ())):
        if any(column.auto_increment for column in table.columns):
            transaction.next_value(table)  # while the row with the highest value is still there
    if isinstance(statement, BoundUpdate):
        update = statement
        return transaction.settle(
            lambda: run_update(transaction, locker.lock(update), inputs, locker)
        )
    if isinstance(statement, BoundDelete):
        delete = statement
        return transaction.settle(
            lambda: run_delete(transaction, locker.lock(delete), inputs, locker)
        )
    insert = statement
    if locker.tables:  # its rows may be a file's, so they are computed just once, after this
        insert = transaction.settle(lambda: locker.lock(statement))
        transaction.claims.confirm()
    done = run_insert(transaction, insert, inputs, locks_as_told=locker.is_explicit)
    if done.affected_rows > ROW_GROUP and insert.table.id in transaction.changes.in_engine:
        _cluster_new_rows(transaction, insert.table)
    return done


def _cluster_new_rows(transaction: Transaction, table: Table) -> None:
    """Only now, since checks and messages go by the order in which the rows came. They are not
    yet committed, so nobody knows them by their ids."""
    if order := ", ".join(clustering_columns(table)):
        name, new = f"t{table.id}", f"rowid >= {FIRST_NEW}"
        cursor = transaction.cursor_for(table.id)
        [(last,)] = cursor.rows(f"SELECT max(rowid) FROM {name} WHERE {new}")
        if last is not None:
            in_order = f"FROM {name} WHERE {new} ORDER BY {order}, rowid"
            copied = cursor.rows(f"INSERT INTO {name} {in_order}")
            if copied != cursor.rows(f"DELETE FROM {name} WHERE {new} AND rowid <= {last}"):
                raise SqlError(Er.INTERNAL_ERROR, "Internal error: a write lost count of its rows")
