"""JSON, held as text in MySQL's form. DuckDB's parser finds things; its writer is corrected."""

from __future__ import annotations

from analysis.bound.expressions import Call
from analysis.functions.arguments import constant
from analysis.functions.json import documents
from analysis.functions.json.paths import EVERY_CELL, Cell, Member, Path, names_many, parse_path
from qe.engines.duckdb.templates import IN_PYTHON, in_python, let, rarely, text
from qe.engines.templates import (
    Lowerings,
    placeholders,
)

# What DuckDB would spell in another way: escaped control characters, and decimals and doubles
# with trailing zeros, many digits or an exponent.
_UNUSUAL = text(r"\\u00|(?:^|[ \[])-?(?:\d+\.\d+0|[\d.]{21,}|[\d.]+e-?\d+|0\.0{5}\d+)(?:[,\]}]|$)")
_CONTROL = text(r"[\x00-\x07\x0b\x0e-\x1f]")
_UP_TO_SEPARATOR = text(r'(?:"(?:[^"\\]|\\.)*"|[^",:])*(?:[,:]|$)')
_UNQUOTED = "json_extract_string({0}, '$')"
_ORDER = "'asc nulls last'"


def _spaced(compact: str) -> str:
    """MySQL puts a space after each comma and colon."""
    spread = rf"rtrim(regexp_replace(part, {_UP_TO_SEPARATOR}, '\0 ', 'g'), ' ')"
    body = f"CASE WHEN part[1] IN ('[', '{{{{') THEN {spread} ELSE part END"
    return let("part", f"CAST({compact} AS VARCHAR)", body)


def _unless_unusual(python: str, native: str) -> str:
    return f"CASE WHEN regexp_matches({{0}}, {_UNUSUAL}) THEN {rarely(python)} ELSE {native} END"


def _constant_path(call: Call) -> Path | None:
    path = constant(call.arguments[1])
    if len(call.arguments) > 2 or not isinstance(path, str):
        return None
    legs = parse_path(path)
    plain = all(leg.key and leg.key.isprintable() for leg in legs if isinstance(leg, Member))
    return legs if plain else None


def _followed(path: Path) -> str:
    """The value at a path that names one place."""
    value, steps = "{0}", ""
    for leg in path:
        if isinstance(leg, Member):
            steps += "." + documents.quote(str(leg.key))
        elif isinstance(leg, Cell) and leg.index not in (0, -1):
            steps += f"[{leg.index}]" if leg.index > 0 else f"[#{leg.index}]"
        elif isinstance(leg, Cell):
            # Whatever is not an array is its own first and last element.
            cell = f"CAST(json_extract(whole, '$[{'#-1' if leg.index else 0}]') AS VARCHAR)"
            body = rf"CASE WHEN regexp_matches(whole, '^\s*\[') THEN {cell} ELSE whole END"
            value, steps = let("whole", _stepped(value, steps), body), ""
    return _stepped(value, steps)


def _stepped(value: str, steps: str) -> str:
    return f"CAST(json_extract({value}, {text('$' + steps)}) AS VARCHAR)" if steps else value


def _extract(call: Call) -> str:
    path = _constant_path(call)
    if path is None or names_many(path):
        return IN_PYTHON
    value = _followed(path)
    if all(leg in (Cell(0), Cell(-1)) for leg in path):  # may be the document, spaced already
        value = f"json_extract({value}, '$')"
    return _unless_unusual(IN_PYTHON, _spaced(value))


def _find_in_text(call: Call) -> str:
    """For Doris's functions, which take the text as it is and write compact JSON."""
    path = _constant_path(call)
    if path is None:
        return "CASE WHEN {py}json_valid({0}) THEN {py}json_extract_one({0}, {1}) END"
    found = f"CAST(json_extract({_followed(path)}, '$') AS VARCHAR)"
    return f"CASE WHEN json_valid({{0}}) THEN {found} END"


