"""Bit operators: on 64 bits without a sign, or on binary strings of any length."""

from __future__ import annotations

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.bound.expressions import Expr, HexLiteral
from analysis.bound.primitives import Primitive
from analysis.functions.conversion.numbers import as_unsigned
from analysis.functions.conversion.strings import as_binary
from analysis.functions.literals import literal_of
from analysis.functions.registry import apply, family


@family("&", "|", "^", "<<", ">>", "~")
def on_bits(name: Primitive, _: Analyzer, *operands: Expr) -> Expr:
    shifts = name in ("<<", ">>")
    strings = operands[:1] if shifts else operands
    numbers = all(isinstance(each, HexLiteral) for each in strings)
    if numbers or not all(each.type.is_binary for each in strings):
        return apply(name, types.UNSIGNED_BIGINT, *map(as_unsigned, operands))
    first = as_binary(operands[0])
    second = as_unsigned(operands[1]) if shifts else operands[-1]
    return apply("bytes_bitwise", first.type, literal_of(name), first, second)
