"""A query's shape: its text with a `?` for each literal that a column is compared with.

One bound tree can serve every query of a shape, provided that binding did nothing with the
literals but compare a column with them. That is checked on the tree, not guessed from the text.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TypeAlias

from analysis.base import types
from analysis.base.tree import Node, walk
from analysis.base.types import DEFAULT_COLLATION, Coercibility, Kind
from analysis.bound.expressions import Call, ColumnRef, Expr, Literal, Parameter
from analysis.bound.queries import TableScan

Slot: TypeAlias = int | str

# Text in which a quote might not delimit a string, or which holds no storable text.
_UNUSUAL = re.compile(r'[\\"#?\x00\ud800-\udfff]|/\*|--')
_QUOTED_OR_COMPARED = re.compile(
    r"`[^`]*`|'[^']*'|([=<>] ?)(?:([0-9]{1,18})|'([^']*)')(?=[ \t\r\n)]|$)"
)
_COMPARISONS = frozenset({"=", "<>", "<", "<=", ">", ">="})
_SLOT_TYPES = {
    int: types.BIGINT.with_nullable(False),
    str: types.string(16383, DEFAULT_COLLATION, Coercibility.LITERAL).with_nullable(False),
}


def shape_of(text: str) -> tuple[str, list[Slot]]:
    """The shape and its values; the text itself and none, if it has no such literal."""
    values: list[Slot] = []

    def lift(found: re.Match[str]) -> str:
        operator, digits, string = found.groups()
        if operator is None:
            return found[0]
        values.append(int(digits) if digits else string)
        return f"{operator}?"

    return (text if _UNUSUAL.search(text) else _QUOTED_OR_COMPARED.sub(lift, text)), values


def slots_of(parameters: Sequence[Expr]) -> list[Slot]:
    """The values of a prepared statement's parameters; none unless each can fill a slot."""
    values: list[Slot] = [
        each.value
        for each in parameters
        if isinstance(each, Literal)
        and isinstance(each.value, int | str)
        and (each.type.kind, each.type.unsigned) in ((Kind.BIGINT, False), (Kind.VARCHAR, False))
    ]
    return values if len(values) == len(parameters) else []


def slot_parameters(values: Sequence[Slot]) -> list[Parameter]:
    return [Parameter(_SLOT_TYPES[type(value)], index) for index, value in enumerate(values)]


def serves_any_values(tree: Node, slots: Sequence[Parameter]) -> bool:
    """Whether each slot is there, and only ever compared with a column of its own kind."""
    compared: list[Expr] = []
    uses = 0
    for node in walk(tree):
        match node:
            case Parameter():
                uses += 1
            case Call(name=name, arguments=(ColumnRef() as column, Parameter() as slot)):
                if name in _COMPARISONS and _compares_as_it_is(column, slot):
                    compared.append(slot)
            case TableScan(table=table) if table.partitioning is not None:
                return False  # block rules count the partitions that the values leave
    return uses == len(compared) and set(compared) == set(slots)


def _compares_as_it_is(column: ColumnRef, slot: Parameter) -> bool:
    if slot.type.is_integer:
        return column.type.is_integer
    return column.type.collation == DEFAULT_COLLATION and not column.type.members