def _as_number(call: Call) -> str:
    """NULL if it is not a number that the type can hold."""
    digits = "CASE {0} WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE trim({0}, '\" ') END"
    form = text(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
    number = f"CASE WHEN regexp_full_match(digits, {form}) THEN TRY_CAST(digits AS {{type}}) END"
    return let("digits", digits, number)


def _matches(call: Call) -> str:
    path, python = _constant_path(call), "{py}json_matches({0}, {1})"
    if not path or path[-1] != EVERY_CELL or names_many(path[:-1]):
        return python
    items = f"CAST(json_extract({_followed(path[:-1])}, '$[*]') AS VARCHAR[])"
    return _unless_unusual(python, f"list_transform({items}, {{lambda}} item: {_spaced('item')})")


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
    composite = rarely(f"{{py}}json_key({value})")
    return (
        f"CASE left({value}, 1) WHEN 'n' THEN '1'::BLOB WHEN 'f' THEN '60'::BLOB "
        f"WHEN 't' THEN '61'::BLOB WHEN '[' THEN {composite} WHEN '{{{{' THEN {composite} "
        f"""WHEN '"' THEN encode('3' || json_extract_string({value}, '$')) """
        f"ELSE CASE WHEN {value} IS NOT NULL THEN '2'::BLOB || {number} END END"
    )


def _holds(array: str, value: str) -> str:
    """What is not an array counts as an array of one."""
    cells = f"CAST(json_extract({array}, '$[*]') AS VARCHAR[])"
    items = f"CASE WHEN starts_with({array}, '[') THEN {cells} ELSE [{array}] END"
    keys = f"list_transform({items}, {{lambda}} item: {_key('item')})"
    return f"CASE WHEN {array} IS NOT NULL THEN list_contains({keys}, {_key(value)}) END"


def _contains(call: Call) -> str:
    """A scalar in a flat array, as in a list of tags, is the common case."""
    python, candidate = "{py}json_contains({0}, {1})", constant(call.arguments[1])
    if not isinstance(candidate, str) or candidate[0] in "[{":
        return python
    nested = "starts_with({0}, '[') AND contains(substring({0}, 2), '[')"
    return f"CASE WHEN {nested} THEN {rarely(python)} ELSE {_holds('{0}', '{1}')} END"


PRIMITIVES: Lowerings = {
    "json_extract": _extract,
    "json_extract_one": _extract,
    "json_matches": _matches,
    "json_find_in_text": _find_in_text,
    "json_text_or_null": _UNQUOTED,
    "json_as_number": _as_number,
    "within_length": "CASE WHEN length({0}) <= {1} THEN {0} END",
    "json_array": _array,
    "json_object": _object,
    "json_of_boolean": "CAST({0} AS VARCHAR)",
    "json_of_double": "CASE WHEN regexp_matches({0}, '[.e]') THEN {0} ELSE {0} || '.0' END",
    "json_of_array": "{py}json_respell(CAST(to_json({0}) AS VARCHAR))",
    "json_quote": f"CASE WHEN regexp_matches({{0}}, {_CONTROL}) "
    f"THEN {rarely('{py}json_quote({0})')} "
    "WHEN {0} IS NOT NULL THEN CAST(to_json({0}) AS VARCHAR) END",
    "json_unquote": f"""CASE WHEN starts_with({{0}}, '"') THEN {_UNQUOTED} ELSE {{0}} END""",
    "json_type": """CASE left({0}, 1) WHEN '{{' THEN 'OBJECT' WHEN '[' THEN 'ARRAY' """
    """WHEN '"' THEN 'STRING' WHEN 'n' THEN 'NULL' WHEN 't' THEN 'BOOLEAN' """
    r"WHEN 'f' THEN 'BOOLEAN' ELSE CASE WHEN regexp_matches({0}, '\.\d+0$') THEN 'DECIMAL' "
    "WHEN regexp_matches({0}, '[.e]') THEN 'DOUBLE' "
    "WHEN CAST({0} AS DOUBLE) >= 4294967296 THEN 'UNSIGNED INTEGER' "
    "WHEN {0} IS NOT NULL THEN 'INTEGER' END END",
    "json_length": "CASE WHEN starts_with({0}, '[') THEN CAST(json_array_length({0}) AS BIGINT) "
    "WHEN starts_with({0}, '{{') THEN len(json_keys({0})) WHEN {0} IS NOT NULL THEN 1 END",
    "json_keys": "CASE WHEN starts_with({0}, '{{') THEN "
    + _spaced("to_json(json_keys({0}))")
    + " END",
    "json_key": _key("{0}"),
    "json_member_of": _holds("{1}", "{0}"),
    "json_contains": _contains,
    **in_python("json_parse", "json_reorder", "json_valid", "json_depth", "json_pretty"),
    **in_python("json_contains_path", "json_overlaps", "json_storage_size"),
    **in_python("json_search", "json_edit", "json_remove", "json_match_or_list"),
    **in_python("json_merge_preserve", "json_merge_patch"),
}
