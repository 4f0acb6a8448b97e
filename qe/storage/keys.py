"""A unique key's values in Python, by which they are locked and found."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import pyarrow as pa

from analysis.base.tree import N, Node, find, rewrite
from analysis.bound.expressions import ColumnRef, Expr, Literal, Parameter
from analysis.catalog.schema import Table
from analysis.inspection.reads import Lookup
from qe.engines.duckdb.lowering import lower_expression


def over(items: str, exprs: Iterable[Node], relation: str, row_id: str = "rowid") -> str:
    """A query of `items`, which use the columns of expressions in a table's own terms."""
    ids = {ref.column.id for expr in exprs for ref in find(expr, ColumnRef)}
    renamed = "".join(f", c{id} AS v{id}" for id in sorted(ids))
    return f"SELECT {items} FROM (SELECT {row_id} AS rowid{renamed} FROM {relation})"


@dataclass(frozen=True, slots=True)
class Key:
    parts: tuple[Expr, ...]  # in the table's own terms
    sql: str  # which is also its name
    columns: tuple[str, ...]
    is_plain: bool  # its values are those of its columns

    def query(self, relation: str, row_id: str = "rowid") -> str:
        return over(f"rowid, {self.sql}", self.parts, relation, row_id)


@functools.lru_cache(maxsize=4096)
def key_of(parts: tuple[Expr, ...]) -> Key:
    columns = tuple(f"c{ref.column.id}" for part in parts for ref in find(part, ColumnRef))
    sql = ", ".join(f"{lower_expression(part)} AS k{n}" for n, part in enumerate(parts))
    plain = all(isinstance(part, ColumnRef) for part in parts) and len(set(columns)) == len(parts)
    return Key(parts, sql, columns if plain else tuple(dict.fromkeys(columns)), plain)


@dataclass(frozen=True, slots=True)
class Sought:
    """The only values of a key, or the only rows, that a query wants of a table."""

    table: Table
    key: Key | None
    values: Sequence[Hashable]


def values_of(parts: Sequence[pa.ChunkedArray | pa.Array]) -> list[Hashable]:
    """For each row the value of its one part, or a tuple. Equal keys give equal values."""
    lists = [_hashable(part) for part in parts]
    return lists[0] if len(lists) == 1 else list(zip(*lists, strict=True))


def has_null(value: Hashable) -> bool:
    return value is None or (isinstance(value, tuple) and None in value)


def _hashable(part: pa.ChunkedArray | pa.Array) -> list[Hashable]:
    if pa.types.is_temporal(part.type):  # Python has no zero date
        part = part.cast(pa.int32() if part.type.bit_width == 32 else pa.int64())
    if part.type.num_fields:
        return [None if value is None else repr(value) for value in part.to_pylist()]
    through_numpy = len(part) > 64 and not part.null_count and not pa.types.is_decimal(part.type)
    values: list[Hashable] = (
        part.to_numpy(zero_copy_only=False).tolist() if through_numpy else part.to_pylist()
    )
    return values


def sought_by(
    lookups: Iterable[Lookup], compute: Callable[[str], pa.Table], parameters: Sequence[object] = ()
) -> list[Sought]:
    return list(filter(None, (_sought(each, parameters, compute) for each in lookups)))


def _sought(
    lookup: Lookup, parameters: Sequence[object], compute: Callable[[str], pa.Table]
) -> Sought | None:
    """None if the engine may hold two values equal that Python tells apart."""
    key = key_of(lookup.parts)
    cells = [with_values(cell, parameters) for row in lookup.values for cell in row]
    width = len(key.parts)
    for at, cell in enumerate(cells):
        part = key.parts[at % width].type
        inexact = part.is_float or cell.type.is_float
        if inexact or ((part.has_date or cell.type.has_date) and part.kind is not cell.type.kind):
            return None
    values: list[Hashable] = [
        cell.value
        for cell in cells
        if isinstance(cell, Literal)
        and isinstance(cell.value, int | str | bytes | Decimal)
        and not cell.type.has_date
    ]
    if len(values) < len(cells):
        named = (f"{lower_expression(cell)} AS k{n}" for n, cell in enumerate(cells))
        values = [values_of([c])[0] for c in compute(f"SELECT {', '.join(named)}").columns]
    rows = [tuple(values[at : at + width]) for at in range(0, len(values), width)]
    return Sought(lookup.table, key, values if width == 1 else rows)


def with_values(tree: N, parameters: Sequence[Any]) -> N:
    """With the values of a cached plan in its slots."""

    def filled(node: Node) -> Node | None:
        return Literal(node.type, parameters[node.index]) if isinstance(node, Parameter) else None

    return rewrite(tree, filled) if parameters else tree
