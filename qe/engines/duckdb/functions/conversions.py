"""Conversions and collations. DuckDB does the usual spellings, and Python the odd ones."""

from __future__ import annotations

from analysis.base.collations import CHARSETS
from analysis.bound.expressions import Call, Expr, Literal
from analysis.values.numbers import largest
from qe.engines.duckdb.functions.collations import IS_ASCII
from qe.engines.duckdb.functions.decimals import narrow_if_possible
from qe.engines.duckdb.templates import rarely
from qe.engines.templates import (
    Lowering,
    Lowerings,
    clamp,
    placeholders,
)

_SURE_DIGITS = 12  # of a double, with three more to tell a half by
_NUMBER = r"'^\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)'"
_EXTREME_NUMBER = r"'\d{{100}}|[eE][-+]?\d{{3}}'"

# DuckDB's casts also read 1_000, 'inf', 'epoch', 24:00:00 and time zones, which MySQL's do not.
PLAIN_DOUBLE = (
    "CASE WHEN isfinite(TRY_CAST({0} AS DOUBLE)) AND NOT contains({0}, '_')"
    " THEN TRY_CAST({0} AS DOUBLE) END"
)


def plain_datetime(scale: int) -> str:
    fraction = rf"(\.\d{{{{1,{scale}}}}})?" if scale else ""
    clock = rf"([ T]([01]\d|2[0-3]):\d\d(:\d\d{fraction})?)?"
    pattern = rf"[1-9]\d\d\d-\d\d-\d\d{clock}"
    return f"CASE WHEN regexp_full_match({{0}}, '{pattern}') THEN TRY_CAST({{0}} AS TIMESTAMP) END"


PLAIN_TIME = (
    r"CASE WHEN regexp_full_match({0}, '([01]\d|2[0-3]):\d\d:\d\d')"
    " THEN epoch_us(TRY_CAST({0} AS TIME)) END"
)


def _or_else(plain: str, odd: str) -> str:
    return f"COALESCE({plain}, CASE WHEN {{0}} IS NOT NULL THEN {odd} END)"


def _unless(usual: str, native: str, python_call: str) -> str:
    return f"CASE WHEN {usual} THEN {native} WHEN {{0}} IS NOT NULL THEN {rarely(python_call)} END"


def _in_python(call: str, type: str) -> str:
    return f"CAST({rarely(call)} AS {type})"


def _constant(expr: Expr) -> str:
    return str(expr.value) if isinstance(expr, Literal) else ""


def _clamped_decimal(call: Call, number: str, negative: str) -> str:
    limit = format(largest(call.type), "f")
    nearest = f"CAST(CASE WHEN {negative} THEN '-{limit}' ELSE '{limit}' END AS {{type}})"
    return _or_else(f"TRY_CAST({number} AS {{type}})", nearest)


def _text_to_integer() -> str:
    digits = "CASE WHEN NOT {0} GLOB '*[!0-9]*' THEN CAST(TRY_CAST({0} AS BIGINT) AS HUGEINT) END"
    leading = r"COALESCE(TRY_CAST(regexp_extract({0}, '^[ \t]*([-+]?\d+)', 1) AS HUGEINT), 0)"
    short = r"NOT regexp_matches({0}, '^[ \t]*[-+]?\d{{19}}')"
    long = _in_python("{py}text_to_integer({0})", "HUGEINT")
    return _or_else(digits, f"CASE WHEN {short} THEN {leading} ELSE {long} END")


def _text_to_decimal(call: Call) -> str:
    form = r"NOT {0} GLOB '*[!0-9.]*' OR regexp_full_match({0}, '-\d+(\.\d*)?')"
    plain = f"CASE WHEN {form} THEN TRY_CAST({{0}} AS {{type}}) END"
    odd = f"{{py}}text_to_decimal({{0}}, {call.type.length}, {call.type.scale})"
    return _or_else(plain, _in_python(odd, "{type}"))


def _double_to_decimal(call: Call) -> str:
    """By way of its shortest digits."""
    plain = "CASE WHEN abs({0}) BETWEEN 1e-4 AND 1e15 OR {0} = 0"
    plain += " THEN TRY_CAST(CAST({0} AS VARCHAR) AS {type}) END"
    odd = f"{{py}}text_to_decimal(CAST({{0}} AS VARCHAR), {call.type.length}, {call.type.scale})"
    by_digits = _or_else(plain, _in_python(odd, "{type}"))
    scale = call.type.scale
    if scale > _SURE_DIGITS:
        return by_digits
    # Away from a half, the double rounds as its digits do.
    scaled, limit = f"({{0}} * 1e{scale})", 10 ** min(call.type.length, _SURE_DIGITS) - 1
    clear = f"abs({scaled}) < {limit} AND abs({scaled} - round({scaled})) < 0.499"
    quick = f"CAST(CAST({{0}} AS DECIMAL(18,{scale})) AS {{type}})"
    return f"CASE WHEN {clear} THEN {quick} ELSE {by_digits} END"


