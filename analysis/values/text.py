"""Text in each character set, and the weights of the collations that go letter by letter."""

from __future__ import annotations

import codecs
import functools
import re
import unicodedata
from collections.abc import Callable

from analysis.base.collations import CHARSETS, COLLATIONS, Order
from analysis.base.errors import Er, SqlError
from analysis.base.types import BINARY

# MySQL's latin1 is cp1252, with that code page's five gaps read as control characters.
_LATIN1 = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_LATIN1_BYTES = codecs.charmap_build(_LATIN1)
_GBK_PAIR = re.compile(rb"[\x81-\xfe][\x40-\x7e\x80-\xfe]")
_BEYOND_16_BITS = re.compile("[^\0-\uffff]")

_UNIT_BYTES = {"ucs2": 2, "utf16": 2, "utf32": 4}  # too few bytes get zeros before them

_STROKES = str.maketrans("ØĐÐŁĦĿҐ", "ODDLHLГ")
_HIRAGANA, _TO_KATAKANA = ("ぁ", "ゖ"), 0x60
_SWEDISH = dict(zip("ÅÄÆÖÜÐØÞ", "[\\\\]YDØÞ", strict=True)) | {"ß": "ß", "Ÿ": "ÿ"}
_SWEDISH |= {letter: letter for letter in "ŠŽŒšžœŸÿµƒ"}


def encode(text: str, charset: str) -> bytes:
    """A character that the set lacks becomes a question mark."""
    if charset == "latin1":
        return codecs.charmap_encode(text, "replace", _LATIN1_BYTES)[0]
    if charset in ("utf8mb3", "ucs2") and not text.isascii():
        text = _BEYOND_16_BITS.sub("?", text)
    return text.encode(CHARSETS[charset].codec, "replace")


def decode(data: bytes, charset: str) -> str | None:
    """None if the bytes are not text in that character set."""
    if charset == "latin1":
        return as_received(data, charset)
    padding = bytes(-len(data) % _UNIT_BYTES.get(charset, 1))
    try:
        return (padding + data).decode(CHARSETS[charset].codec)
    except UnicodeDecodeError:
        return None


def as_received(data: bytes, charset: str) -> str:
    """Bytes that are not text become surrogate escapes, so a binary literal loses nothing."""
    if charset == "latin1":
        return codecs.charmap_decode(data, "strict", _LATIN1)[0]
    errors = "gbk_pairs" if charset == "gbk" else "surrogateescape"
    return data.decode(CHARSETS[charset].codec, errors)


def _keep_pairs_whole(error: UnicodeError) -> tuple[str | bytes, int]:
    """Clients do not escape a pair's second byte, so it must never be read as a backslash.

    GB18030 has a character of its own for each pair to which GBK assigns none.
    """
    assert isinstance(error, UnicodeDecodeError)
    if pair := _GBK_PAIR.match(error.object, error.start):
        return pair[0].decode("gb18030"), pair.end()
    return codecs.lookup_error("surrogateescape")(error)


codecs.register_error("gbk_pairs", _keep_pairs_whole)


def as_sent(text: str, charset: str) -> bytes:
    """The bytes that a client sent for this part of a statement, even those that are not text."""
    if charset == "latin1":
        return encode(text, charset)
    codec = {BINARY: "utf-8", "gbk": "gb18030"}.get(charset, CHARSETS[charset].codec)
    return text.encode(codec, "surrogateescape")


def is_text_in(text: str, charset: str) -> bool:
    """Whether all that a client sent for it were characters of its character set."""
    if text.isascii():
        return True
    return decode(as_sent(text, charset), "utf8mb4" if charset == BINARY else charset) is not None


def decode_or_fail(data: bytes, charset: str) -> str:
    text = decode(data, charset)
    if text is None:
        shown = "".join(f"\\x{byte:02X}" for byte in data[:6])
        message = f"Cannot convert string '{shown}' from binary to {charset}"
        raise SqlError(Er.CANNOT_CONVERT_STRING, message)
    return text


def restricted(text: str, charset: str) -> str:
    """The text with a question mark for each character that the set lacks."""
    if text.isascii() or CHARSETS[charset].holds_everything:
        return text
    return decode(encode(text, charset), charset) or ""


def weights(text: str, collation: str) -> str:
    """One character for each of the text's, the same for those that the collation equates."""
    if COLLATIONS[collation].has_dotted_capital:
        text = text.replace("i", "İ")
    if text.isascii():
        return text.upper()
    return "".join(map(_weigher(collation), text))


@functools.cache
def _weigher(name: str) -> Callable[[str], str]:
    collation = COLLATIONS[name]
    if collation.charset.startswith("gb"):
        return functools.cache(functools.partial(_chinese_weight, collation.charset))
    if name == "latin1_swedish_ci":
        return functools.cache(_swedish_weight)
    if name == "utf8mb3_tolower_ci":
        return functools.cache(_upper)
    if name == "utf8mb3_general_mysql500_ci":
        return functools.cache(lambda letter: letter if letter == "ß" else _general_weight(letter))
    if collation.order is Order.WEIGHTS:
        return functools.cache(_general_weight)
    plain = functools.partial(_plain_letter, collation.language.letters)
    weigh = _upper if collation.order is Order.ACCENTS else plain
    if not collation.charset.startswith("utf"):
        return functools.cache(weigh)
    kept = "" if collation.has_dotted_capital else "ı"  # only in Turkish is I its capital
    return functools.cache(lambda letter: letter if letter == kept else weigh(_usual_form(letter)))


def _usual_form(letter: str) -> str:
    """To the Unicode Collation Algorithm, width, shape, size and kind of kana are like case."""
    # Signs stay as they are, or a wide one in a pattern would become a wildcard or an escape.
    if letter.isalnum() and len(usual := unicodedata.normalize("NFKC", letter)) == 1:
        letter = usual
    if letter.isdecimal():
        return str(int(letter))
    if _HIRAGANA[0] <= letter <= _HIRAGANA[1]:
        letter = chr(ord(letter) + _TO_KATAKANA)
    if (name := unicodedata.name(letter, "")).startswith("KATAKANA LETTER SMALL"):
        return unicodedata.lookup(name.replace("SMALL ", ""))
    return "ß" if letter == "ẞ" else letter


def _upper(letter: str) -> str:
    return upper if len(upper := letter.upper()) == 1 else letter


def _base_letter(letter: str) -> str:
    """Only Latin, Greek and Cyrillic letters lose their accents, and short I is no I."""
    if (letter < "\u0530" or "\u1e00" <= letter < "\u2000") and letter not in "Йй":
        letter = unicodedata.normalize("NFD", letter)[0]
    return _upper(letter)


def _plain_letter(distinct: str, letter: str) -> str:
    """The Unicode Collation Algorithm takes a stroke, or a kana's voicing, for an accent too."""
    if "ァ" <= letter <= "ヺ":
        return unicodedata.normalize("NFD", letter)[0]
    if _upper(letter) in distinct:
        return _upper(letter)
    return _base_letter(letter).translate(_STROKES)


def _general_weight(letter: str) -> str:
    return "S" if letter == "ß" else "\ufffd" if letter > "\uffff" else _base_letter(letter)


def _swedish_weight(letter: str) -> str:
    return _SWEDISH.get(letter) or _SWEDISH.get(_upper(letter)) or _base_letter(letter)


def _chinese_weight(charset: str, letter: str) -> str:
    """Its place in the character set, which for the common characters is pinyin order."""
    if letter.isascii():
        return letter.upper()
    return chr(0x10000 + int.from_bytes(letter.encode(charset, "replace")))
