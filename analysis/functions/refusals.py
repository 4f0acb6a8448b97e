"""Functions that answer bad input with NULL in a query, but fail a write in strict mode."""

from __future__ import annotations

from dataclasses import replace

from analysis.base.errors import Er
from analysis.bound.expressions import Call, Case, Expr, Let, Literal, Shared
from analysis.functions.arguments import null
from analysis.functions.building import disjunction, fail, first_present, is_null

_UNREADABLE = Er.WRONG_VALUE_FOR_TYPE, "Incorrect datetime value for function str_to_date"
_OVERFLOW = Er.DATETIME_FUNCTION_OVERFLOW, "Datetime function: datetime field overflow"
_LOGARITHM = Er.INVALID_ARGUMENT_FOR_LOGARITHM, "Invalid argument for logarithm"

REFUSALS = {
    **dict.fromkeys(["read_moment", "read_time"], _UNREADABLE),
    **dict.fromkeys(["add_months", "add_days", "add_microseconds"], _OVERFLOW),
    **dict.fromkeys(["ln", "log2", "log10"], _LOGARITHM),
    **{
        name: (Er.WRONG_VALUE_FOR_TYPE, f"Incorrect string value for function {name}")
        for name in ("unhex", "inet_aton", "inet6_aton")
    },
}


def refusing(call: Call) -> Expr:
    """A call of one of the `REFUSALS`, which is then NULL only if an argument is."""
    arguments = tuple(
        each if isinstance(each, Literal) else Shared(each.type, index)
        for index, each in enumerate(call.arguments)
    )
    excused = disjunction(map(is_null, arguments)), null(call.type)
    otherwise = Case(call.type, (excused,), fail(call.type, *REFUSALS[call.name]))
    body = first_present(call.type, replace(call, arguments=arguments), otherwise)
    return Let(call.type, call.arguments, body)
