"""DATE_FORMAT, TIME_FORMAT and STR_TO_DATE, with a constant format translated beforehand."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence

from analysis.bound.expressions import Call
from analysis.functions.arguments import constant
from analysis.functions.dates.operands import DAY
from analysis.functions.dates.reading import pieces_of
from qe.engines.duckdb.functions.dates import clock_field, week
from qe.engines.duckdb.templates import let, rarely, text
from qe.engines.templates import (
    Lowerings,
)

# What each specifier writes: a format for DuckDB's strftime, if it starts with %, or else SQL.
_TIME_OF_DAY = {
    "H": "%H",
    "k": "%-H",
    "h": "%I",
    "I": "%I",
    "l": "%-I",
    "i": "%M",
    "s": "%S",
    "S": "%S",
    "f": "%f",
    "p": "%p",
    "r": "%I:%M:%S %p",
    "T": "%H:%M:%S",
}
_CALENDAR = {
    "Y": "%Y",
    "y": "%y",
    "m": "%m",
    "c": "%-m",
    "d": "%d",
    "e": "%-d",
    "j": "%j",
    "w": "%w",
    "M": "%B",
    "b": "%b",
    "W": "%A",
    "a": "%a",
    "D": "day({0}) || CASE WHEN day({0}) // 10 = 1 THEN 'th' "
    "ELSE coalesce(['st', 'nd', 'rd'][day({0}) % 10], 'th') END",
    **{letter: f"printf('%02d', {week('{0}', mode)})" for mode, letter in enumerate("UuVv")},
    "X": f"printf('%04d', {week('{0}', 2, with_year=True)} // 100)",
    "x": f"printf('%04d', {week('{0}', 3, with_year=True)} // 100)",
}
# A TIME and the zero date have no name, week or weekday.
_NO_CALENDAR = {
    **dict.fromkeys(_CALENDAR, "NULL"),
    "Y": "'0000'",
    "y": "'00'",
    "m": "'00'",
    "d": "'00'",
    "c": "'0'",
    "e": "'0'",
}
_HOURS = f"printf('%02d', {clock_field('HOUR')})"
_TIME_AS_MOMENT = f"make_timestamp(abs({{0}}) % {DAY})"
_OF_DATE = _TIME_OF_DAY | _CALENDAR
_OF_ZERO_DATE = _TIME_OF_DAY | _NO_CALENDAR | {"D": "'0th'", "j": "'000'"}
_OF_TIME = {
    **_TIME_OF_DAY,
    **_NO_CALENDAR,
    "H": _HOURS,
    "k": f"CAST({clock_field('HOUR')} AS VARCHAR)",
    "T": f"{_HOURS} || strftime({_TIME_AS_MOMENT}, ':%M:%S')",
}


def _written(call: Call, moment: str, meanings: Mapping[str, str]) -> str:
    format = constant(call.arguments[1])
    if not isinstance(format, str):
        return _written_by_row(moment, meanings)
    parts = []
    pieces = [_meaning(piece, meanings) for piece in pieces_of(format)]
    for for_strftime, run in itertools.groupby(pieces, lambda piece: piece[0]):
        texts = [piece for _, piece in run]
        parts += [f"strftime({moment}, {text(''.join(texts))})"] if for_strftime else texts
    return f"CAST({' || '.join(parts) or 'NULL'} AS VARCHAR)"


def _meaning(piece: str, meanings: Mapping[str, str]) -> tuple[bool, str]:
    """Whether the piece is for strftime, and its translation."""
    if piece.startswith("%") and piece[1:] in meanings:
        return meanings[piece[1:]].startswith("%"), meanings[piece[1:]]
    return True, (piece.removeprefix("%") or "%").replace("%", "%%")


def _written_by_row(moment: str, meanings: Mapping[str, str]) -> str:
    cases = " ".join(
        f"WHEN '%{letter}' THEN {f'strftime({moment}, {text(sql)})' if sql[0] == '%' else sql}"
        for letter, sql in meanings.items()
    )
    piece = f"CASE piece {cases} ELSE right(piece, 1) END"
    pieces = f"list_transform(regexp_extract_all({{1}}, '(?s)%?.'), {{lambda}} piece: {piece})"
    return (
        f"CASE WHEN {{1}} <> '' THEN list_reduce({pieces}, {{lambda}} done, more: done || more) END"
    )


def _format_date(call: Call) -> str:
    return (
        f"CASE WHEN isfinite({{0}}) THEN {_written(call, '{0}', _OF_DATE)} "
        f"WHEN isinf({{0}}) THEN {_written(call, 'make_timestamp(0)', _OF_ZERO_DATE)} END"
    )


def _format_time(call: Call) -> str:
    sign = "CASE WHEN {0} < 0 THEN '-' WHEN {0} >= 0 THEN '' END"
    return f"({sign} || {_written(call, _TIME_AS_MOMENT, _OF_TIME)})"


# Specifiers that strptime reads as MySQL does, given text of this form.
_READ_ALIKE = {
    "%Y": ("%Y", r"[1-9]\d\d\d"),
    "%y": ("%y", r"[0-57-9]\d|6[0-8]"),  # 69 is 2069 to MySQL alone
    **dict.fromkeys(["%m", "%c"], ("%m", r"\d\d?")),
    **dict.fromkeys(["%d", "%e"], ("%d", r"\d\d?")),
    **dict.fromkeys(["%H", "%k"], ("%H", r"[01]?\d|2[0-3]")),
    "%i": ("%M", r"[0-5]?\d"),
    **dict.fromkeys(["%s", "%S"], ("%S", r"[0-5]?\d")),
    "%T": ("%H:%M:%S", r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d"),
    **dict.fromkeys(["%h", "%I", "%l"], ("%I", "0?[1-9]|1[0-2]")),
    "%p": ("%p", "[AP]M"),
    "%f": ("%f", r"\d{6}"),
    "%b": ("%b", "[A-Za-z]{3}"),
    "%M": ("%B", "[A-Za-z]+"),
}


def _read_moment(call: Call) -> str:
    """strptime takes the regular values, and Python whatever it leaves."""
    in_python = "{py}read_moment({0}, {1})"
    pieces = pieces_of(str(constant(call.arguments[1]) or "%"))
    regular = _read_by_week(pieces) or _read_by_month(pieces)
    if regular is None:
        return f"CAST(make_timestamp({in_python}) AS {{type}})"
    odd = f"CASE WHEN {{0}} IS NOT NULL THEN make_timestamp({rarely(in_python)}) END"
    return f"CAST(coalesce({regular}, {odd}) AS {{type}})"


def _read_by_week(pieces: Sequence[str]) -> str | None:
    """A year, a week and a weekday's name, which is how BI tools find the start of a week."""
    if tuple(pieces) not in (("%X", "%V", " ", "%W"), ("%x", "%v", " ", "%W")):
        return None
    days = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
    if pieces[0] == "%X":  # whose first week has the first Sunday
        days, day, place = ["Sunday", *days], 7, "dayofweek(d)"
    else:  # or, as in ISO 8601, the fourth of January
        days, day, place = [*days, "Sunday"], 4, "isodow(d) - 1"
    anchor = f"make_date(CAST({{0}}[:4] AS INTEGER), 1, {day})"
    later = f"7 * CAST({{0}}[5:6] AS INTEGER) + list_position({days}, {{0}}[8:]) - 8"
    form = text(rf"[1-8]\d\d\d(0[1-9]|[1-4]\d|5[0-3]) ({'|'.join(days)})")
    date = let("d", anchor, f"d + CAST({later} - ({place}) AS INTEGER)")
    return f"CASE WHEN regexp_full_match({{0}}, {form}) THEN {date} END"


def _read_by_month(pieces: Sequence[str]) -> str | None:
    steps = [_READ_ALIKE.get(piece) or (piece, re.escape(piece)) for piece in pieces]
    format = "".join(step for step, _ in steps)
    alike = all(piece in _READ_ALIKE or re.fullmatch("[-/.:, TZ]+", piece) for piece in pieces)
    if not (alike and all(re.search(part, format) for part in ("%[Yy]", "%[mbB]", "%d"))):
        return None
    if re.search("%[Ip]", format) and ("%H" in format or not re.search("%I.*%p", format)):
        return None
    form = text("".join(f"(?:{pattern})" for _, pattern in steps))
    return (
        f"CASE WHEN regexp_full_match({{0}}, {form}) THEN try_strptime({{0}}, {text(format)}) END"
    )


PRIMITIVES: Lowerings = {
    "format_date": _format_date,
    "format_time": _format_time,
    "read_moment": _read_moment,
    "read_time": "{py}read_time({0}, {1})",
}
