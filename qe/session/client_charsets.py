"""The character sets that a client may speak, in the form that the wire takes."""

from functools import partial

from analysis.base import collations
from analysis.base.types import BINARY
from analysis.values import text
from protocol.charsets import Charset


def _for_the_wire(charset: collations.Charset) -> Charset:
    spelled_as = "utf8mb4" if charset.name == BINARY else charset.name
    return Charset(
        collations.COLLATIONS[charset.default_collation].id,
        charset.max_bytes,
        decode=partial(text.as_received, charset=spelled_as),
        encode=partial(text.encode, charset=spelled_as),
        is_utf8=spelled_as == "utf8mb4",
    )


# A statement can be read only in a character set that spells ASCII as ASCII.
CLIENT_CHARSETS = {
    name: _for_the_wire(charset)
    for name, charset in collations.CHARSETS.items()
    if text.encode("a", name) == b"a"
}
