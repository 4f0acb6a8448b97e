"""ORDER BY and LIMIT."""

from __future__ import annotations

from dataclasses import replace

from analysis.base.errors import Er, SqlError
from analysis.base.tree import walk
from analysis.binder.clauses.block import AliasScope, Block, Item, has_window
from analysis.binder.expressions import bind_expression
from analysis.binder.implied_order import following_source
from analysis.binder.namespace import Namespace
from analysis.binder.projection import references, select_from
from analysis.binder.scope import Scope
from analysis.bound.expressions import Expr, Literal, Parameter, SortKey
from analysis.bound.queries import Query
from analysis.functions.coercion import sort_key
from analysis.syntax import nodes

CLAUSE = "order clause"
UNLIMITED = 2**62  # LIMIT 18446744073709551615 is how MySQL spells an OFFSET alone


def ordered_by(expr: Expr, node: nodes.OrderItem) -> SortKey:
    """NULL is the least of values, unless the statement says where it goes."""
    nulls_first = not node.descending if node.nulls_first is None else node.nulls_first
    return SortKey(sort_key(expr), node.descending, nulls_first)


def bind_order_by(block: Block) -> tuple[SortKey, ...]:
    scope = block.scope(AliasScope, CLAUSE, windows=True)
    was_grouped = block.is_grouped
    keys = []
    for position, node in enumerate(block.node.order_by, 1):
        expr = _bind_key(node.expr, block, scope)
        if block.is_grouped and not was_grouped:
            raise SqlError(
                Er.AGGREGATE_ORDER_NON_AGG_QUERY,
                f"Expression #{position} of ORDER BY contains aggregate function and applies "
                "to the result of a non-aggregated query",
            )
        if not isinstance(expr, Literal):
            keys.append(ordered_by(expr, node))
    is_one_row = block.is_grouped and block.node.group_by is None
    return () if is_one_row else tuple(keys)


def _bind_key(node: nodes.Expr, block: Block, scope: Scope) -> Expr:
    """A bare name means the select list first, and a name within an expression FROM first."""
    item = block.item_at(node, CLAUSE)
    if item is None and isinstance(node, nodes.ColumnName):
        item = block.item_named(node, CLAUSE)
    return item.expr if item else bind_expression(node, scope)


def check_distinct_order(block: Block, order_by: tuple[SortKey, ...]) -> None:
    """After DISTINCT, a row has no values but those of the select list."""
    if not order_by or not block.checks_grouping:
        return
    items = [item.expr for item in block.items]
    selected = set(map(sort_key, items))
    for position, key in enumerate(order_by, 1):
        if key.expr in selected:
            continue
        for column in block.own_columns(key.expr, known=items):
            raise SqlError(
                Er.FIELD_IN_ORDER_NOT_SELECT,
                f"Expression #{position} of ORDER BY clause is not in SELECT list, references "
                f"column '{block.describe(column)}' which is not in SELECT list; "
                "this is incompatible with DISTINCT",
            )


def bind_ordered(node: nodes.Ordered, outer: Scope) -> Query:
    """ORDER BY and LIMIT on a set operation or a parenthesised query see its result alone."""
    query = outer.query(node.query)
    select = select_from(outer.analyzer, query, references(query))
    namespace = Namespace.of_columns(None, query.columns)
    block = Block(nodes.Select(()), namespace, outer)
    block.items = list(map(Item, select.columns, select.items, namespace.fields))
    scope = block.scope(AliasScope, CLAUSE, windows=True)
    keys = []
    for position, item in enumerate(node.order_by, 1):
        _refuse_table_names(item.expr)
        expr = _bind_key(item.expr, block, scope)
        if block.aggregates or has_window(expr):
            raise SqlError(
                Er.AGGREGATE_ORDER_FOR_UNION,
                f"Expression #{position} of ORDER BY contains aggregate function and applies "
                "to a UNION, EXCEPT or INTERSECT",
            )
        if not isinstance(expr, Literal):
            keys.append(ordered_by(expr, item))
    limit, offset = bind_limit(node.limit, outer)
    select = replace(select, order_by=tuple(keys), limit=limit, offset=offset)
    return following_source(outer.analyzer, select)


def _refuse_table_names(expr: nodes.Expr) -> None:
    for node in walk(expr, lambda node: not isinstance(node, nodes.Query)):
        if isinstance(node, nodes.ColumnName) and node.table:
            raise SqlError(
                Er.TABLENAME_NOT_ALLOWED_HERE,
                f"Table '{node.table.name}' from one of the SELECTs cannot be used "
                "in global ORDER clause",
            )


def bind_limit(node: nodes.Limit | None, scope: Scope) -> tuple[int | None, int]:
    """The limit, if there is one, and the offset."""
    if node is None:
        return None, 0
    count = _row_count(node.count, scope)
    offset = _row_count(node.offset, scope) if node.offset else None
    return None if count == UNLIMITED else count, min(offset or 0, UNLIMITED - 1)


def _row_count(node: nodes.Expr, scope: Scope) -> int | None:
    match bind_expression(node, scope):
        case Parameter():  # the statement is being described, not run
            return None
        case Literal(value=value) if str(value).isascii() and str(value).isdigit():
            return min(int(str(value)), UNLIMITED)
    raise SqlError(Er.WRONG_ARGUMENTS, "Incorrect arguments to LIMIT")
