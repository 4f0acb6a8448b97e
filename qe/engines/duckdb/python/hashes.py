"""Hashes, encryption and compression."""

from __future__ import annotations

import hashlib
import secrets
import zlib
from typing import TYPE_CHECKING, Any

from analysis.base.errors import Er, SqlError
from qe.engines.duckdb.python_functions import python_function

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext

_BLOCK = 16  # bytes
_LONGEST = 2**26  # of what is uncompressed: a packet holds no more


@python_function("VARCHAR")
def sha2(data: bytes, bits: int) -> str | None:
    known = bits in (0, 224, 256, 384, 512)
    return hashlib.new(f"sha{bits or 256}", data).hexdigest() if known else None


@python_function("BLOB")
def random_bytes(count: int) -> bytes:
    if not 1 <= count <= 1024:
        raise SqlError(Er.DATA_OUT_OF_RANGE, "length value is out of range in 'random_bytes'")
    return secrets.token_bytes(count)


def _cipher(function: str, secret: bytes, bits: int, vector: bytes | None) -> Cipher[Any]:
    # Imported on first use, to keep it out of the start-up time.
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    key = bytearray(bits // 8)
    for position, byte in enumerate(secret):  # MySQL folds a longer key onto itself
        key[position % len(key)] ^= byte
    if vector is None:
        return Cipher(algorithms.AES(bytes(key)), modes.ECB())
    if len(vector) < _BLOCK:
        raise SqlError(
            Er.AES_INVALID_IV,
            f"The initialization vector supplied to {function} is too short. "
            f"Must be at least {_BLOCK} bytes long",
        )
    return Cipher(algorithms.AES(bytes(key)), modes.CBC(vector[:_BLOCK]))


def _padding(size: int) -> bytes:
    return bytes([size]) * size


@python_function("BLOB")
def aes_encrypt(data: bytes, secret: bytes, bits: int, vector: bytes | None = None) -> bytes:
    encryptor: CipherContext = _cipher("aes_encrypt", secret, bits, vector).encryptor()
    return encryptor.update(data + _padding(_BLOCK - len(data) % _BLOCK))


@python_function("BLOB")
def aes_decrypt(data: bytes, secret: bytes, bits: int, vector: bytes | None = None) -> bytes | None:
    decryptor: CipherContext = _cipher("aes_decrypt", secret, bits, vector).decryptor()
    if not data or len(data) % _BLOCK:
        return None
    padded = decryptor.update(data)
    size = padded[-1]
    return padded[:-size] if 1 <= size <= _BLOCK and padded.endswith(_padding(size)) else None


@python_function("BLOB")
def compress(data: bytes) -> bytes:
    packed = data and len(data).to_bytes(4, "little") + zlib.compress(data)
    return packed + b"." if packed.endswith(b" ") else packed


@python_function("BIGINT")
def uncompressed_length(data: bytes) -> int:
    return int.from_bytes(data[:4], "little") % 2**30 if len(data) > 4 else 0


@python_function("BLOB")
def uncompress(data: bytes) -> bytes | None:
    size, stream = uncompressed_length(data), zlib.decompressobj()
    if not 0 < size <= _LONGEST:
        return None if data else data
    try:
        result = stream.decompress(data[4:], size)
    except zlib.error:
        return None
    return result if stream.eof else None


python_function("UBIGINT", name="crc32")(zlib.crc32)
