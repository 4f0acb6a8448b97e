"""Grouping by a function of a DATE, such as its week or month, in two steps.

Days are few however many the rows are. So rows are totalled by day, and the function is computed
once for each day.
"""

from __future__ import annotations

from dataclasses import replace

from analysis.base.tree import Node, find, rewrite
from analysis.base.types import Kind
from analysis.bound.expressions import Aggregate, Column, ColumnRef, Expr, reference
from analysis.bound.primitives import AggregatePrimitive
from analysis.bound.queries import (
    FIRST_ROW,
    Computed,
    Derived,
    Grouping,
    Query,
    Select,
    source_columns,
)
from analysis.functions.registry import is_volatile

# For each aggregate, the one that gives its value from those of the days.
_MERGED_BY: dict[AggregatePrimitive, AggregatePrimitive] = {
    "count": "sum",
    "sum": "sum",
    "min": "min",
    "max": "max",
}


def grouped_by_day_first(select: Select, free_id: int) -> Select:
    """An equal query, which may be the same one. `free_id` is one that no column has."""
    grouping = select.grouping
    if grouping is None or grouping.sets or select.source is None:
        return select
    keys = [key.expr for key in grouping.keys]
    date = _only_date(keys)
    if date is None or date not in source_columns(select.source) or reference(date) in keys:
        return select
    day = replace(date, id=free_id)

    def of_day(node: Node) -> Node | None:
        return reference(day) if isinstance(node, ColumnRef) else None

    daily, merged = [], []
    for each in grouping.aggregates:
        match each.expr:
            case Aggregate(name=name, distinct=False) if name in _MERGED_BY:
                total = Aggregate(each.expr.type, _MERGED_BY[name], (reference(each.column),))
                daily.append(each)
                merged.append(replace(each, expr=total))
            case Aggregate(name=name) if name == FIRST_ROW and _only_date([each.expr]) == date:
                merged.append(rewrite(each, of_day))
            case _:
                return select
    by_day = Grouping((Computed(day, reference(date)),), tuple(daily))
    columns = (day, *(each.column for each in daily))
    days = Select(columns, tuple(map(reference, columns)), select.source, select.where, by_day)
    by_keys = Grouping(tuple(rewrite(key, of_day) for key in grouping.keys), tuple(merged))
    return replace(select, source=Derived(days, ""), where=None, grouping=by_keys)


def _only_date(exprs: list[Expr]) -> Column | None:
    """The column of which they are all functions, if there is one and it is a DATE."""
    used = {each.column for expr in exprs for each in find(expr, ColumnRef)}
    if len(used) != 1 or (column := used.pop()).type.kind is not Kind.DATE:
        return None
    return None if any(is_volatile(each) or any(find(each, Query)) for each in exprs) else column
