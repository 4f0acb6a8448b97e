"""How a result's column is described to a client."""

from __future__ import annotations

from dataclasses import replace

from mysql_mimic.types import ColumnDefinition as Flag
from mysql_mimic.types import ColumnType

from analysis.base.collations import collation_of
from analysis.base.types import Kind, SqlType, text_length
from analysis.bound.expressions import Column, Origin
from protocol.handler import Field

_FREE_DECIMALS = 31
_PART_KEY_FLAG = 1 << 14  # mysql-mimic has it swapped with NUM_FLAG
_TYPES = {
    Kind.NULL: ColumnType.NULL,
    Kind.BOOL: ColumnType.LONGLONG,
    Kind.TINYINT: ColumnType.TINY,
    Kind.SMALLINT: ColumnType.SHORT,
    Kind.MEDIUMINT: ColumnType.INT24,
    Kind.INT: ColumnType.LONG,
    Kind.BIGINT: ColumnType.LONGLONG,
    Kind.DECIMAL: ColumnType.NEWDECIMAL,
    Kind.FLOAT: ColumnType.FLOAT,
    Kind.DOUBLE: ColumnType.DOUBLE,
    Kind.BIT: ColumnType.BIT,
    Kind.YEAR: ColumnType.YEAR,
    Kind.DATE: ColumnType.DATE,
    Kind.TIME: ColumnType.TIME,
    Kind.DATETIME: ColumnType.DATETIME,
    Kind.TIMESTAMP: ColumnType.TIMESTAMP,
    Kind.CHAR: ColumnType.STRING,
    Kind.VARCHAR: ColumnType.VAR_STRING,
    Kind.TEXT: ColumnType.BLOB,
    Kind.ENUM: ColumnType.STRING,
    Kind.SET: ColumnType.STRING,
    Kind.JSON: ColumnType.JSON,
}
_FLAGS = {
    Kind.TEXT: Flag.BLOB_FLAG,
    Kind.JSON: Flag.BLOB_FLAG,
    Kind.ENUM: Flag.ENUM_FLAG,
    Kind.SET: Flag.SET_FLAG,
    Kind.YEAR: Flag.ZEROFILL_FLAG,
}


def field_of(column: Column) -> Field:
    type, origin = column.type, column.origin
    if origin is None and type.kind is Kind.TINYINT and not type.zerofill:
        type = replace(type, display_width=None)  # JDBC takes a TINYINT(1) for a bit
    free = type.is_float and type.display_width is None
    field = Field(
        column.name,
        _TYPES[type.kind],
        _length(type),
        decimals=_FREE_DECIMALS if free else type.scale,
        flags=_type_flags(type, computed=origin is None) | (_key_flags(origin) if origin else 0),
        collation=collation_of(type).id,
    )
    if origin is None:
        return field
    return replace(
        field,
        schema=origin.table.database,
        table=origin.alias,
        original_table=origin.table.name,
        original_name=origin.column.name,
    )


def _length(type: SqlType) -> int:
    signed_medium = type.kind is Kind.MEDIUMINT and not type.unsigned
    return type.display_width or text_length(type) + signed_medium


def _type_flags(type: SqlType, *, computed: bool) -> int:
    """Text and bits never have the BINARY flag: clients would hand them over as bytes."""
    if type.is_string or type.kind is Kind.BIT:
        binary = type.is_string and type.is_binary
    else:
        binary = computed or not (type.is_number or type.kind is Kind.YEAR)
    return int(
        _FLAGS.get(type.kind, 0)
        | Flag.NOT_NULL_FLAG * (not type.nullable)
        | Flag.UNSIGNED_FLAG * type.unsigned
        | Flag.ZEROFILL_FLAG * type.zerofill
        | Flag.BINARY_FLAG * binary
    )


def _key_flags(origin: Origin) -> int:
    column = origin.column
    flags = Flag.AUTO_INCREMENT_FLAG * column.auto_increment
    flags |= Flag.ON_UPDATE_NOW_FLAG * column.on_update_now
    if column.default is None and not (column.type.nullable or column.auto_increment):
        flags |= Flag.NO_DEFAULT_VALUE_FLAG
    for index in origin.table.indexes:
        names = [part.column.lower() for part in index.parts]
        if column.name.lower() not in names:
            continue
        flags |= _PART_KEY_FLAG
        if index.name == "PRIMARY":
            flags |= Flag.PRI_KEY_FLAG
        elif names[0] == column.name.lower():
            alone = index.unique and len(names) == 1
            flags |= Flag.UNIQUE_KEY_FLAG if alone else Flag.MULTIPLE_KEY_FLAG
    return int(flags)
