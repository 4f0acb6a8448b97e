"""The order that a query's rows have in MySQL without its own ORDER BY.

They come as its last window sorted them, or else as the derived table that it reads gave them.
An engine keeps no such order, so the keys are passed outward to whatever depends on it.
"""

from __future__ import annotations

from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base.tree import Node, rewrite, walk
from analysis.binder.projection import column_for
from analysis.binder.relations import is_mergeable
from analysis.binder.tables import with_row_id
from analysis.bound.expressions import (
    Aggregate,
    Expr,
    Frame,
    FrameBound,
    Literal,
    SortKey,
    Window,
    reference,
)
from analysis.bound.queries import (
    FIRST_ROW,
    CteScan,
    Derived,
    ImpliedKey,
    Join,
    Place,
    Query,
    Select,
    Source,
    TableScan,
    With,
)

Keys = tuple[SortKey, ...]

LISTING_AGGREGATES = ("join_text", "collect", "collect_present", "collect_distinct")
_COUNTING_ROWS = ("row_number", "ntile", "lag", "lead")
_PICKING_ROWS = ("first_value", "last_value", "nth_value", *LISTING_AGGREGATES)
_ALL_ROWS = Frame("ROWS", FrameBound("PRECEDING"), FrameBound("FOLLOWING"))


def following_source(analyzer: Analyzer, select: Select) -> Select:
    """The block's lists, unordered windows and LIMIT take the rows in their implied order."""
    if select.source is not None and not isinstance(select.source, TableScan):
        follow = _with_ordered_lists if select.grouping else _with_ordered_windows
        select = follow(analyzer, select, select.source)
    is_cut = select.limit is not None or select.offset
    return _sorted(analyzer, select) if is_cut else select


def in_implied_order(analyzer: Analyzer, query: Query) -> Query:
    if isinstance(query, With):
        return replace(query, query=in_implied_order(analyzer, query.query))
    return _sorted(analyzer, query) if isinstance(query, Select) else query


def with_sort_keys(analyzer: Analyzer, query: Query) -> tuple[Query, tuple[Place, ...]]:
    """The query, made to put out what its rows are ordered by, and where those columns are."""
    if isinstance(query, With):
        body, places = with_sort_keys(analyzer, query.query)
        added = body.columns[len(query.columns) :]
        return replace(query, columns=query.columns + added, query=body), places
    if not isinstance(query, Select):
        return query, ()
    ordered = _sorted(analyzer, query)
    hidden = tuple(dict.fromkeys(k.expr for k in ordered.order_by if k.expr not in query.items))
    items = query.items + hidden
    places = tuple(
        Place(items.index(k.expr), k.descending, k.nulls_first) for k in ordered.order_by
    )
    columns = query.columns + tuple(column_for(analyzer, expr) for expr in hidden)
    return replace(query, columns=columns, items=items, source=ordered.source), places


def sorted_once(select: Select) -> Select:
    """For an engine: a block that repeats the order of its derived table spares that its sort."""
    if not (select.order_by and isinstance(select.order_by[0], ImpliedKey)):
        return select
    return _over_unsorted(select)


def _over_unsorted(select: Select) -> Select:
    table = select.source
    if not isinstance(table, Derived) or select.grouping or _window_calls(select):
        return select
    inner = table.query
    if not isinstance(inner, Select) or inner.limit is not None or inner.offset:
        return select
    return replace(select, source=replace(table, query=_over_unsorted(replace(inner, order_by=()))))


def _sorted(analyzer: Analyzer, select: Select) -> Select:
    if select.order_by or select.distinct:
        return select
    source, keys = select.source, _window_keys(select)
    if not keys and source is not None and select.grouping is None:
        source, keys = leading_order(analyzer, source)
    varying = (key for key in keys if not isinstance(key.expr, Literal))
    order_by = dict.fromkeys(ImpliedKey(k.expr, k.descending, k.nulls_first) for k in varying)
    return replace(select, source=source, order_by=tuple(order_by)) if order_by else select


def _window_calls(select: Select) -> list[tuple[Aggregate, Window]]:
    parts = (part for item in select.items for part in walk(item, lambda it: isinstance(it, Expr)))
    return [(part, part.over) for part in parts if isinstance(part, Aggregate) and part.over]


