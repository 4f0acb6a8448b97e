"""Spark's failures as MySQL's errors. Its messages quote our SQL, so none is passed on."""

from __future__ import annotations

import re

import structlog

from analysis.base.errors import Er, SqlError, unsupported
from qe.engines.duckdb.errors import code_numbered, interrupted

__all__ = ["CHANGED", "SessionLost", "interrupted", "refusal", "sql_error", "unreachable"]

_TAG = re.compile(r"\[USER_RAISED_EXCEPTION\] portico:(\d+):(.*?) SQLSTATE: P0001", re.DOTALL)
_CONDITION = re.compile(r"\[([A-Z_]{8,}(?:\.[A-Z_]+)?)\]")
_OUR_NAME = re.compile(r"name `v\d+` cannot")
_OUT_OF_RANGE = Er.DATA_OUT_OF_RANGE, "Value is out of range"
CHANGED = Er.TABLE_DEF_CHANGED, "The table has changed on the cluster; please retry"

_BY_CONDITION = {
    "ARITHMETIC_OVERFLOW": (Er.DATA_OUT_OF_RANGE, "BIGINT value is out of range"),
    "BINARY_ARITHMETIC_OVERFLOW": _OUT_OF_RANGE,
    "CAST_OVERFLOW": _OUT_OF_RANGE,
    "CAST_OVERFLOW_IN_TABLE_INSERT": _OUT_OF_RANGE,
    "NUMERIC_VALUE_OUT_OF_RANGE": (Er.DATA_OUT_OF_RANGE, "DECIMAL value is out of range"),
    "DATETIME_OVERFLOW": (Er.DATETIME_FUNCTION_OVERFLOW, "Datetime field overflow"),
    "DIVIDE_BY_ZERO": (Er.DIVISION_BY_ZERO, "Division by 0"),
    "CAST_INVALID_INPUT": (Er.TRUNCATED_WRONG_VALUE, "A value is not valid for its type"),
    "EXCEED_LIMIT_LENGTH": (Er.DATA_TOO_LONG, "Data too long for a column"),
    "NOT_NULL_ASSERT_VIOLATION": (Er.BAD_NULL_ERROR, "A column cannot be null"),
    "SCALAR_SUBQUERY_TOO_MANY_ROWS": (Er.SUBQUERY_NO_1_ROW, "Subquery returns more than 1 row"),
    "SCHEMA_ALREADY_EXISTS": (Er.DB_CREATE_EXISTS, "The database exists on the cluster"),
    "SCHEMA_NOT_FOUND": (Er.BAD_DB_ERROR, "The database is no longer on the cluster"),
    "TABLE_OR_VIEW_ALREADY_EXISTS": (Er.TABLE_EXISTS_ERROR, "The table exists on the cluster"),
    "TABLE_OR_VIEW_NOT_FOUND": (Er.NO_SUCH_TABLE, "The table is no longer on the cluster"),
    "LOCATION_ALREADY_EXISTS": (Er.TABLE_EXISTS_ERROR, "The table's folder exists on the cluster"),
    "FAILED_READ_FILE.FILE_NOT_EXIST": CHANGED,
    "INSERT_COLUMN_ARITY_MISMATCH": CHANGED,
}
_LIMITS = {
    "RECURSION_LEVEL_LIMIT_EXCEEDED": "recursion deeper than spark.sql.cteRecursionLevelLimit",
    "RECURSION_ROW_LIMIT_EXCEEDED": "recursion past spark.sql.cteRecursionRowLimit",
    "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY": "this form of subquery",
}
_NOT_ACCEPTED = ("0A", "42")  # the classes of SQLSTATE for a statement that Spark will not run


class SessionLost(SqlError):
    def __init__(self, catalog: str) -> None:
        message = f"The Spark cluster of catalog '{catalog}' has restarted; please retry"
        super().__init__(Er.CONNECT_TO_FOREIGN_DATA_SOURCE, message)


def refusal(feature: str) -> SqlError:
    return unsupported(f"{feature} on Spark")


def unreachable(catalog: str, detail: str, fault: str = "does not answer") -> SqlError:
    structlog.get_logger().warning("cluster unreachable", catalog=catalog, detail=detail)
    message = f"Unable to connect: the Spark cluster of catalog '{catalog}' {fault}"
    return SqlError(Er.CONNECT_TO_FOREIGN_DATA_SOURCE, message)


def sql_error(condition: str, state: str, message: str) -> SqlError:
    """A task's failure may be wrapped in its job's, which then quotes it."""
    if tag := _TAG.search(message):
        return SqlError(code_numbered(int(tag[1])), tag[2])
    if condition == "OPERATION_CANCELED":
        return interrupted()
    if condition.startswith("UNRESOLVED_COLUMN"):
        is_ours = _OUR_NAME.search(message)
        return refusal("a column of a query two levels out") if is_ours else SqlError(*CHANGED)
    for name in (condition, *_CONDITION.findall(message)):
        family = name.partition(".")[0]
        if known := _BY_CONDITION.get(name) or _BY_CONDITION.get(family):
            return SqlError(*known)
        if family in _LIMITS:
            return refusal(_LIMITS[family])
    detail = message.strip().partition("\n")[0][:1000]
    structlog.get_logger().error("engine error", condition=condition, detail=detail)
    if "spark.driver.maxResultSize" in message:
        return SqlError(Er.OUT_OF_RESOURCES, "The result exceeds spark.driver.maxResultSize")
    if state.startswith(_NOT_ACCEPTED):
        return refusal(f"this form of statement ({condition})")
    cause = f" ({condition})" if condition else ""
    message = f"Spark could not run the statement{cause}; see the server's log"
    return SqlError(Er.QUERY_ON_FOREIGN_DATA_SOURCE, message)
