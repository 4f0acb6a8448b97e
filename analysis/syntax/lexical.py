"""Where quotes and comments begin and end. The splitter, lexer, masking and digest agree on it.

A regular expression holds the interpreter lock while it runs, so long text is read in steps.
"""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass

STEP = 1 << 16
BLANKS = " \t\n\r\v\f"
QUOTES = "'\"`"
MYSQL_VERSION = 80033

# A letter, a digit, _, $ or anything beyond ASCII. The positive form takes long to compile.
NAME_CHARACTER = r"[^\x00-#%-/:-@\[-^`{-\x7f]"
COMMENT_START = r"/\*|\#|--(?![^\x00-\x20\x7f])"

_COMMENT_START = re.compile(COMMENT_START)
_VERSIONED = re.compile(r"/\*!([0-9]{6}(?=\s)|[0-9]{5})?")
_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a"}
_ESCAPES |= {"%": "\\%", "_": "\\_"}  # kept whole, for LIKE


@dataclass(frozen=True, slots=True)
class Quoting:
    """What sql_mode says about quotes."""

    ansi_quotes: bool = False
    backslash_escapes: bool = True

    def is_string(self, quote: str) -> bool:
        return quote == "'" or (quote == '"' and not self.ansi_quotes)

    def escapes(self, quote: str) -> bool:
        return self.backslash_escapes and self.is_string(quote)

    def body(self, quote: str) -> str:
        """A pattern for what stands between two quotes."""
        if self.escapes(quote):
            return rf"[^{quote}\\]*+(?:(?:\\[\s\S]|{quote}{quote})[^{quote}\\]*+)*+"
        return rf"[^{quote}]*+(?:{quote}{quote}[^{quote}]*+)*+"

    def quoted(self, quotes: str = QUOTES) -> str:
        """A pattern for quoted text. It needs a character after it, lest a step cut `''` in two."""
        return "|".join(f"{quote}{self.body(quote)}{quote}(?=[^{quote}])" for quote in quotes)


@functools.lru_cache(maxsize=64)
def quoting_of(sql_mode: frozenset[str]) -> Quoting:
    return Quoting("ANSI_QUOTES" in sql_mode, "NO_BACKSLASH_ESCAPES" not in sql_mode)


@functools.cache
def _body(quoting: Quoting, quote: str) -> re.Pattern[str]:
    return re.compile(quoting.body(quote))


def run_end(pattern: re.Pattern[str], text: str, start: int, end: int | None = None) -> int:
    """Where a run of the pattern ends, one step away at the most."""
    limit = start + STEP if end is None else min(end, start + STEP)
    found = pattern.match(text, start, limit)
    return found.end() if found else start


def long_run_end(pattern: re.Pattern[str], text: str, position: int) -> int:
    while (reached := run_end(pattern, text, position)) > position:
        position = reached
    return position


def quote_end(text: str, start: int, quoting: Quoting) -> int | None:
    """The offset after the quoted text that opens at `start`, or None if it never closes."""
    quote = text[start]
    position = long_run_end(_body(quoting, quote), text, start + 1)
    return position + 1 if text.startswith(quote, position) else None


def unquote(quoted: str, quoting: Quoting) -> str:
    quote, body = quoted[0], quoted[1:-1]
    if "\\" not in body or not quoting.escapes(quote):
        return body.replace(quote * 2, quote)
    escape = re.compile(rf"\\([\s\S])|{quote}{quote}")
    return escape.sub(lambda found: _ESCAPES.get(found[1], found[1] or quote), body)


def starts_comment(text: str, start: int) -> bool:
    return _COMMENT_START.match(text, start) is not None


def code_start(text: str, start: int) -> int | None:
    """Where the code begins, if a `/*!` comment for this version of MySQL opens at `start`."""
    found = _VERSIONED.match(text, start)
    return found.end() if found and int(found[1] or 0) <= MYSQL_VERSION else None


def comment_end(text: str, start: int) -> int | None:
    """The offset after the comment that opens at `start`, or None if it never closes."""
    if text[start] != "/":
        end = text.find("\n", start)
        return len(text) if end < 0 else end
    end = text.find("*/", start + 2)
    return None if end < 0 else end + 2


def piece_end(text: str, start: int, quoting: Quoting) -> int | None:
    """The offset after the quoted text, comment or lone character at `start`, if it closes."""
    if text[start] in QUOTES:
        return quote_end(text, start, quoting)
    if starts_comment(text, start):
        return code_start(text, start) or comment_end(text, start)
    return start + 1


@functools.cache
def plain_run(quoting: Quoting) -> re.Pattern[str]:
    """Code and whole quoted texts, up to a semicolon or what may be a comment."""
    code = r"""[^'"`;\#/-]*+"""
    return re.compile(rf"{code}(?:(?:{quoting.quoted()}|-(?=[^-])|/(?=[^*])){code})*+")
