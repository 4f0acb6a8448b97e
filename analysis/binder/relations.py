"""A query used as a table: a derived table, a view or a common table expression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError
from analysis.binder.clauses.block import has_window
from analysis.binder.projection import with_settled_values
from analysis.bound.expressions import Column
from analysis.bound.queries import CteScan, Query, Select


def as_relation(analyzer: Analyzer, query: Query, names: Sequence[str]) -> Query:
    """The query with its columns named as listed, if they are; no two may be named alike."""
    query = with_settled_values(analyzer, query)
    if names:
        if len(names) != len(query.columns):
            raise SqlError(
                Er.VIEW_WRONG_LIST,
                "In definition of view, derived table or common table expression, SELECT list "
                "and column names list have different column counts",
            )
        columns = zip(query.columns, names, strict=True)
        query = replace(query, columns=tuple(replace(c, name=name) for c, name in columns))
    seen = set()
    for column in query.columns:
        if column.name.lower() in seen:
            raise SqlError(Er.DUP_FIELDNAME, f"Duplicate column name '{column.name}'")
        seen.add(column.name.lower())
    return query


def scan_cte(analyzer: Analyzer, cte_id: int, columns: Sequence[Column], alias: str) -> CteScan:
    return CteScan(cte_id, alias, tuple(replace(c, id=analyzer.next_id()) for c in columns))


def is_mergeable(query: Query) -> bool:
    """Whether each of its rows is one row of its FROM, so that MySQL would merge it outward."""
    return (
        isinstance(query, Select)
        and query.source is not None
        and not (query.grouping or query.distinct or query.qualify or query.offset)
        and query.limit is None
        and not any(map(has_window, query.items))
    )