def _integer_wrapped(call: Call) -> str:
    low, high = call.type.integer_range
    wrapped = f"((CAST({{0}} AS HUGEINT) + {-low}) & {2**64 - 1}) - {-low}"
    return (
        f"CASE WHEN {{0}} BETWEEN {low} AND {high} THEN CAST({{0}} AS {{type}})"
        f" ELSE CAST({wrapped} AS {{type}}) END"
    )


def _integer_or_null(call: Call) -> str:
    source = call.arguments[0].type
    if source.is_string:
        number = r"regexp_extract({0}, '^\s*([-+]?\d+)(\.\d*)?\s*$', 1)"
    else:
        number = "{0}" if source.is_integer else "trunc({0})"
    return f"TRY_CAST({number} AS {{type}})"


def _decimal_to_text(call: Call) -> str:
    """A type with no room before the point would print 0.5 as .5."""
    source = call.arguments[0].type
    if source.hidden or source.length == source.scale:
        return f"CAST(CAST({{0}} AS DECIMAL(38,{source.scale})) AS VARCHAR)"
    return narrow_if_possible(source, "CAST({0} AS VARCHAR)")


def _datetime_to_text(call: Call) -> str:
    scale = int(_constant(call.arguments[1]))
    text = (
        "CASE WHEN isinf({0}) THEN '0000-00-00 00:00:00.000000'"
        " ELSE strftime({0}, '%Y-%m-%d %H:%M:%S.%f') END"
    )
    exact = f"left({text}, {20 + scale if scale else 19})"
    quick = "WHEN {0} >= DATE '0001-01-01' THEN left(CAST({0} AS VARCHAR), 19)"
    return exact if scale else f"CASE {quick} ELSE {exact} END"


def _time_to_text(call: Call) -> str:
    scale = int(_constant(call.arguments[1]))
    text = (
        "printf('%s%02d:%02d:%02d.%06d', CASE WHEN {0} < 0 THEN '-' ELSE '' END,"
        " abs({0}) // 3600000000, abs({0}) // 60000000 % 60, abs({0}) // 1000000 % 60,"
        " abs({0}) % 1000000)"
    )
    return text if scale == 6 else f"left({text}, {scale - 6 if scale else -7})"


def _unit(call: Call) -> int:
    """The microseconds in the last digit that is kept."""
    return int(10 ** (6 - call.type.scale))


def _time_rounded(call: Call) -> str:
    unit = _unit(call)
    return f"(({{0}} + sign({{0}}) * CAST({unit // 2} AS BIGINT)) // {unit} * {unit})"


def _datetime_rounded(call: Call) -> str:
    unit = _unit(call)
    change = f"(microsecond({{0}}) + {unit // 2}) // {unit} * {unit} - microsecond({{0}})"
    return f"CASE WHEN isinf({{0}}) THEN {{0}} ELSE {{0}} + to_microseconds({change}) END"


def _position(call: Call, member: str) -> str:
    """From 1, among the members that follow the call's first argument."""
    return f"CAST(list_position([{', '.join(placeholders(call)[1:])}], {member}) AS UBIGINT)"


def _enum_to_number(call: Call) -> str:
    return _or_else(_position(call, "{0}"), "CAST(0 AS UBIGINT)")


def _set_to_number(call: Call) -> str:
    bit = f"CAST(1 AS UBIGINT) << ({_position(call, 'm')} - 1)"
    bits = f"list_sum(list_transform(list_distinct(string_split({{0}}, ',')), {{lambda}} m: {bit}))"
    return f"CAST(CASE WHEN {{0}} = '' THEN 0 ELSE {bits} END AS UBIGINT)"


def _by_charset(utf8: str, ascii_test: str, other: str) -> Lowering:
    """ASCII is the same bytes in every character set but the wide ones."""

    def lower(call: Call) -> str:
        charset = CHARSETS[_constant(call.arguments[1])]
        if charset.codec == "utf-8":
            return utf8
        if charset.is_unicode:
            return other
        return _unless(ascii_test, utf8, other)

    return lower


_BYTES_ARE_ASCII = "length(decode({0}, 'ignore')) = octet_length({0})"
_VALID_UTF8 = "strlen(decode({0}, 'ignore')) = octet_length({0})"


def _temporal_to_number(call: Call) -> str:
    match call.arguments:
        case (Call(name="date_to_text" | "datetime_to_text"),):  # which has no sign to keep
            return "CAST(replace(replace(replace({0}, '-', ''), ' ', ''), ':', '') AS {type})"
    return "CAST(regexp_replace({0}, '(\\d)[- :]', '\\1', 'g') AS {type})"


