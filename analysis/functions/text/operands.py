"""Strings as operands. One set of primitives serves text and binary strings alike."""

from __future__ import annotations

from analysis.base import types
from analysis.bound.expressions import Expr
from analysis.bound.primitives import Primitive
from analysis.functions.arguments import resized
from analysis.functions.building import cast
from analysis.functions.coercion import as_binary, fold_case
from analysis.functions.conversion.strings import as_letters, as_string, in_collation
from analysis.functions.registry import apply


def like(subject: Expr, other: Expr) -> Expr:
    """A further operand as a string of the subject's kind: only the subject's collation counts."""
    return in_collation(as_string(other), subject.type.collation or types.DEFAULT_COLLATION)


def searchable(operand: Expr) -> Expr:
    """Text in which characters that the collation takes for equal are the same."""
    return fold_case(as_letters(operand))


def letters(operand: Expr) -> Expr:
    """A binary string as text with one character for each byte; anything else as it is."""
    return as_letters(operand) if operand.type.is_binary else operand


def string_result(primitive: Primitive, length: int, subject: Expr, *others: Expr) -> Expr:
    """Apply a primitive on text, for a result of the same kind as the subject."""
    text = letters(subject)
    type = resized(text.type, length)
    result = apply(primitive, type, text, *map(letters, others), nullable=True)
    return cast(as_binary(result), resized(subject.type, length)) if text is not subject else result
