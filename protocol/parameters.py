"""The typed values of COM_STMT_EXECUTE."""

import datetime as dt
import math
import re
import struct
from decimal import Decimal

from mysql_mimic.types import ColumnType as Type

from protocol import errors
from protocol.charsets import BINARY_COLLATION, Charset
from protocol.framing import Payload
from protocol.handler import Parameter

_UNSIGNED = 0x8000
_INTEGER_BYTES = {
    Type.TINY: 1,
    Type.BOOL: 1,
    Type.SHORT: 2,
    Type.YEAR: 2,
    Type.INT24: 4,
    Type.LONG: 4,
    Type.LONGLONG: 8,
}
_FLOATS = {Type.FLOAT: struct.Struct("<f"), Type.DOUBLE: struct.Struct("<d")}
_BLOBS = {Type.TINY_BLOB, Type.BLOB, Type.MEDIUM_BLOB, Type.LONG_BLOB, Type.BIT, Type.GEOMETRY}
_CALENDAR = struct.Struct("<HBBBBBI")
_DURATION = struct.Struct("<BIBBBI")
_DECIMAL = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_KNOWN = frozenset(Type)


def read_parameter(body: Payload, type_code: int, charset: Charset) -> Parameter:
    kind = _kind(type_code)
    if kind in _INTEGER_BYTES:
        return body.integer(_INTEGER_BYTES[kind], signed=not type_code & _UNSIGNED)
    if kind in _FLOATS:
        return _float(body, _FLOATS[kind])
    if kind in (Type.DATE, Type.DATETIME, Type.TIMESTAMP):
        return _calendar(_padded(body, _CALENDAR), with_time=kind != Type.DATE)
    if kind == Type.TIME:
        return _duration(_padded(body, _DURATION))
    if kind == Type.NULL:
        return None
    return string_parameter(body.counted(), type_code, charset)


def string_parameter(data: bytes, type_code: int, charset: Charset) -> Parameter:
    kind = _kind(type_code)
    if kind in (Type.DECIMAL, Type.NEWDECIMAL) and _DECIMAL.fullmatch(data):
        return Decimal(data.decode())
    if kind in _BLOBS or charset.collation == BINARY_COLLATION:
        return data
    text = charset.decode(data)
    return text if text.isascii() or not _ESCAPED_BYTE.search(text) else data


def _kind(type_code: int) -> Type:
    if type_code & 0xFF not in _KNOWN:
        raise errors.malformed_packet()
    return Type(type_code & 0xFF)


def _float(body: Payload, layout: struct.Struct) -> float:
    value: float = layout.unpack(body.take(layout.size))[0]
    if not math.isfinite(value):
        raise errors.wrong_arguments("mysqld_stmt_execute")
    return value


def _padded(body: Payload, layout: struct.Struct) -> tuple[int, ...]:
    """A temporal value's parts, of which the client leaves out those that end it with zeros."""
    return layout.unpack_from(body.counted().ljust(layout.size, b"\0"))


def _calendar(parts: tuple[int, ...], *, with_time: bool) -> Parameter:
    year, month, day, hour, minute, second, micros = parts
    try:
        if with_time:
            return dt.datetime(year, month, day, hour, minute, second, micros)
        return dt.date(year, month, day)
    except (ValueError, OverflowError):
        # A zero or impossible date goes on as text, for the statement to judge by its sql_mode.
        time = f" {hour:02}:{minute:02}:{second:02}.{micros:06}" if with_time else ""
        return f"{year:04}-{month:02}-{day:02}{time}"


def _duration(parts: tuple[int, ...]) -> dt.timedelta:
    negative, days, hours, minutes, seconds, micros = parts
    if days > 10**8:
        raise errors.wrong_arguments("mysqld_stmt_execute")
    span = dt.timedelta(days, seconds, micros, 0, minutes, hours)
    return -span if negative else span