PRIMITIVES: Lowerings = {
    # To numbers
    "text_to_double": _or_else(
        PLAIN_DOUBLE,
        _unless(
            f"NOT regexp_matches({{0}}, {_EXTREME_NUMBER})",
            f"COALESCE(TRY_CAST(regexp_extract({{0}}, {_NUMBER}, 1) AS DOUBLE), 0)",
            "{py}text_to_double({0})",
        ),
    ),
    "text_to_integer": _text_to_integer(),
    "text_to_decimal": _text_to_decimal,
    "double_to_decimal": _double_to_decimal,
    "decimal_clamped": lambda call: _clamped_decimal(call, "{0}", "{0} < 0"),
    "double_to_integer": "CASE WHEN abs({0}) < 1e18 THEN CAST(CAST({0} AS BIGINT) AS HUGEINT)"
    f" ELSE CAST({clamp('{0}', '-1e38', '1e38')} AS HUGEINT) END",
    "double_to_float": "CAST({0} AS FLOAT)",
    "integer_clamped": f"CAST({clamp('{0}', '{1}', '{2}')} AS {{type}})",
    "integer_wrapped": _integer_wrapped,
    "integer_or_null": _integer_or_null,
    "temporal_to_number": _temporal_to_number,
    "enum_to_number": _enum_to_number,
    "set_to_number": _set_to_number,
    # To strings
    "decimal_to_text": _decimal_to_text,
    "double_to_text": _unless(
        "abs({0}) >= 1e-3 AND abs({0}) < 1e15 OR {0} = 0",
        r"regexp_replace(CAST({0} AS VARCHAR), '\.0$', '')",
        "{py}double_to_text({0})",
    ),
    "double_to_fixed": lambda call: f"printf('%.{int(_constant(call.arguments[1]))}f', {{0}})",
    "float_to_shown": "CAST(printf('%.5e', CAST({0} AS DOUBLE)) AS DOUBLE)",
    "date_to_text": "CASE WHEN {0} >= DATE '0001-01-01' THEN CAST({0} AS VARCHAR)"
    " WHEN isinf({0}) THEN '0000-00-00' ELSE strftime({0}, '%Y-%m-%d') END",
    "datetime_to_text": _datetime_to_text,
    "time_to_text": _time_to_text,
    "bit_to_bytes": "from_hex(lpad(hex({0}), CAST(2 * {1} AS INTEGER), '0'))",
    "zero_padded": "(repeat('0', {1} - length({0})) || {0})",
    "array_to_text": "('[' || array_to_string(list_transform({0}, {1}), ', ') || ']')",
    "bitmap_to_text": "CAST(CASE WHEN {0} IS NULL THEN NULL END AS VARCHAR)",
    "printed": "{0}",
    # Among strings
    "text_to_bytes": _by_charset("encode({0})", IS_ASCII, "{py}text_to_bytes({0}, {1})"),
    "bytes_to_text": _by_charset(
        _unless(_VALID_UTF8, "decode({0})", "{py}bytes_to_text({0}, {1})"),
        _BYTES_ARE_ASCII,
        "{py}bytes_to_text({0}, {1})",
    ),
    "bytes_to_text_or_null": _by_charset(
        f"CASE WHEN {_VALID_UTF8} THEN decode({{0}}) END",
        _BYTES_ARE_ASCII,
        "{py}bytes_to_text_or_null({0}, {1})",
    ),
    "text_to_charset": _unless(IS_ASCII, "{0}", "{py}text_to_charset({0}, {1})"),
    "text_to_length": "left({0}, {1})",
    "text_to_size": _unless("strlen({0}) <= {1}", "{0}", "{py}text_to_size({0}, {1}, {2})"),
    "bytes_to_length": "array_slice({0} || repeat(from_hex('00'), {1}), 1, {1})",
    # To dates and times
    "text_to_datetime": _or_else(
        plain_datetime(6), _in_python("{py}text_to_datetime({0}, {1})", "TIMESTAMP")
    ),
    "number_to_datetime": _or_else(
        "CASE WHEN regexp_full_match({0}, '[0-9]{{8}}') THEN try_strptime({0}, '%Y%m%d') END",
        _in_python("{py}number_to_datetime({0}, {1})", "TIMESTAMP"),
    ),
    "text_to_time": _or_else(PLAIN_TIME, rarely("{py}text_to_time({0})")),
    "number_to_time": "{py}number_to_time({0})",
    "datetime_to_time": "CASE WHEN isinf({0}) THEN 0 ELSE epoch_us(CAST({0} AS TIME)) END",
    "time_to_datetime": "(CAST({1} AS TIMESTAMP) + to_microseconds({0}))",
    "today": "CAST(timezone('UTC', now()) AS DATE)",
    "time_rounded": _time_rounded,
    "datetime_rounded": _datetime_rounded,
    "date_to_year": "CAST(CASE WHEN isinf({0}) THEN 0 ELSE year({0}) END AS SMALLINT)",
    "text_to_year": "CAST({py}text_to_year({0}) AS SMALLINT)",
    "number_to_year": (
        "CAST(CASE WHEN {0} = 0 OR {0} BETWEEN 1901 AND 2155 THEN {0}"
        " WHEN {0} < 70 THEN {0} + 2000 WHEN {0} < 100 THEN {0} + 1900 END AS SMALLINT)"
    ),
    "datetime_offset": "({0} + to_minutes({1}))",
    # Arrays
    "elements_converted": "list_transform({0}, {1})",
    "text_to_elements": "CAST({0} AS VARCHAR[])",
    "element_count": "len({0})",
    "or_empty": "COALESCE({0}, CAST([] AS {type}))",
    "join_list": "array_to_string({0}, {1})",
}
