"""Building and comparing JSON, which is held as text in MySQL's form."""

from __future__ import annotations

import re

from analysis.bound.expressions import Call, Expr
from analysis.functions.arguments import constant
from analysis.functions.json import documents
from qe.engines.duckdb.functions.json_reading import is_number, spaced
from qe.engines.duckdb.templates import in_python, let, rarely, text
from qe.engines.templates import (
    Lowerings,
    placeholders,
)

_CONTROL = text(r"[\x00-\x07\x0b\x0e-\x1f]")
_ORDER = "'asc nulls last'"


def _unquoted(string: str) -> str:
    escaped = f"json_extract_string({string}, '$')"
    plain = f"""split_part({string}, '"', 2)"""
    return rf"CASE WHEN contains({string}, '\') THEN {escaped} ELSE {plain} END"


def _as_number(call: Call) -> str:
    """NULL if it is not a number that the type can hold."""
    digits = "CASE {0} WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE trim({0}, '\" ') END"
    form = text(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
    number = f"CASE WHEN regexp_full_match(digits, {form}) THEN TRY_CAST(digits AS {{type}}) END"
    odd = let("digits", digits, number)
    return f"CASE WHEN {is_number('{0}')} THEN TRY_CAST({{0}} AS {{type}}) ELSE {odd} END"


def _array(call: Call) -> str:
    return "('[' || " + (" || ', ' || ".join(placeholders(call)) or "''") + " || ']')"


def _object(call: Call) -> str:
    keys = [constant(key) for key in call.arguments[::2]]
    if not all(isinstance(key, str) for key in keys):
        return "{py}json_object({args})"
    values = dict(zip(map(str, keys), placeholders(call)[1::2], strict=True))
    members = (
        f"{text(documents.quote(key) + ': ')} || {values[key]}"
        for key in documents.ordered_keys(values)
    )
    return "('{{' || " + (" || ', ' || ".join(members) or "''") + " || '}}')"


def _key(value: str) -> str:
    """Arrays and objects get theirs in Python, where the types have the same ranks."""
    double = f"CAST({value} AS DOUBLE)"
    exact = f"CASE WHEN abs({double}) > 1e15 THEN coalesce(TRY_CAST({value} AS HUGEINT), 0) END"
    number = f"create_sort_key({double} + 0, {_ORDER}, {exact}, {_ORDER})"
    composite = f"CASE WHEN {value} IS NOT NULL THEN {rarely(f'{{py}}json_key({value})')} END"
    return (
        f"CASE WHEN {is_number(value)} THEN '2'::BLOB || {number}"
        f""" WHEN prefix({value}, '"') THEN encode('3' || {_unquoted(value)})"""
        f" ELSE CASE {value} WHEN 'null' THEN '1'::BLOB WHEN 'false' THEN '60'::BLOB"
        f" WHEN 'true' THEN '61'::BLOB ELSE {composite} END END"
    )


def _holds(array: str, value: str) -> str:
    """What is not an array counts as an array of one."""
    cells = f"CAST(json_extract({array}, '$[*]') AS VARCHAR[])"
    items = f"CASE WHEN starts_with({array}, '[') THEN {cells} ELSE [{array}] END"
    keys = f"list_transform({items}, {{lambda}} item: {_key('item')})"
    return f"CASE WHEN {array} IS NOT NULL THEN list_contains({keys}, {_key(value)}) END"


def _spotting(array: str, wanted: Expr, otherwise: str) -> str:
    """An integer among integers, or a word among scalars, is seen without parsing."""
    value = str(constant(wanted))
    if re.fullmatch(r"-?[0-9]{1,18}", value):
        flat, sought = r"\[[-\d, ]*\]", rf"[\[, ]{value}[,\]]"
        found = f"regexp_matches({array}, {text(sought)})"
    elif re.fullmatch(r'"[^",\\][^"\\]*"', value):
        flat, found = r"\[[^\[{\\]*", f"contains({array}, {text(value)})"
    else:
        return otherwise
    return f"CASE WHEN regexp_full_match({array}, {text(flat)}) THEN {found} ELSE {otherwise} END"


def _contains(call: Call) -> str:
    """A scalar in a flat array, as in a list of tags, is the common case."""
    python, candidate = "{py}json_contains({0}, {1})", constant(call.arguments[1])
    if not isinstance(candidate, str):
        return python
    if candidate[0] in "[{":  # a document that lacks one of its strings cannot hold it
        strings = [] if "\\" in candidate else candidate.split('"')[1::2]
        tests = (f"contains({{0}}, {text(documents.quote(each))})" for each in strings)
        may_hold = " AND ".join(["{0} IS NOT NULL", *tests])
        return f"CASE WHEN {may_hold} THEN {python} WHEN {{0}} IS NOT NULL THEN FALSE END"
    nested = "starts_with({0}, '[') AND contains(substring({0}, 2), '[')"
    general = f"CASE WHEN {nested} THEN {rarely(python)} ELSE {_holds('{0}', '{1}')} END"
    return _spotting("{0}", call.arguments[1], general)


PRIMITIVES: Lowerings = {
    "json_text_or_null": "json_extract_string({0}, '$')",
    "json_as_number": _as_number,
    "within_length": "CASE WHEN length({0}) <= {1} THEN {0} END",
    "json_array": _array,
    "json_object": _object,
    "json_of_boolean": "CAST({0} AS VARCHAR)",
    "json_of_double": "CASE WHEN regexp_matches({0}, '[.e]') THEN {0} ELSE {0} || '.0' END",
    "json_of_array": "{py}json_respell(CAST(to_json({0}) AS VARCHAR))",
    # DuckDB's writer takes several times the memory of a long text.
    "json_quote": f"CASE WHEN strlen({{0}}) > 1000000 OR regexp_matches({{0}}, {_CONTROL}) "
    f"THEN {rarely('{py}json_quote({0})')} "
    "WHEN {0} IS NOT NULL THEN CAST(to_json({0}) AS VARCHAR) END",
    "json_unquote": f"""CASE WHEN starts_with({{0}}, '"') THEN {_unquoted("{0}")} ELSE {{0}} END""",
    "json_to_scalar_text": f"""CASE WHEN starts_with({{0}}, '"') THEN {_unquoted("{0}")}"""
    " WHEN {0} = 'true' THEN '1' ELSE {0} END",
    "json_type": """CASE left({0}, 1) WHEN '{{' THEN 'OBJECT' WHEN '[' THEN 'ARRAY' """
    """WHEN '"' THEN 'STRING' WHEN 'n' THEN 'NULL' WHEN 't' THEN 'BOOLEAN' """
    r"WHEN 'f' THEN 'BOOLEAN' ELSE CASE WHEN regexp_matches({0}, '\.\d+0$') THEN 'DECIMAL' "
    "WHEN regexp_matches({0}, '[.e]') THEN 'DOUBLE' "
    "WHEN CAST({0} AS DOUBLE) >= 4294967296 THEN 'UNSIGNED INTEGER' "
    "WHEN {0} IS NOT NULL THEN 'INTEGER' END END",
    "json_length": "CASE WHEN starts_with({0}, '[') THEN CAST(json_array_length({0}) AS BIGINT) "
    "WHEN starts_with({0}, '{{') THEN len(json_keys({0})) WHEN {0} IS NOT NULL THEN 1 END",
    "json_keys": "CASE WHEN starts_with({0}, '{{') THEN "
    + spaced("to_json(json_keys({0}))")
    + " END",
    "json_key": _key("{0}"),
    "json_member_of": lambda call: _spotting("{1}", call.arguments[0], _holds("{1}", "{0}")),
    "json_contains": _contains,
    **in_python("json_reorder", "json_depth", "json_pretty"),
    **in_python("json_contains_path", "json_overlaps", "json_storage_size"),
    **in_python("json_search", "json_edit", "json_remove", "json_match_or_list"),
    **in_python("json_merge_preserve", "json_merge_patch"),
}
