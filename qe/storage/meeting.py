"""The rows that meet a table's own conditions, and what they say of the tables joined to it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from analysis.base import types
from analysis.base.types import Kind
from analysis.bound.expressions import Call, Expr, Literal, SortKey
from analysis.functions.building import disjunction, is_null
from analysis.inspection.reads import Read
from qe.engines.duckdb.lowering import lower_expression
from qe.storage.keys import over, sought_by
from qe.storage.view import View

_MOST_VALUES = 64


def meeting(read: Read, value: Expr | None, limit: int, view: View, order: str = "") -> list[Any]:
    """That value of each row, or else its id."""
    item = "rowid" if value is None else lower_expression(value)
    sql = over(item, filter(None, [value, *read.conditions]), f"t{read.scan.table.id}")
    tests = " AND ".join(["TRUE", *map(lower_expression, read.conditions)])
    sought = sought_by(filter(None, [read.lookup]), view.table)
    rows = view.rows(f"{sql} WHERE {tests} {order} LIMIT {limit}", {}, sought)
    return [found for (found,) in rows]


def narrowed_by_join(read: Read, partners: Sequence[Read], view: View) -> Read:
    """Only rows that a partner's few rows can join matter, as long as those stay as they are."""
    for partner in partners:
        match read.joined_to(partner):
            case (own, theirs) if theirs.type.is_integer or theirs.type.is_string:
                values = meeting(partner, theirs, _MOST_VALUES + 1, view)
                named = len(lookup.values) if (lookup := partner.lookup) else 1
                if named <= len(values) <= _MOST_VALUES:
                    listed = (Literal(theirs.type, value) for value in dict.fromkeys(values))
                    among = Call(types.BOOL, "in", (own, *listed))
                    return replace(read, conditions=(*read.conditions, among))
    return read


def within_limit(read: Read, key: SortKey, count: int, view: View) -> Expr | None:
    """What is true of a row that would be among the first so many, if there are that many."""
    type = key.expr.type
    if not (type.is_integer or type.is_string or type.has_date or type.kind is Kind.DECIMAL):
        return None
    direction = (
        f"{'DESC' if key.descending else 'ASC'} NULLS {'FIRST' if key.nulls_first else 'LAST'}"
    )
    found = meeting(read, key.expr, 1, view, f"ORDER BY 1 {direction} OFFSET {count - 1}")
    if not found or found[0] is None or (type.has_date and found[0].year == 1):  # the zero date
        return None
    before = Call(types.BOOL, ">=" if key.descending else "<=", (key.expr, Literal(type, found[0])))
    return disjunction([is_null(key.expr), before])
