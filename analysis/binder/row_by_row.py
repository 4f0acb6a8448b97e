"""A SELECT whose items depend on the row before, as a recursion over its numbered rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.tree import Node, find, rewrite
from analysis.binder.projection import column_for, references, select_from, select_items
from analysis.binder.relations import scan_cte
from analysis.binder.set_operations import combine, row_number
from analysis.bound.expressions import (
    Call,
    Cast,
    Column,
    ColumnRef,
    Expr,
    Literal,
    SortKey,
    Window,
    reference,
)
from analysis.bound.queries import Cte, Derived, Join, Query, Select, With, source_columns
from analysis.functions.coercion import coerce, compare
from analysis.functions.registry import call

_ZERO, _ONE = Literal(types.BIGINT, 0), Literal(types.BIGINT, 1)


@dataclass(frozen=True, slots=True)
class State:
    """`column` stands for the last row's item at `position`, and at first for `initial`."""

    column: Column
    initial: Expr
    position: int


def row_by_row(analyzer: Analyzer, select: Select, states: Sequence[State]) -> Query:
    """The recursion's columns are a row's number and then its items. Row 0 holds the start."""
    steps = [_step(state, select.items[state.position]) for state in states]
    if all(steps):
        return _counting(analyzer, select, zip(states, filter(None, steps), strict=True))
    items = list(select.items)
    start: list[Expr] = [Literal(item.type.with_nullable(True), None) for item in items]
    for state in states:
        items[state.position] = coerce(items[state.position], state.column.type)
        start[state.position] = coerce(state.initial, state.column.type)
    anchor = select_items(analyzer, None, [_ZERO, *start])

    rows, inputs = _numbered_rows(analyzer, select)
    visits_id = analyzer.next_id()
    last = scan_cte(analyzer, visits_id, anchor.columns, "last")
    row = scan_cte(analyzer, rows.id, rows.query.columns, "row")
    moves = dict(zip(inputs, map(reference, row.columns[1:]), strict=True))
    moves |= {state.column: reference(last.columns[1 + state.position]) for state in states}
    number = reference(row.columns[0])
    follows = compare("=", number, call(analyzer, "+", reference(last.columns[0]), _ONE))
    outputs = [number, *(_moved(item, moves) for item in items)]
    step = select_items(analyzer, Join("INNER", last, row, follows), outputs)
    union = combine(analyzer, "UNION", False, [anchor, step], [c.type for c in anchor.columns])
    visits = Cte(visits_id, "visits", union, recursive=True)

    scan = scan_cte(analyzer, visits_id, union.columns, "")
    visit, *values = map(reference, scan.columns)
    columns = tuple(replace(c, type=v.type) for c, v in zip(select.columns, values, strict=True))
    result = Select(columns, tuple(values), scan, compare(">", visit, _ZERO))
    return With(columns, (rows, visits), replace(result, order_by=(SortKey(visit),)))


def _step(state: State, item: Expr) -> Literal | None:
    """What an integer counter gains with each row, if that is all that happens to it."""
    match _uncast(item):
        case Call(name="+", arguments=(last, Literal() as step)) if state.column.type.is_integer:
            return step if _uncast(last) == reference(state.column) else None
    return None


def _uncast(expr: Expr) -> Expr:
    return _uncast(expr.operand) if isinstance(expr, Cast) and expr.type.is_integer else expr


def _counting(analyzer: Analyzer, select: Select, counters: Iterable[tuple[State, Expr]]) -> Query:
    """Counters follow from the row's number, which is far quicker than a recursion."""
    rows, inputs = _numbered_rows(analyzer, select)
    number, *values = references(rows.query)
    moves = dict(zip(inputs, values, strict=True))
    for state, step in counters:
        gained = call(analyzer, "*", call(analyzer, "-", number, _ONE), step)
        moves[state.column] = coerce(call(analyzer, "+", state.initial, gained), state.column.type)
    items = tuple(_moved(item, moves) for item in select.items)
    return Select(select.columns, items, Derived(rows.query, ""), order_by=(SortKey(number),))


def _numbered_rows(analyzer: Analyzer, select: Select) -> tuple[Cte, list[Column]]:
    """The SELECT's rows in order, each with its number and the columns that its items use."""
    local = set(source_columns(select.source)) if select.source else set()
    used = (ref.column for item in select.items for ref in find(item, ColumnRef))
    inputs = [column for column in dict.fromkeys(used) if column in local]
    items = (_ONE, *map(reference, inputs))  # a SELECT needs an item, even if no column is used
    rows = replace(select, columns=tuple(column_for(analyzer, i) for i in items), items=items)
    number = coerce(row_number(analyzer, Window()), types.BIGINT)
    numbered = select_from(analyzer, rows, [number, *references(rows)[1:]])
    return Cte(analyzer.next_id(), "rows", numbered), inputs


def _moved(expr: Expr, moves: Mapping[Column, Expr]) -> Expr:
    def move(node: Node) -> Node | None:
        if isinstance(node, ColumnRef) and node.column in moves:
            moved = moves[node.column]
            return replace(moved, type=node.type) if isinstance(moved, ColumnRef) else moved
        return None

    return rewrite(expr, move)
