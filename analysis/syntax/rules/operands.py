"""What operators work on: literals, names, variables, parentheses, CASE and intervals."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from analysis.base.errors import Er, SqlError, unsupported
from analysis.syntax import nodes
from analysis.syntax.cursor import NESTING, introduced_charset
from analysis.syntax.keywords import RESERVED, SIMPLE_UNITS, UNITS
from analysis.syntax.lexer import TokenKind
from analysis.syntax.nodes import Expr, Literal, LiteralKind
from analysis.syntax.rules import calls, expressions
from analysis.values.text import as_sent, is_text_in

if TYPE_CHECKING:
    from analysis.syntax.parser import Parser

_NUMBERS = {
    TokenKind.INTEGER: LiteralKind.INTEGER,
    TokenKind.DECIMAL: LiteralKind.DECIMAL,
    TokenKind.FLOAT: LiteralKind.FLOAT,
    TokenKind.HEX: LiteralKind.HEX,
    TokenKind.BITS: LiteralKind.BITS,
}
_CONSTANTS = {
    "NULL": Literal(LiteralKind.NULL, ""),
    "TRUE": Literal(LiteralKind.BOOLEAN, "1"),
    "FALSE": Literal(LiteralKind.BOOLEAN, "0"),
}
_TEMPORALS = {
    kind.name: kind for kind in (LiteralKind.DATE, LiteralKind.TIME, LiteralKind.TIMESTAMP)
}
_ODBC_TEMPORALS = {"d": LiteralKind.DATE, "t": LiteralKind.TIME, "ts": LiteralKind.TIMESTAMP}


def operand(p: Parser) -> Expr:
    token = p.token
    if token.kind is TokenKind.FLOAT and math.isinf(float(token.text)):
        message = f"Illegal double '{token.text[:80]}' value found during parsing"
        raise SqlError(Er.ILLEGAL_VALUE_FOR_TYPE, message)
    if token.kind in _NUMBERS:
        return Literal(_NUMBERS[token.kind], p.advance().text)
    if rule := _BY_KEY.get(token.key) or _BY_KIND.get(token.kind):
        return rule(p)
    if token.key in _TEMPORALS and p.at_string(1):
        return Literal(_TEMPORALS[p.advance().key], p.string())
    if charset := introduced_charset(token):
        return _introduced(p, charset)
    if calls.at_call(p):
        return calls.call(p)
    if not p.at_identifier():
        raise p.error("expected an expression")
    return _column(p)


def starts_expression(p: Parser, n: int) -> bool:
    token = p.peek(n)
    if token.kind is TokenKind.SYMBOL:
        return token.key in ("(", "-", "+", "~", "!", "?")
    if token.key not in RESERVED:
        return token.kind is not TokenKind.END
    return token.key in _BY_KEY or token.key in ("NOT", "BINARY") or calls.at_call(p, n)


def _text(p: Parser, charset: str | None = None) -> Literal:
    """Strings that stand side by side are one."""
    parts = [p.advance().text]
    while p.at_string():
        parts.append(p.advance().text)
    text = "".join(parts)
    if text.isascii() or (charset is None and is_text_in(text, p.charset)):
        return Literal(LiteralKind.STRING, text, charset)
    return _of_bytes(as_sent(text, p.charset), charset or "binary")


def _of_bytes(data: bytes, charset: str) -> Literal:
    """An introducer relabels the client's bytes. The tree spells them alike for every client."""
    try:
        return Literal(LiteralKind.STRING, data.decode(), charset)
    except UnicodeDecodeError:
        return Literal(LiteralKind.HEX, data.hex().upper(), charset)


def _introduced(p: Parser, charset: str) -> Literal:
    p.advance()
    if p.token.kind in (TokenKind.HEX, TokenKind.BITS):
        return Literal(_NUMBERS[p.token.kind], p.advance().text, charset)
    if not p.at_string():
        raise p.error("expected a string")
    return _text(p, charset)


def _column(p: Parser) -> Expr:
    start = p.token.start
    column = p.column_name()
    if column.table and p.at("("):
        raise SqlError(Er.SP_DOES_NOT_EXIST, f"FUNCTION {p.text_since(start)} does not exist")
    if arrow := p.accept_one("->", "->>"):
        return nodes.Binary(arrow, column, Literal(LiteralKind.STRING, p.string()))
    return column


def _user_variable(p: Parser) -> Expr:
    variable = p.user_variable()
    return nodes.Assign(variable.name, p.expression()) if p.accept(":=") else variable


