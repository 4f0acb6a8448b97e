"""Arithmetic, comparisons and logic."""

from __future__ import annotations

from analysis.base.errors import Er
from analysis.base.types import Kind
from analysis.bound.expressions import Call, Expr, Literal
from qe.engines.duckdb.functions import decimals
from qe.engines.duckdb.templates import error, rarely, text
from qe.engines.templates import (
    Lowerings,
    placeholders,
)

_DOUBLE_OVERFLOW = error(Er.DATA_OUT_OF_RANGE, "DOUBLE value is out of range")
_DIVISION_BY_ZERO = error(Er.DIVISION_BY_ZERO, "Division by 0")


def _arithmetic(call: Call) -> str:
    plain = f"({{0}} {call.name} {{1}})"
    if call.type.is_float:
        return f"CASE WHEN isinf({plain}) THEN {_DOUBLE_OVERFLOW} ELSE {plain} END"
    return decimals.arithmetic(call) if call.type.kind is Kind.DECIMAL else plain


def _double_whole_quotient() -> str:
    """MySQL divides the decimals that doubles are printed as, which tells only near a whole."""
    quotient = "(CAST({0} AS DOUBLE) / CAST({1} AS DOUBLE))"
    clear = f"abs({quotient} - round({quotient})) > 1e-9 * abs({quotient})"
    integers = "{0} = trunc({0}) AND {1} = trunc({1}) AND abs(CAST({0} AS DOUBLE)) < 1e15"
    exact = rarely("{py}decimal_arithmetic('/', CAST({0} AS VARCHAR), CAST({1} AS VARCHAR), 0)")
    return (
        f"CASE WHEN {clear} OR ({integers}) THEN CAST(trunc({quotient}) AS HUGEINT)"
        f" ELSE CAST({exact} AS HUGEINT) END"
    )


def _in(call: Call) -> str:
    """DuckDB plans a long list three times as fast if its items have no casts."""

    def item(expr: Expr, placeholder: str) -> str:
        if isinstance(expr, Literal) and expr.value is not None:
            if expr.type.is_integer:
                return str(expr.value)
            if isinstance(expr.value, str) and expr.type.is_string:
                return text(expr.value)
        return placeholder

    items = map(item, call.arguments[1:], placeholders(call)[1:])
    return f"({{0}} IN ({', '.join(items)}))"


def _like_escaped(call: Call) -> str:
    """To MySQL, an escape character at the pattern's end is an ordinary one."""
    _, pattern, escape = call.arguments
    if isinstance(pattern, Literal) or not isinstance(escape, Literal):
        return "({0} LIKE {1} ESCAPE {2})"
    mark = rf"\x{{{ord(str(escape.value)):X}}}"
    dangling = text(f"(^|[^{mark}])((?:{mark}{mark})*)({mark})$")
    return rf"({{0}} LIKE regexp_replace({{1}}, {dangling}, '\1\2\3\3') ESCAPE {{2}})"


def _extreme(call: Call) -> str:
    """DuckDB's own skip NULL."""
    names = zip(placeholders(call), call.arguments, strict=True)
    present = [f"{name} IS NOT NULL" for name, each in names if not _is_value(each)]
    plain = f"{call.name}({{args}})"
    return f"CASE WHEN {' AND '.join(present)} THEN {plain} END" if present else plain


def _is_value(expr: Expr) -> bool:
    return isinstance(expr, Literal) and expr.value is not None


PRIMITIVES: Lowerings = {
    **dict.fromkeys(("+", "-", "*", "/"), _arithmetic),
    **dict.fromkeys(("&", "|"), "({0} {name} {1})"),
    "double_whole_quotient": _double_whole_quotient(),
    "unless_zero": "NULLIF({0}, 0)",
    "divisor": "NULLIF({0}, 0)",
    "strict_divisor": f"CASE WHEN {{0}} = 0 THEN {_DIVISION_BY_ZERO} ELSE {{0}} END",
    "^": "xor({0}, {1})",
    "~": "(~ {0})",
    "<<": (
        "CAST((CAST({0} AS UHUGEINT) << CAST(CASE WHEN {1} > 64 THEN 64 ELSE {1} END AS UHUGEINT))"
        " & CAST(18446744073709551615 AS UHUGEINT) AS UBIGINT)"
    ),
    ">>": "({0} >> {1})",
    "bytes_bitwise": "{py}bytes_bitwise({args})",
    "<=>": "({0} IS NOT DISTINCT FROM {1})",
    "in": _in,
    "like": "({0} LIKE {1})",
    "like_escaped": _like_escaped,
    "matching": "CASE WHEN NOT regexp_full_match({0}, {1}) THEN {2} ELSE {0} END",
    "greatest": _extreme,
    "least": _extreme,
    "fail": "CAST({error}('portico:' || {0} || ':' || COALESCE({1}, '')) AS {type})",
}
