"""Finds the separator and the header of delimited text from its first lines."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fe.errors import CommandError
from fe.importing.source import Hints

_SEPARATORS = (",", "\t", ";", "|")
_SAMPLE_ROWS = 500
_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?\r?\n')
_YEAR = re.compile(r"(?:1[89]|2[01])\d\d")
_LOOKS_LIKE_DATA = re.compile(r"[-+]?\d[\d.,:/ -]*")


@dataclass(frozen=True, slots=True)
class Shape:
    separator: str
    names: list[str]  # one for each field; empty where the header has none
    title_lines: int
    lines_before_data: int
    has_header: bool
    padded: bool = False  # a space follows each separator, and is not data


class _Row(NamedTuple):
    lines_before: int
    last_line: int
    cells: list[str]


def sniff(sample: str, hints: Hints, known_columns: Collection[str]) -> Shape:
    declared = _EXCEL_SEPARATOR.match(sample)
    skipped = hints.skip_lines or int(bool(declared))
    separator = (hints.separator or "").replace("\\t", "\t") or (declared and declared[1])
    separator = separator or _likeliest_separator(sample, skipped)
    rows = _rows(sample, separator, skipped)
    if not rows:
        raise CommandError("the file has no rows")
    if hints.skip_lines is None and hints.header is not False:
        rows = rows[_title_rows(rows, known_columns) :]
    first, *data = rows
    if not _has_header(first, data, hints, known_columns):
        unnamed = [""] * len(first.cells)
        return Shape(separator, unnamed, first.lines_before, first.lines_before, has_header=False)
    padded = len(first.cells) > 1 and all(cell.startswith(" ") for cell in first.cells[1:])
    if padded and f'{separator} "' in sample and f'{separator}"' not in sample:
        separator += " "  # else the quotes would not be at the start of their fields
        first, *data = _rows(sample, separator, first.lines_before)
    names = _fitted([" ".join(cell.split()) for cell in first.cells], data)
    return Shape(separator, names, first.lines_before, first.last_line, True, padded)


def _rows(sample: str, separator: str, skipped: int) -> list[_Row]:
    """Those that are not blank."""
    lines = itertools.islice(io.StringIO(sample.replace(separator, "\x1f"), None), skipped, None)
    csv.field_size_limit(max(csv.field_size_limit(), len(sample) + 1))
    reader = csv.reader(lines, delimiter="\x1f")
    rows, before = [], skipped
    for cells in itertools.islice(reader, _SAMPLE_ROWS):
        if _filled(cells):
            rows.append(_Row(before, skipped + reader.line_num, cells))
        before = skipped + reader.line_num
    return rows


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _usual_width(rows: Sequence[_Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _likeliest_separator(sample: str, skipped: int) -> str:
    """The one that gives most rows the same number of fields."""
    scores = {}
    for separator in _SEPARATORS:
        rows = _rows(sample, separator, skipped)
        split = [row for row in rows if len(row.cells) > 1]
        width = _usual_width(split)
        if 2 * len(split) > len(rows) or len(split) > 1:
            scores[separator] = sum(len(row.cells) == width for row in split), width
    best = [separator for separator in scores if scores[separator] == max(scores.values())]
    if len(best) > 1:
        raise CommandError(f"the separator may be {best[0]!r} or {best[1]!r}; give --separator")
    return best[0] if best else ","


def _title_rows(rows: Sequence[_Row], known_columns: Collection[str]) -> int:
    """How many rows come before the header, which is the first that is mostly filled."""
    for count, row in enumerate(rows):
        if _names_columns(row, known_columns):
            return count if all(_filled(title.cells) <= 2 for title in rows[:count]) else 0
    width = max(_filled(row.cells) for row in rows if len(row.cells) == _usual_width(rows))
    for count, row in enumerate(rows):
        unnamed_index = len(row.cells) == 2 and not row.cells[0]
        if 2 * _filled(row.cells) > width or unnamed_index:
            return count
    return 0


def _names_columns(row: _Row, known_columns: Collection[str]) -> bool:
    names = {cell.strip().lower() for cell in row.cells} - {""}
    return len(names) > 1 and names <= set(map(str.lower, known_columns))


def _has_header(
    row: _Row, data: Sequence[_Row], hints: Hints, known_columns: Collection[str]
) -> bool:
    if hints.header is not None or _names_columns(row, known_columns):
        return hints.header is not False
    years = _year_columns(row, data)
    for position, cell in enumerate(row.cells):
        if position not in years and _LOOKS_LIKE_DATA.fullmatch(cell.strip()):
            raise CommandError(
                f"line {row.last_line} has '{cell}' where a column's name should be;"
                " give --no-header, --header or --skip-lines"
            )
    return True


def _year_columns(row: _Row, data: Sequence[_Row]) -> Collection[int]:
    """Where several years stand in order, above values that are mostly not years."""
    years = {at: int(cell) for at, cell in enumerate(row.cells) if _YEAR.fullmatch(cell.strip())}
    below = [cell.strip() for r in data for at, cell in enumerate(r.cells) if at in years]
    rising = sorted(set(years.values()))
    in_order = len(years) > 1 and list(years.values()) in (rising, rising[::-1])
    return (
        years if in_order and 2 * sum(map(bool, map(_YEAR.fullmatch, below))) < len(below) else ()
    )


def _fitted(names: list[str], data: Sequence[_Row]) -> list[str]:
    """Spreadsheets leave empty fields after the last column, in the header or in the rows."""
    named = max((number for number, name in enumerate(names, 1) if name), default=0)
    if any(_filled(row.cells[len(names) :]) for row in data):
        return names
    width = max(named, _usual_width(data))
    return (names + [""] * width)[:width]
