"""Hashes, encryption and compression."""

from __future__ import annotations

import re

from analysis.analyzer import Analyzer
from analysis.base.errors import unsupported
from analysis.base.types import text_length
from analysis.bound.expressions import Expr
from analysis.bound.primitives import Primitive
from analysis.functions.arguments import (
    LONGEST,
    bytes_type,
    constant_integer,
    integer,
    integer_type,
    text_type,
)
from analysis.functions.coercion import as_binary, as_integer
from analysis.functions.direct import direct, text_of
from analysis.functions.registry import apply, family, function, wrong_argument_count


@function("SHA2")
def sha2(analyzer: Analyzer, value: Expr, bits: Expr) -> Expr:
    data, bits = as_binary(value), as_integer(bits)
    known = constant_integer(bits)
    if known in (0, 256):
        return apply("sha256", text_type(analyzer, 64), data, nullable=True)
    digits = known // 4 if known in (224, 384) else 128
    return apply("sha2", text_type(analyzer, digits), data, bits, nullable=True)


@family("aes_encrypt", "aes_decrypt")
def aes(name: Primitive, analyzer: Analyzer, data: Expr, key: Expr, *more: Expr) -> Expr:
    setting = str(analyzer.environment.variable("block_encryption_mode")).lower()
    mode = re.fullmatch(r"aes-(128|192|256)-(ecb|cbc)", setting)
    if mode is None:
        raise unsupported(f"block_encryption_mode {setting}")
    if len(more) > 1:
        raise unsupported(f"{name.upper()} with a key derivation function")
    if mode[2] == "cbc" and not more:
        raise wrong_argument_count(name)
    data = as_binary(data)
    vector = map(as_binary, more if mode[2] == "cbc" else ())
    type = bytes_type(text_length(data.type) // 16 * 16 + 16)
    return apply(name, type, data, as_binary(key), integer(int(mode[1])), *vector, nullable=True)


@function("COMPRESS")
def compress(analyzer: Analyzer, value: Expr) -> Expr:
    data = as_binary(value)
    return apply("compress", bytes_type(text_length(data.type) * 6 // 5 + 18), data, nullable=True)


direct("md5", text_of(32), as_binary, nullable=True)
direct("sha1", text_of(40), as_binary, nullable=True, called="SHA1 SHA")
direct("crc32", integer_type(10, unsigned=True), as_binary)
direct("random_bytes", bytes_type(1024), as_integer, nullable=True)
direct("uncompress", bytes_type(LONGEST), as_binary, nullable=True)
direct("uncompressed_length", integer_type(10), as_binary)