def _window_keys(select: Select) -> Keys:
    keys: Keys = ()
    for call, window in _window_calls(select):
        own = (*map(SortKey, window.partition_by), *window.order_by)
        numbers_ties = (SortKey(call),) if own and call.name == "row_number" else ()
        keys = (*own, *numbers_ties, *keys)
    return keys


def leading_order(
    analyzer: Analyzer, source: Source, *, joined: bool = False
) -> tuple[Source, Keys]:
    """A join follows its first table, unless MySQL merges that and so drops its ORDER BY."""
    match source:
        case Join(kind="RIGHT"):
            right, keys = leading_order(analyzer, source.right, joined=True)
            return replace(source, right=right), keys
        case Join():
            left, keys = leading_order(analyzer, source.left, joined=True)
            return _then_right(analyzer, replace(source, left=left), keys)
        case Derived() if joined and is_mergeable(source.query):
            return source, ()
    return _every_order(analyzer, source)


def _then_right(analyzer: Analyzer, join: Join, keys: Keys) -> tuple[Source, Keys]:
    """The first few rows of a derived table stay in order, within each row that they depend on."""
    left, right = join.left, join.right
    is_top = isinstance(right, Derived) and isinstance(right.query, Select) and right.query.limit
    if not (isinstance(right, Derived) and is_top and join.kind in ("INNER", "LEFT")):
        return join, keys
    if not keys and (right.lateral or join.kind == "LEFT"):
        if not (isinstance(left, TableScan) and left.table.is_stored):
            return join, keys
        left, row_id = with_row_id(analyzer, left)
        parents: Keys = (ImpliedKey(reference(row_id)),)
    else:
        parents = keys
    right, more = _every_order(analyzer, right)
    return (replace(join, left=left, right=right), parents + more) if more else (join, keys)


def _every_order(analyzer: Analyzer, source: Source) -> tuple[Source, Keys]:
    match source:
        case Join(kind="INNER" | "LEFT" | "RIGHT"):
            left, on_left = _every_order(analyzer, source.left)
            right, on_right = _every_order(analyzer, source.right)
            return replace(source, left=left, right=right), on_left + on_right
        case Derived():
            query, places = with_sort_keys(analyzer, source.query)
            source, columns = replace(source, query=query), query.columns
        case CteScan():
            places, columns = source.order, source.columns
        case _:
            return source, ()
    keys = (ImpliedKey(reference(columns[p.position]), p.descending, p.nulls_first) for p in places)
    return source, tuple(keys)


def _with_ordered_lists(analyzer: Analyzer, select: Select, source: Source) -> Select:
    assert select.grouping is not None
    aggregates = list(select.grouping.aggregates)
    unordered = {
        at: call
        for at, each in enumerate(aggregates)
        if isinstance(call := each.expr, Aggregate)
        and call.name in (*LISTING_AGGREGATES, FIRST_ROW)
        and not (call.order_by or call.distinct)
    }
    source, keys = _every_order(analyzer, source) if unordered else (source, ())
    if not keys:
        return select
    for at, call in unordered.items():
        aggregates[at] = replace(aggregates[at], expr=replace(call, order_by=keys))
    grouping = replace(select.grouping, aggregates=tuple(aggregates))
    return replace(select, source=source, grouping=grouping)


def _with_ordered_windows(analyzer: Analyzer, select: Select, source: Source) -> Select:
    unordered = {}
    for call, window in (each for each in _window_calls(select) if not each[1].order_by):
        if call.name in _COUNTING_ROWS or (window.frame and window.frame.unit == "ROWS"):
            unordered[call] = window
        elif call.name in _PICKING_ROWS:
            unordered[call] = replace(window, frame=_ALL_ROWS)
    source, keys = leading_order(analyzer, source) if unordered else (source, ())
    if not keys:
        return select

    def ordered(node: Node) -> Node | None:
        if isinstance(node, Aggregate) and node in unordered:
            return replace(node, over=replace(unordered[node], order_by=keys))
        return node if isinstance(node, Source) else None

    return replace(rewrite(select, ordered), source=source)
