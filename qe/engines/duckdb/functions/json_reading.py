r"""Finding values in JSON. DuckDB's parser finds them, and spells some otherwise than MySQL does:
1.50 as 1.5, \u001f as \u001F, and arrays without spaces. That is put right only where it shows."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from analysis.bound.expressions import Call
from analysis.bound.primitives import Primitive
from analysis.functions.arguments import constant
from analysis.functions.json.documents import MAX_DEPTH, quote
from analysis.functions.json.paths import EVERY_CELL, Cell, Member, Path, names_many, parse_path
from qe.engines.duckdb.templates import IN_PYTHON, let, rarely, text
from qe.engines.templates import Lowerings

# What DuckDB would spell in another way: escaped control characters, and decimals and doubles
# with trailing zeros, many digits or an exponent.
_UNUSUAL = text(r"\\u00|(?:^|[ \[])-?(?:\d+\.\d+0|[\d.]{17,}|[\d.]+e-?\d+|0\.0{5}\d+)(?:[,\]}]|$)")
_MAY_BE_RESPELLED = text(r"\\u00|\d[.e]")
_UP_TO_SEPARATOR = text(r'(?:"(?:[^"\\]|\\.)*"|[^",:])*(?:[,:]|$)')
# What DuckDB reads and MySQL may not: a last comma, NaN, infinity, and ASCII that is escaped.
_DOUBTFUL = r",\s*[\]}]|(?:^|[\[,:])\s*-?(?i:nan|inf|[\d.]+e\+?\d{3}|\d{99})|\\u00[0-7]"
_IS_HUGE = "strlen({0}) > 4000000"  # DuckDB's parser takes a dozen times a text's memory


@dataclass(frozen=True, slots=True)
class _AnySpelling(Call):
    """JSON of which the value matters, but not how it is written."""


@dataclass(frozen=True, slots=True)
class _FromText(Call):
    """An extraction from a user's text. The arguments of its `json_parse` follow the path."""


# The primitives that do not show their JSON arguments.
_BLIND = ("is_null", "json_length", "json_key", "json_contains", "json_member_of")
_EXTRACTING: tuple[Primitive, ...] = ("json_extract", "json_extract_one")


def with_quick_reading(call: Call) -> Call:
    """The same call, with less work asked of the JSON that it reads."""
    match call:
        case Call(name="text_to_double", arguments=(Call(name="json_to_scalar_text") as scalar,)):
            return replace(call, arguments=(_blind(scalar),))
        case Call(arguments=(Call(name="json_parse", arguments=(given, *refusal)), path)):
            if call.name in _EXTRACTING and _has_plain_keys(_constant_path(call)):
                return _FromText(call.type, call.name, (given, path, *refusal))
        case Call(name="is_null", arguments=(Call(name="json_parse") as parsing,)):
            return replace(call, arguments=(_any_spelling(parsing),))
    return _blind(call) if call.name in _BLIND else call


def _any_spelling(call: Call) -> Call:
    return _AnySpelling(call.type, call.name, call.arguments)


def _blind(call: Call) -> Call:
    arguments = (
        _any_spelling(each) if isinstance(each, Call) and each.name in _EXTRACTING else each
        for each in call.arguments
    )
    return replace(call, arguments=tuple(arguments))


def spaced(compact: str) -> str:
    """MySQL puts a space after each comma and colon."""
    spread = rf"rtrim(regexp_replace(part, {_UP_TO_SEPARATOR}, '\0 ', 'g'), ' ')"
    outside = "replace(replace(piece, ',', ', '), ':', ': ')"
    pieces = f"{{lambda}} piece, n: CASE WHEN n % 2 = 1 THEN {outside} ELSE piece END"
    by_quotes = f"""array_to_string(list_transform(string_split(part, '"'), {pieces}), '"')"""
    body = (
        """CASE WHEN NOT contains(part, '"') THEN replace(part, ',', ', ')"""
        rf""" WHEN prefix(part, '"') THEN part WHEN contains(part, '\') THEN {spread}"""
        f" ELSE {by_quotes} END"
    )
    return let("part", f"CAST({compact} AS VARCHAR)", body)


def _constant_path(call: Call) -> Path | None:
    path = constant(call.arguments[1])
    if not isinstance(path, str) or (len(call.arguments) > 2 and not isinstance(call, _FromText)):
        return None
    legs = parse_path(path)
    plain = all(leg.key and leg.key.isprintable() for leg in legs if isinstance(leg, Member))
    return legs if plain else None


def _keys(path: Path) -> list[str]:
    return [str(leg.key) for leg in path if isinstance(leg, Member)]


def _is_flat(path: Path) -> bool:
    """Whether its only wildcard is [*], among members."""
    return all(leg == EVERY_CELL or isinstance(leg, Member) for leg in path)


def _has_plain_keys(path: Path | None) -> bool:
    """Such as have only one spelling."""
    if path is None or names_many(path):
        return False
    return all(re.fullmatch(r"[\w -]+", key, re.ASCII) for key in _keys(path))


def _followed(path: Path) -> str:
    """The value at a path that names one place, without spaces."""
    value, steps = "{0}", ""
    for leg in path:
        if isinstance(leg, Member):
            steps += "." + quote(str(leg.key))
        elif isinstance(leg, Cell) and leg.index not in (0, -1):
            steps += f"[{leg.index}]" if leg.index > 0 else f"[#{leg.index}]"
        elif isinstance(leg, Cell):
            # Whatever is not an array is its own first and last element.
            cell = _stepped("whole", f"[{'#-1' if leg.index else 0}]")
            is_array = r"prefix(whole, '[') OR regexp_matches(whole, '^\s+\[')"
            body = f"CASE WHEN {is_array} THEN {cell} ELSE whole END"
            value, steps = let("whole", _stepped(value, steps) if steps else value, body), ""
    is_compact = any(leg not in (Cell(0), Cell(-1)) for leg in path)
    return _stepped(value, steps) if steps or not is_compact else value


