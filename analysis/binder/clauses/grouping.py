"""GROUP BY: its keys and sets, and turning the later clauses from rows to groups."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.base.tree import Node, find, rewrite
from analysis.binder.clauses.block import AliasScope, Block, GroupKey, Item, has_window
from analysis.binder.clauses.group_check import check_grouping
from analysis.binder.expressions import bind_expression
from analysis.binder.projection import computed, first_row
from analysis.binder.scope import Scope
from analysis.bound.expressions import (
    Aggregate,
    Case,
    Column,
    ColumnRef,
    Expr,
    Literal,
    SortKey,
    reference,
)
from analysis.bound.queries import GROUPING, Computed, Grouping, Select
from analysis.functions.coercion import as_condition, group_key, sort_key
from analysis.functions.zones import stored_instant, to_utc
from analysis.syntax import nodes

CLAUSE = "group statement"
MAX_CUBE_KEYS = 12

N = TypeVar("N", bound=Node)


def bind_group_by(block: Block) -> None:
    node = block.node.group_by
    if node is None:
        return
    scope = block.scope(AliasScope, CLAUSE)
    positions: dict[Expr, int] = {}

    def position(expr: nodes.Expr) -> int:
        key = _bind_key(expr, block, scope)
        if positions.setdefault(key.expr, len(block.keys)) == len(block.keys):
            block.keys.append(key)
        return positions[key.expr]

    keys = [position(key) for key in node.keys]
    sets = [[position(key) for key in each] for each in node.sets]
    if node.form == "ROLLUP":
        sets = [keys[:size] for size in range(len(keys), -1, -1)]
    elif node.form == "CUBE":
        sets = _cube(keys)
    block.sets = tuple(tuple(dict.fromkeys(each)) for each in sets)


def _cube(keys: list[int]) -> list[list[int]]:
    if len(keys) > MAX_CUBE_KEYS:
        raise SqlError(
            Er.TOO_MANY_GROUP_BY_MODIFIER_BRANCHES,
            f"Too many columns in CUBE: at most {MAX_CUBE_KEYS} are allowed",
        )
    choices = itertools.product((True, False), repeat=len(keys))
    return [list(itertools.compress(keys, chosen)) for chosen in choices]


def _bind_key(node: nodes.Expr, block: Block, scope: Scope) -> GroupKey:
    """A bare name means a column of FROM first, and only then an alias."""
    item = block.item_at(node, CLAUSE)
    if isinstance(node, nodes.ColumnName):
        if len(block.namespace.candidates(node)) != 1:
            item = block.item_named(node, CLAUSE)
        if item is None:
            field = scope.field(node)
            return GroupKey(field.expr, field)
    if item is not None:
        return _item_key(item, block)
    expr = bind_expression(node, scope)
    if block.uses_aggregate(expr):
        raise SqlError(Er.INVALID_GROUP_FUNC_USE, "Invalid use of group function")
    return GroupKey(expr)


def _item_key(item: Item, block: Block) -> GroupKey:
    if block.uses_aggregate(item.expr) or has_window(item.expr):
        raise SqlError(Er.WRONG_GROUP_FIELD, f"Can't group on '{item.column.name}'")
    return GroupKey(item.expr, item.field)


def apply_grouping(block: Block, select: Select, *, check_items: bool) -> Select:
    groups = _Groups(block)
    if block.checks_grouping:
        check_grouping(block, select, check_items=check_items)
    items = tuple(map(groups.regrouped, select.items))
    having = select.having and groups.regrouped(select.having)
    qualify = select.qualify and groups.regrouped(select.qualify)
    order_by = tuple(map(groups.regrouped, select.order_by))
    if block.node.group_by and block.node.group_by.form == "ROLLUP" and not block.node.order_by:
        order_by = () if block.node.distinct else tuple(groups.rollup_order())
    items = tuple(map(groups.weakened, items))
    return replace(
        select,
        columns=tuple(replace(c, type=i.type) for c, i in zip(select.columns, items, strict=True)),
        items=items,
        grouping=Grouping(groups.keys, tuple(groups.aggregates), block.sets),
        having=having,
        qualify=qualify,
        order_by=order_by,
    )


class _Groups:
    """Rewrites expressions over the rows of FROM as expressions over the groups."""

    def __init__(self, block: Block) -> None:
        self._block = block
        self._analyzer = block.analyzer
        self.keys = tuple(self._computed_key(key.expr) for key in block.keys)
        self._positions = {key.expr: position for position, key in enumerate(block.keys)}
        self._shown = {stored_instant(key.expr): key.expr for key in block.keys}
        self._key_classes = set(map(type, self._positions))
        self.aggregates = [self._with_key_arguments(each) for each in block.aggregates]
        self._key_values: dict[int, Expr] = {}
        self._carried: dict[Column, Expr] = {}
        self._may_be_null: set[Column] = set()

    def _computed_key(self, expr: Expr) -> Computed:
        key = computed(self._analyzer, group_key(expr))
        if not self._block.sets:
            return key
        return replace(key, column=replace(key.column, type=key.column.type.with_nullable(True)))

    def _with_key_arguments(self, aggregate: Computed) -> Computed:
        call = aggregate.expr
        if not isinstance(call, Aggregate) or call.name != GROUPING:
            return aggregate
        if not self.keys:
            raise SqlError(Er.INVALID_GROUP_FUNC_USE, "Invalid use of group function")
        for position, argument in enumerate(call.arguments, 1):
            if argument not in self._positions:
                raise SqlError(
                    Er.FIELD_IN_GROUPING_NOT_GROUP_BY,
                    f"Argument #{position} of GROUPING function is not in GROUP BY",
                )
        arguments = tuple(reference(self.keys[self._positions[a]].column) for a in call.arguments)
        return replace(aggregate, expr=replace(call, arguments=arguments))

    def regrouped(self, root: N) -> N:
        return rewrite(root, self._replacement)

    def rollup_order(self) -> Iterator[SortKey]:
        """Reports rely on the order in which MySQL happens to give totals: each after its parts."""
        for written, key in zip(self._block.keys, self.keys, strict=True):
            yield SortKey(self._is_total(key))
            yield SortKey(sort_key(self.regrouped(written.expr)))

    def weakened(self, item: Expr) -> Expr:
        """Totals, and the one row of an empty table, have NULL where no row had it."""
        if self._may_be_null and any(r.column in self._may_be_null for r in find(item, ColumnRef)):
            return replace(item, type=item.type.with_nullable(True))
        return item

    def _replacement(self, node: Node) -> Node | None:
        if isinstance(node, Expr) and (position := self._position(node)) is not None:
            if position not in self._key_values:
                self._key_values[position] = self._key_value(position)
            return self._key_values[position]
        if isinstance(node, ColumnRef) and node.column.id in self._block.namespace.column_ids:
            if (local := self._shown.get(node)) is not None:
                return to_utc(self.regrouped(local), self._analyzer.time_zone)
            if node.column not in self._carried:
                self._carried[node.column] = self._first_row(node)
            return self._carried[node.column]
        return None

    def _position(self, expr: Expr) -> int | None:
        """Which key it is, if any. An equal constant elsewhere in the query is not the key."""
        if type(expr) not in self._key_classes:  # spares hashing what cannot be one
            return None
        position = self._positions.get(expr)
        if position is not None and isinstance(expr, Literal):
            return position if self._block.keys[position].expr is expr else None
        return position

    def _key_value(self, position: int) -> Expr:
        """Under a collation the key is not the value, which some row of the group must give."""
        expr, key = self._block.keys[position].expr, self.keys[position]
        if key.expr is expr:
            if self._block.sets:
                self._may_be_null.add(key.column)
            return reference(key.column)
        value = self._first_row(expr)
        if not self._block.sets:
            return value
        is_total = self._is_total(key)
        self._may_be_null.add(is_total.column)
        nullable = expr.type.with_nullable(True)
        return Case(nullable, ((as_condition(is_total), Literal(nullable, None)),), value)

    def _is_total(self, key: Computed) -> ColumnRef:
        flag = Aggregate(types.BIGINT.with_nullable(False), GROUPING, (reference(key.column),))
        return self._add(computed(self._analyzer, flag))

    def _first_row(self, expr: Expr) -> Expr:
        if not self.keys:
            expr = replace(expr, type=expr.type.with_nullable(True))
        value = self._add(first_row(self._analyzer, expr))
        if not self.keys:
            self._may_be_null.add(value.column)
        return value

    def _add(self, aggregate: Computed) -> ColumnRef:
        self.aggregates.append(aggregate)
        return reference(aggregate.column)
