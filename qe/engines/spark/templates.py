"""Tools for writing the templates of primitives."""

from __future__ import annotations

from dataclasses import replace

from analysis.base.errors import Er, SqlError
from analysis.bound.expressions import Call
from analysis.functions.arguments import constant
from qe.engines.spark.errors import refusal
from qe.engines.spark.types import quote
from qe.engines.templates import clamp, escaped

IS_ASCII = "octet_length({0}) = length({0})"
FAR = 2**30  # past the end of any string, and within the INT that Spark's functions take


def text(value: str) -> str:
    """A string constant in a template."""
    return escaped(quote(value))


def raising(error: SqlError) -> str:
    return f"raise_error({quote(f'portico:{error.code.number}:{error.message}')})"


def error(code: Er, message: str) -> str:
    return escaped(raising(SqlError(code, message)))


def refuse(feature: str) -> str:
    """For the values on which Spark would not agree with MySQL."""
    return escaped(raising(refusal(feature)))


def only_if(usual: str, value: str, feature: str) -> str:
    """The value, or a refusal. It is NULL if the first argument is."""
    return f"CASE WHEN {usual} THEN {value} WHEN {{0}} IS NOT NULL THEN {refuse(feature)} END"


def matches(value: str, pattern: str) -> str:
    """Whether the whole value has the form."""
    whole = rf"\A(?:{pattern})\z"
    return f"({value} RLIKE {text(whole)})"


def let(name: str, value: str, body: str) -> str:
    return f"transform(array({value}), {name} -> {body})[0]"


def small(value: str, lowest: int = -FAR) -> str:
    return f"CAST({clamp(value, lowest, FAR)} AS INT)"


def micros(moment: str) -> str:
    """Since 1970."""
    return f"unix_micros(CAST({moment} AS TIMESTAMP))"


def known(call: Call, index: int) -> str:
    """An argument that must be a constant."""
    argument = call.arguments[index]
    if isinstance(argument, Call) and argument.name == "join_strings":
        return "".join(
            known(replace(argument, name=call.name), n) for n in range(len(argument.arguments))
        )
    value = constant(argument)
    if value is None:
        raise refusal(f"{call.name} with an argument that is not a constant")
    return str(value)
