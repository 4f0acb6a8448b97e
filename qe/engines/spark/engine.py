"""A Spark cluster as an engine. It reads its own tables, and is handed no rows."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing

import pyarrow as pa

from analysis.bound.queries import Query
from qe.engines.engine import Batches, Engine, Inputs, Lowered, PlanNode
from qe.engines.spark.explain import explain
from qe.engines.spark.link import Link
from qe.engines.spark.lowering import lower_query
from qe.engines.spark.types import result_type


class SparkEngine(Engine):
    def __init__(self, link: Link, watching: Callable[[], AbstractContextManager[None]]) -> None:
        """Each call is made within `watching`, by which the catalog learns of its failures."""
        self._link = link
        self._watching = watching

    def lower(self, query: Query) -> Lowered:
        return Lowered(lower_query(query), query.columns)

    def run(self, query: Lowered, inputs: Inputs, values: Sequence[object] = ()) -> Batches:
        """There is at least one batch."""
        assert not (inputs or values)
        types = [result_type(column.type) for column in query.columns]
        with self._watching(), closing(self._link.batches(query.sql)) as batches:
            for batch in batches:
                arrays = [  # a number may have been printed already
                    array if array.type == pa.string() else array.cast(type)
                    for array, type in zip(batch.columns, types, strict=True)
                ]
                yield pa.RecordBatch.from_arrays(arrays, batch.schema.names)

    def explain(self, query: Query, inputs: Inputs, *, run: bool) -> PlanNode:
        with self._watching():
            return explain(self._link, query, run=run)
