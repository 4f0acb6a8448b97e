"""Looking up the keys and partitions of a table."""

from analysis.base.errors import Er, SqlError
from analysis.catalog.schema import PRIMARY, Model, Partition, Partitioning, Table, TableColumn

HASHED = ("HASH", "KEY")


def key_column(table: Table, name: str) -> TableColumn:
    if (column := table.column(name)) is None:
        raise SqlError(Er.KEY_COLUMN_DOES_NOT_EXITS, f"Key column '{name}' doesn't exist in table")
    return column


def partitioning_of(table: Table) -> Partitioning:
    if table.partitioning is None:
        message = "Partition management on a not partitioned table is not possible"
        raise SqlError(Er.PARTITION_MGMT_ON_NONPARTITIONED, message)
    return table.partitioning


def find_partition(partitioning: Partitioning, name: str) -> Partition | None:
    return next((p for p in partitioning.partitions if p.name.lower() == name.lower()), None)


def identifying_columns(table: Table) -> list[TableColumn]:
    """Those of its primary key, or of the key by which a Doris table merges its rows."""
    primary = (part.column for each in table.indexes if each.name == PRIMARY for part in each.parts)
    names = table.model_keys if table.model in (Model.UNIQUE, Model.AGGREGATE) else primary
    return list(filter(None, map(table.column, names)))
