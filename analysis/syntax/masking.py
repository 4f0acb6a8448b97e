"""Hiding passwords and other secrets in a statement, whether or not it parses.

Only the secret is hidden. A string or comment that merely looks like an account statement must
not take the rest of its statement out of the audit log.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from analysis.syntax import lexical
from analysis.syntax.keywords import words
from analysis.syntax.lexical import NAME_CHARACTER, QUOTES, STEP, Quoting

MASK = "'***'"

_SECRET_NAMES = ("passw", "pwd", "secret", "token", "credential", "_key", ".key", "keytab")
_CLUES = (*_SECRET_NAMES, "identified", "://")
_CLUE = re.compile("|".join(map(re.escape, _CLUES)))
_SECRET_PROPERTY = re.compile(
    r"passw|pwd|secret|token|credential|keytab|(?:access|private|api|account|shared)[._-]?key", re.I
)
_PASSWORD_NAME = re.compile(r"passw(?:or)?d$", re.I)
_IN_ADDRESS = re.compile(
    r"(?:[?&;](?:password|pwd|token|secret)=([^&;\s]++)|://[^/:@\s]*+:([^/\s]+)@)", re.I
)
_ACCOUNT_STATEMENT = re.compile(r"(?:(?:create|alter)\s++user|grant)\b", re.I)
_BLANKS = re.compile(r"\s*+")
_WORD = re.compile(rf"{NAME_CHARACTER}++|:=")
_WORD_BEHIND = re.compile(rf"{NAME_CHARACTER}*+")

# Words that may stand among the passwords of an account, and those that come after them.
_AMONG_PASSWORDS = words("""
    IDENTIFIED BY WITH VIA AS USING PASSWORD RANDOM REPLACE RETAIN CURRENT AND TO = := ( )
    EXPIRE NEVER HISTORY REUSE INTERVAL DAY
""")
_AFTER_PASSWORDS = words("""
    , ; REQUIRE DEFAULT ACCOUNT COMMENT ATTRIBUTE GRANT FAILED_LOGIN_ATTEMPTS PASSWORD_LOCK_TIME
