"""The character sets that a client may speak. Inside the server all text is Unicode."""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass

BINARY_COLLATION = 63

# MySQL's latin1 is cp1252, with the five bytes that cp1252 leaves out standing for themselves.
_LATIN1 = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_LATIN1_BYTES = codecs.charmap_build(_LATIN1)
_GBK_PAIR = re.compile(rb"[\x81-\xfe][\x40-\x7e\x80-\xfe]")
_BEYOND_UTF8MB3 = re.compile("[^\0-\uffff]")


@dataclass(frozen=True, slots=True)
class Charset:
    collation: int  # the id of its default collation
    max_bytes: int  # of one character
    decode: Callable[[bytes], str]
    encode: Callable[[str], bytes]
    is_utf8: bool = False  # whether stored text can be sent as it is


def _decoder(codec: str) -> Callable[[bytes], str]:
    return lambda data: data.decode(codec, "surrogateescape")


def _encoder(codec: str) -> Callable[[str], bytes]:
    return lambda text: text.encode(codec, "replace")


def _decode_latin1(data: bytes) -> str:
    return codecs.charmap_decode(data, "strict", _LATIN1)[0]


def _decode_gbk(data: bytes) -> str:
    return data.decode("gbk", "gbk_pairs")


def _keep_pairs_whole(error: UnicodeError) -> tuple[str | bytes, int]:
    """Clients do not escape a pair's second byte, so it must never be read as a backslash.

    GB18030 has a character of its own for each pair to which GBK assigns none.
    """
    assert isinstance(error, UnicodeDecodeError)
    if pair := _GBK_PAIR.match(error.object, error.start):
        return pair[0].decode("gb18030"), pair.end()
    return codecs.lookup_error("surrogateescape")(error)


codecs.register_error("gbk_pairs", _keep_pairs_whole)


def _encode_latin1(text: str) -> bytes:
    return codecs.charmap_encode(text, "replace", _LATIN1_BYTES)[0]


def _encode_utf8mb3(text: str) -> bytes:
    return _BEYOND_UTF8MB3.sub("?", text).encode("utf-8", "replace")


CHARSETS = {
    "utf8mb4": Charset(255, 4, _decoder("utf-8"), _encoder("utf-8"), is_utf8=True),
    "utf8mb3": Charset(33, 3, _decoder("utf-8"), _encode_utf8mb3),
    "latin1": Charset(8, 1, _decode_latin1, _encode_latin1),
    "latin2": Charset(9, 1, _decoder("iso8859-2"), _encoder("iso8859-2")),
    "cp1250": Charset(26, 1, _decoder("cp1250"), _encoder("cp1250")),
    "cp1251": Charset(51, 1, _decoder("cp1251"), _encoder("cp1251")),
    "gbk": Charset(28, 2, _decode_gbk, _encoder("gbk")),
    "gb2312": Charset(24, 2, _decoder("gb2312"), _encoder("gb2312")),
    "ascii": Charset(11, 1, _decoder("ascii"), _encoder("ascii")),
    "binary": Charset(BINARY_COLLATION, 1, _decoder("utf-8"), _encoder("utf-8"), is_utf8=True),
}

_COLLATION_IDS = {
    "utf8mb4": (45, 46, *range(224, 248), *range(255, 324)),
    "utf8mb3": (33, 76, 83, *range(192, 216), 223),
    "latin1": (5, 8, 15, 31, 47, 48, 49, 94),
    "latin2": (2, 9, 21, 27, 77),
    "cp1250": (26, 34, 44, 66, 99),
    "cp1251": (14, 23, 50, 51, 52),
    "gbk": (28, 87),
    "gb2312": (24, 86),
    "ascii": (11, 65),
    "binary": (BINARY_COLLATION,),
}
_CHARSET_BY_COLLATION = {number: name for name, ids in _COLLATION_IDS.items() for number in ids}


def charset_of(collation: int) -> str | None:
    """The character set of a collation id, if it is one of ours."""
    return _CHARSET_BY_COLLATION.get(collation)


def decode(data: bytes, charset: str) -> str:
    """Bytes that are not text become surrogate escapes, so a binary literal loses nothing."""
    return CHARSETS[charset].decode(data)


def decode_name(data: bytes, charset: str) -> str:
    """Bytes that are not text become question marks, so the name can be shown and logged."""
    return decode(data, charset).encode("utf-8", "replace").decode()


def encode(text: str, charset: str | None) -> bytes:
    """What the character set lacks becomes a question mark, as in MySQL."""
    return CHARSETS[charset or "utf8mb4"].encode(text)
