"""`__internal_schema.column_lineage`: the edges that committed writes have made."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator

from analysis.base import types
from analysis.base.types import Kind, SqlType
from qe.catalogs.provider import ScanRequest
from qe.lineage.graph import Graph, shown_column, shown_table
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
    "state": types.varchar(8),
    "last_query_id": types.varchar(64),
    "last_time": SqlType(Kind.TIMESTAMP, scale=6),
    "emptied_time": SqlType(Kind.TIMESTAMP, scale=6),
}


@system_table("__internal_schema", "column_lineage", _COLUMNS)
def column_lineage(request: ScanRequest, execution: Execution) -> Iterator[tuple[object, ...]]:
    for step in Graph(execution).recorded():
        link = step.link
        yield (
            shown_table(step.target),
            step.target.column,
            shown_column(step.source),
            link.kind.value,
            shown_table(step.source),
            step.source.column,
            link.query_id,
            _timestamp(link.time),
            step.state.value,
            link.latest_query_id,
            _timestamp(link.latest),
            _timestamp(link.past),
        )


def _timestamp(seconds: float | None) -> dt.datetime | None:
    if seconds is None:
        return None
    return dt.datetime.fromtimestamp(seconds, dt.UTC).replace(tzinfo=None)
