"""Editing, measuring, searching and encoding text."""

from __future__ import annotations

import re

from analysis.bound.expressions import Call
from analysis.functions.arguments import constant
from qe.engines.spark.errors import refusal
from qe.engines.spark.templates import FAR, IS_ASCII, known, let, matches, only_if, small, text
from qe.engines.standard import (
    LONGEST,
)
from qe.engines.templates import (
    Lowering,
    Lowerings,
)

_NUMERALS = {2: "[01]{1,64}", 10: r"-?\d{1,18}|\d{19}", 16: "[0-9a-fA-F]{1,16}"}
# Java gives these letters capitals or small forms that MySQL does not: ß is SS, for one.
_CASE_ALIKE = (
    r"[\x00-\xde\xe0-\u012f\u0132-\u0148\u014a-\u017e\u0400-\u045f\u2000-\u206f\u3000-\u9fff]"
)
_CASELESS = r"[^\p{L}\p{M}\p{Nl}\u24b6-\u24e9]|\p{Lo}"


def _substring(call: Call) -> str:
    start = constant(call.arguments[1])
    count = f", {small('{2}', 0)}" if len(call.arguments) > 2 else ""
    if isinstance(start, int) and 0 < start < FAR:
        return f"substring({{0}}, {start}{count})"
    outside = f"{{1}} = 0 OR {{1}} < -length({{0}}) OR {{1}} > {FAR}"
    return f"substring({{0}}, CAST(CASE WHEN {outside} THEN {FAR} ELSE {{1}} END AS INT){count})"


def _substring_index(call: Call) -> str:
    """Spark lets a delimiter overlap itself, so the text is split instead."""
    parts = "split({0}, regexp_replace({1}, " + text(r"(?s)([^\p{Alnum}])") + r", '\\\\$1'), -1)"
    count = small("{2}")
    chosen = (
        f"CASE WHEN {{2}} > 0 THEN slice(parts, 1, {count}) WHEN -{count} >= array_size(parts)"
        f" THEN parts ELSE slice(parts, {count}, -{count}) END"
    )
    return (
        "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL WHEN {1} = '' OR {2} = 0 "
        f"THEN '' ELSE array_join({let('parts', parts, chosen)}, {{1}}) END"
    )


def _trim(builtin: str, *sides: str) -> Lowering:
    """Spark's functions take a set of characters, and MySQL's a string."""

    def lowering(call: Call) -> str:
        what, value = known(call, 1), "{0}"
        if len(what) == 1:
            return f"trim({builtin} {{1}} FROM {{0}})"
        for side in sides:
            value = f"regexp_replace({value}, {text(side.format(re.escape(what)))}, '')"
        return value

    return lowering


def _change_case(call: Call) -> str:
    alike = matches("{0}", f"(?:{_CASE_ALIKE}|ß|{_CASELESS})*+")
    changed = f"array_join(transform(split({{0}}, 'ß', -1), part -> {call.name}(part)), 'ß')"
    carefully = only_if(alike, changed, f"{call.name} of letters other than Latin and Cyrillic")
    return f"CASE WHEN {IS_ASCII} THEN {call.name}({{0}}) ELSE {carefully} END"


def _pad(builtin: str) -> str:
    length = f"CASE WHEN {{1}} BETWEEN 0 AND {LONGEST} THEN CAST({{1}} AS INT) END"
    return f"{builtin}({{0}}, {length}, {{2}})"


def _quote(call: Call) -> str:
    body = "{0}"
    for old, new in (("\\", r"\\"), ("'", r"\'"), ("\0", r"\0"), ("\x1a", r"\Z")):
        body = f"replace({body}, {text(old)}, {text(new)})"
    mark = text("'")
    return f"coalesce({mark} || {body} || {mark}, 'NULL')"


def _digits(base: int) -> Lowering:
    def lowering(call: Call) -> str:
        if call.arguments[0].type.is_string:
            return "hex({0})"
        return f"conv(CAST({{0}} AS STRING), 10, {base})"

    return lowering


def _conv(call: Call) -> str:
    source, target = int(known(call, 1)), int(known(call, 2))
    if source not in _NUMERALS or not 2 <= target <= 36:
        raise refusal("conv between these bases")
    converted = f"conv({{0}}, {source}, {target})"
    return only_if(matches("{0}", _NUMERALS[source]), converted, "conv of other than plain digits")


def _sha2(call: Call) -> str:
    if known(call, 1) not in ("0", "224", "256", "384", "512"):
        raise refusal("sha2 of that length")
    return "sha2({0}, CAST({1} AS INT))"


_LEADING, _TRAILING = r"\A(?:{})*+", r"(?:{})+\z"
_AS_NUMBER = "CASE WHEN length({0}) = 0 THEN '0' ELSE conv(hex(#), 16, 10) END"

PRIMITIVES: Lowerings = {
    "substring": _substring,
    "left": f"left({{0}}, {small('{1}', 0)})",
    "right": f"CASE WHEN {{1}} IS NOT NULL THEN right({{0}}, {small('{1}', 0)}) END",
    "substring_index": _substring_index,
    "upper": _change_case,
    "lower": _change_case,
    "reverse": "reverse({0})",
    "trim_leading": _trim("LEADING", _LEADING),
    "trim_trailing": _trim("TRAILING", _TRAILING),
    "trim_both": _trim("BOTH", _LEADING, _TRAILING),
    "lpad": _pad("lpad"),
    "rpad": _pad("rpad"),
    "repeat": f"repeat({{0}}, CASE WHEN octet_length({{0}}) * CAST({{1}} AS DOUBLE) <= {LONGEST} "
    f"THEN {small('{1}', 0)} END)",
    "insert": "CASE WHEN {1} IS NULL OR {2} IS NULL OR {3} IS NULL OR {0} IS NULL THEN NULL "
    "WHEN {1} NOT BETWEEN 1 AND least(octet_length({0}), length({0}) + 1) THEN {0} "
    "WHEN {2} NOT BETWEEN 0 AND length({0}) THEN left({0}, CAST({1} - 1 AS INT)) || {3} "
    "ELSE left({0}, CAST({1} - 1 AS INT)) || {3} || substring({0}, CAST({1} + {2} AS INT)) END",
    "quote": _quote,
    "byte_length": "octet_length({0})",
    "first_byte": _AS_NUMBER.replace("#", "substring({0}, 1, 1)"),
    "bytes_as_number": _AS_NUMBER.replace("#", "{0}"),
    "position": "instr({0}, {1})",
    "position_from": "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL "
    "WHEN {2} NOT BETWEEN 1 AND length({0}) + 1 THEN 0 WHEN {1} = '' THEN {2} "
    "ELSE locate({1}, {0}, CAST({2} AS INT)) END",
    "find_in_set": "CASE WHEN {1} = '' AND {0} IS NOT NULL THEN 0 ELSE find_in_set({0}, {1}) END",
    "has_form": lambda call: matches("{0}", known(call, 1)),
    "starts_with": "startswith({0}, {1})",
    "ends_with": "endswith({0}, {1})",
    "conv": _conv,
    "hex": _digits(16),
    "bin": _digits(2),
    "unhex": f"CASE WHEN {matches('{0}', '[0-9a-fA-F]*')} THEN unhex({{0}}) END",
    "to_base64": r"regexp_replace(replace(base64({0}), '\r\n'), '(.{{76}})(?=.)', '$1\n')",
    "uuid": "uuid()",
    "crc32": "crc32({0})",
    "sha256": "sha2({0}, 256)",
    "sha2": _sha2,
}
