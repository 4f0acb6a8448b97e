"""Stored expressions as MySQL prints them: in lower case, each operation in parentheses."""

from __future__ import annotations

from collections.abc import Iterable

from analysis.syntax import nodes
from analysis.syntax.nodes import Expr, LiteralKind
from analysis.syntax.parser import parse_expression
from analysis.syntax.printer import quote_string, to_sql

_OWN_SYNTAX = ("EXTRACT", "TRIM", "POSITION", "CHAR")
_FUNCTION_NAMES = {"CURRENT_TIMESTAMP": "now", "CURRENT_DATE": "curdate", "CURRENT_TIME": "curtime"}


def expression_text(sql: str) -> str:
    return _text(parse_expression(sql))


def _list(items: Iterable[Expr]) -> str:
    return ",".join(map(_text, items))


def _text(node: Expr) -> str:
    if (predicate := _predicate(node, "")) is not None:
        return predicate
    match node:
        case nodes.Literal(LiteralKind.STRING, text, charset):
            return f"_{charset or 'utf8mb4'}{quote_string(text)}"
        case nodes.Literal(LiteralKind.BOOLEAN):
            return to_sql(node).lower()
        case nodes.Literal() | nodes.ColumnName() | nodes.Word():
            return to_sql(node)
        case nodes.Unary("NOT", operand):
            return _predicate(operand, "not ") or f"(not({_text(operand)}))"
        case nodes.Unary("-" | "~" as operator, operand):
            return f"{operator}({_text(operand)})"
        case nodes.Binary():
            return _binary(node)
        case nodes.Logical(operator, operands):
            return "(" + f" {operator.lower()} ".join(map(_text, operands)) + ")"
        case nodes.Interval(value, unit):
            return f"interval {_text(value)} {unit.lower()}"
        case nodes.Case():
            return _case(node)
        case nodes.Cast(operand, type) if not type.members:
            return f"cast({_text(operand)} as {to_sql(type).lower()})"
        case nodes.Call(name, arguments) if name not in _OWN_SYNTAX:
            return f"{_FUNCTION_NAMES.get(name, name.lower())}({_list(arguments)})"
        case nodes.Call():
            return to_sql(node)
    return f"({to_sql(node)})"


def _predicate(node: Expr, negation: str) -> str | None:
    match node:
        case nodes.Is(operand, value):
            return f"({_text(operand)} is {negation}{value.lower()})"
        case nodes.Between(operand, low, high):
            return f"({_text(operand)} {negation}between {_text(low)} and {_text(high)})"
        case nodes.InList(operand, items):
            return f"({_text(operand)} {negation}in ({_list(items)}))"
        case nodes.Like(operand, pattern, None) if not negation:
            return f"({_text(operand)} like {_text(pattern)})"
    return None


def _binary(node: nodes.Binary) -> str:
    operands = (node.left, node.right)
    match node.operator:
        case "->":
            return f"json_extract({_list(operands)})"
        case "->>":
            return f"json_unquote(json_extract({_list(operands)}))"
        case "REGEXP":
            return f"regexp_like({_list(operands)})"
        case "||":
            return f"concat({_list(operands)})"
        case "MEMBER OF":
            return f"({to_sql(node)})"
    operator = "xor" if node.operator == "XOR" else node.operator
    return f"({_text(node.left)} {operator} {_text(node.right)})"


def _case(node: nodes.Case) -> str:
    operand = f"{_text(node.operand)} " if node.operand else ""
    branches = "".join(f"when {_text(test)} then {_text(value)} " for test, value in node.branches)
    otherwise = f"else {_text(node.otherwise)} " if node.otherwise else ""
    return f"(case {operand}{branches}{otherwise}end)"
