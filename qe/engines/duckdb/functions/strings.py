"""Editing, measuring and searching text."""

from __future__ import annotations

from analysis.bound.expressions import Call
from analysis.functions.arguments import constant, constant_integer
from qe.engines.duckdb.templates import in_python, let, separated
from qe.engines.templates import (
    Lowering,
    Lowerings,
    clamp,
    placeholders,
)

_FEW = 4096  # repetitions
_FAR = 2**31 - 1  # past the end of any string, and not too far for DuckDB


def _count(call: Call, index: int) -> str:
    """A number of characters: DuckDB would count a negative one from the other end."""
    known = constant_integer(call.arguments[index])
    return clamp(f"{{{index}}}", 0, _FAR) if known is None else str(min(max(known, 0), _FAR))


def _substring(call: Call) -> str:
    count = f", {_count(call, 2)}" if len(call.arguments) > 2 else ""
    start = constant_integer(call.arguments[1])
    if start is not None and 0 < start < _FAR:
        return f"substring({{0}}, {start}{count})"
    outside = f"{{1}} = 0 OR {{1}} < -length({{0}}) OR {{1}} > {_FAR}"
    return f"substring({{0}}, CASE WHEN {outside} THEN {_FAR} ELSE {{1}} END{count})"


def _substring_index(call: Call) -> str:
    delimiter, count = map(constant, call.arguments[1:])
    if delimiter and isinstance(count, int) and 0 < abs(count) < _FAR:
        if abs(count) == 1:
            return "split_part({0}, {1}, {2})"
        parts = "[:{2}]" if count > 0 else "[{2}:]"
        return f"array_to_string(string_split({{0}}, {{1}}){parts}, {{1}})"
    first, last = (
        separated(f"string_split({{0}}, {{1}})[{parts}]", "{1}")
        for parts in (":{2}", f"greatest({{2}}, -{_FAR}):")
    )
    return (
        "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL "
        f"WHEN {{1}} = '' OR {{2}} = 0 THEN '' WHEN {{2}} > 0 THEN {first} ELSE {last} END"
    )


def _trim(builtin: str, pattern: str, found: str) -> Lowering:
    """DuckDB's functions take a set of characters, and MySQL's a string."""

    def lowering(call: Call) -> str:
        what = constant(call.arguments[1])
        if isinstance(what, str) and len(what) == 1:
            trims = f"{builtin}({{0}}, {{1}})"  # which is slow even where it finds nothing
            return f"CASE WHEN {found} THEN {trims} ELSE {{0}} END"
        run = "' || regexp_escape({1}) || '"
        return f"regexp_replace({{0}}, '{pattern.replace('#', run)}', '\\1', 's')"

    return lowering


def _repeated(text: str, count: str) -> str:
    """Arguments of `concat`. DuckDB copies one piece at a time, and cannot be stopped meanwhile."""
    block = f"repeat({text}, least({count}, 64))"
    return f"repeat({block}, {count} // 64), repeat({text}, {count} % 64)"


def _repeat(call: Call) -> str:
    if (count := constant_integer(call.arguments[1])) is not None and count < _FEW:
        return "repeat({0}, {1})"
    many = _repeated("{0}", f"CAST(least({{1}}, {_FAR}) AS BIGINT)")
    few = f"repeat({{0}}, CAST(CASE WHEN {{1}} < {_FEW} THEN {{1}} ELSE sign({{1}}) END AS BIGINT))"
    return f"CASE WHEN {{1}} >= {_FEW} AND {{0}} <> '' THEN concat({many}) ELSE {few} END"


def _pad(call: Call) -> str:
    length = f"CASE WHEN {{1}} BETWEEN 0 AND {_FAR} THEN CAST({{1}} AS INTEGER) END"
    unpadded = f"WHEN {{2}} = '' THEN left({{0}}, {length})"
    native = f"ELSE {{name}}({{0}}, {length}, {{2}})"
    if (count := constant_integer(call.arguments[1])) is not None and count < _FEW:
        return f"CASE {unpadded} {native} END"
    missing, size = f"({length} - length({{0}}))", "nullif(length({2}), 0)"
    fill = f"{_repeated('{2}', f'({missing} // {size})')}, left({{2}}, {missing} % {size})"
    parts = f"{fill}, {{0}}" if call.name == "lpad" else f"{{0}}, {fill}"
    return f"CASE {unpadded} WHEN {missing} // {size} >= 64 THEN concat({parts}) {native} END"


