"""Values as the binary protocol of prepared statements lays them out."""

from __future__ import annotations

import struct
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from mysql_mimic.types import ColumnDefinition
from mysql_mimic.types import ColumnType as Type

from protocol.charsets import Charset
from protocol.handler import Field
from protocol.rows.calendar import clock_parts, datetime_columns, datetime_parts
from protocol.rows.cells import Cell, Integers, as_int64, as_micros, numbers, packed
from protocol.rows.text import text_cell

_NUMBER_CODES = {
    Type.TINY: "b",
    Type.SHORT: "h",
    Type.YEAR: "h",
    Type.INT24: "i",
    Type.LONG: "i",
    Type.LONGLONG: "q",
    Type.FLOAT: "f",
    Type.DOUBLE: "d",
}
_DATETIME = "HBBBBBI"  # year, month, day, hour, minute, second, microsecond
_TIME = "BIBBBI"  # negative, days, hours, minutes, seconds, microseconds


def binary_cell(field: Field, arrow_type: pa.DataType, charset: Charset | None) -> Cell:
    if code := _NUMBER_CODES.get(field.type):
        unsigned = field.flags & ColumnDefinition.UNSIGNED_FLAG and code not in "fd"
        return _number_cell(code.upper() if unsigned else code)
    if field.type in (Type.DATE, Type.DATETIME, Type.TIMESTAMP):
        return Cell(_datetime, _datetimes, as_micros)
    if field.type == Type.TIME:
        return Cell(_time, _times, as_int64)
    return text_cell(field, arrow_type, charset)


def _number_cell(code: str) -> Cell:
    layout = np.dtype("<" + code)
    arrow_type = pa.from_numpy_dtype(layout)
    return Cell(
        struct.Struct("<" + code).pack,
        lambda array: packed(numbers(array).astype(layout, copy=False), like=array),
        lambda array: array if array.type == arrow_type else array.cast(arrow_type),
        counted=False,
    )


def _records(codes: str, columns: Sequence[Integers], widths: Integers, like: pa.Array) -> pa.Array:
    records = np.empty(len(like), ",".join("<" + code for code in codes))
    for index, column in enumerate(columns):
        records[f"f{index}"] = column
    return packed(records, widths, like)


# A temporal value leaves out the groups of parts that end it with zeros.


def _datetime(micros: int) -> bytes:
    parts = datetime_parts(micros)
    width = 11 if parts[6] else 7 if any(parts[3:6]) else 4 if parts[1] else 0
    return struct.pack("<" + _DATETIME, *parts)[:width]


def _datetimes(array: pa.Array) -> pa.Array:
    parts = datetime_columns(numbers(array))
    has = [parts[6] > 0, parts[3] + parts[4] + parts[5] > 0, parts[1] > 0]
    return _records(_DATETIME, parts, np.select(has, [11, 7, 4]), array)


def _time(micros: int) -> bytes:
    hours, *rest = clock_parts(abs(micros))
    width = 12 if rest[2] else 8 if micros else 0
    return struct.pack("<" + _TIME, micros < 0, hours // 24, hours % 24, *rest)[:width]


def _times(array: pa.Array) -> pa.Array:
    micros = numbers(array)
    hours, *rest = clock_parts(np.abs(micros))
    parts = [(micros < 0).astype(np.uint8), hours // 24, hours % 24, *rest]
    return _records(_TIME, parts, np.select([rest[2] > 0, micros != 0], [12, 8]), array)
