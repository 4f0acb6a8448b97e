"""SHOW LINEAGE."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from dataclasses import replace

from analysis.statements.lineage import BoundShowLineage, BoundShowLineageEvents
from qe.base.results import Rows
from qe.lineage.graph import Graph, State, shown_column, shown_table
from qe.lineage.openlineage import Events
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


@runs(BoundShowLineageEvents)
def show_events(statement: BoundShowLineageEvents, execution: Execution) -> Rows:
    return rows_of(statement.columns, [(e,) for e in exported(execution, statement.namespace)])


def exported(execution: Execution, namespace: str | None) -> Iterator[str]:
    """All that the user may see and that is not past, as OpenLineage events."""
    links = [
        replace(step.link, target=step.target, source=step.source)
        for step in Graph(execution).everything()
        if step.state is not State.PAST
    ]
    events = Events(namespace or execution.services.settings.openlineage_namespace)
    return map(json.dumps, events.of_links(links, time.time()))
