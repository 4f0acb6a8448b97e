"""SHOW LINEAGE."""

from __future__ import annotations

from typing import TYPE_CHECKING

from analysis.statements.lineage import BoundShowLineage
from qe.base.results import Rows
from qe.lineage.graph import follow, shown_column, shown_table
from qe.planning.dispatch import runs
from qe.planning.execution import rows_of

if TYPE_CHECKING:
    from qe.session.context import ConnectContext


@runs(BoundShowLineage)
def show_lineage(statement: BoundShowLineage, context: ConnectContext) -> Rows:
    rows = [
        (
            shown_table(link.target),
            link.target.column,
            shown_column(link.source),
            link.kind.value,
            direction,
            depth,
            link.query_id,
        )
        for direction in statement.directions
        for depth, link in follow(context, statement.relation, statement.column, direction)
    ]
    return rows_of(statement.columns, rows)