def placeholder(p: Parser) -> nodes.Placeholder:
    p.expect("?")
    p.parameter_count += 1
    return nodes.Placeholder(p.parameter_count - 1)


def _parenthesis(p: Parser) -> Expr:
    inside = expressions.parenthesis(p)
    if isinstance(inside, nodes.Query):
        return nodes.Subquery(inside)
    return inside[0] if len(inside) == 1 else nodes.Row(inside)


def _row(p: Parser) -> Expr:
    p.expect("ROW", "(")
    first = p.expression()
    p.expect(",")
    rest = p.comma_list(p.expression)
    p.expect(")")
    return nodes.Row((first, *rest))


def _array(p: Parser) -> Expr:
    p.expect("[")
    items = () if p.at("]") else p.comma_list(p.expression)
    p.expect("]")
    return nodes.Array(items)


def _odbc_escape(p: Parser) -> Expr:
    p.expect("{")
    if p.peek(1).key == ":":
        raise unsupported("MAP literals")
    kind = _ODBC_TEMPORALS.get(p.identifier().lower())
    value = p.expression()
    p.expect("}")
    if kind and isinstance(value, Literal) and value.kind is LiteralKind.STRING:
        return Literal(kind, value.text)
    return value


def _case(p: Parser) -> Expr:
    p.expect("CASE")
    subject = None if p.at("WHEN") else p.expression()
    branches: list[tuple[Expr, Expr]] = []
    while not branches or p.at("WHEN"):
        p.expect("WHEN")
        condition = p.expression()
        p.expect("THEN")
        branches.append((condition, p.expression()))
    otherwise = p.expression() if p.accept("ELSE") else None
    p.expect("END")
    return nodes.Case(subject, tuple(branches), otherwise)


def _exists(p: Parser) -> Expr:
    p.expect("EXISTS")
    return nodes.Exists(p.enclosed(p.query))


def _default(p: Parser) -> Expr:
    """Whether a bare DEFAULT may stand here is left to analysis."""
    p.expect("DEFAULT")
    return nodes.Default(p.enclosed(p.column_name) if p.at("(") else None)


def _match(p: Parser) -> Expr:
    p.expect("MATCH")
    (p.parenthesized if p.at("(") else p.comma_list)(p.column_name)
    p.expect("AGAINST")
    raise unsupported("MATCH ... AGAINST (full-text search)")


def at_interval(p: Parser) -> bool:
    """Whether INTERVAL comes next, and is not the function: that has a comma in its parentheses."""
    if not p.at("INTERVAL", "("):
        return p.at("INTERVAL")
    depth, n = 1, 2
    while 0 < depth <= p.max_depth:
        token = p.peek(n)
        if (depth == 1 and token.key == ",") or token.kind in (TokenKind.END, TokenKind.INVALID):
            return False
        depth += NESTING.get(token.key, 0)
        n += 1
    return True


def interval(p: Parser) -> nodes.Interval:
    p.expect("INTERVAL")
    return nodes.Interval(p.expression(), unit(p))


def unit(p: Parser, allowed: frozenset[str] = UNITS) -> str:
    name = p.token.key.removeprefix("SQL_TSI_")
    if name not in (allowed if name == p.token.key else SIMPLE_UNITS):
        raise p.error("expected a unit of time")
    p.advance()
    return name


def _leading_interval(p: Parser) -> Expr:
    if not at_interval(p):
        return calls.call(p)
    amount = interval(p)
    p.expect("+")
    return nodes.Binary("+", amount, expressions.negation(p))


_BY_KEY: dict[str, Callable[[Parser], Expr]] = {
    "(": _parenthesis,
    "[": _array,
    "{": _odbc_escape,
    "?": placeholder,
    "CASE": _case,
    "DEFAULT": _default,
    "EXISTS": _exists,
    "INTERVAL": _leading_interval,
    "MATCH": _match,
    "ROW": _row,
    **dict.fromkeys(_CONSTANTS, lambda p: _CONSTANTS[p.advance().key]),
}
_BY_KIND: dict[TokenKind, Callable[[Parser], Expr]] = {
    TokenKind.STRING: _text,
    TokenKind.NATIONAL_STRING: lambda p: _text(p, "utf8mb3"),
    TokenKind.USER_VARIABLE: _user_variable,
    TokenKind.SYSTEM_VARIABLE: lambda p: p.system_variable(),
}
