"""What the text and the binary form of a value have in common."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

Integers = npt.NDArray[np.integer[Any]]

MICROS_PER_DAY = 86_400_000_000
YEAR_ZERO = -719_528 * MICROS_PER_DAY  # anything earlier is the zero date
_BEFORE_YEAR_ZERO = pa.scalar(YEAR_ZERO // MICROS_PER_DAY - 1, pa.date32())


def _unchanged(array: pa.Array) -> pa.Array:
    return array


@dataclass(frozen=True, slots=True)
class Cell:
    """How one column is written. `one` and `many` give the same bytes, and leave NULL alone."""

    one: Callable[[Any], bytes]
    many: Callable[[pa.Array], pa.Array]  # gives a binary array
    read: Callable[[pa.Array], pa.Array] = _unchanged  # brings a column to the type both take
    counted: bool = True  # whether the value's length goes before it


def by_value(one: Callable[[Any], bytes], array: pa.Array) -> pa.Array:
    return pa.array([None if v is None else one(v) for v in array.to_pylist()], pa.binary())


def corrected(
    printed: pa.Array, wrong: pa.Array, one: Callable[[Any], bytes], array: pa.Array
) -> pa.Array:
    """Arrow's text for a column, with the few values that it prints its own way done again."""
    printed = printed.view(pa.binary())
    if not pc.any(wrong).as_py():
        return printed
    return pc.replace_with_mask(printed, wrong, by_value(one, array.filter(wrong)))


def as_micros(array: pa.Array) -> pa.Array:
    """Dates or timestamps as microseconds since 1970."""
    if pa.types.is_date32(array.type):  # the zero date may be too early to count in microseconds
        array = pc.max_element_wise(array, _BEFORE_YEAR_ZERO, skip_nulls=False)
    return array.cast(pa.timestamp("us"), safe=False).view(pa.int64())


def as_int64(array: pa.Array) -> pa.Array:
    return array.cast(pa.int64())


def numbers(array: pa.Array) -> npt.NDArray[Any]:
    """A numeric column for numpy, with zero for NULL."""
    values: npt.NDArray[Any] = (array.fill_null(0) if array.null_count else array).to_numpy()
    return values


def nulls_of(array: pa.Array) -> npt.NDArray[np.bool_]:
    nulls: npt.NDArray[np.bool_] = array.is_null().to_numpy(zero_copy_only=False)
    return nulls


def joined(pieces: list[pa.Array]) -> pa.Array:
    """Each row's pieces end to end, without those that are NULL."""
    return pc.binary_join_element_wise(
        *pieces, pa.scalar(b"", pa.binary()), null_handling="replace"
    )


def packed(
    table: npt.NDArray[Any], widths: Integers | None = None, like: pa.Array | None = None
) -> pa.Array:
    """The bytes of each of a table's rows, cut to `widths`, and NULL where `like` is."""
    count = len(table)
    matrix = np.ascontiguousarray(table).view(np.uint8).reshape(count, -1)
    width = matrix.shape[1]
    if widths is None:
        offsets, data = np.arange(0, (count + 1) * width, width, dtype=np.int32), matrix
    else:
        offsets = np.zeros(count + 1, np.int32)
        np.cumsum(widths, out=offsets[1:])
        data = matrix[np.arange(width) < widths[:, None]]
    validity = like.is_valid().buffers()[1] if like is not None and like.null_count else None
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), count, buffers)
