"""A TIMESTAMP passes from one query to another in UTC, as it does from a table.

The connection's clock would not tell apart the two hours that it shows alike when it is set back.
A SET passes in its stored form too, which tells an empty member from none.
"""

from __future__ import annotations

from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base.types import Kind
from analysis.binder.projection import project
from analysis.bound.expressions import Expr
from analysis.bound.queries import Query, SetOperation
from analysis.functions.conversion.numbers import as_stored_set
from analysis.functions.zones import to_utc


def with_instants(analyzer: Analyzer, query: Query) -> Query:
    """The query, with columns that are to be read by `read_column`."""
    if all(column.type.kind not in (Kind.TIMESTAMP, Kind.SET) for column in query.columns):
        return query
    if isinstance(query, SetOperation) and query.operator == "UNION" and not query.distinct:
        return replace(query, inputs=tuple(with_instants(analyzer, each) for each in query.inputs))

    def instant(item: Expr) -> Expr:
        is_timestamp = item.type.kind is Kind.TIMESTAMP
        return to_utc(item, analyzer.time_zone) if is_timestamp else as_stored_set(item)

    return project(analyzer, query, lambda items: map(instant, items))
