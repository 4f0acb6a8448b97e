"""What only the internal catalog can promise is refused of the others, before anything runs."""

from analysis.base.tree import find
from analysis.bound.queries import TableScan
from analysis.catalog.schema import Storage, Table, View
from analysis.statement import BoundStatement
from analysis.statements.transactions import BoundLockTables
from analysis.statements.writes.bound import BoundDelete, BoundUpdate
from qe.catalogs.provider import CatalogProvider, CatalogWriter
from qe.planning.catalog_view import CatalogView


def check_promises(statement: BoundStatement, catalogs: CatalogView) -> None:
    relations: list[Table | View]
    match statement:
        case BoundUpdate():
            feature, relations = "UPDATE", [*statement.written_tables()]
        case BoundDelete():
            feature, relations = "DELETE", [*statement.written_tables()]
        case BoundLockTables():
            feature, relations = "LOCK TABLES", [*statement.named]
        case _:
            scans = find(statement, TableScan)
            feature, relations = (
                "FOR UPDATE",
                [s.table for s in scans if s.lock and s.lock.exclusive],
            )
    for relation in relations:
        if isinstance(relation, Table) and relation.storage is Storage.EXTERNAL:
            raise catalogs.provider_of(relation).refusal(feature)


def writer_of(provider: CatalogProvider) -> CatalogWriter:
    if provider.writer is None:
        raise provider.refusal("writing")
    return provider.writer