""")
_PLUGINS = words("MYSQL_NATIVE_PASSWORD CACHING_SHA2_PASSWORD SHA256_PASSWORD")
_MAX_NESTING = 4


class _Span(NamedTuple):
    start: int
    end: int
    replacement: str = MASK


def mask_secrets(text: str, sql_mode: frozenset[str] = frozenset(), start: int = 0) -> str:
    """The text from `start` on, with each secret replaced."""
    return _masked(text, lexical.quoting_of(sql_mode), start, 0)


def _masked(text: str, quoting: Quoting, start: int, nesting: int) -> str:
    parts = []
    for span in _Finder(text, quoting, nesting).secrets():
        if span.end > start:
            parts += [text[start : span.start], span.replacement]
            start = span.end
    return "".join([*parts, text[start:]]) if parts else text[start:]


def _clues(text: str) -> Iterator[int]:
    """The offsets of the words that may announce a secret."""
    for start in range(0, len(text), STEP):
        window = text[start : start + STEP + 16].encode("ascii", "replace").lower().decode()
        if any(clue in window for clue in _CLUES):
            yield from (start + found.start() for found in _CLUE.finditer(window))


class _Finder:
    def __init__(self, text: str, quoting: Quoting, nesting: int) -> None:
        self._text = text
        self._quoting = quoting
        self._nesting = nesting  # how many strings or comments this text stands in

    def secrets(self) -> Iterator[_Span]:
        text, position = self._text, 0
        if self._is_account_statement():
            yield from self._account_secrets()
            return
        for clue in _clues(text):
            if clue >= position:
                start, position = self._piece_around(position, clue)
                for span in self._secrets_at(start, position):
                    yield span
                    position = max(position, span.end)

    def _is_account_statement(self) -> bool:
        first = next(self._tokens(0), None)
        return first is not None and _ACCOUNT_STATEMENT.match(self._text, first[0]) is not None

    def _account_secrets(self) -> Iterator[_Span]:
        """Here even a misspelt IDENTIFIED, or one inside a name's unclosed quote, is heeded."""
        position = 0
        for start, end in self._tokens(0, comments=True):
            token = self._text[start:end].upper()
            if start < position:
                continue
            if token[0] in QUOTES and (found := re.search(r"\sIDENTIFIED\s", token)):
                yield _Span(start + found.end(), len(self._text))
                return
            opens = token in ("BY", "IDENTIFIED", "PASSWORD")
            for span in self._passwords(start) if opens else self._secrets_at(start, end):
                yield span
                position = span.end

    def _piece_around(self, position: int, clue: int) -> tuple[int, int]:
        """The word, quoted text or comment that holds the clue. `position` is outside any."""
        text, plain = self._text, lexical.plain_run(self._quoting)
        floor = position
        while (position := lexical.run_end(plain, text, position, clue)) < clue:
            end = lexical.piece_end(text, position, self._quoting) or len(text)
            if end > clue:
                return position, end
            floor = position = end
        behind = text[max(floor, clue - 64) : clue][::-1]
        end = max(lexical.run_end(_WORD, text, clue), clue + 1)
        return clue - lexical.run_end(_WORD_BEHIND, behind, 0), end

    def _tokens(self, position: int, *, comments: bool = False) -> Iterator[tuple[int, int]]:
        text = self._text
        while (start := lexical.run_end(_BLANKS, text, position)) < len(text):
            position = lexical.run_end(_WORD, text, start)
            if position == start:
                position = lexical.piece_end(text, start, self._quoting) or len(text)
            if text.startswith("*/", start):
                position = start + 2
            elif comments or not lexical.starts_comment(text, start):
                yield start, position

    def _secrets_at(self, start: int, end: int) -> Iterator[_Span]:
        text = self._text
        if lexical.starts_comment(text, start):
            opening = start + (1 if text[start] == "#" else 2)
            closing = end - 2 if text.startswith("*/", end - 2) else end
            yield from self._within(opening, closing, "")
        elif text[start] in QUOTES:
            yield from self._within(start, end, text[start])
            if end - start < 256 and _SECRET_PROPERTY.search(text, start, end):
                yield from self._assigned(end)
        elif text[start:end].upper() == "IDENTIFIED":
            if self._next(end).upper() in ("BY", "WITH", "VIA") and not self._is_rollup(end):
                yield from self._passwords(start)
        elif self._is_set_password(start, end):
            yield from self._set_password(end)
        elif _PASSWORD_NAME.search(text, start, end) or self._is_property(start, end):
            yield from self._assigned(end)

    def _next(self, position: int) -> str:
        start, end = next(self._tokens(position), (0, 0))
        return self._text[start:end]

    def _is_rollup(self, position: int) -> bool:
        """Whether this is a column's name, as in `GROUP BY identified WITH ROLLUP`."""
        _, end = next(self._tokens(position))
        return self._next(end).upper() == "ROLLUP"

    def _is_set_password(self, start: int, end: int) -> bool:
        if self._text[start:end].upper() != "PASSWORD":
            return False
        tokens = self._tokens(0)
        (first, first_end), (second, _) = next(tokens), next(tokens, (-1, -1))
        return second == start and self._text[first:first_end].upper() == "SET"

    def _is_property(self, start: int, end: int) -> bool:
        """Whether this is an unquoted secret key of a PROPERTIES clause."""
        is_secret = _SECRET_PROPERTY.search(self._text, start, end) is not None
        return is_secret and "PROPERTIES" in self._text[max(0, start - 1024) : start].upper()

    def _within(self, start: int, end: int, quote: str) -> Iterator[_Span]:
        """Secrets in a statement that is quoted, as for PREPARE, or commented out."""
        inner = self._text[start:end]
        if quote:
            closed = lexical.quote_end(inner, 0, self._quoting) is not None
            inner = lexical.unquote(inner if closed else inner + quote, self._quoting)
        if self._nesting == _MAX_NESTING:
            yield _Span(start, end)
            return
        masked = _masked(inner, self._quoting, 0, self._nesting + 1)
        if len(masked) < STEP:
            masked = _IN_ADDRESS.sub(_masked_address, masked)
        if masked == inner:
            return
        if quote and self._quoting.escapes(quote):
            masked = masked.replace("\\", "\\\\")
        yield _Span(start, end, quote + masked.replace(quote, quote * 2) + quote)

    def _assigned(self, position: int) -> Iterator[_Span]:
        """The literal in `name = 'x'`, `name('x')` or `name = PASSWORD('x')`."""
        linked = False
        for start, end in self._tokens(position):
            token = self._text[start:end]
            if token[0] in "'\"" and linked:
                yield _Span(start, end)
            elif token.upper() not in ("=", ":=", "(", "PASSWORD", "N") and token[0] != "_":
                return
            linked = True

    def _set_password(self, position: int) -> Iterator[_Span]:
        tokens = self._tokens(position)
        if self._next(position).upper() == "FOR":
            _, (_, position) = next(tokens), next(tokens, (0, len(self._text)))
            if self._next(position) == "@":
                _, (_, position) = next(tokens), next(tokens, (0, len(self._text)))
        return self._passwords(position)

    def _passwords(self, position: int) -> Iterator[_Span]:
        """Everything but keywords, so that a password with a stray quote or none is hidden too."""
        text = self._text
        previous, previous_end = "", position
        for start, end in self._tokens(position):
            token = text[start:end].upper()
            if token in _AFTER_PASSWORDS and previous != "BY":
                return
            if previous[-1:] in ("'", '"') and start == previous_end and token != ")":
                yield _Span(start, len(text), "")  # the quotes are out of step
                return
            is_count = token.isdigit() and previous in ("INTERVAL", "HISTORY")
            if not (token in _AMONG_PASSWORDS or token.strip(QUOTES) in _PLUGINS or is_count):
                yield _Span(start, end)
            previous, previous_end = token, end


def _masked_address(found: re.Match[str]) -> str:
    start, end = found.span(found.lastindex or 0)
    return found.string[found.start() : start] + "***" + found.string[end : found.end()]
