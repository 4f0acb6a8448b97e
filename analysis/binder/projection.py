"""Building bound queries out of other bound queries."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.bound.expressions import (
    Aggregate,
    Column,
    ColumnRef,
    Expr,
    SortKey,
    reference,
)
from analysis.bound.queries import (
    FIRST_ROW,
    Computed,
    Derived,
    Grouping,
    Query,
    Select,
    Source,
    With,
)
from analysis.functions.coercion import group_key, settled


def references(query: Query) -> list[Expr]:
    return [reference(column) for column in query.columns]


def column_for(analyzer: Analyzer, expr: Expr, like: Column | None = None) -> Column:
    """A new column for an expression, with the name and origin of the column that it is like."""
    if like is None and isinstance(expr, ColumnRef):
        like = expr.column
    if like is None:
        return analyzer.new_column("", expr.type)
    return analyzer.new_column(like.name, expr.type, like.origin)


def select_items(analyzer: Analyzer, source: Source | None, items: Iterable[Expr]) -> Select:
    items = tuple(items)
    return Select(tuple(column_for(analyzer, item) for item in items), items, source)


def select_from(analyzer: Analyzer, query: Query, items: Iterable[Expr]) -> Select:
    """SELECT items FROM (query), where the items refer to the query's columns."""
    return select_items(analyzer, Derived(query, ""), items)


def project(
    analyzer: Analyzer, query: Query, convert: Callable[[Sequence[Expr]], Iterable[Expr]]
) -> Query:
    """The same rows in the same order, with outputs computed from the query's own.

    Each new output takes the name of the old one in its place.
    """
    if isinstance(query, With):
        body = project(analyzer, query.query, convert)
        return query if body is query.query else With(body.columns, query.ctes, body)
    select = _open_select(analyzer, query)
    items = tuple(convert(select.items))
    if len(items) == len(select.items) and all(map(_same, items, select.items)):
        return query
    columns = tuple(
        _output(analyzer, select, position, item) for position, item in enumerate(items)
    )
    return replace(select, columns=columns, items=items)


def appended(analyzer: Analyzer, query: Query, value: Expr) -> Query:
    return project(analyzer, query, lambda items: [*items, value])


def _same(left: Expr, right: Expr) -> bool:
    return left is right


def _output(analyzer: Analyzer, select: Select, position: int, item: Expr) -> Column:
    if position >= len(select.items):
        return column_for(analyzer, item)
    old = select.columns[position]
    return old if item is select.items[position] else column_for(analyzer, item, old)


def _open_select(analyzer: Analyzer, query: Query) -> Select:
    """The query as a SELECT whose items can change without a change of its rows."""
    if not isinstance(query, Select):
        return select_from(analyzer, query, references(query))
    if not query.distinct:
        return query
    outputs = references(query)
    order_by = tuple(
        replace(key, expr=outputs[query.items.index(key.expr)]) for key in query.order_by
    )
    outer = select_from(analyzer, replace(query, order_by=(), limit=None, offset=0), outputs)
    return replace(outer, order_by=order_by, limit=query.limit, offset=query.offset)


def with_settled_values(analyzer: Analyzer, query: Query) -> Query:
    """Digits that a value carries beyond its scale are lost once a table holds it."""
    if not any(column.type.hidden for column in query.columns):
        return query
    return project(analyzer, query, lambda items: map(settled, items))


def limited(analyzer: Analyzer, query: Query, limit: int) -> Query:
    if isinstance(query, With):
        body = limited(analyzer, query.query, limit)
        return With(body.columns, query.ctes, body)
    select = _open_select(analyzer, query)
    return replace(select, limit=limit if select.limit is None else min(limit, select.limit))


def row_count(analyzer: Analyzer, query: Query) -> Query:
    """The number of rows that the query would give without its LIMIT."""
    if isinstance(query, With):
        body = row_count(analyzer, query.query)
        return With(body.columns, query.ctes, body)
    if isinstance(query, Select):
        query = replace(query, order_by=(), limit=None, offset=0)
    count = computed(analyzer, Aggregate(types.BIGINT, "count"))
    select = select_from(analyzer, query, [reference(count.column)])
    return replace(select, grouping=Grouping((), (count,)))


def compares_plainly(exprs: Iterable[Expr]) -> bool:
    """Whether an engine's own idea of equal values is MySQL's, for all of these."""
    return all(group_key(expr) is expr for expr in exprs)


def computed(analyzer: Analyzer, expr: Expr) -> Computed:
    return Computed(column_for(analyzer, expr), expr)


def first_row(analyzer: Analyzer, expr: Expr, order_by: tuple[SortKey, ...] = ()) -> Computed:
    aggregate = Aggregate(expr.type, FIRST_ROW, (expr,), order_by=order_by)
    return Computed(column_for(analyzer, expr), aggregate)


def deduplicated(
    analyzer: Analyzer,
    query: Query,
    compared: int | None = None,
    order_by: tuple[SortKey, ...] = (),
) -> Select:
    """The first of each set of rows that are equal in their first `compared` columns, or in all."""
    keys, carried, items = [], [], []
    for position, output in enumerate(references(query)):
        key = group_key(output) if compared is None or position < compared else None
        if key is not None:
            keys.append(computed(analyzer, key))
        if key is not output:
            carried.append(first_row(analyzer, output, order_by))
        items.append(reference((keys if key is output else carried)[-1].column))
    grouping = Grouping(tuple(keys), tuple(carried))
    return replace(select_from(analyzer, query, items), grouping=grouping)
