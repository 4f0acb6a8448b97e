"""Reading tokens: keywords, names, strings and lists. Nothing is ever read twice."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from typing import TypeVar

from analysis.base.errors import Er, SqlError
from analysis.syntax.keywords import CHARACTER_SETS, RESERVED
from analysis.syntax.lexer import Lexer, Token, TokenKind
from analysis.syntax.lexical import quoting_of
from analysis.syntax.masking import mask_secrets
from analysis.syntax.nodes import ColumnName, SystemVariable, TableName, UserVariable

T = TypeVar("T")

MAX_UNSIGNED = 2**64 - 1
NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}
_NOT_TEXT = re.compile("[\udc80-\udcff]{1,32}")
_NEAR_LENGTH = 80
_SCOPES = {"LOCAL": "SESSION"} | {
    scope: scope for scope in ("GLOBAL", "SESSION", "PERSIST", "PERSIST_ONLY")
}


def too_deep(max_depth: int) -> SqlError:
    message = f"The statement is nested too deeply: max_nesting_depth is {max_depth}"
    return SqlError(Er.TOO_HIGH_LEVEL_OF_NESTING_FOR_SELECT, message)


def introduced_charset(token: Token) -> str | None:
    """The character set that a word such as _utf8mb4 names."""
    if token.key.startswith("_") and (charset := token.key[1:].lower()) in CHARACTER_SETS:
        return charset
    return None


def is_identifier(token: Token) -> bool:
    if token.kind is TokenKind.WORD:
        return token.key not in RESERVED and introduced_charset(token) is None
    return token.kind is TokenKind.NAME


def _as_name(text: str) -> str:
    """A string may hold bytes that are not text. A name may not."""
    if not text.isascii() and (found := _NOT_TEXT.search(text)):
        digits = found[0].encode(errors="surrogateescape").hex().upper()
        raise SqlError(Er.INVALID_CHARACTER_STRING, f"Invalid utf8mb4 character string: '{digits}'")
    return text


class Cursor:
    def __init__(self, text: str, sql_mode: frozenset[str], max_depth: int) -> None:
        self.text = text
        self.sql_mode = sql_mode
        self.max_depth = max_depth
        self.lexer = Lexer(text, quoting_of(sql_mode))
        self._ahead: deque[Token] = deque()
        self._depth = 0
        self.token = self.lexer.read()  # the next to be consumed
        self.previous_end = 0
        self.consumed = 0

    # Tokens

    def peek(self, n: int = 0) -> Token:
        if n == 0:
            return self.token
        while len(self._ahead) < n:
            self._ahead.append(self.lexer.read())
        return self._ahead[n - 1]

    def advance(self) -> Token:
        token = self.token
        if token.key in NESTING:
            self._depth += NESTING[token.key]
            if self._depth > self.max_depth:
                raise too_deep(self.max_depth)
        elif token.kind is TokenKind.INVALID:
            raise self.error()
        self.token = self._next()
        self.previous_end = token.end
        self.consumed += 1
        return token

    def _next(self) -> Token:
        return self._ahead.popleft() if self._ahead else self.lexer.read()

    @property
    def at_end(self) -> bool:
        return self.token.kind is TokenKind.END or self.token.key == ";"

    def at(self, *words: str) -> bool:
        """Whether this sequence of keywords or symbols comes next."""
        if self.token.key != words[0]:
            return False
        return all(self.peek(n).key == words[n] for n in range(1, len(words)))

    def accept(self, *words: str) -> bool:
        if self.token.key != words[0] or not self.at(*words):
            return False
        for _ in words:
            self.advance()
        return True

    def expect(self, *words: str) -> None:
        for word in words:
            if self.token.key != word:
                raise self.error(f"expected {word}")
            self.advance()

    def accept_one(self, *choices: str) -> str | None:
        return self.advance().key if self.token.key in choices else None

    def expect_one(self, *choices: str) -> str:
        if self.token.key not in choices:
            raise self.error(f"expected {' or '.join(choices)}" if len(choices) < 5 else "")
        return self.advance().key

    def take(self, kind: TokenKind, what: str) -> str:
        """The text of the next token, which must be of this kind."""
        if self.token.kind is not kind:
            raise self.error(f"expected {what}")
        return self.advance().text

    def error(self, hint: str = "") -> SqlError:
        """A syntax error at the next token."""
        start = self.token.start
        near = mask_secrets(self.text, self.sql_mode, start)[:_NEAR_LENGTH]
        line = self.text.count("\n", 0, start) + 1
        cause = f"; {hint}" if hint else ""
        message = f"You have an error in your SQL syntax{cause} near '{near}' at line {line}"
        return SqlError(Er.PARSE_ERROR, message)

    # The text itself

    def text_since(self, start: int) -> str:
        """What was consumed from this offset on, as it was written."""
        return self.text[start : self.previous_end]

    def rest(self) -> str:
        """The text from the next token on. Reading it consumes nothing."""
        return self.text[self.token.start :]

    def skip(self, length: int) -> None:
        """Consume this much of `rest()` unread. It must end between tokens."""
        target = self.token.start + length
        if target > self.lexer.position:
            self.lexer.position = target
            self._ahead.clear()
        while self.token.start < target:
            self.token = self._next()
        self.previous_end = target

    # Names and constants

    def at_identifier(self, n: int = 0) -> bool:
        return is_identifier(self.peek(n))

    def at_string(self, n: int = 0) -> bool:
        return self.peek(n).kind is TokenKind.STRING

    def at_integer(self, n: int = 0) -> bool:
        return self.peek(n).kind is TokenKind.INTEGER

    def identifier(self) -> str:
        if not is_identifier(self.token):
            reserved = self.token.key in RESERVED
            raise self.error(f"{self.token.key} is a reserved word" if reserved else "")
        return _as_name(self.advance().text)

    def name_or_string(self) -> str:
        return _as_name(self.string()) if self.at_string() else self.identifier()

    def charset_name(self) -> str:
        """The name of a character set or a collation, in lower case."""
        return "binary" if self.accept("BINARY") else self.name_or_string().lower()

    def string(self) -> str:
        return self.take(TokenKind.STRING, "a string")

    def byte_string(self) -> str:
        """A string, which may be written in hexadecimal or binary digits."""
        if self.token.kind not in (TokenKind.HEX, TokenKind.BITS):
            return self.string()
        token = self.advance()
        bits = 4 if token.kind is TokenKind.HEX else 1
        data = int(token.text or "0", 2**bits).to_bytes((len(token.text) * bits + 7) // 8)
        return data.decode(errors="surrogateescape")

    def integer(self) -> int:
        digits = self.token.text.lstrip("0") or "0"
        if not self.at_integer() or len(digits) > 20 or int(digits) > MAX_UNSIGNED:
            raise self.error("expected a whole number")
        self.advance()
        return int(digits)

    def dotted_name(self, most: int) -> list[str]:
        """Up to `most` names with dots between them. A `.*` is left unread."""
        parts = [self.identifier()]
        while len(parts) < most and self.token.key == "." and self.peek(1).key != "*":
            self.advance()
            parts.append(self.identifier())
        return parts

    def table_name(self) -> TableName:
        return TableName(*reversed(self.dotted_name(3)))

    def column_name(self) -> ColumnName:
        name, *table = reversed(self.dotted_name(4))
        return ColumnName(name, TableName(*table) if table else None)

    def account(self) -> tuple[str, str] | None:
        """A user and a host; None for CURRENT_USER."""
        if self.accept("CURRENT_USER"):
            self.accept("(", ")")
            return None
        user = self.name_or_string()
        has_host = self.token.kind is TokenKind.USER_VARIABLE
        return user, self.advance().text.lower() if has_host else "%"

    def at_user_variable(self) -> bool:
        return self.token.kind is TokenKind.USER_VARIABLE

    def variable(self) -> UserVariable | SystemVariable | None:
        if self.token.kind is TokenKind.SYSTEM_VARIABLE:
            return self.system_variable()
        return self.user_variable() if self.at_user_variable() else None

    def user_variable(self) -> UserVariable:
        return UserVariable(self.take(TokenKind.USER_VARIABLE, "a user variable"))

    def system_variable(self) -> SystemVariable:
        prefix, dot, name = self.token.text.partition(".")
        scope = _SCOPES.get(prefix.upper()) if dot else None
        name = name if scope else self.token.text
        if not name:
            raise self.error("expected the name of a variable")
        self.take(TokenKind.SYSTEM_VARIABLE, "a system variable")
        return SystemVariable(name, scope)

    # Lists

    def comma_list(self, item: Callable[[], T]) -> tuple[T, ...]:
        items = [item()]
        while self.token.key == ",":
            self.advance()
            items.append(item())
        return tuple(items)

    def parenthesized(self, item: Callable[[], T], *, allow_empty: bool = False) -> tuple[T, ...]:
        self.expect("(")
        items = () if allow_empty and self.token.key == ")" else self.comma_list(item)
        self.expect(")")
        return items

    def enclosed(self, item: Callable[[], T]) -> T:
        """One item in parentheses."""
        self.expect("(")
        value = item()
        self.expect(")")
        return value

    def properties(self) -> tuple[tuple[str, str], ...]:
        """Doris's `[PROPERTIES] ("key" = "value", ...)`; none if neither comes next."""
        if not self.accept("PROPERTIES") and not self.at("("):
            return ()
        return self.parenthesized(self._property, allow_empty=True)

    def _property(self) -> tuple[str, str]:
        key = self.name_or_string()
        self.expect("=")
        if self.token.kind in (TokenKind.INTEGER, TokenKind.DECIMAL, TokenKind.WORD):
            return key, self.advance().text
        return key, self.name_or_string()
