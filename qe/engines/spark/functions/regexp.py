"""Regular expressions, where the pattern is a constant that Java reads as MySQL's ICU does."""

from __future__ import annotations

import re

from analysis.bound.expressions import Call
from qe.engines.spark.errors import refusal
from qe.engines.spark.templates import known, text
from qe.engines.templates import (
    Lowerings,
)

_ESCAPE = r"\\[dDsSwWtnr]|\\[^\w\s]"
_CLASS = rf"\[\^?(?!:)(?:\[:(?:alpha|digit|alnum|upper|lower|space):\]|{_ESCAPE}|[^][\\&{{}}])+\]"
_ALIKE = re.compile(
    rf"(?!.*--)(?:{_CLASS}|{_ESCAPE}|\\b|\{{\d+(?:,\d*)?\}}|\(\?[:=!]|\((?!\?)|[^][\\{{}}(])+",
    re.DOTALL,
)
_FLAGS = {"m": "m", "n": "s", "u": "d", "c": "", "i": ""}


def _pattern(call: Call) -> str:
    pattern, flags = known(call, 1), known(call, 2)
    if not _ALIKE.fullmatch(pattern) or not set(flags) <= _FLAGS.keys():
        raise refusal(f"{call.name} with this pattern")
    ignores_case = flags.rfind("i") > flags.rfind("c")
    options = "U" + "i" * ignores_case + "".join(_FLAGS[flag] for flag in flags)
    classes = re.sub(r"\[:(\w+):\]", lambda name: rf"\p{{{name[1].title()}}}", pattern)
    return text(f"(?{options}){classes}")


def _require(call: Call, first: int, *values: str) -> None:
    if tuple(known(call, first + n) for n in range(len(values))) != values:
        raise refusal(f"{call.name} with a position or an occurrence")


def _substr(call: Call) -> str:
    _require(call, 3, "1")
    occurrence = min(max(int(known(call, 4)), 1), 2**31 - 1)
    return f"get(regexp_extract_all({{0}}, {_pattern(call)}, 0), {occurrence - 1})"


def _instr(call: Call) -> str:
    """Spark's own counts UTF-16 units."""
    _require(call, 3, "1", "1", "0")
    before = f"regexp_extract({{0}}, '(?s:\\\\A(.*?))(?:' || {_pattern(call)} || ')', 1)"
    return f"(CAST({{0}} RLIKE {_pattern(call)} AS INT) + length({before}))"


def _replace(call: Call) -> str:
    _require(call, 4, "1", "0")
    if not re.fullmatch(r"(?:[^\\$]|\$\d(?!\d))*", known(call, 3)):
        raise refusal("regexp_replace with this replacement")
    return f"CASE WHEN {{0}} = '' THEN '' ELSE regexp_replace({{0}}, {_pattern(call)}, {{3}}) END"


PRIMITIVES: Lowerings = {
    "regexp_like": lambda call: f"({{0}} RLIKE {_pattern(call)})",
    "regexp_substr": _substr,
    "regexp_instr": _instr,
    "regexp_replace": _replace,
}
