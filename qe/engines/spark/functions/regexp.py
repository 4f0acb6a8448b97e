"""Regular expressions, where the pattern is a constant that Java reads as MySQL's ICU does."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

from analysis.bound.expressions import Call
from qe.engines.spark.errors import refusal
from qe.engines.spark.templates import known, only_if, text
from qe.engines.templates import (
    Lowerings,
)

_ESCAPE = r"\\[dDsSwWtnr]|\\[^\w\s]"
_CLASS = rf"\[\^?(?!:)(?:\[:(?:alpha|digit|alnum|upper|lower|space):\]|{_ESCAPE}|[^][\\&{{}}])+\]"
_ALIKE = re.compile(
    rf"(?!.*--)(?:{_CLASS}|{_ESCAPE}|\\b|\{{\d+(?:,\d*)?\}}|\(\?[:=!]|\((?!\?)|[^][\\{{}}(])+",
    re.DOTALL,
)
_TURKISH = "İı"  # which Java takes for i
_FLAGS = {"m": "m", "n": "s", "u": "d", "c": "", "i": ""}


def _ignores_case(call: Call) -> bool:
    flags = known(call, 2)
    return flags.rfind("i") > flags.rfind("c")


@functools.cache
def _folding_to_several() -> str:
    """Java compares one letter with one, so it does not find ß for ss."""
    return "".join(c for c in map(chr, range(0x10000)) if len(c.casefold()) > 1)


def _where_alike(lowering: Callable[[Call], str]) -> Callable[[Call], str]:
    def lower(call: Call) -> str:
        if not _ignores_case(call):
            return lowering(call)
        feature = "ignoring the case of a letter such as ß"
        pattern = known(call, 1)
        odd = _TURKISH + "".join(
            c for c in _folding_to_several() if c.casefold() in pattern.casefold()
        )
        if set(odd) & set(pattern):
            raise refusal(feature)
        return only_if(f"NOT {{0}} RLIKE {text(f'[{odd}]')}", lowering(call), feature)

    return lower


def _pattern(call: Call) -> str:
    pattern, flags = known(call, 1), known(call, 2)
    if not _ALIKE.fullmatch(pattern) or not set(flags) <= _FLAGS.keys():
        raise refusal(f"{call.name} with this pattern")
    options = "U" + "i" * _ignores_case(call) + "".join(_FLAGS[flag] for flag in flags)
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
    "regexp_like": _where_alike(lambda call: f"({{0}} RLIKE {_pattern(call)})"),
    "regexp_substr": _where_alike(_substr),
    "regexp_instr": _where_alike(_instr),
    "regexp_replace": _where_alike(_replace),
}
