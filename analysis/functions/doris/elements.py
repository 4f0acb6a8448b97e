"""Arrays as operands."""

from __future__ import annotations

from collections.abc import Callable

from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Column, Expr, Lambda, reference
from analysis.functions.arguments import null
from analysis.functions.registry import apply

_ELEMENT_ID = 0  # no column of a statement has it


def element_type(array: Expr) -> SqlType:
    if array.type.kind is Kind.NULL:
        return types.NULL
    if array.type.element is None:
        raise SqlError(Er.WRONG_ARGUMENTS, f"An ARRAY is wanted here, not {array.type.kind.name}")
    return array.type.element


def as_array(array: Expr) -> Expr:
    type = types.array(element_type(array))
    return null(type) if array.type.kind is Kind.NULL else array


def mapped(array: Expr, convert: Callable[[Expr], Expr]) -> Expr:
    """The array with each element converted."""
    array = as_array(array)
    element = Column(_ELEMENT_ID, "element", element_type(array))
    body = convert(reference(element))
    if body == reference(element):
        return array
    function = Lambda(body.type, (element,), body)
    return apply("array_map", types.array(body.type), function, array, nullable=array.type.nullable)
