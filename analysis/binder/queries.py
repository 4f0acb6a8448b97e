"""Binding a query of any form."""

from __future__ import annotations

from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base.tree import find
from analysis.binder.clauses.ordering import bind_ordered
from analysis.binder.ctes import CommonTables
from analysis.binder.customary_order import in_union_order
from analysis.binder.scope import Scope, empty_scope
from analysis.binder.select import bind_select
from analysis.binder.set_operations import bind_set_operation, bind_values
from analysis.bound.expressions import ColumnRef
from analysis.bound.queries import Query
from analysis.syntax import nodes


def bind_query(analyzer: Analyzer, query: nodes.Query, outer: Scope | None = None) -> Query:
    return bind_nested(query, outer or empty_scope(analyzer))


def bind_nested(node: nodes.Query, outer: Scope) -> Query:
    if bound := outer.context.findings.bound_already.get(id(node)):
        return bound
    match node:
        case nodes.Select():
            return bind_select(node, outer)
        case nodes.SetOperation():
            rows = bind_set_operation(node, outer)
            is_list = not any(find(rows, ColumnRef))  # of constants, as a report's labels are
            return in_union_order(outer.analyzer, rows) if is_list else rows
        case nodes.Values():
            return bind_values(node, outer)
        case nodes.Ordered(query=nodes.Select(limit=None) as select):
            # Parentheses around a SELECT without LIMIT mean nothing.
            order_by = node.order_by or select.order_by
            return bind_select(replace(select, order_by=order_by, limit=node.limit), outer)
        case nodes.Ordered():
            return bind_ordered(node, outer)
        case nodes.With():
            tables = CommonTables(node.clause, outer)
            return tables.around(bind_nested(node.query, tables.scope))
    raise TypeError(node)
