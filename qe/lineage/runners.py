"""SHOW LINEAGE."""

from __future__ import annotations

from analysis.statements.lineage import BoundShowLineage
from qe.base.results import Rows
from qe.lineage.graph import Graph, shown_column, shown_table
from qe.planning.dispatch import runs
from qe.planning.reading import rows_of
from qe.session.execution import Execution


@runs(BoundShowLineage)
def show_lineage(statement: BoundShowLineage, execution: Execution) -> Rows:
    graph = Graph(execution)
    rows = [
        (
            shown_table(step.target),
            step.target.column,
            shown_column(step.source),
            step.link.kind.value,
            direction,
            depth,
            step.link.query_id,
            step.state.value,
        )
        for direction in statement.directions
        for depth, step in graph.follow(
            statement.relation,
            statement.column,
            direction,
            direct_only=statement.direct_only,
            depth=statement.depth,
        )
    ]
    return rows_of(statement.columns, rows)
