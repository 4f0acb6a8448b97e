"""How DuckDB holds each type, and how its values are written."""

from __future__ import annotations

import datetime as dt
from decimal import Decimal

from analysis.base.types import MAX_DECIMAL_DIGITS, Kind, SqlType
from analysis.bound.expressions import ZERO_DATE, Value

_TYPES = {
    Kind.NULL: "INTEGER",
    Kind.BOOL: "BOOLEAN",
    Kind.TINYINT: "TINYINT",
    Kind.SMALLINT: "SMALLINT",
    Kind.MEDIUMINT: "INTEGER",
    Kind.INT: "INTEGER",
    Kind.BIGINT: "BIGINT",
    Kind.LARGEINT: "HUGEINT",
    Kind.FLOAT: "FLOAT",
    Kind.DOUBLE: "DOUBLE",
    Kind.BIT: "UBIGINT",
    Kind.YEAR: "SMALLINT",
    Kind.DATE: "DATE",
    Kind.TIME: "BIGINT",  # microseconds: MySQL's TIME is a signed span of up to 838 hours
    Kind.DATETIME: "TIMESTAMP",
    Kind.TIMESTAMP: "TIMESTAMP",  # stored in UTC
    Kind.JSON: "VARCHAR",
    Kind.BITMAP: "UBIGINT[]",  # sorted, without repeats
}


def engine_type(type: SqlType) -> str:
    if type.is_string:
        return "BLOB" if type.is_binary else "VARCHAR"
    if type.kind is Kind.DECIMAL:
        return f"DECIMAL({min(type.length + type.hidden, MAX_DECIMAL_DIGITS)},{type.carried_scale})"
    if type.element is not None:
        return f"{engine_type(type.element)}[]"
    return ("U" if type.unsigned and type.is_integer else "") + _TYPES[type.kind]


def quote(text: str) -> str:
    """Text as SQL. DuckDB's parser stops at a NUL, so such text goes as hexadecimal."""
    if "\0" in text:
        return f"decode(from_hex('{text.encode().hex()}'))"
    return "'" + text.replace("'", "''") + "'"


def literal_sql(value: Value, type: SqlType) -> str:
    match value:
        case None:
            return "NULL" if type.kind is Kind.NULL else f"CAST(NULL AS {engine_type(type)})"
        case bool():
            return "TRUE" if value else "FALSE"
        case bytes():
            return f"from_hex('{value.hex()}')"
        case str() if not type.is_temporal:
            return f"CAST({quote(value)} AS VARCHAR)"
        case int():
            return f"CAST({value} AS {engine_type(type)})"
        case Decimal():
            text = format(value, "f")
        case dt.date():
            text = value.isoformat()
        case _:
            text = "-infinity" if value == ZERO_DATE else repr(value)
    return f"CAST('{text}' AS {engine_type(type)})"
