"""A client's character set, as the handler hands it to the wire. Inside, all text is Unicode."""

from collections.abc import Callable
from dataclasses import dataclass

from mysql_mimic.charset import Collation

BINARY_COLLATION = 63
UTF8MB4_COLLATION = 255  # its default. All later ids, which mysql-mimic lacks, are of utf8mb4 too

_NAMES = {each.value: each.name.partition("_")[0] for each in Collation}


@dataclass(frozen=True, slots=True, eq=False)
class Charset:
    collation: int  # the id of its default collation
    max_bytes: int  # of one character
    decode: Callable[[bytes], str]  # bytes that are not text become surrogate escapes
    encode: Callable[[str], bytes]  # what it lacks becomes a question mark, as in MySQL
    is_utf8: bool = False  # whether stored text can be sent as it is

    def decode_name(self, data: bytes) -> str:
        """Bytes that are not text become question marks, so the name can be shown and logged."""
        return self.decode(data).encode("utf-8", "replace").decode()


def name_of(collation: int) -> str | None:
    """MySQL's name for the character set of a collation id."""
    return "utf8mb4" if collation >= UTF8MB4_COLLATION else _NAMES.get(collation)


def encode(text: str, charset: Charset | None) -> bytes:
    """None sends text as it is stored."""
    return charset.encode(text) if charset else text.encode("utf-8", "replace")
