"""Regular expressions that RE2 cannot match as MySQL's ICU does, and the less usual arguments."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from analysis.base.errors import Er, SqlError
from analysis.base.interruption import checkpoint
from qe.engines.duckdb.patterns import compiled, replacement_pieces, translated
from qe.engines.duckdb.python_functions import python_function, regexp_overflow
from qe.engines.standard import LONGEST

if TYPE_CHECKING:
    from regex import Match

_TIMEOUT_SECONDS = 1.0  # for one value: backtracking can take for ever


def _matches(text: str, pattern: str, flags: str, position: int) -> Iterator[Match[str]]:
    if not 1 <= position <= len(text) + 1:
        raise _out_of_bounds()
    try:
        yield from compiled(pattern, flags).finditer(
            text, position - 1, concurrent=True, timeout=_TIMEOUT_SECONDS
        )
    except TimeoutError:
        raise SqlError(
            Er.REGEXP_TIME_OUT, "Timeout exceeded in regular expression match."
        ) from None


def _nth(matches: Iterator[Match[str]], occurrence: int) -> Match[str] | None:
    return next(itertools.islice(matches, max(occurrence, 1) - 1, None), None)


def _out_of_bounds() -> SqlError:
    return SqlError(
        Er.REGEXP_INDEX_OUTOFBOUNDS_ERROR, "Index out of bounds in regular expression search."
    )


@python_function("BOOLEAN")
def regexp_like(text: str, pattern: str, flags: str) -> bool:
    return _nth(_matches(text, pattern, flags, 1), 1) is not None


@python_function("VARCHAR")
def regexp_substr(
    text: str, pattern: str, flags: str, position: int, occurrence: int
) -> str | None:
    match = _nth(_matches(text, pattern, flags, position), occurrence)
    return match[0] if match else None


@python_function("BIGINT")
def regexp_instr(
    text: str, pattern: str, flags: str, position: int, occurrence: int, end: int
) -> int:
    if end not in (0, 1):
        raise SqlError(
            Er.WRONG_ARGUMENTS,
            "Incorrect arguments to regexp_instr: return_option must be 1 or 0.",
        )
    if not 1 <= position <= max(len(text), 1):
        raise _out_of_bounds()
    match = _nth(_matches(text[position - 1 :], pattern, flags, 1), occurrence)
    return match.span()[end] + position if match else 0


@python_function("VARCHAR")
def regexp_replace(
    text: str, pattern: str, flags: str, replacement: str, position: int, occurrence: int
) -> str:
    if position < 1:
        raise SqlError(
            Er.WRONG_PARAMETERS_TO_NATIVE_FCT,
            "Incorrect parameters in the call to native function 'regexp_replace'",
        )
    matches = _matches(text, pattern, flags, position)
    if occurrence:
        matches = filter(None, [_nth(matches, occurrence)])
    parts, done, size = [], 0, 0
    pieces = None
    for match in matches if text else ():
        checkpoint()
        parts.append(text[done : match.start()])
        pieces = pieces or replacement_pieces(replacement, translated(pattern, flags))
        for piece in pieces:
            parts.append(piece if isinstance(piece, str) else match[piece] or "")
            if (size := size + len(parts[-1])) > LONGEST:
                raise regexp_overflow()
        done = match.end()
    return "".join(parts) + text[done:]
