"""DATE_FORMAT, with a constant format translated beforehand."""

from __future__ import annotations

from analysis.bound.expressions import Call
from analysis.functions.dates.reading import pieces_of
from qe.engines.scalar import Lowering
from qe.engines.spark.functions.dates import week
from qe.engines.spark.templates import known, text

_JAVA_PATTERNS = {
    "Y": "yyyy", "y": "yy", "m": "MM", "c": "M", "d": "dd", "e": "d", "j": "DDD",
    "M": "MMMM", "b": "MMM", "W": "EEEE", "a": "EEE",
    "H": "HH", "k": "H", "h": "hh", "I": "hh", "l": "h", "i": "mm", "s": "ss", "S": "ss",
    "f": "SSSSSS", "p": "a", "r": "hh:mm:ss a", "T": "HH:mm:ss",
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


def _piece(piece: str) -> str:
    if piece.startswith("%") and piece[1:] in _SPECIFIERS:
        return _SPECIFIERS[piece[1:]]
    return text(piece.removeprefix("%") or "%")


def _format_date(call: Call) -> str:
    written = " || ".join(map(_piece, pieces_of(known(call, 1)))) or "CAST(NULL AS STRING)"
    return f"CASE WHEN {{0}} IS NOT NULL THEN {written} END"


PRIMITIVES: dict[str, Lowering] = {"format_date": _format_date}
