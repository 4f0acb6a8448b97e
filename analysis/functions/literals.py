"""Literals, from Python's values and from the syntax tree."""

from __future__ import annotations

import datetime as dt
import functools
import math
from dataclasses import replace
from decimal import Decimal

from analysis.analyzer import Analyzer
from analysis.base import collations, types
from analysis.base.errors import Er, SqlError, unsupported
from analysis.base.types import BINARY, DEFAULT_COLLATION, Coercibility, Kind, SqlType
from analysis.bound.expressions import Expr, HexLiteral, Literal, RoundedLiteral, Value
from analysis.syntax import nodes
from analysis.syntax.nodes import LiteralKind
from analysis.values import numbers, temporal, zones
from analysis.values.text import decode

NULL = Literal(types.NULL, None)
TRUE = Literal(types.BOOL.with_nullable(False), True)
FALSE = Literal(TRUE.type, False)


def literal_of(value: Value | dt.timedelta, collation: str = DEFAULT_COLLATION) -> Literal:
    match value:
        case None:
            return NULL
        case bool():
            return TRUE if value else FALSE
        case int() if -(2**63) <= value < 2**64:
            return Literal(_integer_type(len(str(abs(value))), value >= 2**63), value)
        case int() | Decimal():
            return decimal_literal(Decimal(value))
        case float():
            return _double_literal(value, repr(value))
        case str():
            return _string_literal(value, collation)
        case bytes():
            return Literal(_string_type(len(value), BINARY), value)
        case dt.timedelta():
            micros = max(
                -temporal.MAX_TIME, min(temporal.MAX_TIME, value // dt.timedelta.resolution)
            )
            return _required(types.time(6 if value.microseconds else 0), micros)
        case dt.datetime():
            return _required(types.datetime(6 if value.microsecond else 0), value)
    return _required(types.DATE, value)


def connection_collation(analyzer: Analyzer) -> str:
    if analyzer.doris_dialect:  # Doris has one collation, whatever a client asks for
        return DEFAULT_COLLATION
    return collations.collation(str(analyzer.environment.variable("collation_connection"))).name


def text_literal(analyzer: Analyzer, text: str) -> Literal:
    return _string_literal(text, connection_collation(analyzer))


def with_coercibility(literal: Literal, coercibility: Coercibility) -> Literal:
    if not literal.type.is_string:
        return literal
    return Literal(replace(literal.type, coercibility=coercibility), literal.value)


def decimal_literal(value: Decimal) -> Literal:
    """Decimals that do not fit are rounded off. Whole digits that do not fit are refused."""
    whole = max(value.adjusted() + 1, 1) if value else 1
    if not value.is_finite() or whole > types.MAX_DECIMAL_DIGITS:
        raise unsupported(f"DECIMAL values of more than {types.MAX_DECIMAL_DIGITS} digits")
    scale = max(-int(value.as_tuple().exponent), 0)
    scale = min(scale, types.MAX_DECIMAL_SCALE, types.MAX_DECIMAL_DIGITS - whole)
    return _required(types.decimal(whole + scale, scale), numbers.rounded(value, scale))


def _written_decimal(value: Decimal) -> Literal:
    """Places past the thirtieth reach no column and no result of arithmetic, in MySQL either."""
    literal = decimal_literal(value)
    if literal.value == value:
        return literal
    if literal.value != numbers.rounded(value, types.MAX_DECIMAL_SCALE):
        raise unsupported(f"DECIMAL values of more than {types.MAX_DECIMAL_DIGITS} digits")
    return RoundedLiteral(literal.type, literal.value)


def require_exact(shown: Expr) -> None:
    if isinstance(shown, RoundedLiteral):
        raise unsupported(f"DECIMAL values of more than {types.MAX_DECIMAL_SCALE} places")


def _required(type: SqlType, value: Value) -> Literal:
    return Literal(type.with_nullable(False), value)


@functools.cache
def _integer_type(digits: int, unsigned: bool) -> SqlType:
    return SqlType(Kind.BIGINT, digits, unsigned=unsigned, nullable=False)


@functools.lru_cache(maxsize=1024)
def _string_type(length: int, collation: str) -> SqlType:
    return types.string(length, collation, Coercibility.LITERAL).with_nullable(False)


def _double_literal(value: float, text: str) -> Literal:
    if not math.isfinite(value):
        message = f"Illegal double '{text}' value found during parsing"
        raise SqlError(Er.ILLEGAL_VALUE_FOR_TYPE, message)
    return _required(types.DOUBLE, value)


def _string_literal(text: str, collation: str) -> Literal:
    """Bytes that are not text, as old dumps quote their BLOBs, make a binary string."""
    if collation == BINARY or not _is_text(text):
        return literal_of(text.encode(errors="surrogateescape"))
    return Literal(_string_type(len(text), collation), text)


def _is_text(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def bind_literal(analyzer: Analyzer, node: nodes.Literal) -> Literal:
    text = node.text
    match node.kind:
        case LiteralKind.INTEGER if len(text) < 19:
            return literal_of(int(text))
        case LiteralKind.INTEGER:
            return _long_integer(Decimal(text))
        case LiteralKind.STRING if node.charset is not None:
            return _introduced(text.encode(errors="surrogateescape"), node.charset)
        case LiteralKind.STRING:
            return text_literal(analyzer, text)
        case LiteralKind.DECIMAL:
            return _written_decimal(Decimal(text))
        case LiteralKind.FLOAT:
            return _double_literal(float(text), text)
        case LiteralKind.NULL:
            return NULL
        case LiteralKind.BOOLEAN:
            return literal_of(text == "1")
        case LiteralKind.HEX | LiteralKind.BITS:
            bits = 4 if node.kind is LiteralKind.HEX else 1
            data = int(text or "0", 2**bits).to_bytes(-(-len(text) * bits // 8))
            if node.charset is not None:
                return _introduced(data, node.charset)
            return HexLiteral(_string_type(len(data), BINARY), data)
    return _temporal_literal(analyzer, node)


def _long_integer(value: Decimal) -> Literal:
    if value < 2**64:
        return literal_of(int(value))
    if 10**types.MAX_DECIMAL_DIGITS <= value < 2**127:
        return _required(types.LARGEINT, int(value))
    return decimal_literal(value)


def _introduced(data: bytes, charset_name: str) -> Literal:
    charset = collations.charset(charset_name)
    if charset.name == BINARY:
        return literal_of(data)
    text = decode(data, charset.name)
    if text is None:
        message = f"Invalid {charset.name} character string: '{data[:3].hex().upper()}'"
        raise SqlError(Er.INVALID_CHARACTER_STRING, message)
    return literal_of(text, charset.default_collation)


def _temporal_literal(analyzer: Analyzer, node: nodes.Literal) -> Literal:
    is_date = node.kind is LiteralKind.DATE
    if node.kind is LiteralKind.TIME:
        span = temporal.parse_time(node.text)
        if span and span.clean and "-" not in node.text.strip()[1:]:
            return _required(types.time(span.scale), span.micros)
    elif (moment := temporal.parse_datetime(node.text)) and moment.has_time != is_date:
        type, value = types.DATE if is_date else types.datetime(moment.scale), moment.value
        if moment.clean and isinstance(value, dt.datetime):
            zone = analyzer.time_zone
            return _required(type, value.date() if is_date else zones.shifted(value, zone, zone))
        if moment.clean and "NO_ZERO_DATE" not in analyzer.environment.sql_mode:
            return _required(type, value)
    what = "DATETIME" if node.kind is LiteralKind.TIMESTAMP else node.kind.name
    raise SqlError(Er.WRONG_VALUE, f"Incorrect {what} value: '{node.text}'")
