"""Writing and reading dates by a format."""

from __future__ import annotations

import datetime as dt

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Expr
from analysis.bound.primitives import Primitive
from analysis.functions.arguments import constant, text_type
from analysis.functions.building import cast
from analysis.functions.coercion import as_text
from analysis.functions.dates.operands import clock, counted, moment
from analysis.functions.dates.partial import or_partial
from analysis.functions.dates.reading import pieces_of, read_moment, read_time
from analysis.functions.literals import literal_of, text_literal
from analysis.functions.refusals import REFUSALS
from analysis.functions.registry import Scope, apply, call, folds, function, syntax_function
from analysis.syntax import nodes

_WIDTHS = {"M": 64, "W": 64, "a": 32, "b": 32, "r": 11, "T": 8, "H": 7, "k": 7, "f": 6, "j": 3}
_WIDTHS |= dict.fromkeys("DYXx", 4)
# By standard: the format of a date, of a time, and of a DATETIME's time.
_STANDARD_FORMATS = {
    "USA": ("%m.%d.%Y", "%h:%i:%s %p", "%Y-%m-%d %H.%i.%s"),
    "JIS": ("%Y-%m-%d", "%H:%i:%s", "%Y-%m-%d %H:%i:%s"),
    "ISO": ("%Y-%m-%d", "%H:%i:%s", "%Y-%m-%d %H:%i:%s"),
    "EUR": ("%d.%m.%Y", "%H.%i.%s", "%Y-%m-%d %H.%i.%s"),
    "INTERNAL": ("%Y%m%d", "%H%i%s", "%Y%m%d%H%i%s"),
}
_STANDARD_KINDS = {"DATE": 0, "TIME": 1, "DATETIME": 2, "TIMESTAMP": 2}
_DORIS_FORMATS = {
    "yyyyMMdd": "%Y%m%d",
    "yyyy-MM-dd": "%Y-%m-%d",
    "yyyy-MM-dd HH:mm:ss": "%Y-%m-%d %H:%i:%s",
}


def _date_pattern(analyzer: Analyzer, format: Expr) -> Expr:
    """Doris knows three formats in Java's spelling, which to MySQL are plain text."""
    format = as_text(format)
    known = constant(format) if analyzer.doris_dialect else None
    if isinstance(known, str) and known in _DORIS_FORMATS:
        return literal_of(_DORIS_FORMATS[known])
    return format


def _result_type(analyzer: Analyzer, format: Expr) -> SqlType:
    known = constant(format)
    if not isinstance(known, str):
        return text_type(analyzer, 10 * types.text_length(format.type))
    widths = (_WIDTHS.get(p[1:], 2) if p[0] == "%" else len(p) for p in pieces_of(known))
    return text_type(analyzer, sum(widths))


@function("DATE_FORMAT")
def date_format(analyzer: Analyzer, value: Expr, format: Expr) -> Expr:
    format = _date_pattern(analyzer, format)
    return _formatted(analyzer, _result_type(analyzer, format), value, format)


def _formatted(analyzer: Analyzer, type: SqlType, value: Expr, format: Expr) -> Expr:
    def usual(value: Expr) -> Expr:
        return apply("format_date", type, moment(value), format, nullable=True)

    return or_partial(analyzer, value, usual, format, lambda text: cast(text, type))


@function("TIME_FORMAT")
def time_format(analyzer: Analyzer, value: Expr, format: Expr) -> Expr:
    format = as_text(format)
    type = _result_type(analyzer, format)
    return apply("format_time", type, clock(value), format, nullable=True)


def _name(analyzer: Analyzer, value: Expr, specifier: str) -> Expr:
    return _formatted(analyzer, text_type(analyzer, 9), value, literal_of(specifier))


@function("DAYNAME")
def dayname(analyzer: Analyzer, value: Expr) -> Expr:
    return _name(analyzer, counted(value), "%W")


@function("MONTHNAME")
def monthname(analyzer: Analyzer, value: Expr) -> Expr:
    return _name(analyzer, value, "%M")


@syntax_function("GET_FORMAT")
def get_format(node: nodes.Call, scope: Scope) -> Expr:
    match node.arguments:
        case (nodes.Word(kind), standard) if kind.upper() in _STANDARD_KINDS:
            analyzer, column = scope.analyzer, _STANDARD_KINDS[kind.upper()]
            name = as_text(scope.bind(standard))
            formats = {key: row[column] for key, row in _STANDARD_FORMATS.items()}
            if known := formats.get(str(constant(name)).upper()):
                return text_literal(analyzer, known)
            names = map(literal_of, formats)
            position = call(analyzer, "FIELD", call(analyzer, "UPPER", name), *names)
            choices = (text_literal(analyzer, format) for format in formats.values())
            return call(analyzer, "ELT", position, *choices)
    raise SqlError(Er.PARSE_ERROR, "GET_FORMAT takes DATE, TIME or DATETIME, and a standard")


def _type_read_by(format: Expr) -> SqlType:
    known = constant(format)
    if not isinstance(known, str):
        return types.datetime(6)
    letters = {piece[1:] for piece in pieces_of(known) if piece.startswith("%")}
    scale = 6 if "f" in letters else 0
    if letters.isdisjoint("HISThiklrsf"):
        return types.DATE
    return types.time(scale) if letters.isdisjoint("MVUXYWabcjmvuxyw") else types.datetime(scale)


@function("STR_TO_DATE")
def str_to_date(analyzer: Analyzer, text: Expr, format: Expr) -> Expr:
    format = _date_pattern(analyzer, format)
    type = _type_read_by(format)
    primitive: Primitive = "read_time" if type.kind is Kind.TIME else "read_moment"
    return apply(primitive, type, as_text(text), format, nullable=True)


@folds("read_moment", "read_time")
def _read(type: SqlType, text: str, format: str) -> dt.date | int:
    value = (read_time if type.kind is Kind.TIME else read_moment)(text, format)
    if value is None:  # NULL or an error, which is known only when the statement runs
        raise SqlError(*REFUSALS["read_moment"])
    return value.date() if isinstance(value, dt.datetime) and type.kind is Kind.DATE else value
