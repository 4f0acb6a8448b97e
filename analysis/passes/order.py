"""Passes that give a result the order that MySQL happens to, where people rely on it."""

from __future__ import annotations

from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base.tree import walk
from analysis.binder.customary_order import in_union_order
from analysis.bound.expressions import Aggregate, Expr, Literal, SortKey
from analysis.bound.queries import ImpliedKey, Query, Select, With
from analysis.statement import BoundStatement
from analysis.statements.query import BoundQuery


def keep_union_order(analyzer: Analyzer, bound: BoundStatement) -> BoundStatement:
    """The rows of a UNION come where each first appears."""
    if not isinstance(bound, BoundQuery):
        return bound
    return replace(bound, query=in_union_order(analyzer, bound.query))


def keep_window_order(analyzer: Analyzer, bound: BoundStatement) -> BoundStatement:
    """Without ORDER BY, rows come as the last window sorted them."""
    if not isinstance(bound, BoundQuery):
        return bound
    return replace(bound, query=_in_window_order(bound.query))


def _in_window_order(query: Query) -> Query:
    if isinstance(query, With):
        return replace(query, query=_in_window_order(query.query))
    if not isinstance(query, Select) or query.order_by or query.distinct:
        return query
    parts = (part for item in query.items for part in walk(item, lambda it: isinstance(it, Expr)))
    keys: list[SortKey] = []
    for part in parts:
        if isinstance(part, Aggregate) and part.over:
            own = [*map(SortKey, part.over.partition_by), *part.over.order_by]
            numbers_ties = [SortKey(part)] if own and part.name == "row_number" else []
            keys = [*own, *numbers_ties, *keys]
    varying = (key for key in keys if not isinstance(key.expr, Literal))
    order_by = dict.fromkeys(ImpliedKey(k.expr, k.descending, k.nulls_first) for k in varying)
    return replace(query, order_by=tuple(order_by)) if order_by else query