def _stepped(value: str, steps: str) -> str:
    return f"CAST(json_extract({value}, {text('$' + steps)}) AS VARCHAR)"


def _is_sound(*keys: str) -> str:
    """Whether MySQL reads a text as DuckDB does. Of two members of one name, it keeps the last."""
    doubtful = "|".join([_DOUBTFUL, *(rf'"{key}"\s*:(?s:.*)"{key}"\s*:' for key in keys)])
    containers = "strlen({0}) - strlen(replace(replace({0}, '[', ''), '{{', ''))"
    return (
        f"CASE WHEN {_IS_HUGE} THEN FALSE ELSE json_valid({{0}}) END"
        f" AND NOT regexp_matches({{0}}, {text(doubtful)})"
        f" AND (strlen({{0}}) <= {2 * MAX_DEPTH} OR {containers} <= {MAX_DEPTH})"
    )


def _parse(call: Call) -> str:
    if not isinstance(call, _AnySpelling):
        return IN_PYTHON
    return f"CASE WHEN {_is_sound()} THEN {{0}} WHEN {{0}} IS NOT NULL THEN {rarely(IN_PYTHON)} END"


def _extract_from_text(path: Path) -> str:
    """Objects have their members sorted, which is Python's work."""
    in_python = "{rare_py}{name}({rare_py}json_parse({0}, {2}, {3}), {1})"
    scalar = text(r"-?\d{1,15}(\.\d+)?|true|false|null")
    is_plain = f"found IS NULL OR prefix(found, '\"') OR regexp_full_match(found, {scalar})"
    native = let("found", _followed(path), f"CASE WHEN {is_plain} THEN found ELSE {in_python} END")
    sound = _is_sound(*_keys(path))
    return f"CASE WHEN {sound} THEN {native} WHEN {{0}} IS NOT NULL THEN {in_python} END"


def _extract(call: Call) -> str:
    path = _constant_path(call)
    if path is None or (names_many(path) and (call.name != "json_extract" or not _is_flat(path))):
        return IN_PYTHON
    if isinstance(call, _FromText):
        return _extract_from_text(path)
    unusual = f"regexp_matches(found, {_MAY_BE_RESPELLED}) AND regexp_matches({{0}}, {_UNUSUAL})"
    exact = f"CASE WHEN {unusual} THEN {rarely(IN_PYTHON)} ELSE {spaced('found')} END"
    if names_many(path):
        steps = "".join("[*]" if leg == EVERY_CELL else f".{quote(*_keys((leg,)))}" for leg in path)
        matches = f"CAST(to_json(json_extract({{0}}, {text('$' + steps)})) AS VARCHAR)"
        return let("found", f"NULLIF({matches}, '[]')", exact)
    if isinstance(call, _AnySpelling):  # only a number of more digits than a double's loses any
        lossy = "found GLOB '*[0-9]e*' OR strlen(found) > 15 AND found GLOB '*[0-9].*'"
        lossy = f"""NOT prefix(found, '"') AND ({lossy})"""
        body = f"CASE WHEN {lossy} THEN {exact} ELSE found END"
        return let("found", _followed(path), body)
    if path and isinstance(path[-1], Member):
        exact = f"COALESCE({_number_as_written(str(path[-1].key))}, {exact})"
    is_plain = r"""prefix(found, '"') AND NOT contains(found, '\u00')"""
    is_plain += " OR NOT found GLOB '*[!0-9]*' OR found IS NULL"
    return let("found", _followed(path), f"CASE WHEN {is_plain} THEN found ELSE {exact} END")


def _number_as_written(key: str) -> str:
    """Read off the document, if the member's name stands there once. Otherwise NULL."""
    pieces = f"string_split({{0}}, {text(quote(key) + ': ')})"
    number = "split_part(split_part(pieces[2], ',', 1), '}}', 1)"
    once = let("pieces", pieces, f"CASE WHEN len(pieces) = 2 THEN {number} END")
    return f"CASE WHEN {is_number('found')} THEN {once} END"


def is_number(value: str) -> str:
    return f"({value} >= '-' AND {value} < ':')"


def _find_in_text(call: Call) -> str:
    """For Doris's functions, which take the text as it is and write compact JSON."""
    path = _constant_path(call)
    if path is None:
        return "CASE WHEN {py}json_valid({0}) THEN {py}json_extract_one({0}, {1}) END"
    return f"CASE WHEN json_valid({{0}}) THEN {_followed(path)} END"


def _matches(call: Call) -> str:
    path, python = _constant_path(call), "{py}json_matches({0}, {1})"
    if not path or path[-1] != EVERY_CELL or names_many(path[:-1]):
        return python
    items = f"CAST(json_extract({_followed(path[:-1])}, '$[*]') AS VARCHAR[])"
    native = f"list_transform({items}, {{lambda}} item: {spaced('item')})"
    return f"CASE WHEN regexp_matches({{0}}, {_UNUSUAL}) THEN {rarely(python)} ELSE {native} END"


PRIMITIVES: Lowerings = {
    **dict.fromkeys(_EXTRACTING, _extract),
    "json_matches": _matches,
    "json_find_in_text": _find_in_text,
    "json_parse": _parse,
    "json_valid": f"CASE WHEN {_IS_HUGE} THEN {rarely(IN_PYTHON)}"
    f" WHEN {_is_sound()} THEN TRUE WHEN json_valid({{0}})"
    f" THEN {rarely(IN_PYTHON)} ELSE json_valid({{0}}) END",
}
