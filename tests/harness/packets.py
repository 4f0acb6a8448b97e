"""The MySQL protocol's packets, written apart from the server's own code for them."""

import struct
from dataclasses import dataclass, field

FULL_FRAME = 0xFFFFFF
UTF8MB4, BINARY = 45, 63


class Cap:
    LONG_PASSWORD = 1 << 0
    CONNECT_WITH_DB = 1 << 3
    PROTOCOL_41 = 1 << 9
    TRANSACTIONS = 1 << 13
    SECURE_CONNECTION = 1 << 15
    MULTI_STATEMENTS = 1 << 16
    MULTI_RESULTS = 1 << 17
    PLUGIN_AUTH = 1 << 19
    DEPRECATE_EOF = 1 << 24

    SINGLE = (
        LONG_PASSWORD | CONNECT_WITH_DB | PROTOCOL_41 | TRANSACTIONS
        | SECURE_CONNECTION | MULTI_RESULTS | PLUGIN_AUTH
    )  # fmt: skip
    CLASSIC = SINGLE | MULTI_STATEMENTS
    MODERN = CLASSIC | DEPRECATE_EOF


class Com:
    INIT_DB, QUERY, FIELD_LIST, PING, CHANGE_USER = 0x02, 0x03, 0x04, 0x0E, 0x11
    PREPARE, EXECUTE, LONG_DATA, CLOSE = 0x16, 0x17, 0x18, 0x19
    SET_OPTION, FETCH, RESET_CONNECTION = 0x1B, 0x1C, 0x1F


class Status:
    IN_TRANS, AUTOCOMMIT, MORE_RESULTS = 0x01, 0x02, 0x08
    CURSOR_EXISTS, LAST_ROW_SENT = 0x40, 0x80
    IN_READ_ONLY = 0x2000


class Type:
    TINY, SHORT, LONG, FLOAT, DOUBLE, TIMESTAMP, LONGLONG, INT24 = 1, 2, 3, 4, 5, 7, 8, 9
    DATE, DATETIME, DECIMAL, BLOB, STRING = 10, 12, 246, 252, 253


NUMBER_FORMATS = {
    Type.TINY: "b", Type.SHORT: "h", Type.LONG: "i", Type.INT24: "i",
    Type.LONGLONG: "q", Type.FLOAT: "f", Type.DOUBLE: "d",
}  # fmt: skip
CALENDAR_TYPES = (Type.DATE, Type.DATETIME, Type.TIMESTAMP)
UNSIGNED_COLUMN = 0x20


def prefixed(data: bytes) -> bytes:
    """Encode a length-encoded string shorter than 64 KiB."""
    if len(data) < 251:
        return bytes([len(data)]) + data
    return struct.pack("<BH", 0xFC, len(data)) + data


def frame(payload: bytes, seq: int) -> bytes:
    return len(payload).to_bytes(3, "little") + bytes([seq]) + payload


class Payload:
    """A read position in one packet."""

    def __init__(self, data: bytes, start: int = 0):
        self.data, self.at = data, start

    def take(self, size):
        assert self.at + size <= len(self.data), f"packet too short: {self.data[:40]!r}"
        self.at += size
        return self.data[self.at - size : self.at]

    def fixed(self, size):
        return int.from_bytes(self.take(size), "little")

    def varint(self):
        first = self.fixed(1)
        width = {0xFC: 2, 0xFD: 3, 0xFE: 8}.get(first)
        return self.fixed(width) if width else first

    def string(self):
        return self.take(self.varint())

    def nullable_string(self):
        if self.data[self.at : self.at + 1] == b"\xfb":
            self.at += 1
            return None
        return self.string()

    def until_nul(self):
        text = self.data[self.at :].partition(b"\0")[0]
        self.at += len(text) + 1
        return text

    def finish(self, what):
        assert len(self.data) - self.at == 0, f"bytes left over in {what}"


@dataclass
class Column:
    name: str
    charset: int
    type: int
    flags: int
    decimals: int


@dataclass
class Result:
    """An OK packet, an ERR packet or a whole result set."""

    status: int = 0
    warnings: int = 0
    affected: int = 0
    insert_id: int = 0
    error: tuple[int, str] | None = None
    message: str = ""
    columns: list[Column] = field(default_factory=list)
    rows: list[tuple] | None = None

    @property
    def outcome(self):
        """The error code, the rows, or "OK"."""
        if self.error:
            return self.error[0]
        return "OK" if self.rows is None else self.rows

    def succeeded(self, what):
        assert not self.error, f"{what!r:.50}: {self.message}"
        return self


@dataclass
class Statement:
    id: int
    param_count: int
    columns: list[Column]


def parse_ok(packet):
    body = Payload(packet, 1)
    affected, insert_id = body.varint(), body.varint()
    return Result(body.fixed(2), body.fixed(2), affected, insert_id)


def parse_error(packet):
    body = Payload(packet, 1)
    code = body.fixed(2)
    state = body.take(6)[1:].decode() if packet[3:4] == b"#" else ""
    return Result(error=(code, state), message=packet[body.at :].decode(errors="replace"))


def parse_column(packet, with_default=False):
    body = Payload(packet)
    assert body.string() == b"def", "catalog of a column definition"
    _schema, _table, _real_table, name, _real_name = (body.string() for _ in range(5))
    charset, _width, kind, flags, decimals = struct.unpack("<HIBHBxx", body.string())
    if with_default:
        body.nullable_string()
    body.finish("a column definition")
    return Column(name.decode(), charset, kind, flags, decimals)


def parse_text_row(packet, columns):
    body = Payload(packet)
    row = tuple(body.nullable_string() for _ in columns)
    body.finish("a text row")
    return row


def parse_binary_row(packet, columns):
    body = Payload(packet)
    assert body.fixed(1) == 0, "first byte of a binary row"
    nulls = body.fixed((len(columns) + 9) // 8) >> 2
    row = tuple(
        None if nulls >> index & 1 else parse_binary_value(body, column)
        for index, column in enumerate(columns)
    )
    body.finish("a binary row")
    return row


def parse_binary_value(body, column):
    if code := NUMBER_FORMATS.get(column.type):
        if column.flags & UNSIGNED_COLUMN and code not in "fd":
            code = code.upper()
        return struct.unpack("<" + code, body.take(struct.calcsize("<" + code)))[0]
    if column.type in CALENDAR_TYPES:
        return struct.unpack("<HBBBBBI", body.string().ljust(11, b"\0"))
    return body.string()


def encode_binary_value(kind, value):
    if kind in NUMBER_FORMATS:
        return struct.pack("<" + NUMBER_FORMATS[kind], value)
    if kind in CALENDAR_TYPES:
        return prefixed(struct.pack("<HBBBBBI", *value)[: 4 if kind == Type.DATE else 11])
    return prefixed(value)


def column_of(*values):
    """The text rows of a one-column result."""
    return [(str(value).encode(),) for value in values]
