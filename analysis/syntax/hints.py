"""The optimizer hints that set a variable for one statement. Any other hint is ignored."""

import contextlib
from collections.abc import Iterable, Iterator

from analysis.base.errors import SqlError
from analysis.syntax.cursor import Cursor
from analysis.syntax.lexer import TokenKind
from analysis.syntax.nodes import Expr, Literal, LiteralKind

_MAX_DEPTH = 8
_VALUE_KINDS = {
    TokenKind.INTEGER: LiteralKind.INTEGER,
    TokenKind.DECIMAL: LiteralKind.DECIMAL,
    TokenKind.STRING: LiteralKind.STRING,
    TokenKind.WORD: LiteralKind.STRING,
    TokenKind.NAME: LiteralKind.STRING,
}


def read_hints(comments: Iterable[str]) -> dict[str, Expr]:
    """As in MySQL, the first setting of a variable wins, and a malformed hint ends its comment."""
    settings: dict[str, Expr] = {}
    for comment in comments:
        with contextlib.suppress(SqlError):
            for name, value in _settings(Cursor(comment, frozenset(), _MAX_DEPTH)):
                settings.setdefault(name, value)
    return settings


def _settings(cursor: Cursor) -> Iterator[tuple[str, Expr]]:
    while not cursor.at_end:
        if cursor.accept("SET_VAR"):
            yield from cursor.parenthesized(lambda: _setting(cursor))
        elif cursor.accept("MAX_EXECUTION_TIME"):
            milliseconds = cursor.enclosed(cursor.integer)
            yield "max_execution_time", Literal(LiteralKind.INTEGER, str(milliseconds))
        else:
            cursor.advance()


def _setting(cursor: Cursor) -> tuple[str, Expr]:
    name = cursor.name_or_string().lower()
    cursor.expect("=")
    if cursor.token.kind not in _VALUE_KINDS:
        raise cursor.error()
    value = cursor.advance()
    return name, Literal(_VALUE_KINDS[value.kind], value.text)
