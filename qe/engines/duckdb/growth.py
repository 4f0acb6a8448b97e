"""Guards on the primitives that can enlarge a value.

A guard works out a result's size before it is made. Only a large one is put to Python, which
answers as MySQL does past `max_allowed_packet`, or refuses what would exhaust the memory.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from analysis.base.types import Kind, text_length
from analysis.bound.expressions import Call, Cast, Expr, Literal
from analysis.bound.primitives import Primitive
from analysis.functions.arguments import constant, constant_integer
from analysis.functions.literals import literal_of
from qe.engines.duckdb.functions import regexp
from qe.engines.duckdb.python_functions import SMALL_BYTES
from qe.engines.duckdb.templates import IN_PYTHON
from qe.engines.templates import placeholders

MODEST_LENGTH = 2**18  # a few TEXT columns: no guard where the types promise this
_ELEMENT_BYTES = 16


@dataclass(frozen=True, slots=True)
class Growth:
    size: Callable[[Call], str]  # the result's bytes, as a template
    function: str = ""  # as warning 1301 names it; none where MySQL sets no limit
    at_most: str = ""  # a quicker template, if `size` is costly
    factor: int | None = None  # the argument that multiplies the others


def _bytes(call: Call, index: int) -> str:
    type, value = call.arguments[index].type, f"{{{index}}}"
    if type.element is not None and type.element.is_string:
        own = "octet_length" if type.element.is_binary else "strlen"
        lengths = f"list_transform({value}, {{lambda}} item: {own}(item))"
        return f"({_ELEMENT_BYTES} * len({value}) + coalesce(list_sum({lengths}), 0))"
    if type.kind in (Kind.ARRAY, Kind.BITMAP):
        return f"{_ELEMENT_BYTES} * len({value})"
    if type.is_string or type.kind is Kind.JSON:
        return f"{'octet_length' if type.is_binary else 'strlen'}({value})"
    return "0"


def _total(call: Call) -> str:
    places = range(len(call.arguments))
    return f"({' + '.join(f'coalesce({_bytes(call, at)}, 0)' for at in places)})"


def _joined(call: Call) -> str:
    return f"({' + '.join(_bytes(call, at) for at in range(len(call.arguments)))})"


def _with_separators(call: Call) -> str:
    return f"({_total(call)} + strlen({{0}}) * {len(placeholders(call)) - 3})"


def _replaced(call: Call) -> str:
    count = "(strlen({0}) - strlen(replace({0}, {1}, ''))) / greatest(strlen({1}), 1)"
    return f"(strlen({{0}}) + {count} * (strlen({{2}}) - strlen({{1}})))"


def _matches_replaced(call: Call) -> str:
    def length_with(replacement: str) -> str:
        arguments = (*call.arguments[:3], literal_of(replacement), *call.arguments[4:])
        return f"strlen({regexp.replacing(replace(call, arguments=arguments))})"

    rest, groups = length_with(""), str(constant(call.arguments[3])).count("$")
    count = f"({length_with('x')} - {rest})"
    return f"({rest} + {count} * strlen({{3}}) + {groups} * (strlen({{0}}) - {rest}))"


def _elements_joined(call: Call) -> str:
    return f"({_bytes(call, 0)} + len({{0}}) * (strlen({{1}}) + coalesce(strlen({{2}}), 0)))"


def _elements_repeated(call: Call) -> str:
    return f"least({{1}}, 1e6) * ({_ELEMENT_BYTES} + {_total(call)})"


def _sized(template: str) -> Callable[[Call], str]:
    return lambda _: template


_PADDED = _sized("CAST({1} AS DOUBLE) * greatest(strlen({2}) / greatest(length({2}), 1), 1)")
_INSERTED = "(strlen({0}) + strlen({3}) - least(greatest({2}, 0), strlen({0})))"
_EXPORTED = (
    "CASE WHEN {4} BETWEEN 0 AND 64 THEN {4} ELSE 64 END"
    " * (greatest(strlen({0}), strlen({1})) + strlen({2}))"
)
_QUOTED = r"(strlen({0}) * 2 + 2 - strlen(replace(replace({0}, '\', ''), '''', '')))"
_RANGE_SIZE = "least((CAST({1} AS DOUBLE) - {0}) / greatest({2}, 1), 1e6)"
_PIECES = (
    "CASE {1} WHEN '' THEN strlen({0}) "
    "ELSE (strlen({0}) - strlen(replace({0}, {1}, ''))) / strlen({1}) END"
)

GROWTH: dict[Primitive, Growth] = {
    "join_strings": Growth(_joined, "concat"),
    "concat_ws": Growth(_with_separators, "concat_ws"),
    "insert": Growth(_sized(_INSERTED), "insert"),
    "repeat": Growth(_sized("strlen({0}) * CAST({1} AS DOUBLE)"), "repeat", factor=1),
    "lpad": Growth(_PADDED, "lpad", factor=1),
    "rpad": Growth(_PADDED, "rpad", factor=1),
    "replace": Growth(_replaced, "replace", "strlen({0}) * greatest(strlen({2}), 1)", factor=0),
    "regexp_replace": Growth(
        _matches_replaced, "regexp_replace", "strlen({0}) * (strlen({3}) + 1)", factor=0
    ),
    "bytes_to_length": Growth(_sized("{1}"), "cast_as_binary", factor=1),
    "export_set": Growth(_sized(_EXPORTED), "export_set"),
    "make_set": Growth(_total),
    "quote": Growth(_sized(_QUOTED), "quote", "strlen({0}) * 2"),
    "hex": Growth(lambda call: f"2 * {_bytes(call, 0)}"),
    "to_base64": Growth(_sized("octet_length({0}) * 4 / 3 * 77 / 76"), "to_base64"),
    "json_quote": Growth(_total),
    "json_array": Growth(_total, "json_array"),
    "json_object": Growth(_total, "json_object"),
    "array": Growth(_total),
    "array_concat": Growth(_total),
    "array_pushback": Growth(_total),
    "array_pushfront": Growth(_total),
    "array_join": Growth(_elements_joined, "array_join", factor=0),
    "array_repeat": Growth(_elements_repeated, factor=1),
    "array_range": Growth(_sized(f"{_ELEMENT_BYTES} * {_RANGE_SIZE}")),
    "split": Growth(_sized(f"{_ELEMENT_BYTES} * {_PIECES}"), at_most="strlen({0})"),
}

# Their results are about as long as all of their arguments together, times this.
_ADDING: dict[Primitive, int] = {
    **dict.fromkeys(("join_strings", "insert", "make_set", "coalesce", "split"), 1),
    **dict.fromkeys(("json_array", "json_object", "json_of_boolean", "json_of_double"), 1),
    **dict.fromkeys(("upper", "lower", "array", "json_quote"), 1),
    **dict.fromkeys(("concat_ws", "quote", "hex", "to_base64"), 2),
}


def most_length(expr: Expr) -> float:
    """The type of a computed string says little once it is too long for a VARCHAR."""
    if expr.type.kind not in (Kind.TEXT, Kind.JSON, Kind.ARRAY):
        return text_length(expr.type)
    match expr:
        case Literal(value=str() | bytes() as value):
            return len(value)
        case Cast():
            return most_length(expr.operand)
        case Call() if expr.name in _ADDING:
            return _ADDING[expr.name] * sum(most_length(each) + 4 for each in expr.arguments)
        case Call(name="replace" | "regexp_replace"):
            new = expr.arguments[2 if expr.name == "replace" else 3]
            return most_length(expr.arguments[0]) * max(most_length(new), 1)
        case Call(name="array_repeat"):
            count = constant_integer(expr.arguments[1])
            return math.inf if count is None else count * most_length(expr.arguments[0])
    return text_length(expr.type)


def growth_of(call: Call, template: str) -> Growth | None:
    """None where no guard is needed. Python's functions look after their own results."""
    growth = GROWTH.get(call.name)
    if growth is None or template == IN_PYTHON or not call.arguments:
        return None
    return growth if most_length(call) > MODEST_LENGTH else None


def guarded(call: Call, growth: Growth, template: str, site: int) -> str:
    """The hash has Python asked for each row that makes a value, even if all are of one size."""
    size = f"CAST({growth.size(call)} AS DOUBLE)"
    verdict = f"{{rare_py}}too_long({site}, '{growth.function}', {size}, hash({{args}}))"
    large = f"{growth.at_most or size} > {SMALL_BYTES}"
    return f"CASE WHEN CASE WHEN {large} THEN {verdict} END THEN NULL ELSE {template} END"
