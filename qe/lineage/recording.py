"""The catalog edits by which a write records its lineage, to commit together with its rows."""

from __future__ import annotations

import time

from analysis.base.tree import find
from analysis.bound.queries import TableScan
from analysis.catalog.snapshot import Edit, Snapshot
from analysis.inspection.lineage.statements import written_edges
from analysis.statement import BoundStatement
from qe.lineage.links import Link, PresentNames
from qe.session.execution import Execution


def edits(statement: BoundStatement, execution: Execution) -> list[Edit]:
    """Only edges that are new. Another commit may come first, so each edit is optional."""
    if not any(find(statement, TableScan)):
        return []
    snapshot = execution.snapshot
    now = time.time()
    links = (
        Link(edge.target, edge.source, edge.kind, execution.activity.query_id, now)
        for edge in written_edges(statement, names_views=True)
        if edge.source is not None
    )
    new = [link for link in links if snapshot.get(Link, *link.key) is None]
    if not new:
        return []
    return [*(Edit(old, None) for old in _superseded(snapshot, new)), *(Edit(None, n) for n in new)]


def _superseded(snapshot: Snapshot, new: list[Link]) -> list[Link]:
    """A job that drops and makes its tables on every run must not add edges on every run."""

    def names(link: Link) -> tuple[str, str, str]:
        return link.target.name, link.source.name, link.kind

    remade = set(map(names, new))
    alike = [link for link in snapshot.all(Link) if names(link) in remade]
    if not alike:
        return []
    present = PresentNames(snapshot)
    return [
        link
        for link in alike
        if any(p.table_id and not present.place(p).table_id for p in (link.target, link.source))
    ]
