"""How Spark holds each type, how its values are written, and how they travel as Arrow."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa

from analysis.base import types
from analysis.base.types import MAX_DECIMAL_DIGITS, Kind, SqlType
from analysis.bound.expressions import Value
from analysis.catalog.schema import TableColumn
from qe.engines.arrow import arrow_type

WIDE_INTEGER = "DECIMAL(20,0)"

_TYPES = {
    Kind.NULL: "INT",
    Kind.BOOL: "BOOLEAN",
    Kind.TINYINT: "TINYINT",
    Kind.SMALLINT: "SMALLINT",
    Kind.MEDIUMINT: "INT",
    Kind.INT: "INT",
    Kind.BIGINT: "BIGINT",
    Kind.LARGEINT: "DECIMAL(38,0)",
    Kind.FLOAT: "FLOAT",
    Kind.DOUBLE: "DOUBLE",
    Kind.BIT: WIDE_INTEGER,
    Kind.YEAR: "SMALLINT",
    Kind.DATE: "DATE",
    Kind.TIME: "BIGINT",  # microseconds
    Kind.DATETIME: "TIMESTAMP_NTZ",
    Kind.TIMESTAMP: "TIMESTAMP",  # our sessions are in UTC
    Kind.JSON: "STRING",
    Kind.BITMAP: f"ARRAY<{WIDE_INTEGER}>",
}
_UNSIGNED = {
    Kind.TINYINT: "SMALLINT",
    Kind.SMALLINT: "INT",
    Kind.INT: "BIGINT",
    Kind.BIGINT: WIDE_INTEGER,
}
_SAME_ON_BOTH_SIDES = {
    "tinyint": SqlType(Kind.TINYINT, 3),
    "smallint": SqlType(Kind.SMALLINT, 5),
    "int": types.INT,
    "bigint": types.BIGINT,
    "float": types.FLOAT,
    "double": types.DOUBLE,
    "date": types.DATE,
    "timestamp_ntz": types.datetime(6),
    "timestamp": SqlType(Kind.TIMESTAMP, scale=6),
    "string": types.LONGTEXT,
    "binary": types.LONGBLOB,
}
_BOOLEAN = SqlType(Kind.TINYINT, 3, display_width=1)
_LONGEST_VARCHAR = 16383
NESTED = ("array<", "map<", "struct<", "variant")


def engine_type(type: SqlType) -> str:
    if type.is_string:
        return "BINARY" if type.is_binary else "STRING"
    if type.kind is Kind.DECIMAL:
        return f"DECIMAL({_precision(type)},{type.carried_scale})"
    if type.element is not None:
        return f"ARRAY<{engine_type(type.element)}>"
    return (type.unsigned and _UNSIGNED.get(type.kind)) or _TYPES[type.kind]


def _precision(type: SqlType) -> int:
    return min(type.length + type.hidden, MAX_DECIMAL_DIGITS)


def foreign_type(name: str) -> tuple[SqlType, str]:
    """Our type for one of Spark's, and the template that reads its values as that type."""
    if name in _SAME_ON_BOTH_SIDES:
        return _SAME_ON_BOTH_SIDES[name], "{}"
    if name == "boolean":
        return _BOOLEAN, "CAST({} AS TINYINT)"
    if digits := re.fullmatch(r"decimal\((\d+),(\d+)\)", name):
        return SqlType(Kind.DECIMAL, int(digits[1]), int(digits[2])), "{}"
    if (text := re.fullmatch(r"(var)?char\((\d+)\)", name)) and int(text[2]) <= _LONGEST_VARCHAR:
        return types.varchar(int(text[2])), "{}" if text[1] else "rtrim({})"
    if name.startswith("array<") and (element := foreign_type(name[6:-1]))[1] == "{}":
        return types.array(element[0]), "{}"
    if name.startswith(NESTED):
        return types.LONGTEXT, "to_json({})"
    return types.LONGTEXT, "collate(CAST({} AS STRING), 'UTF8_BINARY')"


def result_type(type: SqlType) -> pa.DataType:
    """What the rest of the server expects of an engine."""
    if type.kind is Kind.DECIMAL:
        return pa.decimal128(_precision(type), type.carried_scale)
    if type.kind is Kind.BITMAP:
        return pa.list_(pa.uint64())
    return arrow_type(type) if type.element is None else pa.list_(result_type(type.element))


def upload_type(type: SqlType) -> pa.DataType:
    """Spark takes no unsigned type. It narrows the others itself."""
    if engine_type(type) == WIDE_INTEGER:
        return pa.decimal128(20, 0)
    if type.kind is Kind.BITMAP:
        return pa.list_(pa.decimal128(20, 0))
    if type.element is not None:
        return pa.list_(upload_type(type.element))
    return pa.int64() if result_type(type) == pa.uint64() else result_type(type)


def quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\0", "\\u0000") + "'"


def quote_name(*parts: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def literal_sql(value: Value, type: SqlType) -> str:
    match value:
        case None:
            return "NULL" if type.kind is Kind.NULL else f"CAST(NULL AS {engine_type(type)})"
        case bool():
            return "TRUE" if value else "FALSE"
        case bytes():
            return f"X'{value.hex()}'"
        case str():
            return quote(value)
        case int():
            return f"CAST({value} AS {engine_type(type)})"
        case Decimal():
            text = format(value, "f")
        case dt.date():
            text = value.isoformat()
        case _:
            text = repr(value)
    return f"CAST('{text}' AS {engine_type(type)})"


@dataclass(frozen=True, slots=True)
class SparkColumn(TableColumn):
    """One that was not declared through Portico."""

    foreign: str = ""  # its type, as Spark names it


def foreign_type_of(column: TableColumn) -> str:
    return column.foreign if isinstance(column, SparkColumn) else ""
