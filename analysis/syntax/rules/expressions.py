"""Operators, from the loosest to the tightest, in the layers of MySQL's own grammar."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from analysis.base.errors import unsupported
from analysis.syntax import lexical, nodes
from analysis.syntax.keywords import words
from analysis.syntax.nodes import Binary, Expr, Literal, LiteralKind, Unary
from analysis.syntax.rules import operands, queries

if TYPE_CHECKING:
    from analysis.syntax.parser import Parser

COMPARISONS = words("= <> != < <= > >= <=>")
ARITHMETIC = {"|": 1, "&": 2, "<<": 3, ">>": 3, "+": 4, "-": 4, "^": 6}
ARITHMETIC |= dict.fromkeys(("*", "/", "%", "DIV", "MOD"), 5)
_LOGICAL = {"OR": 1, "||": 1, "XOR": 2, "AND": 3, "&&": 3}
_SYNONYMS = {"!=": "<>", "MOD": "%", "&&": "AND", "||": "OR", "!": "NOT"}
_NEGATABLE = words("IN BETWEEN LIKE REGEXP RLIKE")
_FULL_TEXT = words("MATCH_ANY MATCH_ALL MATCH_PHRASE MATCH_PHRASE_PREFIX MATCH_REGEXP")
_LONG_LIST = 64
_PLAIN = re.compile(r"(?:([0-9]++(?:\.[0-9]++)?+)|'([ -&(-\[\]-~]*+)'),[ \n]*+")
_PLAIN_RUN = re.compile(rf"(?:{_PLAIN.pattern})*")
_PREDICATES = _NEGATABLE | _FULL_TEXT | {"NOT", "SOUNDS", "MEMBER"}


def expression(p: Parser, weakest: int = 1) -> Expr:
    left = negation(p)
    while (strength := _LOGICAL.get(p.token.key, 0)) >= weakest:
        operator = _SYNONYMS.get(p.token.key, p.token.key)
        chain = [left]
        while _LOGICAL.get(p.token.key) == strength:
            p.advance()
            chain.append(expression(p, strength + 1))
        left = _chained(operator, chain)
    return left


def _chained(operator: str, chain: list[Expr]) -> Expr:
    if operator == "XOR":
        left = chain[0]
        for right in chain[1:]:
            left = Binary(operator, left, right)
        return left
    flat: list[Expr] = []
    for item in chain:
        if isinstance(item, nodes.Logical) and item.operator == operator:
            flat.extend(item.operands)
        else:
            flat.append(item)
    return nodes.Logical(operator, tuple(flat))


def negation(p: Parser) -> Expr:
    if p.token.key == "NOT" and "HIGH_NOT_PRECEDENCE" not in p.sql_mode:
        p.advance()
        return Unary("NOT", negation(p))
    left = _predicate(p)
    while True:
        if p.token.key in COMPARISONS:
            left = _comparison(p, left)
        elif p.accept("IS"):
            negated = p.accept("NOT")
            value = p.expect_one("NULL", "TRUE", "FALSE", "UNKNOWN")
            left = Unary("NOT", nodes.Is(left, value)) if negated else nodes.Is(left, value)
            if value != "NULL":  # nothing can be compared with a truth test
                return left
        else:
            return left


def _comparison(p: Parser, left: Expr) -> Expr:
    operator = _SYNONYMS.get(p.token.key, p.token.key)
    p.advance()
    if operator != "<=>" and (p.at("ALL") or p.at("ANY", "(") or p.at("SOME", "(")):
        quantifier = "ALL" if p.advance().key == "ALL" else "ANY"
        return nodes.Quantified(operator, left, quantifier, p.enclosed(p.query))
    return Binary(operator, left, _predicate(p))


def _predicate(p: Parser) -> Expr:
    left = arithmetic(p)
    if p.token.key not in _PREDICATES:
        return left
    if p.token.key == "NOT" and p.peek(1).key in _NEGATABLE:
        p.advance()
        return Unary("NOT", _negatable(p, left))
    if p.token.key in _NEGATABLE:
        return _negatable(p, left)
    if p.accept("SOUNDS", "LIKE"):
        return Binary("SOUNDS LIKE", left, arithmetic(p))
    if p.accept("MEMBER", "OF") or (p.at("MEMBER", "(") and p.accept("MEMBER")):
        return Binary("MEMBER OF", left, p.enclosed(p.simple_expression))
    if p.token.key in _FULL_TEXT and p.at_string(1):
        raise unsupported("full-text search")
    return left


def _negatable(p: Parser, left: Expr) -> Expr:
    match p.advance().key:
        case "IN":
            inside = parenthesis(p)
            if isinstance(inside, nodes.Query):
                return nodes.Quantified("=", left, "ANY", inside)
            return nodes.InList(left, inside)
        case "BETWEEN":
            low = arithmetic(p)
            p.expect("AND")
            return nodes.Between(left, low, _predicate(p))
        case "LIKE":
            pattern = _concatenation(p)
            return nodes.Like(left, pattern, _concatenation(p) if p.accept("ESCAPE") else None)
        case _:
            return Binary("REGEXP", left, arithmetic(p))


def parenthesis(p: Parser) -> nodes.Query | tuple[Expr, ...]:
    """A query or a list. `((SELECT 1) ...` can become either, so it is read before choosing."""
    p.expect("(")
    inside: nodes.Query | tuple[Expr, ...]
    if queries.starts_query(p):
        inside = p.query()
    else:
        inside = _items(p)
        if len(inside) == 1 and isinstance(inside[0], nodes.Subquery):
            inside = queries.continued(p, inside[0].query)
    p.expect(")")
    return inside


def _items(p: Parser) -> tuple[Expr, ...]:
    items = [expression(p)]
    while p.accept(","):
        if len(items) >= _LONG_LIST:
            items += _plain_literals(p)
        items.append(expression(p))
    return tuple(items)


def _plain_literals(p: Parser) -> list[Expr]:
    """Read at once the numbers and simple strings that come next, each with its comma."""
    start = p.token.start
    run = p.text[start : lexical.run_end(_PLAIN_RUN, p.text, start)]
    literals: list[Expr] = [
        Literal(LiteralKind.DECIMAL if "." in number else LiteralKind.INTEGER, number)
        if number
        else Literal(LiteralKind.STRING, text)
        for number, text in _PLAIN.findall(run)
    ]
    if literals:
        p.skip(len(run))
        p.lexer.count(2 * len(literals))
    return literals


def arithmetic(p: Parser, weakest: int = 1) -> Expr:
    left = _concatenation(p)
    while (strength := ARITHMETIC.get(p.token.key, 0)) >= weakest:
        key = p.advance().key
        right: Expr
        if key in ("+", "-") and operands.at_interval(p):
            right = operands.interval(p)
        else:
            right = arithmetic(p, strength + 1)
        left = Binary(_SYNONYMS.get(key, key), left, right)
    return left


def _concatenation(p: Parser) -> Expr:
    left = simple(p)
    while p.token.key == "||" and "PIPES_AS_CONCAT" in p.sql_mode:
        p.advance()
        left = Binary("||", left, simple(p))
    return left


def simple(p: Parser) -> Expr:
    key = p.token.key
    if key in ("-", "+", "~", "!", "BINARY") or (
        key == "NOT" and "HIGH_NOT_PRECEDENCE" in p.sql_mode
    ):
        p.advance()
        return Unary(_SYNONYMS.get(key, key), simple(p))
    operand = operands.operand(p)
    while p.token.key in ("COLLATE", "["):
        if p.advance().key == "COLLATE":
            operand = nodes.Collate(operand, p.charset_name())
        else:
            operand = nodes.Call("ELEMENT_AT", (operand, p.expression()))
            p.expect("]")
    return operand
