"""The lineage of a whole statement, or of a view."""

from __future__ import annotations

from collections import defaultdict

from analysis.analyzer import Analyzer
from analysis.binder.views import expand_view
from analysis.bound.expressions import Expr
from analysis.bound.queries import Derived
from analysis.catalog.schema import View
from analysis.inspection.lineage.edges import Edge, Place, result_place, table_place, view_place
from analysis.inspection.lineage.tracing import Tracer
from analysis.statement import BoundStatement


def lineage_of(statement: BoundStatement, views: tuple[Derived, ...]) -> list[Edge]:
    """`views` are those that the statement defines."""
    if outputs := statement.outputs:
        tracer = Tracer(statement)
        return [edge for each in outputs for edge in tracer.edges(result_place(each.name), [each])]
    return written_edges(statement) + [edge for view in views for edge in view_edges(view)]


def written_edges(statement: BoundStatement, *, names_views: bool = False) -> list[Edge]:
    values: dict[Place, list[Expr]] = defaultdict(list)
    for flow in statement.flows():
        values[table_place(flow.table, flow.column)].append(flow.value)
    if not values:
        return []
    tracer = Tracer(statement, names_views=names_views)
    return [edge for target, each in values.items() for edge in tracer.edges(target, each)]


def view_edges(source: Derived, *, names_views: bool = False) -> list[Edge]:
    assert source.view is not None
    tracer = Tracer(source.query, names_views=names_views)
    return [
        edge
        for column in source.query.columns
        for edge in tracer.edges(view_place(source.view, column.name), [column])
    ]


def expanded(analyzer: Analyzer, view: View) -> Derived:
    return Derived(expand_view(analyzer, view), view.name, view=view)


def defined_views(analyzer: Analyzer, statement: BoundStatement) -> tuple[Derived, ...]:
    """The views to which a statement gives a new definition."""
    return tuple(
        expanded(analyzer, edit.new)
        for edit in statement.catalog_edits()
        if isinstance(edit.new, View)
        and not (isinstance(edit.old, View) and edit.old.definition == edit.new.definition)
    )
