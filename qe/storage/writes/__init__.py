"""Running bound writes. Rows are computed once, checked in our hands, and only then applied."""

from analysis.statement import BoundStatement
from analysis.statements.writes.bound import BoundDelete, BoundInsert, BoundUpdate
from qe.base.results import Done
from qe.engines.engine import Inputs
from qe.storage.transaction import Transaction
from qe.storage.writes.delete import run_delete
from qe.storage.writes.insert import run_insert
from qe.storage.writes.update import run_update


def run_write(transaction: Transaction, statement: BoundStatement, inputs: Inputs) -> Done:
    transaction.hold_row_ids()
    for table in statement.written_tables():
        if any(column.auto_increment for column in table.columns):
            transaction.next_value(table)  # while the row with the highest value is still there
    match statement:
        case BoundInsert():
            return run_insert(transaction, statement, inputs)
        case BoundUpdate():
            return run_update(transaction, statement, inputs)
        case BoundDelete():
            return run_delete(transaction, statement, inputs)
    raise TypeError(f"{type(statement).__name__} is not a write")
