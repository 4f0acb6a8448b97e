"""`__internal_schema.column_lineage`: the edges that committed writes have made."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator

from analysis.base import types
from analysis.base.types import Kind, SqlType
from qe.catalogs.provider import ScanRequest
from qe.lineage.graph import recorded_edges, shown_column, shown_table
from qe.planning.system_tables import system_table
from qe.session.execution import Execution

_NAME = types.varchar(512)
_COLUMNS = {
    "target_table": _NAME,
    "target_column": _NAME,
    "source": _NAME,
    "kind": types.varchar(8),
    "source_table": _NAME,
    "source_column": _NAME,
    "query_id": types.varchar(64),
    "time": SqlType(Kind.TIMESTAMP, scale=6),
}


@system_table("__internal_schema", "column_lineage", _COLUMNS)
def column_lineage(request: ScanRequest, execution: Execution) -> Iterator[tuple[object, ...]]:
    for link in recorded_edges(execution):
        yield (
            shown_table(link.target),
            link.target.column,
            shown_column(link.source),
            link.kind.value,
            shown_table(link.source),
            link.source.column,
            link.query_id,
            dt.datetime.fromtimestamp(link.time or 0, dt.UTC).replace(tzinfo=None),
        )