def _bit(bits: str, position: str | int) -> str:
    return f"(({bits} >> CAST({position} AS UBIGINT)) & 1 = 1)"


def _make_set(call: Call) -> str:
    *members, bits = placeholders(call)
    chosen = (f"CASE WHEN {_bit(bits, at)} THEN {member} END" for at, member in enumerate(members))
    return f"CASE WHEN {bits} IS NOT NULL THEN concat_ws(',', {', '.join(chosen)}) END"


def _export_set(call: Call) -> str:
    places = "range(CASE WHEN {4} BETWEEN 0 AND 64 THEN {4} ELSE 64 END)"
    word = f"CASE WHEN {_bit('{3}', 'place')} THEN {{0}} ELSE {{1}} END"
    words = separated(f"list_transform({places}, {{lambda}} place: {word})", "{2}")
    return f"CASE WHEN {{0}} || {{1}} || {{2}} || {{3}} || {{4}} IS NOT NULL THEN {words} END"


def _quote(call: Call) -> str:
    body = "{0}"
    for old, new in (
        (r"'\'", r"'\\'"),
        ("''''", r"'\'''"),
        ("chr(0)", r"'\0'"),
        ("chr(26)", r"'\Z'"),
    ):
        body = f"replace({body}, {old}, {new})"
    return f"coalesce('''' || {body} || '''', 'NULL')"


PRIMITIVES: Lowerings = {
    "substring": _substring,
    "left": lambda call: f"left({{0}}, {_count(call, 1)})",
    "right": lambda call: f"right({{0}}, {_count(call, 1)})",
    "substring_index": _substring_index,
    # DuckDB has a capital for ß, and MySQL has none.
    "upper": "replace(upper({0}), 'ẞ', 'ß')",
    "lower": "lower({0})",
    # DuckDB's `reverse` keeps a letter and its accents together; MySQL's does not.
    "reverse": "CASE WHEN strlen({0}) = length({0}) THEN reverse({0}) "
    "ELSE array_to_string(list_reverse(string_split({0}, '')), '') END",
    "trim_leading": _trim("ltrim", "^(?:#)*()", "prefix({0}, {1})"),
    "trim_trailing": _trim("rtrim", "^(.*?)(?:#)*$", "suffix({0}, {1})"),
    "trim_both": _trim("trim", "^(?:#)*(.*?)(?:#)*$", "prefix({0}, {1}) OR suffix({0}, {1})"),
    "lpad": _pad,
    "rpad": _pad,
    "repeat": _repeat,
    "insert": "CASE WHEN {1} IS NULL OR {2} IS NULL OR {3} IS NULL THEN NULL "
    # MySQL appends at the place after the last character, unless that is past the last byte.
    "WHEN {1} NOT BETWEEN 1 AND least(strlen({0}), length({0}) + 1) THEN {0} "
    "WHEN {2} NOT BETWEEN 0 AND length({0}) THEN left({0}, {1} - 1) || {3} "
    "ELSE left({0}, {1} - 1) || {3} || substring({0}, {1} + {2}) END",
    "quote": _quote,
    "make_set": _make_set,
    "export_set": _export_set,
    "byte_length": lambda call: (
        "octet_length({0})" if call.arguments[0].type.is_binary else "strlen({0})"
    ),
    "first_byte": "CAST('0x0' || hex(array_slice({0}, 1, 1)) AS BIGINT)",
    "bytes_as_number": "CAST('0x0' || hex({0}) AS BIGINT)",
    "position": "strpos({0}, {1})",
    "position_from": "CASE WHEN {0} IS NULL OR {1} IS NULL THEN NULL "
    "WHEN {2} NOT BETWEEN 1 AND length({0}) + 1 THEN 0 ELSE "
    + let("found", "strpos(substring({0}, {2}), {1})", "found + sign(found) * ({2} - 1)")
    + " END",
    "find_in_set": "CASE WHEN {0} IS NULL OR {1} IS NULL THEN NULL WHEN {1} = '' THEN 0 "
    "ELSE CAST(coalesce(list_position(string_split({1}, ','), {0}), 0) AS BIGINT) END",
    "has_form": "regexp_full_match({0}, {1})",
    **in_python("soundex"),
}
