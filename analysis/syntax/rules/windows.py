"""OVER, and the windows that it names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from analysis.base.errors import unsupported
from analysis.syntax.lexer import TokenKind
from analysis.syntax.nodes import Expr, Frame, FrameBound, WindowSpec
from analysis.syntax.rules import operands

if TYPE_CHECKING:
    from analysis.syntax.parser import Parser

_TREAT_NULLS = ("LEAD", "LAG", "FIRST_VALUE", "LAST_VALUE", "NTH_VALUE")


def null_treatment(p: Parser, function: str) -> None:
    """MySQL reads both choices of each option, and has only the default."""
    if function == "NTH_VALUE" and p.accept("FROM") and p.expect_one("FIRST", "LAST") == "LAST":
        raise unsupported("FROM LAST")
    if function in _TREAT_NULLS and not p.accept("RESPECT", "NULLS") and p.at("IGNORE", "NULLS"):
        raise unsupported("IGNORE NULLS")


def over(p: Parser) -> WindowSpec:
    p.expect("OVER")
    return window(p) if p.at("(") else WindowSpec(p.identifier())


def named_window(p: Parser) -> tuple[str, WindowSpec]:
    name = p.identifier()
    p.expect("AS")
    return name, window(p)


def window(p: Parser) -> WindowSpec:
    p.expect("(")
    base = p.identifier() if p.at_identifier() else None
    partition_by = p.comma_list(lambda: _partition_key(p)) if p.accept("PARTITION", "BY") else ()
    spec = WindowSpec(base, partition_by, p.order_by(), _frame(p))
    p.expect(")")
    return spec


def _partition_key(p: Parser) -> Expr:
    key = p.expression()
    p.accept_one("ASC", "DESC")
    return key


def _frame(p: Parser) -> Frame | None:
    if p.at("GROUPS"):
        raise unsupported("GROUPS")
    unit = p.accept_one("ROWS", "RANGE")
    if unit is None:
        return None
    if p.accept("BETWEEN"):
        start = _bound(p, "PRECEDING", "FOLLOWING")
        p.expect("AND")
        end = _bound(p, "PRECEDING", "FOLLOWING")
    else:
        start, end = _bound(p, "PRECEDING"), FrameBound("CURRENT")
    if p.at("EXCLUDE"):
        raise unsupported("EXCLUDE")
    return Frame(unit, start, end)


def _bound(p: Parser, *sides: str) -> FrameBound:
    if p.accept("CURRENT", "ROW"):
        return FrameBound("CURRENT")
    offset: Expr | None = None
    if p.at("INTERVAL"):
        offset = operands.interval(p)
    elif p.at("?") or p.token.kind in (TokenKind.INTEGER, TokenKind.DECIMAL, TokenKind.FLOAT):
        offset = operands.operand(p)
    else:
        p.expect("UNBOUNDED")
    return FrameBound(p.expect_one(*sides), offset)
