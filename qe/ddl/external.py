"""Creating and dropping the databases and tables of an external catalog."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from analysis.base.errors import SqlError
from analysis.catalog.schema import Database, Table
from analysis.statements.ddl.bound import BoundDefinition
from analysis.statements.writes.bound import BoundInsert
from qe.base.results import Done
from qe.catalogs.refusals import on_spark
from qe.catalogs.registry import session_for
from qe.dml.external import load_external
from qe.planning.execution import engine_for

if TYPE_CHECKING:
    from qe.session.context import ConnectContext


def define_external(statement: BoundDefinition, context: ConnectContext) -> Done:
    spark = session_for(statement.catalog, context)
    changes = [(edit.old, edit.new) for edit in statement.edits if edit.old != edit.new]
    match changes:
        case [(None, Database() as database)]:
            spark.metadata.create_database(database)
        case [*_, (Database() as database, None)]:
            spark.metadata.drop_database(database)
        case [(None, Table() as table)] if isinstance(statement.load, BoundInsert):
            return _create_as(table, statement.load, context)
        case [(None, Table() as table)]:
            spark.metadata.create_table(table)
        case _ if all(new is None for _, new in changes) and changes:
            for table in statement.destroyed_tables():
                spark.drop(table)
        case _:
            raise on_spark("ALTER, RENAME and indexes")
    return Done(statement.affected_rows)


def _create_as(table: Table, load: BoundInsert, context: ConnectContext) -> Done:
    spark = session_for(table.catalog, context)
    engine_for(load.rows, context)  # so that reading two catalogs is refused before any change
    spark.metadata.create_table(table)
    try:
        return load_external(load, context)
    except BaseException:
        with suppress(SqlError), spark.link.uninterrupted():
            spark.metadata.drop_table(table)
        raise
