"""Functions that measure a string, or find one in another."""

from __future__ import annotations

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.types import Kind
from analysis.bound.expressions import Case, Expr
from analysis.functions.arguments import either, integer, integer_type
from analysis.functions.building import share
from analysis.functions.coercion import (
    as_binary,
    as_condition,
    as_double,
    as_integer,
    as_string,
    common_strings,
    compare,
)
from analysis.functions.literals import literal_of
from analysis.functions.registry import apply, call, function
from analysis.functions.text.operands import like, searchable


def _bytes_or_utf8(text: Expr) -> Expr:
    """Saves converting text that the engine already holds as the right bytes."""
    text = as_string(text)
    return text if str(text.type.collation).startswith("utf8") else as_binary(text)


@function("LENGTH", "OCTET_LENGTH")
def length(analyzer: Analyzer, text: Expr) -> Expr:
    return apply("byte_length", integer_type(10), _bytes_or_utf8(text))


@function("BIT_LENGTH")
def bit_length(analyzer: Analyzer, text: Expr) -> Expr:
    return call(analyzer, "*", length(analyzer, text), integer(8))


@function("CHAR_LENGTH", "CHARACTER_LENGTH")
def char_length(analyzer: Analyzer, text: Expr) -> Expr:
    text = as_string(text)
    return apply("byte_length" if text.type.is_binary else "char_length", integer_type(10), text)


@function("ASCII")
def first_byte(analyzer: Analyzer, text: Expr) -> Expr:
    return apply("first_byte", integer_type(3), as_binary(text))


@function("ORD")
def first_character(analyzer: Analyzer, text: Expr) -> Expr:
    text = as_string(text)
    if text.type.is_binary:
        return first_byte(analyzer, text)
    first = as_binary(call(analyzer, "LEFT", text, integer(1)))
    return apply("bytes_as_number", types.BIGINT, first, nullable=text.type.nullable)


@function("LOCATE", "POSITION")
def locate(analyzer: Analyzer, wanted: Expr, text: Expr, start: Expr | None = None) -> Expr:
    text = as_string(text)
    operands = searchable(text), searchable(like(text, wanted))
    if start is None:
        return apply("position", integer_type(10), *operands)
    return apply("position_from", integer_type(10), *operands, as_integer(start))


@function("INSTR")
def instr(analyzer: Analyzer, text: Expr, wanted: Expr) -> Expr:
    return locate(analyzer, wanted, text)


@function("FIND_IN_SET")
def find_in_set(analyzer: Analyzer, wanted: Expr, members: Expr) -> Expr:
    operands = common_strings("find_in_set", [wanted, members])
    position = apply("find_in_set", integer_type(3), *map(searchable, operands))
    if members.type.kind is not Kind.SET:
        return position
    # In a SET, MySQL gives the member's place in the type.
    names = (literal_of(name, str(members.type.collation)) for name in members.type.members)
    return either(as_condition(position), field(analyzer, operands[0], *names), position)


@function("FIELD")
def field(analyzer: Analyzer, wanted: Expr, first: Expr, *more: Expr) -> Expr:
    operands = [wanted, first, *more]
    known = [each.type for each in operands if each.type.kind is not Kind.NULL]
    if not any(type.is_number for type in known):
        operands = common_strings("field", operands)
    elif not all(type.is_number for type in known):
        operands = list(map(as_double, operands))

    def first_equal(wanted: Expr) -> Expr:
        branches = tuple(
            (compare("=", wanted, candidate), integer(position))
            for position, candidate in enumerate(operands[1:], 1)
        )
        return Case(integer_type(3).with_nullable(False), branches, integer(0))

    return share(operands[:1], first_equal)
