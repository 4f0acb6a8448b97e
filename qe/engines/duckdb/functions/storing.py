"""Converting values for a column: natively where they plainly fit, and otherwise in Python."""

from __future__ import annotations

from analysis.base.collations import charset_of
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Call
from qe.engines.duckdb.functions.collations import IS_ASCII
from qe.engines.duckdb.functions.conversions import (
    PLAIN_DOUBLE,
    PLAIN_TIME,
    plain_datetime,
)
from qe.engines.duckdb.templates import rarely, text
from qe.engines.templates import (
    Lowerings,
)

_NEVER = "CAST(NULL AS {type})"


def _when(conditions: list[str], value: str) -> str:
    return f"CASE WHEN {' AND '.join(conditions)} THEN {value} END" if conditions else value


def _limits(type: SqlType) -> tuple[int, int]:
    if type.kind is Kind.BIT:
        return 0, 2**type.length - 1
    return (1901, 2155) if type.kind is Kind.YEAR else type.integer_range


def _integer(source: SqlType, type: SqlType) -> str:
    value = "TRY_CAST({0} AS {type})"
    conditions = []
    if source.is_string:
        if type.kind is Kind.BIT:
            return _NEVER
        conditions.append(f"CAST({value} AS VARCHAR) = {{0}}")
    elif source.is_float:
        conditions.append("{0} = trunc({0})")
    elif type.unsigned:
        conditions.append("{0} >= 0")
    if type.kind in (Kind.MEDIUMINT, Kind.BIT, Kind.YEAR):
        conditions.append("{} BETWEEN {} AND {}".format(value, *_limits(type)))
    return _when(conditions, value)


def _decimal(source: SqlType, type: SqlType) -> str:
    given = "CAST({0} AS VARCHAR)" if source.is_float else "{0}"
    conditions = [f"NOT starts_with(ltrim(CAST({given} AS VARCHAR)), '-')"] if type.unsigned else []
    if source.is_string or source.is_float:
        conditions.append(f"NOT contains({given}, '_')")
    return _when(conditions, f"TRY_CAST({given} AS {{type}})")


def _float(source: SqlType, type: SqlType) -> str:
    number = PLAIN_DOUBLE if source.is_string else "CAST({0} AS DOUBLE)"
    conditions = [f"{number} >= 0"] if type.unsigned else []
    if type.display_width is not None:
        conditions.append(f"abs({number}) < 1e{type.display_width - type.scale} - 1")
        conditions.append(f"round({number}, {type.scale}) = {number}")
    return _when(conditions, f"TRY_CAST({number} AS {{type}})")


def _temporal(source: SqlType, type: SqlType) -> str:
    if not source.is_string:
        return _NEVER
    if type.kind is Kind.DATE:
        # Ten characters that DuckDB reads as a date of four-digit year, with dashes in place.
        shape = ["{0} LIKE '____-__-__'", "{0} >= '1'", "{0} < ':'"]
        return _when(shape, "TRY_CAST({0} AS DATE)")
    return PLAIN_TIME if type.kind is Kind.TIME else plain_datetime(type.scale)


def _bytes(type: SqlType) -> str:
    return _when(
        [f"octet_length({{0}}) {'=' if type.kind is Kind.CHAR else '<='} {type.length}"], "{0}"
    )


def _text(type: SqlType) -> str:
    if type.members:
        members = ", ".join(map(text, type.members))
        return _when([f"{{0}} IN ({members})"], "{0}")
    charset = charset_of(type)
    size = f"strlen({{0}}) <= {type.length}"
    if type.kind is not Kind.TEXT:
        size = f"({size} OR length({{0}}) <= {type.length})"
    elif charset.codec != "utf-8":
        size = f"length({{0}}) <= {type.length // charset.max_bytes}"
    conditions = [size]
    if not charset.holds_everything:
        beyond = r"NOT regexp_matches({0}, '[\x{{10000}}-\x{{10FFFF}}]')"
        conditions.append(f"({IS_ASCII} OR {beyond})" if charset.is_unicode else IS_ASCII)
    trimmed = "CASE WHEN suffix({0}, ' ') THEN rtrim({0}, ' ') ELSE {0} END"
    return _when(conditions, trimmed if type.kind is Kind.CHAR else "{0}")


def _quickly(call: Call) -> str:
    source, type = call.arguments[0].type, call.type
    if type.is_string:
        if not source.is_string or source.is_binary != type.is_binary:
            return _NEVER
        return _bytes(type) if type.is_binary else _text(type)
    if source.is_binary:
        return _NEVER
    if type.is_temporal:
        return _temporal(source, type)
    if type.is_float:
        return _float(source, type)
    return _decimal(source, type) if type.kind is Kind.DECIMAL else _integer(source, type)


def _in_python(function: str, call: Call) -> str:
    """Exact numbers travel as text, since Arrow has no integer of 128 bits."""
    exact = not (call.arguments[0].type.is_string or call.arguments[0].type.is_float)
    value = "CAST({0} AS VARCHAR), TRUE" if exact else "{0}, FALSE"
    return _when(
        ["{0} IS NOT NULL"], f"CAST({rarely(function)}({value}, {{1}}, {{2}}) AS {{type}})"
    )


PRIMITIVES: Lowerings = {
    "store_quickly": _quickly,
    "store_carefully": lambda call: _in_python(
        "{py}stored_bytes" if call.type.is_binary else "{py}stored_text", call
    ),
    "store_warning": lambda call: _in_python("{py}stored_warning", call),
}
