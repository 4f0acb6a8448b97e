"""Records as JSON lines or CSV, in which nothing that a user typed can act on its reader."""

from __future__ import annotations

import csv
import datetime as dt
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import orjson

from qe.audit.review import Row

# What a terminal obeys, and what reorders the text around it.
_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
_CONTROL = re.compile(f"[{_CONTROLS}]")
_FORMULA = re.compile(r"\t|\s*[-+=@]")


def visible(text: str) -> str:
    """Spell out control characters, as JSON does. Tabs and line feeds stay."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def visible_lines(text: str) -> str:
    """For where text may have several lines, which CR LF ends as well as LF does."""
    return "\r\n".join(map(visible, text.split("\r\n")))


def json_lines(rows: Iterable[Row]) -> Iterator[str]:
    options = orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE
    return (visible(orjson.dumps(row, option=options).decode()) for row in rows)


def csv_lines(fields: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    # Text is always quoted, lest a spreadsheet that splits at `;` find a cell within it.
    writer = csv.writer(_Returned(), quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    yield ",".join(fields) + "\n"
    yield from (writer.writerow([_cell(row[name]) for name in fields]) for row in rows)


class _Returned:
    """A file for `csv.writer`, whose `writerow` gives back what `write` does."""

    def write(self, line: str) -> str:
        return line


def _cell(value: Any) -> object:
    match value:
        case str():
            text = visible_lines(value)
            return f"'{text}" if _FORMULA.match(text) else text
        case bool():
            return int(value)
        case dt.datetime():
            return value.isoformat(timespec="microseconds") + "Z"
        case list() | dict():
            return visible(orjson.dumps(value).decode())
    return value
