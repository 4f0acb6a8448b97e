"""Finds columns with few distinct values, such as dates and small amounts, to print each once."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from protocol.rows.cells import Integers, nulls_of

_ROWS_PER_VALUE = 3  # with fewer, looking values up costs more than printing them all


def repeats_of(array: pa.Array) -> tuple[pa.Array, Integers] | None:
    """A short array, and for each row the position of its value there; or None."""
    keys = _integer_keys(array)
    if keys is None:
        return None
    low = int(keys.min())
    span = int(keys.max()) - low + 1
    if span * _ROWS_PER_VALUE > len(array):
        return None
    positions = keys.astype(np.int64) - low
    if array.null_count:
        positions[nulls_of(array)] = span
    example_rows = np.zeros(span + 1, np.int64)
    example_rows[positions] = np.arange(len(array))
    return array.take(example_rows), positions


def _integer_keys(array: pa.Array) -> Integers | None:
    """The integers that the column is stored as, with anything at all where it is NULL."""
    kind = array.type
    if pa.types.is_signed_integer(kind) or pa.types.is_date32(kind):
        words, layout = 1, f"<i{kind.byte_width}"
    elif pa.types.is_decimal128(kind) and kind.precision <= 18:
        words, layout = 2, "<i8"  # the high word holds only the sign
    else:
        return None
    stored = np.frombuffer(array.buffers()[1], layout, (array.offset + len(array)) * words)
    return stored[array.offset * words :: words]
