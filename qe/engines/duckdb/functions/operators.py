"""Arithmetic, comparisons and logic."""

from __future__ import annotations

from analysis.base.errors import Er
from analysis.base.types import MAX_DECIMAL_DIGITS, Kind, SqlType
from analysis.bound.expressions import Call, Expr, Literal
from analysis.functions.conversion.numbers import whole_digits
from qe.engines.duckdb.functions.conversions import unicode_key
from qe.engines.duckdb.templates import error, rarely, text
from qe.engines.duckdb.types import literal_sql
from qe.engines.templates import (
    LONG_LIST,
    Lowerings,
    escaped,
    placeholders,
)

_NARROW = 18  # digits of a decimal that DuckDB keeps in 64 bits
_NARROW_SCALE = 6
_AMOUNT = 16
_DOUBLE_OVERFLOW = error(Er.DATA_OUT_OF_RANGE, "DOUBLE value is out of range")
_DIVISION_BY_ZERO = error(Er.DIVISION_BY_ZERO, "Division by 0")


def _digits(type: SqlType) -> int:
    return whole_digits(type) + type.carried_scale


def _is_rate(factor: Expr) -> bool:
    """Whether it is `1 + x` or `1 - x`."""
    if not (isinstance(factor, Call) and factor.name in ("+", "-")):
        return False
    return any(isinstance(each, Literal) and each.value == 1 for each in factor.arguments)


def _stays_narrow(call: Call) -> bool:
    """Whether to leave a decimal operation in 64 bits, which is twice as quick.

    An amount times a rate stays there even if its type is wider: the product is about as large as
    the amount, twelve digits are left before the point, and an overflow is an error.
    """

    def is_amount(factor: Expr) -> bool:
        product = isinstance(factor, Call) and factor.name == "*" and _stays_narrow(factor)
        return product or _digits(factor.type) <= _AMOUNT

    if _digits(call.type) <= _NARROW:
        return True
    if call.name != "*" or call.type.carried_scale > _NARROW_SCALE:
        return False
    left, right = call.arguments
    return (_is_rate(right) and is_amount(left)) or (_is_rate(left) and is_amount(right))


def _arithmetic(call: Call) -> str:
    plain = f"({{0}} {call.name} {{1}})"
    if call.type.is_float:
        return f"CASE WHEN isinf({plain}) THEN {_DOUBLE_OVERFLOW} ELSE {plain} END"
    if call.type.kind is not Kind.DECIMAL or _stays_narrow(call):
        return plain
    scale = (call.arguments[0] if call.name == "*" else call).type.carried_scale
    return f"(CAST({{0}} AS DECIMAL(38,{scale})) {call.name} {{1}})"


def _unscaled(operand: str, scale: int, integer: str) -> str:
    if scale:
        operand = f"CAST({operand} AS DECIMAL(38,{scale})) * {10**scale}"
    return f"CAST({operand} AS {integer})"


def _exactly(call: Call, operator: str, native: str | None) -> str:
    """Python takes over where the digits on the way pass DuckDB's 38."""
    operands = "CAST({0} AS VARCHAR), CAST({1} AS VARCHAR)"
    exact = f"{{py}}decimal_arithmetic('{operator}', {operands}, {call.type.carried_scale})"
    exact = rarely(exact) if native else exact
    slow = f"CASE WHEN {{0}} IS NOT NULL AND {{1}} IS NOT NULL THEN CAST({exact} AS {{type}}) END"
    return f"COALESCE({{try}}({native}), {slow})" if native else slow


def _decimal_quotient(call: Call) -> str:
    """Cut off at the result's scale, by dividing integers: DuckDB's own `/` is a double's."""
    dividend, divisor = (argument.type for argument in call.arguments)
    scale = call.type.carried_scale
    shift = scale + divisor.carried_scale - dividend.carried_scale
    digits = max(_digits(dividend) + max(shift, 0), _digits(divisor) + max(-shift, 0))
    if abs(shift) >= MAX_DECIMAL_DIGITS:
        return _exactly(call, "/", None)
    integer = "BIGINT" if digits <= _NARROW else "HUGEINT"
    top = f"{_unscaled('{0}', dividend.carried_scale, integer)} * {10 ** max(shift, 0)}"
    bottom = f"{_unscaled('{1}', divisor.carried_scale, integer)} * {10 ** max(-shift, 0)}"
    width = _NARROW if digits <= _NARROW else MAX_DECIMAL_DIGITS
    quotient = f"CAST(({top}) // ({bottom}) AS DECIMAL({width},0))"
    if scale:
        quotient += f" * CAST('0.{1:0{scale}}' AS DECIMAL({scale},{scale}))"
    native = f"CAST({quotient} AS {{type}})"
    widest = max(digits, *(_digits(each) + each.carried_scale for each in (dividend, divisor)))
    return native if widest < MAX_DECIMAL_DIGITS else _exactly(call, "/", native)


def _decimal_product(call: Call) -> str:
    """A product with more decimals than the result keeps."""
    left, right = (argument.type.carried_scale for argument in call.arguments)
    product = f"CAST({{0}} AS DECIMAL(38,{left})) * {{1}}"
    native = f"CAST(trunc({product}, {call.type.carried_scale}) AS {{type}})"
    return _exactly(call, "*", native if left + right < MAX_DECIMAL_DIGITS else None)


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


def _in_keys(call: Call) -> str | None:
    """Many literals get their collation keys in a subquery, since planning each call is slow."""
    keys = [each for each in call.arguments[1:] if isinstance(each, Call)]
    if len(keys) < max(LONG_LIST, len(call.arguments) - 1):
        return None
    literals = []
    for key in keys:
        if key.name != "unicode_key" or not isinstance(key.arguments[0], Literal):
            return None
        value = key.arguments[0].value
        literals.append("NULL" if value is None else text(str(value)))
    constants = (each for each in keys[0].arguments[1:] if isinstance(each, Literal))
    settings = [literal_sql(each.value, each.type) for each in constants]
    keyed = escaped(unicode_key(keys[0]).format("item", *settings))
    return f"({{0}} IN (SELECT {keyed} FROM unnest([{', '.join(literals)}]) AS items(item)))"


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
    return _in_keys(call) or f"({{0}} IN ({', '.join(items)}))"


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
    "DIV": "({0} // {1})",
    "decimal_quotient": _decimal_quotient,
    "decimal_product": _decimal_product,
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
