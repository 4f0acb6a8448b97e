"""`/lineage`: where a table or a column comes from, and where it goes."""

from __future__ import annotations

import contextlib
from collections import defaultdict

from aiohttp import web

from analysis.base.errors import SqlError
from analysis.catalog.privileges import Need
from analysis.catalog.schema import Table, View
from analysis.inspection.access import full_name
from fe.console.graph import graph
from fe.console.rendering import BadRequest, Visit, render
from qe.lineage.graph import DOWNSTREAM, UPSTREAM, Graph
from qe.planning.catalog_view import CatalogView
from qe.security.authorization import authority_of
from qe.session.execution import Execution

_MAX_LINKS = 5000


def page(visit: Visit) -> str:
    if not visit.get("table"):
        return render("lineage.html", visit, focus=None, tables=_linked_tables(visit.execution))
    relation = _relation(visit.execution, visit.get("table"))
    column = visit.get("column") or None
    steps = [
        step
        for direction in (UPSTREAM, DOWNSTREAM)
        for step in Graph(visit.execution).follow(relation, column, direction)
    ]
    links = [each.link for _, each in sorted(steps, key=lambda step: step[0])[:_MAX_LINKS]]
    return render(
        "lineage.html",
        visit,
        focus=full_name(relation),
        column=column,
        graph=graph(links) if links else None,
        left_out=len(steps) - len(links),
    )


def _linked_tables(execution: Execution) -> list[tuple[str, list[str]]]:
    """Each table that is made from others, with those others."""
    sources = defaultdict(set)
    for link in Graph(execution).everything():
        if link.source.table_name != link.target.table_name:
            sources[link.target.table_name].add(link.source.table_name)
    return [(target, sorted(names)) for target, names in sorted(sources.items())]


def _relation(execution: Execution, name: str) -> Table | View:
    catalog = CatalogView(execution)
    stored: list[Table | View] = [*catalog.snapshot.all(Table), *catalog.snapshot.all(View)]
    places = [
        (each.catalog, each.database, each.name) for each in stored if full_name(each) == name
    ]
    if not places and name.count(".") == 2:
        external, database, table = name.split(".")
        places = [(external, database, table)]
    for place in places:
        if authority_of(execution).allows(Need(None, *place, or_auditor=True)):
            with contextlib.suppress(SqlError):
                if relation := catalog.relation(*place):
                    return relation
    raise BadRequest(
        f"There is no table {name} that you may see. Write db.table.", web.HTTPNotFound
    )
