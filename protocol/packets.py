"""The server's packets that mysql-mimic builds wrongly, or too slowly for every reply."""

import struct

from mysql_mimic.types import ServerStatus, str_len, uint_len

from protocol import charsets
from protocol.charsets import BINARY_COLLATION, Charset
from protocol.handler import Field

# Plain integers, because arithmetic on an IntFlag takes a microsecond.
MORE_RESULTS = int(ServerStatus.SERVER_MORE_RESULTS_EXISTS)
CURSOR_EXISTS = int(ServerStatus.SERVER_STATUS_CURSOR_EXISTS)
LAST_ROW_SENT = int(ServerStatus.SERVER_STATUS_LAST_ROW_SENT)

NULL = b"\xfb"
LOCAL_FILE_REQUEST = b"\xfb"

_TWO_COUNTS = struct.Struct("<HH")
_COLUMN_TAIL = struct.Struct("<BHIBHBxx")
_PREPARE_OK = struct.Struct("<xIHHxH")


def ok(
    status: int, warnings: int = 0, affected_rows: int = 0, insert_id: int = 0, info: bytes = b""
) -> bytes:
    counts = uint_len(affected_rows) + uint_len(insert_id % 2**64)
    tail = _TWO_COUNTS.pack(status, min(warnings, 0xFFFF))
    return b"\0" + counts + tail + (str_len(info) if info else b"")


def end(status: int, warnings: int, *, deprecate_eof: bool) -> bytes:
    """What follows the last row: an EOF packet, or for newer clients an OK in its guise."""
    warnings = min(warnings, 0xFFFF)
    if deprecate_eof:
        return b"\xfe\0\0" + _TWO_COUNTS.pack(status, warnings)
    return b"\xfe" + _TWO_COUNTS.pack(warnings, status)


def error(number: int, sqlstate: str, message: str, charset: Charset | None = None) -> bytes:
    head = struct.pack("<BHc5s", 0xFF, number, b"#", sqlstate.encode())
    return head + charsets.encode(message, charset)


def greeting_error(number: int, message: str) -> bytes:
    """An error in place of the greeting, where a client does not yet expect a SQLSTATE."""
    return struct.pack("<BH", 0xFF, number) + message.encode()


def prepare_ok(number: int, column_count: int, parameter_count: int) -> bytes:
    return _PREPARE_OK.pack(number, column_count, parameter_count, 0)


def column_definition(field: Field, charset: Charset | None) -> bytes:
    names = (field.schema, field.table, field.original_table, field.name, field.original_name)
    collation, length = _as_sent(field, charset)
    return (
        b"\x03def"
        + b"".join(str_len(charsets.encode(name, charset)) for name in names)
        + _COLUMN_TAIL.pack(12, collation, length, field.type, field.flags & 0xFFFF, field.decimals)
    )


def listed_column(field: Field, charset: Charset | None) -> bytes:
    """A column of COM_FIELD_LIST's answer, which also has its default."""
    default = NULL if field.default is None else str_len(charsets.encode(field.default, charset))
    return column_definition(field, charset) + default


def _as_sent(field: Field, charset: Charset | None) -> tuple[int, int]:
    """The collation id and the length in bytes of the column as the client will get it."""
    if field.collation == BINARY_COLLATION:
        return BINARY_COLLATION, min(field.length, 0xFFFFFFFF)
    if charset is None:
        unconverted = charsets.name_of(field.collation) == "utf8mb4"
        collation, max_bytes = field.collation if unconverted else charsets.UTF8MB4_COLLATION, 4
    else:
        collation, max_bytes = charset.collation, charset.max_bytes
    return collation, min(field.length * max_bytes, 0xFFFFFFFF)
