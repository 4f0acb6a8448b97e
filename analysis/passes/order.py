"""Passes that give a result the order that MySQL happens to, where people rely on it."""

from __future__ import annotations

from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.binder.customary_order import in_union_order
from analysis.binder.implied_order import in_implied_order
from analysis.statement import BoundStatement
from analysis.statements.query import BoundQuery


def keep_union_order(analyzer: Analyzer, bound: BoundStatement) -> BoundStatement:
    """The rows of a UNION come where each first appears."""
    if not isinstance(bound, BoundQuery):
        return bound
    return replace(bound, query=in_union_order(analyzer, bound.query))


def keep_implied_order(analyzer: Analyzer, bound: BoundStatement) -> BoundStatement:
    """Without ORDER BY, rows come as the last window or a derived table sorted them."""
    if not isinstance(bound, BoundQuery):
        return bound
    query = in_implied_order(analyzer, bound.query)
    return bound if query is bound.query else replace(bound, query=query)
