"""UPDATE t SET place = (@n := @n + 1), whose values are bound as a select list over its rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from analysis.base.errors import unsupported
from analysis.base.tree import find
from analysis.binder.assignments import bind_row_assignments
from analysis.binder.customary_order import key_order
from analysis.binder.expressions import bind_expression
from analysis.binder.projection import project
from analysis.binder.scope import Scope
from analysis.bound.expressions import ColumnRef, reference
from analysis.bound.queries import Query, Select, With
from analysis.statements.writes.assignments import SetItem
from analysis.statements.writes.bound import BoundUpdate
from analysis.statements.writes.filters import RowFilter
from analysis.syntax import nodes

UpdateBinder = Callable[[Sequence[SetItem], Scope], BoundUpdate]


def bind_with_variables(
    items: Sequence[SetItem], filter: RowFilter, outer: Scope, bind_update: UpdateBinder
) -> BoundUpdate:
    """The select list has the update's own outputs, then the old row, then the variables."""
    analyzer = outer.analyzer
    attempts: list[BoundUpdate] = []

    def bind(scope: Scope, select: nodes.Select) -> Query:
        values = iter(item.expr for item in select.items)
        update = bind_update([replace(item, value=next(values)) for item in items], scope)
        attempts.append(update)
        rows = update.rows
        if update.joined or not isinstance(rows, Select) or _reads_changed(items):
            raise unsupported("assigning to a user variable in this UPDATE; use a window function")
        rows = replace(rows, order_by=rows.order_by or key_order(rows.source))
        old = map(reference, update.tables[0].old)
        finals = [bind_expression(value, scope) for value in values]
        return project(analyzer, rows, lambda outputs: [*outputs, *old, *finals])

    values = tuple(nodes.SelectItem(item.value) for item in items)
    select = nodes.Select(values, where=filter.where, order_by=filter.order_by)
    assigning = bind_row_assignments(select, outer, bind)
    update, rows = attempts[-1], assigning.with_finals(analyzer)
    width, block = len(update.rows.columns), rows.query if isinstance(rows, With) else rows
    assert isinstance(block, Select)
    count = len(assigning.names)
    old = tuple(ref.column for item in block.items[width:-count] for ref in find(item, ColumnRef))
    rows = project(analyzer, rows, lambda outputs: [*outputs[:width], *outputs[-count:]])
    return replace(
        update,
        rows=rows,
        tables=(replace(update.tables[0], old=old),),
        variables=tuple(zip(assigning.names, rows.columns[width:], strict=True)),
    )


def _reads_changed(items: Sequence[SetItem]) -> bool:
    """Whether a variable's value would depend on which of several columns are set by then."""
    is_read = len(items) > 1 and any(any(find(item, nodes.UserVariable)) for item in items)
    for position, item in enumerate(items):
        changed = {each.column.name.lower() for each in (items if is_read else items[:position])}
        used = (name for each in find(item, nodes.Assign) for name in find(each, nodes.ColumnName))
        if any(name.name.lower() in changed for name in used):
            return True
    return False
