"""DATE_FORMAT and TIME_FORMAT, with a constant format translated beforehand."""

from __future__ import annotations

from collections.abc import Mapping

from analysis.bound.expressions import Call
from analysis.functions.dates.reading import pieces_of
from qe.engines.spark.errors import refusal
from qe.engines.spark.functions.dates import clock_field, week
from qe.engines.spark.templates import known, text
from qe.engines.templates import (
    Lowerings,
)

_JAVA_PATTERNS = {
    "Y": "yyyy",
    "y": "yy",
    "m": "MM",
    "c": "M",
    "d": "dd",
    "e": "d",
    "j": "DDD",
    "M": "MMMM",
    "b": "MMM",
    "W": "EEEE",
    "a": "EEE",
    "H": "HH",
    "k": "H",
    "h": "hh",
    "I": "hh",
    "l": "h",
    "i": "mm",
    "s": "ss",
    "S": "ss",
    "f": "SSSSSS",
    "p": "a",
    "r": "hh:mm:ss a",
    "T": "HH:mm:ss",
}


def _padded(number: str, digits: int) -> str:
    return f"lpad(CAST({number} AS STRING), {digits}, '0')"


_SPECIFIERS = {
    **{letter: f"date_format({{0}}, '{pattern}')" for letter, pattern in _JAVA_PATTERNS.items()},
    **{letter: _padded(week(mode), 2) for mode, letter in enumerate("UuVv")},
    "X": _padded(f"{week(2, with_year=True)} DIV 100", 4),
    "x": _padded(f"{week(3, with_year=True)} DIV 100", 4),
    "w": _padded("dayofweek({0}) - 1", 1),
    "D": "date_format({0}, 'd') || CASE WHEN day({0}) IN (1, 21, 31) THEN 'st' "
    "WHEN day({0}) IN (2, 22) THEN 'nd' WHEN day({0}) IN (3, 23) THEN 'rd' ELSE 'th' END",
}


_TIME_AS_MOMENT = "timestamp_micros(abs({0}))"
_HOURS = f"format_string('%02d', {clock_field('HOUR')})"
_OF_TIME = {
    **{letter: _SPECIFIERS[letter].replace("{0}", _TIME_AS_MOMENT) for letter in "hIlisSfpr"},
    "H": _HOURS,
    "k": f"CAST({clock_field('HOUR')} AS STRING)",
    "T": f"{_HOURS} || date_format({_TIME_AS_MOMENT}, ':mm:ss')",
}


def _written(call: Call, meanings: Mapping[str, str]) -> str:
    def piece_sql(piece: str) -> str:
        if not (piece.startswith("%") and piece[1:] in _SPECIFIERS):
            return text(piece.removeprefix("%") or "%")
        if piece[1:] not in meanings:
            raise refusal(f"{piece} in the format of a TIME")
        return meanings[piece[1:]]

    written = " || ".join(map(piece_sql, pieces_of(known(call, 1)))) or "CAST(NULL AS STRING)"
    return f"CASE WHEN {{0}} IS NOT NULL THEN {written} END"


def _format_time(call: Call) -> str:
    return f"(CASE WHEN {{0}} < 0 THEN '-' ELSE '' END || {_written(call, _OF_TIME)})"


PRIMITIVES: Lowerings = {
    "format_date": lambda call: _written(call, _SPECIFIERS),
    "format_time": _format_time,
}
