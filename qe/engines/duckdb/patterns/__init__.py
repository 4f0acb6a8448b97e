"""MySQL's regular expressions (ICU's), translated for DuckDB's RE2 and for the `regex` package."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import re2

from analysis.base.errors import Er, SqlError
from qe.engines.duckdb.patterns.reader import fault
from qe.engines.duckdb.patterns.translation import Translation

if TYPE_CHECKING:
    from regex import Pattern

_ICU_FLAGS = {"c": "", "i": "i", "m": "m", "n": "s", "u": "d"}


@dataclass(frozen=True, slots=True)
class NativePattern:
    text: str
    differs_on: str  # a character class: RE2 may answer otherwise for text that has one of these
    matches_nothing: bool  # the empty string, which RE2 replaces in fewer places
    has_line_anchors: bool  # without which only a line end that comes last makes a difference


@functools.lru_cache(maxsize=256)
def translated(pattern: str, flags: str, *, for_re2: bool = False) -> Translation:
    """Of the flags c and i, the last counts."""
    if set(flags) - _ICU_FLAGS.keys():
        raise SqlError(Er.WRONG_ARGUMENTS, "Incorrect arguments to regexp_like")
    kept = flags.replace("i", "") if flags.rfind("c") > flags.rfind("i") else flags
    try:
        return Translation(pattern, frozenset(map(_ICU_FLAGS.__getitem__, kept)), for_re2=for_re2)
    except RecursionError:
        raise fault(Er.REGEXP_PATTERN_TOO_BIG) from None


@functools.lru_cache(maxsize=256)
def compiled(pattern: str, flags: str) -> Pattern[str]:
    import regex  # on first use, to keep it out of the start-up time

    try:
        return regex.compile(translated(pattern, flags).whole.text, regex.VERSION1)
    except (RecursionError, OverflowError):
        raise fault(Er.REGEXP_PATTERN_TOO_BIG) from None
    except regex.error:  # such as a reference to a group from within it
        raise fault(Er.REGEXP_UNIMPLEMENTED) from None


@functools.lru_cache(maxsize=256)
def native(pattern: str, flags: str) -> NativePattern | None:
    """The pattern for RE2, unless it needs what RE2 lacks."""
    found = translated(pattern, flags, for_re2=True)
    if found.needs_backtracking or re2_fault(found.whole.text):
        return None
    differs_on = "".join(sorted(found.differs_on))
    return NativePattern(
        found.whole.text, differs_on, found.whole.may_be_empty, found.has_line_anchors
    )


def re2_fault(pattern: str) -> str | None:
    quiet = re2.Options()
    quiet.log_errors = False
    try:
        re2.compile(pattern, quiet)
    except re2.error as error:
        return str(error.args[0].decode(errors="replace"))
    return None


def replacement_pieces(replacement: str, pattern: Translation) -> list[str | int]:
    """Text to copy and the numbers of groups, which are written $1 or ${name}."""
    pieces: list[str | int] = []
    digits = r"\d\d?" if pattern.groups > 9 else r"\d"
    for token in re.findall(rf"\\.?|\$(?:{digits}|\{{\w+\}})?|[^\\$]+", replacement, re.DOTALL):
        if not token.startswith("$"):
            pieces.append(token.removeprefix("\\"))
        elif token[1:].isdigit() and int(token[1:]) <= pattern.groups:
            pieces.append(int(token[1:]))
        elif token[1:].isdigit():
            raise SqlError(
                Er.REGEXP_INDEX_OUTOFBOUNDS_ERROR,
                "Index out of bounds in regular expression search.",
            )
        elif token[2:-1] in pattern.names:
            pieces.append(pattern.names[token[2:-1]])
        else:
            raise fault(Er.REGEXP_INVALID_CAPTURE_GROUP_NAME)
    return pieces
