"""One connection's use of a Spark cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

import pyarrow as pa

from analysis.base.errors import Er, SqlError
from analysis.bound.queries import Query
from analysis.catalog.schema import Table
from analysis.statement import BoundStatement
from analysis.statements.writes.bound import BoundInsert
from qe.base.results import Done
from qe.catalogs.spark.cluster import Cluster
from qe.catalogs.spark.metadata import Metadata, path_of
from qe.catalogs.spark.writes import TableWriter
from qe.engines.engine import Batches, Inputs, PlanNode
from qe.engines.spark.explain import explain
from qe.engines.spark.link import Link
from qe.engines.spark.lowering import lower_query
from qe.engines.spark.types import quote_name, result_type

# After these the cache may be what is wrong.
_SIGNS_OF_CHANGE = (Er.NO_SUCH_TABLE, Er.BAD_DB_ERROR, Er.TABLE_DEF_CHANGED)


class _Lowered(str):
    """SQL that knows the types in which its rows are wanted."""

    types: list[pa.DataType]


class SparkSession:
    def __init__(self, cluster: Cluster) -> None:
        self.catalog = cluster.remote.catalog
        self.link = Link(cluster.remote)
        self.metadata = Metadata(self.link, cluster.cache)
        self.lock_wait_seconds: float = 50
        self._cluster = cluster

    # Reading

    def lower(self, query: Query) -> str:
        sql = _Lowered(lower_query(query))
        sql.types = [result_type(column.type) for column in query.columns]
        return sql

    def fetch(self, sql: str, inputs: Inputs) -> Batches:
        """There is at least one batch."""
        assert isinstance(sql, _Lowered) and not inputs
        with self._noticing_changes(), closing(self.link.batches(sql)) as batches:
            for batch in batches:
                pairs = zip(batch.columns, sql.types, strict=True)
                arrays = [  # a number may have been printed already
                    array if array.type == pa.string() else array.cast(type)
                    for array, type in pairs
                ]
                yield pa.RecordBatch.from_arrays(arrays, batch.schema.names)

    def row_count(self, table: Table) -> int:
        return int(self.link.rows(f"SELECT count(*) FROM {quote_name(*table.key)}")[0][0])

    def explain(self, query: Query, inputs: Inputs, *, run: bool) -> PlanNode:
        with self._noticing_changes():
            return explain(self.link, query, run=run)

    @contextmanager
    def _noticing_changes(self) -> Iterator[None]:
        try:
            yield
        except SqlError as error:
            if error.code in _SIGNS_OF_CHANGE:
                self._cluster.cache.forget()
            raise

    # Writing

    def write(self, statement: BoundStatement, inputs: Inputs) -> Done:
        """Insert rows that are on this cluster."""
        assert isinstance(statement, BoundInsert) and not inputs
        with self._writing(statement.table):
            return Done(TableWriter(self.link, self.metadata, statement).from_query())

    def upload(self, statement: BoundInsert, batches: Iterable[pa.RecordBatch]) -> Done:
        """Insert rows that have been computed elsewhere."""
        with self._writing(statement.table):
            return Done(TableWriter(self.link, self.metadata, statement).from_batches(batches))

    def truncate(self, table: Table) -> None:
        with self._writing(table), self.link.uninterrupted():
            self.link.run(f"TRUNCATE TABLE {quote_name(*table.key)}")

    def drop(self, table: Table) -> None:
        with self._writing(table):
            self.metadata.drop_table(table)

    @contextmanager
    def _writing(self, table: Table) -> Iterator[None]:
        check = self.link.check_interrupted
        with (
            self._cluster.writing(path_of(table), self.lock_wait_seconds, check),
            self._noticing_changes(),
        ):
            yield

    # The end

    def interrupt(self) -> None:
        self.link.interrupt()

    def close(self) -> None:
        """Nothing on the cluster is one connection's own."""
