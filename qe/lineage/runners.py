"""SHOW LINEAGE."""

from __future__ import annotations

from analysis.statements.lineage import BoundShowLineage
from qe.base.results import Rows
from qe.lineage.graph import follow, shown_column, shown_table
from qe.planning.dispatch import runs
from qe.planning.reading import rows_of
from qe.session.execution import Execution


@runs(BoundShowLineage)
def show_lineage(statement: BoundShowLineage, execution: Execution) -> Rows:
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
        for depth, link in follow(execution, statement.relation, statement.column, direction)
    ]
    return rows_of(statement.columns, rows)
