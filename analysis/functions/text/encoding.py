"""Bytes and numbers written as text, and read back: bases, addresses and UUIDs."""

from __future__ import annotations

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.collations import charset
from analysis.base.errors import unsupported
from analysis.base.types import Kind, text_length
from analysis.bound.expressions import Expr, HexLiteral
from analysis.functions.arguments import bytes_type, integer, system_text_type, text_type
from analysis.functions.coercion import as_binary, as_condition, as_integer, as_text, as_unsigned
from analysis.functions.conversion.strings import in_collation
from analysis.functions.direct import direct, text_of
from analysis.functions.literals import literal_of
from analysis.functions.registry import Scope, apply, function, syntax_function
from analysis.syntax import nodes

_FALSE = literal_of(False)


@function("HEX")
def hexadecimal(analyzer: Analyzer, value: Expr) -> Expr:
    if value.type.is_number or value.type.kind in (Kind.BOOL, Kind.BIT, Kind.YEAR):
        return apply("hex", text_type(analyzer, 16), as_unsigned(value), nullable=True)
    data = as_binary(value)
    return apply("hex", text_type(analyzer, 2 * text_length(data.type)), data, nullable=True)


@function("UNHEX")
def unhex(analyzer: Analyzer, digits: Expr) -> Expr:
    digits = as_text(digits)
    return apply("unhex", bytes_type(2 * text_length(digits.type)), digits, nullable=True)


@function("TO_BASE64")
def to_base64(analyzer: Analyzer, value: Expr) -> Expr:
    data = as_binary(value)
    digits = (text_length(data.type) + 2) // 3 * 4
    return apply("to_base64", text_type(analyzer, digits + digits // 76), data, nullable=True)


@function("FROM_BASE64")
def from_base64(analyzer: Analyzer, digits: Expr) -> Expr:
    digits = as_text(digits)
    return apply("from_base64", bytes_type(3 * text_length(digits.type)), digits, nullable=True)


@function("CONV")
def conv(analyzer: Analyzer, number: Expr, source: Expr, target: Expr) -> Expr:
    if isinstance(number, HexLiteral) or number.type.kind is Kind.BIT:
        number, source = as_unsigned(number), integer(10)
    operands = as_text(number), as_integer(source), as_integer(target)
    return apply("conv", text_type(analyzer, 65), *operands, nullable=True)


@function("BIN")
def binary_digits(analyzer: Analyzer, number: Expr) -> Expr:
    if number.type.is_integer:
        return apply("bin", text_type(analyzer, 65), as_unsigned(number), nullable=True)
    return conv(analyzer, number, integer(10), integer(2))


@function("OCT")
def octal_digits(analyzer: Analyzer, number: Expr) -> Expr:
    return conv(analyzer, number, integer(10), integer(8))


@syntax_function("CHAR")
def char(node: nodes.Call, scope: Scope) -> Expr:
    *numbers, last = node.arguments
    if not isinstance(last, nodes.Word):
        numbers, last = [*numbers, last], nodes.Word(types.BINARY)
    codes = [as_unsigned(scope.bind(number)) for number in numbers]
    named = charset(last.text)
    if len(codes) > 1 and named.is_unicode and named.codec != "utf-8":
        raise unsupported(f"CHAR of several numbers USING {named.name}")
    data = apply("bytes_of_numbers", bytes_type(4 * len(codes)), *codes, nullable=True)
    return in_collation(data, named.default_collation, lenient=True)


@function("WEIGHT_STRING")
def weight_string(analyzer: Analyzer, value: Expr) -> Expr:
    """Built for the collations whose weights are the bytes themselves."""
    if not value.type.is_string or value.type.collation not in (types.BINARY, "utf8mb4_0900_bin"):
        raise unsupported(f"WEIGHT_STRING of {value.type.collation or value.type.kind.name}")
    return as_binary(value)


def _packed_address(address: Expr) -> Expr:
    """Only a binary string can be one: any other is as good as an empty one."""
    data = as_binary(address)
    return data if address.type.is_binary else apply("no_bytes", data.type, data)


@function("UUID_TO_BIN")
def uuid_to_bin(analyzer: Analyzer, text: Expr, swap: Expr = _FALSE) -> Expr:
    return apply("uuid_to_bin", bytes_type(16), as_text(text), as_condition(swap), nullable=True)


@function("BIN_TO_UUID")
def bin_to_uuid(analyzer: Analyzer, data: Expr, swap: Expr = _FALSE) -> Expr:
    operands = as_binary(data), as_condition(swap)
    return apply("bin_to_uuid", text_type(analyzer, 36), *operands, nullable=True)


direct("inet_aton", types.UNSIGNED_BIGINT, as_text, nullable=True)
direct("inet_ntoa", text_of(31), as_integer, nullable=True)
direct("inet6_aton", bytes_type(16), as_text, nullable=True)
direct("inet6_ntoa", text_of(39), _packed_address, nullable=True)
direct("is_ipv4", types.BOOL, as_text)
direct("is_ipv6", types.BOOL, as_text)
direct("is_ipv4_compat", types.BOOL, _packed_address)
direct("is_ipv4_mapped", types.BOOL, _packed_address)
direct("uuid", system_text_type(36), nullable=True)
direct("uuid_short", types.UNSIGNED_BIGINT)
direct("is_uuid", types.BOOL, as_text, nullable=True)
