"""Converting values for a column, where they plainly fit. One that does not stops the write."""

from __future__ import annotations

import msgspec

from analysis.base.collations import charset_of
from analysis.base.errors import Er
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Call
from analysis.values.storing import Destination
from qe.engines.spark.functions.conversions import plain_datetime
from qe.engines.spark.templates import IS_ASCII, error, known, matches, refuse, text
from qe.engines.templates import (
    Lowerings,
)


def _number(source: SqlType, type: SqlType) -> tuple[list[str], str]:
    conditions, value = [], "{0}"
    if source.is_string:
        conditions.append(matches("{0}", r"-?\d{1,30}" + r"(\.\d{1,8})?" * (not type.is_integer)))
        value = "CAST({0} AS DECIMAL(38,8))"
    elif source.is_float and not type.is_float:
        conditions.append("abs({0}) < 1e15")
    if type.unsigned:
        conditions.append(f"{value} >= 0")
    if type.is_integer:
        value = f"rint({value})" if source.is_float else f"round({value})"
        conditions.append("{} BETWEEN {} AND {}".format(value, *type.integer_range))
    elif type.is_float:
        conditions.append("FALSE" if type.display_width else f"abs({value}) < 3.4e38")
    return conditions, f"try_cast({value} AS {{type}})"


def _string(type: SqlType) -> tuple[list[str], str]:
    if type.members:
        return [f"{{0}} IN ({', '.join(map(text, type.members))})"], "{0}"
    if type.is_binary:
        return [f"length({{0}}) {'=' if type.kind is Kind.CHAR else '<='} {type.length}"], "{0}"
    conditions = [
        f"{'octet_length' if type.kind is Kind.TEXT else 'length'}({{0}}) <= {type.length}"
    ]
    if not charset_of(type).holds_everything:
        conditions.append(IS_ASCII)
    return conditions, "rtrim({0})" if type.kind is Kind.CHAR else "{0}"


def _quickly(call: Call) -> str:
    source, type = call.arguments[0].type, call.type
    conditions, value = ["FALSE"], "CAST(NULL AS {type})"
    if type.is_string and source.is_string and source.is_binary == type.is_binary:
        conditions, value = _string(type)
    elif type.is_number and not source.is_binary:
        conditions, value = _number(source, type)
    elif type.has_date and source.is_string and not source.is_binary:
        conditions, value = [plain_datetime(type.scale)], "try_cast({0} AS {type})"
    return f"CASE WHEN {' AND '.join(conditions)} THEN {value} END" if conditions else value


def _carefully(call: Call) -> str:
    column = msgspec.json.decode(known(call, 1), type=Destination)
    source, type = call.arguments[0].type, column.type
    faults = {}
    if column.strict and type.is_number and source.is_number and not source.is_float:
        message = f"Out of range value for column '{column.name}'"
        faults["{0} IS NOT NULL"] = error(Er.WARN_DATA_OUT_OF_RANGE, message)
    elif column.strict and type.kind in (Kind.CHAR, Kind.VARCHAR) and source.is_string:
        message = f"Data too long for column '{column.name}'"
        faults[f"length(rtrim({{0}})) > {type.length}"] = error(Er.DATA_TOO_LONG, message)
    faults.setdefault("{0} IS NOT NULL", refuse(f"converting this value for column {column.name}"))
    branches = " ".join(f"WHEN {test} THEN {fault}" for test, fault in faults.items())
    return f"CAST(CASE {branches} END AS {{type}})"


PRIMITIVES: Lowerings = {
    "store_quickly": _quickly,
    "store_carefully": _carefully,
}
