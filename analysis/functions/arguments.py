"""Small tools that the function library's type rules share."""

from __future__ import annotations

import re
from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.types import Coercibility, SqlType
from analysis.bound.expressions import Case, Expr, Literal, Value
from analysis.functions.literals import connection_collation, literal_of
from analysis.functions.registry import apply, folds

LONGEST = 2**24  # characters, where a result's length depends on the data


def constant(expr: Expr) -> Value:
    """A literal's value; None for NULL and for whatever is not known yet."""
    return expr.value if isinstance(expr, Literal) else None


def constant_integer(expr: Expr) -> int | None:
    value = constant(expr)
    return value if isinstance(value, int) else None


def integer(value: int) -> Literal:
    return Literal(types.BIGINT.with_nullable(False), value)


def null(type: SqlType) -> Literal:
    return Literal(type.with_nullable(True), None)


def integer_type(digits: int, *, unsigned: bool = False) -> SqlType:
    return replace(types.BIGINT, length=digits, unsigned=unsigned)


def text_type(analyzer: Analyzer, characters: int) -> SqlType:
    """Of text that a function makes up, such as a month's name."""
    return types.string(characters, connection_collation(analyzer), Coercibility.LITERAL)


def system_text_type(characters: int) -> SqlType:
    return types.string(characters, "utf8mb3_general_ci", Coercibility.SYSTEM)


def bytes_type(size: int) -> SqlType:
    return types.string(size, types.BINARY, Coercibility.LITERAL)


def resized(type: SqlType, characters: int) -> SqlType:
    """A computed string with the collation of `type`."""
    collation = type.collation or types.DEFAULT_COLLATION
    return types.string(max(characters, 0), collation, type.coercibility)


def has_form(text: Expr, pattern: str) -> Expr:
    """Whether all of the text matches a pattern of ours, which every engine reads alike."""
    return apply("has_form", types.BOOL, text, literal_of(pattern))


@folds("has_form")
def _has_form(type: SqlType, text: str, pattern: str) -> bool:
    return re.fullmatch(pattern, text, re.ASCII) is not None


def clamped(number: Expr, lowest: int, highest: int) -> Expr:
    return apply("clamp", number.type, number, integer(lowest), integer(highest))


@folds("clamp")
def _clamp(type: SqlType, number: int, lowest: int, highest: int) -> int:
    return min(max(number, lowest), highest)


def either(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    """A choice between two values that the engine holds alike."""
    if isinstance(condition, Literal):
        return then if condition.value else otherwise
    type = replace(then.type, scale=max(then.type.scale, otherwise.type.scale), nullable=True)
    return Case(type, ((condition, then),), otherwise)
