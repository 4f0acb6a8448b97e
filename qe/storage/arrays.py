"""Stored values as Arrow arrays."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from analysis.base.types import INTEGER_BITS, Kind, SqlType
from analysis.bound.expressions import ZERO_DATE, Value
from analysis.catalog.schema import TableColumn
from qe.engines.arrow import arrow_type

Mask = npt.NDArray[np.bool_]

_MINUS_INFINITY = {pa.date32(): -(2**31 - 1), pa.timestamp("us"): -(2**63 - 1)}


@functools.lru_cache(maxsize=1024)
def stored_type(type: SqlType) -> pa.DataType:
    """What the engine gives for a column, where `arrow_type` is content with anything wider."""
    if type.is_integer and type.kind is not Kind.LARGEINT:
        bits = 32 if type.kind is Kind.MEDIUMINT else INTEGER_BITS[type.kind]
        return pa.type_for_alias(f"{'u' * type.unsigned}int{bits}")
    if type.kind is Kind.DECIMAL:
        return pa.decimal128(type.length, type.scale)
    if type.kind is Kind.BITMAP:
        return pa.list_(pa.uint64())
    if type.element is not None:
        return pa.list_(stored_type(type.element))
    return arrow_type(type)


def stored_schema(columns: Iterable[TableColumn]) -> pa.Schema:
    return pa.schema((name_of(column), stored_type(column.type)) for column in columns)


def name_of(column: TableColumn) -> str:
    return f"c{column.id}"


def names_of(columns: Iterable[TableColumn]) -> list[str]:
    return [name_of(column) for column in columns]


def array_of(values: Sequence[Value], type: SqlType) -> pa.Array:
    stored = stored_type(type)
    if stored in _MINUS_INFINITY and ZERO_DATE in values:
        values = [_MINUS_INFINITY[stored] if value == ZERO_DATE else value for value in values]
    if type.kind is Kind.LARGEINT:  # it has one digit more than Arrow's decimal admits to
        return pa.array(values, pa.decimal256(39, 0)).cast(stored, safe=False)
    return pa.array(values, stored)


def last_id(values: pa.ChunkedArray) -> int:
    """The last value, as the OK packet's unsigned insert id."""
    return int(values[-1].as_py() or 0) % 2**64


def with_column(rows: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    return rows.set_column(rows.schema.get_field_index(name), name, values)


def differing(left: pa.Table, right: pa.Table, names: Iterable[str]) -> Mask:
    """Which rows have another value in one of the columns. NULL equals NULL."""
    found = np.zeros(left.num_rows, np.bool_)
    for name in names:
        a, b = left[name], right[name]
        if pa.types.is_list(a.type):
            found |= np.array([x != y for x, y in zip(a, b, strict=True)], np.bool_)
        else:
            unequal = pc.coalesce(pc.not_equal(a, b), pc.xor(a.is_null(), b.is_null()))
            found |= unequal.to_numpy()
    return found


def without(rows: pa.Table | pa.ChunkedArray, positions: Collection[int]) -> Any:
    if not positions:
        return rows
    kept = np.ones(len(rows), np.bool_)
    kept[list(positions)] = False
    return rows.filter(kept)


def take(rows: pa.Table, positions: Iterable[int]) -> pa.Table:
    return rows.take(np.fromiter(positions, np.int64))


class FirstSeen:
    """Tells the first time that a row id comes up, over any number of arrays."""

    def __init__(self) -> None:
        self._seen = np.empty(0, np.int64)

    def __call__(self, row_ids: pa.ChunkedArray) -> Mask:
        ids = row_ids.fill_null(-1).to_numpy()
        distinct, positions = np.unique(ids, return_index=True)
        new = (distinct >= 0) & ~np.isin(distinct, self._seen, assume_unique=True)
        self._seen = np.concatenate([self._seen, distinct[new]])
        first = np.zeros(len(ids), np.bool_)
        first[positions[new]] = True
        return first
