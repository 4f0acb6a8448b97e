"""Text to tokens, one at a time, so that the rest of a long statement need never be read."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum, auto

from analysis.base.errors import too_large
from analysis.base.interruption import checkpoint
from analysis.syntax import lexical
from analysis.syntax.lexical import NAME_CHARACTER, QUOTES, Quoting


class TokenKind(Enum):
    WORD = auto()  # a keyword or a name
    NAME = auto()  # never a keyword: quoted, or joined to another by a dot
    SYMBOL = auto()
    STRING = auto()
    NATIONAL_STRING = auto()
    INTEGER = auto()
    DECIMAL = auto()
    FLOAT = auto()
    HEX = auto()
    BITS = auto()
    USER_VARIABLE = auto()
    SYSTEM_VARIABLE = auto()  # with its scope, if it has one: "global.name"
    INVALID = auto()  # no rule accepts it, so the error comes only if the parser gets this far
    END = auto()


@dataclass(slots=True)
class Token:
    kind: TokenKind
    text: str  # without quotes, escapes or prefix
    start: int
    end: int
    key: str = ""  # what `Parser.at` compares: a symbol, or a word in upper case


_OPERATORS = ("<=>", "->>", "<=", ">=", "<>", "!=", "<<", ">>", "->", "||", "&&", ":=")
_OPERATOR = "|".join(map(re.escape, _OPERATORS))
_HINTED = frozenset({"SELECT", "INSERT", "REPLACE", "UPDATE", "DELETE"})
_TOKEN = re.compile(
    rf"""(?P<HEX>0x[0-9A-Fa-f]++(?!{NAME_CHARACTER})|[xX]'(?:[0-9A-Fa-f]{{2}})*+')
      | (?P<BITS>0b[01]++(?!{NAME_CHARACTER})|[bB]'[01]*+')
      | (?P<FLOAT>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)[eE][-+]?[0-9]++)
      | (?P<INVALID>[xXbB]'|\$(?:(?!\$){NAME_CHARACTER})*+\$|(?:[0-9]++\.[0-9]*+|\.[0-9]++)[eE])
      | (?P<DECIMAL>[0-9]++\.[0-9]*+|\.[0-9]++)
      | (?P<INTEGER>[0-9]++(?!{NAME_CHARACTER}))
      | (?P<WORD>{NAME_CHARACTER}++)
      | (?P<SYMBOL>{_OPERATOR}|[\s\S])""",
    re.VERBOSE,
)
_BLANKS = re.compile(f"[{lexical.BLANKS}]*+")
_NAME = re.compile(f"{NAME_CHARACTER}++")
_VARIABLE = re.compile(rf"(?:{NAME_CHARACTER}|\.)*+")

MAX_TOKENS = 1_000_000
_COUNTED_AFTER = 10_000  # the literal rows of an INSERT have been passed over by then
_STRIDE = 1000


def _has_more_tokens(most: int, text: str, position: int, quoting: Quoting) -> bool:
    """Counts roughly, and a hundred times as fast as tokens are made."""
    comment = r"/\*(?!!)[\s\S]*?(?:\*/|\Z)|(?:\#|--\s)[^\n]*+"
    token = rf"\s*+(?>{quoting.quoted()}|{comment}|-?[0-9]++\.?[0-9]*+|{NAME_CHARACTER}++|\S)"
    stride = re.compile(f"(?:{token}){{{_STRIDE}}}+")
    for _ in range(most // _STRIDE + 1):
        if (found := stride.match(text, position)) is None:
            return False
        position = found.end()
    return True


class Lexer:
    def __init__(self, text: str, quoting: Quoting) -> None:
        self.position = 0
        self.hints: list[str] = []  # the text of each /*+ */ that stands where a hint may
        self._text = text
        self._quoting = quoting
        self._in_versioned_comment = False
        self._last = Token(TokenKind.END, "", -1, -1)
        self._count = 0

    def read(self) -> Token:
        """The next token, and END for ever at the end."""
        if (unclosed := self._skip_comments()) is not None:
            return Token(TokenKind.INVALID, "", unclosed, len(self._text))
        if self.position == len(self._text):
            return Token(TokenKind.END, "", self.position, self.position)
        token = self._last = self._token()
        self.position = token.end
        self.count(1)
        return token

    def count(self, tokens: int) -> None:
        """Note how many have been read. Once they are many, refuse a text that has too many."""
        before = self._count
        self._count += tokens
        if before < _COUNTED_AFTER <= self._count:
            left = MAX_TOKENS - self._count
            if _has_more_tokens(left, self._text, self.position, self._quoting):
                raise too_large(f"it has over {MAX_TOKENS} words, values and signs")

    def _skip_comments(self) -> int | None:
        """Move past blanks and comments. Returns the start of one that is left open."""
        text = self._text
        while True:
            checkpoint()
            start = self.position = lexical.run_end(_BLANKS, text, self.position)
            if start == len(text):
                return start if self._in_versioned_comment else None
            if text[start] in lexical.BLANKS:
                continue
            if self._in_versioned_comment and text.startswith("*/", start):
                self._in_versioned_comment, self.position = False, start + 2
            elif not lexical.starts_comment(text, start):
                return None
            elif (code := lexical.code_start(text, start)) is not None:
                self._in_versioned_comment, self.position = True, code
            elif (end := lexical.comment_end(text, start)) is None:
                return start
            else:
                self.position = end
                if self._last.key in _HINTED and text.startswith("/*+", start):
                    self.hints.append(text[start + 3 : end - 2])

    def _word(self, word: str, start: int, end: int) -> Token:
        text = self._text
        qualifies = text[end : end + 1] == "." and _NAME.match(text, end + 1)
        if qualifies or not word.isascii():
            return Token(TokenKind.NAME, word, start, end)
        return Token(TokenKind.WORD, word, start, end, word.upper())

    def _after_qualifier(self, start: int) -> bool:
        """Whether a dot that is no part of a number stands just before `start`."""
        last = self._last
        after_dot = start > 0 and self._text[start - 1] == "."
        return after_dot and not (last.end == start and last.kind is TokenKind.DECIMAL)

    def _token(self) -> Token:
        text, start = self._text, self.position
        if text[start] in QUOTES:
            is_string = self._quoting.is_string(text[start])
            return self._quoted(TokenKind.STRING if is_string else TokenKind.NAME, start, start)
        if text[start] == "@":
            return self._variable(start)
        if self._after_qualifier(start) and (name := _NAME.match(text, start)):
            return Token(TokenKind.NAME, name[0], start, name.end())
        if text.startswith(("n'", "N'"), start):
            return self._quoted(TokenKind.NATIONAL_STRING, start, start + 1)
        if text[start] == "." and self._last.kind is TokenKind.NAME and self._last.end == start:
            return Token(TokenKind.SYMBOL, ".", start, start + 1, ".")
        return self._matched(start)

    def _matched(self, start: int) -> Token:
        found = _TOKEN.match(self._text, start)
        assert found and found.lastgroup  # any character is at least a symbol
        kind, text, end = TokenKind[found.lastgroup], found[0], found.end()
        if kind is TokenKind.WORD:
            return self._word(text, start, end)
        if kind in (TokenKind.HEX, TokenKind.BITS):
            text = text[2:].rstrip("'")
        if kind is TokenKind.HEX and len(text) % 2:
            text = "0" + text
        return Token(kind, text, start, end, text if kind is TokenKind.SYMBOL else "")

    def _quoted(self, kind: TokenKind, start: int, opening: int) -> Token:
        end = lexical.quote_end(self._text, opening, self._quoting)
        if end is None:
            return Token(TokenKind.INVALID, "", start, len(self._text))
        return Token(kind, lexical.unquote(self._text[opening:end], self._quoting), start, end)

    def _variable(self, start: int) -> Token:
        text = self._text
        is_system = text.startswith("@@", start)
        kind = TokenKind.SYSTEM_VARIABLE if is_system else TokenKind.USER_VARIABLE
        begin = start + 1 + is_system
        end = lexical.run_end(_VARIABLE, text, begin)
        name = text[begin:end]
        may_be_quoted = not name or (is_system and name.endswith("."))
        if may_be_quoted and text.startswith("`" if is_system else tuple(QUOTES), end):
            token = self._quoted(kind, start, end)
            token.text = name + token.text
            return token
        return Token(kind, name, start, end)
